//! The math that AMD's library, or LLVM's code for AMD, gets wrong.

use drykiln_ir::{Builder, FloatKind, Operation, Type, Value};
use drykiln_llvm_gpu::{convert_by_way_of_word, is_exact};
use drykiln_math::{Term, function_named};
use drykiln_ops::Build;

pub(crate) fn prepare(gpu_module: Operation<'_>) {
    gpu_module.walk().into_iter().for_each(widen);
    gpu_module.walk().into_iter().for_each(replace);
}

/// The library's functions of f16 are loose, so those of 16 bits compute in f32, and round once.
fn widen<'c>(op: Operation<'c>) {
    if op.dialect() != "math" || is_exact(op) {
        return;
    }
    let (at, narrow) = (Builder::before(op), op.result(0).ty());
    if !matches!(
        narrow.element().float_kind(),
        Some(FloatKind::F16 | FloatKind::BF16)
    ) {
        return;
    }
    let wide = narrow.with_element(Type::float(op.context(), FloatKind::F32));
    let extend = |x: Value<'c>| {
        if x.ty() == narrow {
            at.unary("arith.extf", x, wide)
        } else {
            x
        }
    };
    let operands: Vec<_> = op.operands().into_iter().map(extend).collect();
    let result = at.op(op.name()).operands(operands).result(wide).value();
    op.replace_with(&[at.unary("arith.truncf", result, narrow)]);
}

fn replace(op: Operation<'_>) {
    let x = || Term::new(Builder::before(op), op.operand(0));
    let element = || op.result(0).ty().element();
    let is_in_atomic = || {
        op.ancestors()
            .any(|outer| outer.is("memref.generic_atomic_rmw"))
    };
    let result = match op.name() {
        // LLVM packs narrow results unmasked, so one out of range would spoil its neighbours.
        "arith.fptosi" | "arith.fptoui" if matches!(element().int_width(), Some(..32)) => {
            return convert_by_way_of_word(op);
        }
        // The library's are hundreds of ulps off where a huge argument nearly meets a root.
        name @ ("math.cos" | "math.sin" | "math.tan") if element().bit_width() == Some(64) => {
            function_named(&name["math.".len()..]).expect("drykiln defines it")(x())
        }
        // The library's lose the sign of zero.
        name @ ("math.expm1" | "math.log1p") => {
            Term::apply("math.copysign", &[Term::apply(name, &[x()]), x()])
        }
        // Elsewhere these take an intrinsic. Upstream has no conversion for them.
        "math.isfinite" if is_in_atomic() => x().is_finite(),
        "math.isinf" if is_in_atomic() => x().abs().equals(f64::INFINITY),
        "math.isnan" if is_in_atomic() => x().is_nan(),
        _ => return,
    };
    op.replace_with(&[result.value]);
}
