//! The memref ops that upstream lowers wrongly, or to calls of a library that is not there.

use drykiln_ir::{Attribute, Block, Builder, Operation, Result, Type, Value};
use drykiln_ops::Build;

use crate::guards::expanded_groups;

/// Upstream works an expanded size out by division, which is wrong for two dynamic sizes.
pub(crate) fn lower_expansions(module: Operation<'_>) -> Result<()> {
    let is_wrong = |op: &Operation| op.is("memref.expand_shape") && op.operand_count() > 2;
    module
        .walk()
        .into_iter()
        .filter(is_wrong)
        .try_for_each(lower_expansion)
}

fn lower_expansion(op: Operation<'_>) -> Result<()> {
    let (builder, context) = (Builder::before(op), op.context());
    let (ty, groups) = (op.result(0).ty(), expanded_groups(op));
    let element = ty.element();
    let metadata = builder
        .op("memref.extract_strided_metadata")
        .operand(op.operand(0))
        .result(Type::memref(&[], element, ty.memory_space()))
        .results(vec![Type::index(context); 1 + 2 * groups.len()])
        .build()
        .results();
    let mut strides = Vec::new();
    for (group, &stride) in groups.iter().zip(&metadata[2 + groups.len()..]) {
        let inner = (1..=group.len()).map(|at| builder.product(&group[at..]));
        strides.extend(inner.map(|count| builder.binary("arith.muli", count, stride)));
    }
    let rank = strides.len();
    let (shape, layout) = ("?x".repeat(rank), vec!["?"; rank].join(", "));
    let general = format!("memref<{shape}{element}, strided<[{layout}], offset: ?>>");
    let dynamic = |count| Attribute::i64_array(context, &vec![i64::MIN; count]);
    let view = builder
        .op("memref.reinterpret_cast")
        .segment([metadata[0]])
        .segment([metadata[1]])
        .segment(groups.concat())
        .segment(strides)
        .attribute("static_offsets", dynamic(1))
        .attribute("static_sizes", dynamic(rank))
        .attribute("static_strides", dynamic(rank))
        .result(Type::parse(context, &general)?)
        .value();
    op.replace_with(&[builder.unary("memref.cast", view, ty)]);
    Ok(())
}

pub(crate) fn lower_copies(module: Operation<'_>) -> Result<()> {
    for op in module.walk().into_iter().filter(|op| op.is("memref.copy")) {
        if !op.operands().iter().all(|memref| memref.ty().is_memref()) {
            return Err(op.error("only ranked memrefs can be copied"));
        }
        let builder = Builder::before(op);
        copy_by_loops(builder, op, &builder.sizes(op.operand(0)), &[]);
        op.erase();
    }
    Ok(())
}

fn copy_by_loops<'c>(
    builder: Builder<'c>,
    copy: Operation<'c>,
    sizes: &[Value<'c>],
    indices: &[Value<'c>],
) {
    let Some(&size) = sizes.get(indices.len()) else {
        let (from, to) = (copy.operand(0), copy.operand(1));
        let load = builder
            .op("memref.load")
            .operand(from)
            .operands(indices.iter().copied());
        let element = load.result(from.ty().element()).value();
        builder
            .op("memref.store")
            .operands([element, to])
            .operands(indices.iter().copied())
            .build();
        return;
    };
    let body = Block::new(builder.location(), &[size.ty()]);
    let inside = Builder::at_end(body, builder.location());
    copy_by_loops(
        inside,
        copy,
        sizes,
        &[indices, &[body.argument(0)]].concat(),
    );
    inside.op("scf.yield").build();
    let bounds = [builder.index(0), size, builder.index(1)];
    builder.op("scf.for").operands(bounds).region(body).build();
}

/// In memory an `i1` is a byte of 0 or 1, and LLVM's store of one leaves the other bits open.
pub(crate) fn store_booleans_as_bytes(module: Operation<'_>) {
    for store in module.walk().into_iter().filter(|op| op.is("llvm.store")) {
        let value = store.operand(0);
        if value.ty().int_width() == Some(1) {
            let (builder, byte) = (Builder::before(store), Type::int(store.context(), 8));
            // Even a poison value, as from a conversion out of range, must give 0 or 1.
            let value = builder.unary("llvm.freeze", value, value.ty());
            store.set_operand(0, builder.unary("llvm.zext", value, byte));
        }
    }
}
