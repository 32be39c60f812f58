//! Upstream's bufferization, with the care that it needs to be right.

use drykiln_ir::{Attribute, Builder, Module, Operation, Result, Type, Value};

use crate::{empty_tensors, is_declaration, is_public, signature, unread::is_permutation, zeros};

/// Replaces every tensor with a memref. Those of public functions are contiguous, and their
/// arguments are not written.
pub fn bufferize(module: &mut Module<'_>) -> Result<()> {
    empty_tensors::prepare(module.operation());
    module.run_pipeline(
        "convert-elementwise-to-linalg,convert-tensor-to-linalg,linalg-generalize-named-ops",
    )?;
    zeros::fill_fresh_tensors(module.operation())?;
    for op in module.operation().walk() {
        match op.name() {
            "func.func" if is_public(op) && !is_declaration(op) => protect_arguments(op),
            "linalg.generic" => keep_unwritten_elements(op),
            _ => {}
        }
    }
    module.run_pipeline(
        "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops \
         function-boundary-type-conversion=identity-layout-map}",
    )
}

/// A copy of `tensor` that will have a buffer of its own.
pub fn fresh_copy<'c>(builder: Builder<'c>, tensor: Value<'c>) -> Value<'c> {
    let copy = builder.op("bufferization.alloc_tensor").result(tensor.ty());
    copy.segment([]).segment([tensor]).segment([]).value()
}

fn protect_arguments(function: Operation<'_>) {
    let context = function.context();
    let read_only = ("bufferization.writable", Attribute::bool(context, false));
    let attributes = |ty: Type| Attribute::dictionary(context, ty.is_tensor().then_some(read_only));
    let all = signature(function).0.into_iter().map(attributes);
    function.set_attribute("arg_attrs", Attribute::array(context, all));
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
        if !is_permutation(&map) && !generic.body().argument(position).has_uses() {
            let copy = fresh_copy(Builder::before(generic), generic.operand(position));
            generic.set_operand(position, copy);
        }
    }
}
