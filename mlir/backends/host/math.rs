//! The math ops that upstream's conversions get wrong, or lack.

use drykiln_ir::{Attribute, Builder, FloatKind, Operation, Result, Type};
use drykiln_ops::{Build, declare};

/// Must come before narrow floats are extended, which makes their subnormals normal.
pub(crate) fn lower_classifications(module: Operation<'_>) {
    for op in module.walk() {
        // Masks of LLVM's classes of float.
        let classes = match op.name() {
            "math.isinf" => 0b10_0000_0100,
            "math.isnormal" => 0b01_0000_1000,
            _ => continue,
        };
        let test = Builder::before(op)
            .op("llvm.intr.is.fpclass")
            .operand(op.operand(0));
        let test = test.attribute("bit", Attribute::i32(op.context(), classes));
        op.replace_with(&[test.result(op.result(0).ty()).value()]);
    }
}

/// Upstream computes `expm1(x)` as `exp(x) - 1`, which loses every digit of a small `x`.
pub(crate) fn call_expm1(module: Operation<'_>) {
    for op in module.walk().into_iter().filter(|op| op.is("math.expm1")) {
        let ty = op.result(0).ty();
        let name = match ty.float_kind() {
            Some(FloatKind::F32) => "expm1f",
            Some(FloatKind::F64) => "expm1",
            _ => continue,
        };
        declare(module, name, &[ty], &[ty]);
        let call = Builder::before(op).call(name, &op.operands(), &[ty]);
        op.replace_with(&call.results());
    }
}

/// Their arithmetic calls libgcc, which the user's process may lack.
pub(crate) fn refuse_wide_floats(module: Operation<'_>) -> Result<()> {
    let is_wide = |ty: Type| ty.int_width().is_none() && ty.bit_width() == Some(128);
    let computes = |op: &Operation| {
        let mut operands = op.operands().into_iter();
        matches!(op.dialect(), "arith" | "math")
            && operands.any(|value| is_wide(value.ty().element()))
    };
    match module.walk().into_iter().find(computes) {
        Some(op) => Err(op
            .error("the host cannot compute in `f128`")
            .with_help("use f64")),
        None => Ok(()),
    }
}
