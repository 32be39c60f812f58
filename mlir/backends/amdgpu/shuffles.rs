//! Shuffles that give the same answers in waves of 64 threads as in warps of 32.
//!
//! A shuffle of up to 32 lanes takes each half of a wave for a warp, whose first `width` lanes
//! exchange. Upstream's `idx` reads the first half from both, and its `up` reads past a half's start.

use drykiln_ir::{Attribute, Builder, Operation, Result};
use drykiln_ops::{Build, Is};
use drykiln_target::Target;

pub(crate) fn lower(shuffle: Operation<'_>, target: &Target) -> Result<()> {
    let [value, offset, width] = [0, 1, 2].map(|position| shuffle.operand(position));
    let (wave, known_width) = (
        i64::from(target.subgroup_size),
        drykiln_ops::constant(width),
    );
    let mode = |name| Attribute::parse(shuffle.context(), &format!("#gpu<shuffle_mode {name}>"));
    let is = |name| mode(name).ok() == shuffle.attribute("mode");
    if is("xor") && known_width == Some(wave) {
        return Ok(());
    }

    let builder = Builder::before(shuffle);
    let number = |value| builder.int(width.ty(), value);
    let fits_warp = builder.compare(width, Is::Below, number(33));
    let mask = builder.select(fits_warp, number(31), number(63));
    let lane = builder
        .op("gpu.lane_id")
        .result(builder.index(0).ty())
        .value();
    let lane = builder.unary("arith.index_cast", lane, width.ty());
    let own = builder.binary("arith.andi", lane, mask);
    let wanted = match () {
        () if is("up") => builder.binary("arith.subi", own, offset),
        () if is("down") => builder.binary("arith.addi", own, offset),
        () if is("xor") => builder.binary("arith.xori", own, offset),
        () => builder.binary("arith.andi", offset, mask),
    };
    let furthest = builder.binary("arith.maxui", own, wanted);
    let is_valid = builder.compare(furthest, Is::Below, width);
    let group = builder.binary("arith.subi", lane, own);
    let source = builder.binary("arith.addi", group, builder.select(is_valid, wanted, own));

    let read = builder
        .op("gpu.shuffle")
        .operands([value, source, number(wave)]);
    let read = read
        .attribute("mode", mode("idx")?)
        .results([value.ty(), is_valid.ty()]);
    shuffle.replace_with(&[read.value(), is_valid]);
    Ok(())
}
