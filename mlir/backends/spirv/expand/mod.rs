//! The stage that leaves only arithmetic that SPIR-V has, and that upstream converts correctly.
//!
//! Narrow types compute in 32 bits and are narrowed again after each op. That is exact for
//! integers. It is for the basic float ops too: `f32` has more than twice the precision of `f16`
//! and `bf16`, so rounding twice gives what rounding once would.

mod conversion;
mod float;
mod integer;

use drykiln_ir::{Operation, Result};

use crate::rewrite::{Outcome, Site, rewrite};

pub fn expand(function: Operation<'_>) -> Result<()> {
    rewrite(function, |ty| ty, lower)
}

pub fn lower<'c>(site: &Site<'c>) -> Result<Outcome<'c>> {
    let moves_bits = matches!(
        site.op.name(),
        "arith.constant"
            | "arith.select"
            | "arith.bitcast"
            | "arith.extsi"
            | "arith.extui"
            | "arith.trunci"
    );
    if site.op.is("arith.bitcast") && site.types().all(|ty| ty.float_kind().is_some()) {
        // Through an integer, so that either of `f16` and `bf16` can be emulated alone.
        Ok(site.operand(0).bits().reinterpret(site.output()).into())
    } else if moves_bits || site.is_control_flow() || site.op.dialect() == "spirv" {
        Ok(Outcome::Keep)
    } else if let Some(converted) = conversion::lower(site)? {
        Ok(converted.into())
    } else if site.operand(0).is_float() {
        float::lower(site)
    } else {
        integer::lower(site)
    }
}
