//! What must change in a program on tensors before upstream can bufferize it.

use drykiln_ir::{Attribute, Block, Builder, FloatKind, Operation, Result, Type};
use drykiln_ops::{Build, fresh_copy, is_public, set_signature, signature};

pub(super) fn prepare(module: Operation<'_>) -> Result<()> {
    for op in module.walk() {
        match op.name() {
            "func.func" if is_public(op) => return_fresh_buffers(op),
            "arith.constant" => unpack_splat(op),
            "linalg.generic" => widen_sums(op),
            "tensor.bitcast" | "builtin.unrealized_conversion_cast" => cast_elementwise(op),
            _ if op.dialect() == "gpu" => {
                let message = format!("`{}` cannot run on the cpu device", op.name());
                return Err(op
                    .error(message)
                    .with_help("without a GPU, use `--device sim`"));
            }
            _ => {}
        }
    }
    Ok(())
}

/// An entry returns each result in a buffer of its own. Its memrefs are such buffers already.
fn return_fresh_buffers<'c>(function: Operation<'c>) {
    let as_buffer = |ty: Type<'c>| ty.shape().map_or_else(|| Type::tensor(&[], ty), |_| ty);
    for exit in function.children().filter(|op| op.is("func.return")) {
        let builder = Builder::before(exit);
        for (position, mut value) in exit.operands().into_iter().enumerate() {
            if value.ty().shape().is_none() {
                value = builder.unary("tensor.from_elements", value, as_buffer(value.ty()));
            }
            if value.ty().is_tensor() {
                exit.set_operand(position, fresh_copy(builder, value));
            }
        }
    }
    let (inputs, results) = signature(function);
    let results: Vec<_> = results.into_iter().map(as_buffer).collect();
    set_signature(function, &inputs, &results);
}

/// Upstream would store every element of a splat in the library.
fn unpack_splat(constant: Operation<'_>) {
    let ty = constant.result(0).ty();
    let element = constant.attribute("value").and_then(Attribute::splat_value);
    let signless = ty
        .element()
        .int_width()
        .is_none_or(|width| ty.element() == Type::int(ty.context(), width));
    if let Some(element) =
        element.filter(|element| ty.is_tensor() && signless && element.ty() == Some(ty.element()))
    {
        let builder = Builder::before(constant);
        constant.replace_with(&[builder.unary("tensor.splat", builder.constant(element), ty)]);
    }
}

/// Accumulates each float sum in the next wider type, and rounds it once.
///
/// Devices add 16-bit floats in f32, and all floats in a tree. A sum that is taken in order in
/// its own type would be the least accurate of the answers, and so no reference for them.
fn widen_sums(generic: Operation<'_>) {
    let iterators = generic.attribute("iterator_types");
    if !iterators.is_some_and(|iterators| iterators.to_string().contains("reduction")) {
        return;
    }
    let Some(yielded) = generic.body().terminator() else {
        return;
    };
    let first_output = generic.operand_count() - generic.result_count();
    for (result, position) in generic.results().into_iter().zip(first_output..) {
        let (sum, next) = (
            generic.body().argument(position),
            yielded.operand(position - first_output),
        );
        let wider = match sum.ty().float_kind() {
            Some(FloatKind::F16 | FloatKind::BF16) => FloatKind::F32,
            Some(FloatKind::F32) => FloatKind::F64,
            _ => continue,
        };
        let ([add], [_]) = (&sum.uses()[..], &next.uses()[..]) else {
            continue;
        };
        if !add.user.is("arith.addf") || next.defining_op() != Some(add.user) {
            continue;
        }
        let (narrow, wide) = (result.ty(), Type::float(generic.context(), wider));
        let wide_tensor = Type::tensor(&narrow.shape().unwrap_or_default(), wide);
        let extend = |op: Operation<'_>, position, ty| {
            let operand = op.operand(position);
            op.set_operand(
                position,
                Builder::before(op).unary("arith.extf", operand, ty),
            );
        };
        extend(generic, position, wide_tensor);
        extend(add.user, 1 - add.index, wide);
        sum.set_type(wide);
        next.set_type(wide);
        let uses = result.uses();
        result.set_type(wide_tensor);
        let rounded = Builder::after(generic).unary("arith.truncf", result, narrow);
        for used in uses {
            used.user.set_operand(used.index, rounded);
        }
    }
}

/// Frameworks change a tensor's signedness by casts that upstream cannot bufferize.
fn cast_elementwise<'c>(cast: Operation<'c>) {
    let (&[source], &[result]) = (&cast.operands()[..], &cast.results()[..]) else {
        return;
    };
    let (from, to) = (source.ty(), result.ty());
    let width = from.element().bit_width();
    let is_bitcast = from.is_tensor() && to.is_tensor() && from.shape() == to.shape();
    let (Some(width), Some(shape)) = (
        width.filter(|_| is_bitcast && width == to.element().bit_width()),
        to.shape(),
    ) else {
        return;
    };
    let (context, location) = (cast.context(), cast.location());
    let signless = |ty: Type<'c>| match ty.int_width() {
        Some(_) => Type::int(context, width),
        None => ty,
    };
    let body = Block::new(location, &vec![Type::index(context); shape.len()]);
    let inside = Builder::at_end(body, location);
    let element = inside
        .op("tensor.extract")
        .operand(source)
        .operands(body.arguments());
    let element = inside.relabel(
        element.result(from.element()).value(),
        signless(from.element()),
    );
    let element = inside.unary("arith.bitcast", element, signless(to.element()));
    let element = inside.relabel(element, to.element());
    inside.op("tensor.yield").operand(element).build();

    let builder = Builder::before(cast);
    let dynamic = shape.iter().zip(0..).filter(|(size, _)| size.is_none());
    let sizes: Vec<_> = dynamic
        .map(|(_, at)| {
            let dim = builder
                .op("tensor.dim")
                .operands([source, builder.index(at)]);
            dim.result(Type::index(context)).value()
        })
        .collect();
    let generate = builder.op("tensor.generate").operands(sizes).region(body);
    cast.replace_with(&[generate.result(to).value()]);
}
