//! The atomics that have no instruction, as loops that compare and swap integers.

use drykiln_ir::{Attribute, Builder, Operation, Type, Value};
use drykiln_ops::{Build, inline_before};

/// Upstream's numbers for the kinds of `memref.atomic_rmw`.
const MULF: i64 = 9;
const MULI: i64 = 10;

pub(crate) fn lower(op: Operation<'_>) {
    match op.name() {
        "memref.atomic_rmw" => {
            let name = match op.attribute("kind").and_then(Attribute::as_int) {
                Some(MULF) => "arith.mulf",
                Some(MULI) => "arith.muli",
                _ => return,
            };
            on_bits(op, &op.operands()[1..], |inside, old| {
                inside.binary(name, old, op.operand(0))
            });
        }
        // Upstream would compare floats, which LLVM does not allow.
        "memref.generic_atomic_rmw" if op.result(0).ty().float_kind().is_some() => {
            on_bits(op, &op.operands(), |inside, old| {
                inline_before(inside, op.body(), &[old])[0]
            });
        }
        _ => {}
    }
}

/// Replaces `op` with an update of the element at `place`: a memref, and then indices.
fn on_bits<'c>(
    op: Operation<'c>,
    place: &[Value<'c>],
    update: impl FnOnce(Builder<'c>, Value<'c>) -> Value<'c>,
) {
    let (builder, element, ty) = (Builder::before(op), op.result(0).ty(), place[0].ty());
    let (Some(bits), Some(shape), Some(layout)) =
        (element.bit_width(), ty.shape(), ty.strided_layout())
    else {
        return;
    };
    let integer = Type::int(op.context(), bits);
    let integers = builder.relabel(
        place[0],
        Type::strided_memref(&shape, integer, &layout, ty.memory_space()),
    );

    let inside = builder.detached(&[integer]);
    let new = update(
        inside,
        inside.unary("arith.bitcast", inside.block().argument(0), element),
    );
    let new = inside.unary("arith.bitcast", new, integer);
    inside.op("memref.atomic_yield").operand(new).build();
    let swap = builder.op("memref.generic_atomic_rmw").operand(integers);
    let old = swap
        .operands(place[1..].iter().copied())
        .region(inside.block())
        .result(integer)
        .value();
    op.replace_with(&[builder.unary("arith.bitcast", old, element)]);
}
