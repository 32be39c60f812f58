//! `gpu.all_reduce`, as a tree in shared memory.
//!
//! Upstream's lowering has several threads store different values to one word when the number of
//! warps is not a power of two, and it assumes subgroups of 32.

use std::collections::HashMap;

use drykiln_ir::{Attribute, Builder, Operation, Result, Type, Value};
use drykiln_ops::{Build, Is, inline_before, is_kernel, signature};

/// The most threads in a block, on every target.
const LARGEST_BLOCK: i64 = 1024;

pub(crate) fn lower(op: Operation<'_>) -> Result<()> {
    let (builder, context) = (Builder::before(op), op.context());
    let slots = shared_slots(op)?;
    let room = slots.ty().element_count().unwrap_or(LARGEST_BLOCK);

    let (mut thread, mut threads) = (builder.index(0), builder.index(1));
    for axis in ["z", "y", "x"] {
        let axis = Attribute::parse(context, &format!("#gpu<dim {axis}>"))?;
        let [id, size] = ["gpu.thread_id", "gpu.block_dim"].map(|name| {
            let op = builder.op(name).attribute("dimension", axis);
            op.result(thread.ty()).value()
        });
        thread = builder.binary("arith.addi", builder.binary("arith.muli", thread, size), id);
        threads = builder.binary("arith.muli", threads, size);
    }
    let barrier = || builder.op("gpu.barrier").build();
    builder.store(op.operand(0), slots, &[thread]);
    barrier();
    for level in (0..room.cast_unsigned().next_power_of_two().ilog2()).rev() {
        let other = builder.binary("arith.addi", thread, builder.index(1 << level));
        let limit = builder.binary("arith.minui", threads, builder.index(2 << level));
        builder.if_then(builder.compare(other, Is::Below, limit), &[], |inside| {
            let pair = [thread, other].map(|at| inside.load(slots, &[at]));
            inside.store(combine(inside, op, pair), slots, &[thread]);
            Vec::new()
        });
        barrier();
    }
    let total = builder.load(slots, &[builder.index(0)]);
    // In a loop, the next round must not overwrite the total before every thread has it.
    barrier();
    op.replace_with(&[total]);
    Ok(())
}

/// Shared memory with room for each thread's value.
fn shared_slots(op: Operation<'_>) -> Result<Value<'_>> {
    let (context, element) = (op.context(), op.result(0).ty());
    let space = Attribute::parse(context, "#gpu.address_space<workgroup>")?;
    let slots = |length| Type::memref(&[Some(length)], element, Some(space));
    let Some(kernel) = op.ancestors().find(|&outer| is_kernel(outer)) else {
        return Ok(global(op, slots(LARGEST_BLOCK)));
    };
    let block = kernel
        .attribute("known_block_size")
        .and_then(Attribute::as_ints);
    let room = block.map_or(LARGEST_BLOCK, |block| {
        block.into_iter().fold(1, i64::saturating_mul)
    });
    let count = kernel.attribute("workgroup_attributions");
    let count = count.and_then(Attribute::as_int).unwrap_or(0);
    kernel.set_attribute("workgroup_attributions", Attribute::i64(context, count + 1));
    let position = signature(kernel).0.len() + count as usize;
    let ty = slots(room.clamp(1, LARGEST_BLOCK));
    Ok((kernel.body()).insert_argument(position, ty, kernel.location()))
}

/// A function has no shared memory of its own. All that reduce one type use one global.
fn global<'c>(op: Operation<'c>, ty: Type<'c>) -> Value<'c> {
    // No name that a program gave starts with an underscore any more.
    let (context, name) = (op.context(), format!("_all_reduce_{}", ty.element()));
    let module = op.ancestors().find(|outer| outer.is("gpu.module"));
    if let Some(module) = module.filter(|module| module.lookup(&name).is_none()) {
        (Builder::at_start(module.body(), op.location()).op("memref.global"))
            .attribute("sym_name", Attribute::string(context, &name))
            .attribute("sym_visibility", Attribute::string(context, "private"))
            .attribute("type", Attribute::of_type(ty))
            .attribute("initial_value", Attribute::unit(context))
            .build();
    }
    let get = Builder::before(op).op("memref.get_global").result(ty);
    get.attribute("name", Attribute::symbol(context, &name))
        .value()
}

/// Runs a copy of the body of `op`.
fn apply_body<'c>(builder: Builder<'c>, op: Operation<'c>, pair: [Value<'c>; 2]) -> Value<'c> {
    let copy = builder.clone_op(op, &mut HashMap::new());
    let blocks = copy.region(0).blocks();
    let result = if let [only] = blocks[..] {
        inline_before(builder, only, &pair)[0]
    } else {
        for end in copy.children().filter(|end| end.is("gpu.yield")) {
            (Builder::before(end)
                .op("scf.yield")
                .operands(end.operands()))
            .build();
            end.erase();
        }
        let entry = builder.detached(&[]);
        entry
            .op("cf.br")
            .operands(pair)
            .successor(blocks[0])
            .build();
        let region = builder.op("scf.execute_region").result(pair[0].ty());
        region
            .region_of([entry.block()].into_iter().chain(blocks))
            .value()
    };
    copy.erase();
    result
}

fn combine<'c>(
    builder: Builder<'c>,
    op: Operation<'c>,
    [left, right]: [Value<'c>; 2],
) -> Value<'c> {
    let Some(named) = op.attribute("op") else {
        return apply_body(builder, op, [left, right]);
    };
    drykiln_ops::combine(builder, named, left, right)
}
