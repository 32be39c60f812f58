//! `i8` and `i16` in an `i32` whose upper bits are zero.

use drykiln_ir::{Result, Type};

use crate::{
    rewrite::{Outcome, Site},
    term::Term,
};

pub fn lower<'c>(site: &Site<'c>) -> Result<Outcome<'c>> {
    let width = |ty: Type| ty.bit_width().unwrap_or_default();
    let extended = match site.op.name() {
        "arith.select" => return Ok(Outcome::Keep),
        "arith.constant" => return Ok(Term::word(site.at, site.constant_bits()? as u32).into()),
        "arith.bitcast" | "arith.extui" | "arith.trunci" => site.operand(0).resize(32),
        "arith.extsi" => {
            let spare = 32 - width(site.inputs[0]);
            (site.operand(0).resize(32) << spare).shift_right_signed(spare)
        }
        _ => return Err(site.unsupported()),
    };
    // A zero-extended narrow value is not negative as a word.
    Ok(match width(site.output()) {
        narrow @ (8 | 16) => (extended & ((1 << narrow) - 1)).into(),
        other => extended.resize_signed(other).into(),
    })
}
