//! Shuffles that give the same answers in waves of 64 threads as in warps of 32.
//!
//! A shuffle works within each aligned group of lanes that its width needs. Upstream's `idx` reads
//! the first group from all of them, and its `up` reads past the start of a group.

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
    // One less than the power of two that holds the width.
    let smear = |bits, by| {
        builder.binary(
            "arith.ori",
            bits,
            builder.binary("arith.shrui", bits, number(by)),
        )
    };
    let mask = [1, 2, 4]
        .into_iter()
        .fold(builder.binary("arith.subi", width, number(1)), smear);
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
    let is_valid = builder.compare(wanted, Is::Below, width);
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
