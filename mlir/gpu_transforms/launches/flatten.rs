//! Takes the views out from between a kernel's accesses and its flat buffers.

use drykiln_ir::{Attribute, Builder, Operation, Result, Type, Value};

use crate::build::{Build, DYNAMIC, derive, signature};

/// Upstream finds a view's buffer with an op that also gives sizes, which a parameter has not.
pub(crate) fn hide_parameter_sizes(function: Operation<'_>) {
    for op in function
        .walk()
        .into_iter()
        .filter(|op| op.is("memref.extract_strided_metadata"))
    {
        if op.operand(0).defining_op().is_none()
            && !op.results()[1..].iter().any(|part| part.has_uses())
        {
            op.result(0)
                .replace_all_uses_with(Builder::before(op).prefix(op.operand(0), None));
            op.erase();
        }
    }
}

/// Makes each load and store of a view one of its buffer, at a single index.
pub(crate) fn flatten_accesses(kernel: Operation<'_>) -> Result<()> {
    let entry = Builder::at_start(kernel.body(), kernel.location());
    for &buffer in &kernel.body().arguments()[signature(kernel).0.len()..] {
        let ty = buffer.ty();
        if let (Some(count), Some(shape), true) =
            (ty.element_count(), ty.shape(), ty.is_contiguous_memref())
        {
            buffer.set_type(Type::memref(
                &[Some(count)],
                ty.element(),
                ty.memory_space(),
            ));
            let sizes = shape
                .into_iter()
                .flatten()
                .map(|size| entry.index(size))
                .collect();
            derive(buffer, || entry.view(buffer, entry.row_major(sizes), ty))?;
        }
    }
    for op in kernel.walk() {
        match op.name() {
            "memref.load" => flatten_access(op, 0),
            "memref.store" | "memref.atomic_rmw" => flatten_access(op, 1),
            _ => {}
        }
    }
    let is_view = |op: &Operation| op.is("memref.cast") || op.is("memref.reinterpret_cast");
    for view in kernel.walk().into_iter().rev().filter(is_view) {
        if !view.result(0).has_uses() {
            view.erase();
        }
    }
    Ok(())
}

/// `memref` is the position of the operand that the indices follow.
fn flatten_access(access: Operation<'_>, memref: usize) {
    let (builder, operands) = (Builder::before(access), access.operands());
    let mut view = operands[memref].defining_op();
    while let Some(cast) = view.filter(|op| op.is("memref.cast")) {
        view = cast.operand(0).defining_op();
    }
    let Some(view) = view.filter(|op| op.is("memref.reinterpret_cast")) else {
        return;
    };
    // A view's offset counts from the start of the buffer, whatever views lie between.
    let mut buffer = view.operand(0);
    while let Some(inner) = buffer
        .defining_op()
        .filter(|op| op.is("memref.reinterpret_cast"))
    {
        buffer = inner.operand(0);
    }
    if buffer.defining_op().is_some() || buffer.ty().shape().is_none_or(|shape| shape.len() != 1) {
        return;
    }
    let segments = view.operand_segments();
    let offset = mixed(builder, view.attribute("static_offsets"), &segments[1]);
    let strides = mixed(builder, view.attribute("static_strides"), &segments[3]);
    let terms = operands[memref + 1..].iter().zip(strides);
    let terms = terms.map(|(&index, stride)| builder.binary("arith.muli", index, stride));
    let index = terms.fold(offset[0], |sum, term| {
        builder.binary("arith.addi", sum, term)
    });
    let flat = builder.op(access.name()).attributes(access.attributes());
    let flat = flat
        .operands(operands[..memref].iter().copied())
        .operands([buffer, index]);
    access.replace_with(
        &flat
            .results(access.results().into_iter().map(Value::ty))
            .build()
            .results(),
    );
}

/// The numbers of an attribute such as `static_strides`, with `dynamic` filling its gaps.
fn mixed<'c>(
    builder: Builder<'c>,
    numbers: Option<Attribute<'c>>,
    dynamic: &[Value<'c>],
) -> Vec<Value<'c>> {
    let mut dynamic = dynamic.iter().copied();
    let value = |number| match number {
        DYNAMIC => dynamic.next(),
        _ => Some(builder.index(number)),
    };
    numbers
        .and_then(Attribute::as_ints)
        .into_iter()
        .flatten()
        .filter_map(value)
        .collect()
}
