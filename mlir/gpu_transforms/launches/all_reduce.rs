//! `gpu.all_reduce`, as a tree in shared memory.
//!
//! Upstream's lowering has several threads store different values to one word when the number of
//! warps is not a power of two, and it assumes subgroups of 32.

use drykiln_ir::{Attribute, Block, Builder, Operation, Result, Type, Value};

use crate::build::{Build, signature};

/// The most threads in a block, on every target.
const LARGEST_BLOCK: i64 = 1024;

/// The case of `arith.cmpi` for an unsigned "less than".
const BELOW: i64 = 6;

pub(crate) fn lower(op: Operation<'_>) -> Result<()> {
    let (builder, context, ty) = (Builder::before(op), op.context(), op.result(0).ty());
    let is_kernel = |outer: &Operation| outer.attribute("gpu.kernel").is_some();
    let kernel = op.ancestors().find(is_kernel);
    let kernel = kernel.ok_or_else(|| {
        op.error("`gpu.all_reduce` must be in a kernel, or in a function that can be inlined")
    })?;
    let block = kernel
        .attribute("known_block_size")
        .and_then(Attribute::as_ints);
    let room = block.map_or(LARGEST_BLOCK, |block| {
        block
            .into_iter()
            .fold(1, i64::saturating_mul)
            .clamp(1, LARGEST_BLOCK)
    });
    let slots = add_shared_buffer(kernel, room, ty)?;

    let (mut thread, mut threads) = (builder.index(0), builder.index(1));
    for axis in ["z", "y", "x"] {
        let axis = Attribute::parse(context, &format!("#gpu<dim {axis}>"))?;
        let [id, size] = ["gpu.thread_id", "gpu.block_dim"].map(|name| {
            builder
                .op(name)
                .attribute("dimension", axis)
                .result(thread.ty())
                .value()
        });
        thread = builder.binary("arith.addi", builder.binary("arith.muli", thread, size), id);
        threads = builder.binary("arith.muli", threads, size);
    }
    let barrier = || builder.op("gpu.barrier").build();
    builder
        .op("memref.store")
        .operands([op.operand(0), slots, thread])
        .build();
    barrier();
    for level in (0..room.cast_unsigned().next_power_of_two().ilog2()).rev() {
        let other = builder.binary("arith.addi", thread, builder.index(1 << level));
        let limit = builder.binary("arith.minui", threads, builder.index(2 << level));
        let test = builder
            .op("arith.cmpi")
            .attribute("predicate", Attribute::i64(context, BELOW));
        let takes_part = test
            .operands([other, limit])
            .result(Type::int(context, 1))
            .value();

        let inside = Builder::at_end(Block::new(op.location(), &[]), op.location());
        let pair = [thread, other].map(|at| {
            inside
                .op("memref.load")
                .operands([slots, at])
                .result(ty)
                .value()
        });
        let combined = combine(inside, op, pair)?;
        inside
            .op("memref.store")
            .operands([combined, slots, thread])
            .build();
        inside.op("scf.yield").build();
        builder
            .op("scf.if")
            .operand(takes_part)
            .region(inside.block())
            .empty_region()
            .build();
        barrier();
    }
    let total = builder
        .op("memref.load")
        .operands([slots, builder.index(0)])
        .result(ty)
        .value();
    // In a loop, the next round must not overwrite the total before every thread has it.
    barrier();
    op.replace_with(&[total]);
    Ok(())
}

fn add_shared_buffer<'c>(
    kernel: Operation<'c>,
    length: i64,
    element: Type<'c>,
) -> Result<Value<'c>> {
    let context = kernel.context();
    let space = Attribute::parse(context, "#gpu.address_space<workgroup>")?;
    let count = kernel
        .attribute("workgroup_attributions")
        .and_then(Attribute::as_int)
        .unwrap_or(0);
    kernel.set_attribute("workgroup_attributions", Attribute::i64(context, count + 1));
    let position = signature(kernel).0.len() + count as usize;
    let ty = Type::memref(&[Some(length)], element, Some(space));
    Ok(kernel
        .body()
        .insert_argument(position, ty, kernel.location()))
}

fn combine<'c>(
    builder: Builder<'c>,
    op: Operation<'c>,
    [left, right]: [Value<'c>; 2],
) -> Result<Value<'c>> {
    let Some(named) = op.attribute("op") else {
        let [body] = op.region(0).blocks()[..] else {
            return Err(op.error("the body of `gpu.all_reduce` must be a single block"));
        };
        let mut values = body.arguments().into_iter().zip([left, right]).collect();
        let copies: Vec<_> = body
            .operations()
            .into_iter()
            .map(|op| builder.clone_op(op, &mut values))
            .collect();
        let yielded = copies[copies.len() - 1];
        let result = yielded.operand(0);
        yielded.erase();
        return Ok(result);
    };
    let text = named.to_string();
    let kind = text
        .trim_end_matches('>')
        .rsplit(' ')
        .next()
        .unwrap_or_default();
    let suffix = match kind {
        "add" | "mul" if left.ty().int_width().is_none() => "f",
        "add" | "mul" | "and" | "or" | "xor" => "i",
        _ => "",
    };
    Ok(builder.binary(&format!("arith.{kind}{suffix}"), left, right))
}
