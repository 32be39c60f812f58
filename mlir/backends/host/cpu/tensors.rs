//! What must change in a program on tensors before upstream can bufferize it.

use std::collections::HashSet;

use drykiln_ir::{
    AffineExpr, Attribute, Block, Builder, FloatKind, Operation, Result, Type, Value,
};
use drykiln_ops::{Build, signature};

pub(super) fn prepare(module: Operation<'_>) -> Result<()> {
    for op in module.walk() {
        match op.name() {
            "func.func" if op.region(0).entry().is_some() => follow_calling_convention(op),
            "arith.constant" => unpack_splat(op),
            "linalg.generic" => {
                keep_unwritten_elements(op);
                widen_sums(op);
            }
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

/// An entry may not write its arguments, and returns each result in a buffer of its own.
fn follow_calling_convention(function: Operation<'_>) {
    let visibility = function.attribute("sym_visibility");
    if visibility
        .and_then(Attribute::as_str)
        .is_some_and(|text| text != "public")
    {
        return;
    }
    let context = function.context();
    let (inputs, results) = signature(function);
    let read_only = ("bufferization.writable", Attribute::bool(context, false));
    let attributes =
        |ty: &Type| Attribute::dictionary(context, ty.is_tensor().then_some(read_only));
    function.set_attribute(
        "arg_attrs",
        Attribute::array(context, inputs.iter().map(attributes)),
    );

    for exit in function.children().filter(|op| op.is("func.return")) {
        for (position, value) in exit.operands().into_iter().enumerate() {
            exit.set_operand(position, fresh_copy(Builder::before(exit), value));
        }
    }
    let results: Vec<_> = results.into_iter().map(as_tensor).collect();
    let ty = Type::function(context, &inputs, &results);
    function.set_attribute("function_type", Attribute::of_type(ty));
}

fn as_tensor(ty: Type<'_>) -> Type<'_> {
    if ty.is_tensor() {
        ty
    } else {
        Type::tensor(&[], ty)
    }
}

fn fresh_copy<'c>(builder: Builder<'c>, mut value: Value<'c>) -> Value<'c> {
    let ty = as_tensor(value.ty());
    if ty != value.ty() {
        value = builder.unary("tensor.from_elements", value, ty);
    }
    let copy = builder.op("bufferization.alloc_tensor");
    copy.segment([])
        .segment([value])
        .segment([])
        .result(ty)
        .value()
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

/// Upstream takes an output that the body never reads to be overwritten whole, and drops its
/// initial value. That is wrong where the loops skip elements, or may run no times.
fn keep_unwritten_elements(generic: Operation<'_>) {
    let maps = generic
        .attribute("indexing_maps")
        .and_then(Attribute::as_array);
    let maps = maps
        .into_iter()
        .flatten()
        .filter_map(Attribute::as_affine_map);
    let first_output = generic.operand_count() - generic.result_count();
    for (position, map) in maps.enumerate().skip(first_output) {
        let loops: HashSet<_> = map
            .results
            .iter()
            .filter_map(AffineExpr::as_dimension)
            .collect();
        let is_permutation = loops.len() == map.dimensions && loops.len() == map.results.len();
        if !is_permutation && !generic.body().argument(position).has_uses() {
            let copy = fresh_copy(Builder::before(generic), generic.operand(position));
            generic.set_operand(position, copy);
        }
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
