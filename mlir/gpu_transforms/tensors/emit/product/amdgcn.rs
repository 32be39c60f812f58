//! LLVM's intrinsics for AMD's chips, and the means to keep its scheduling in hand.

use drykiln_ir::{Attribute, OpBuilder, Value};
use drykiln_target::{Backend, Target};

use crate::{
    algebra::{Expr, Scalar},
    emit::code::Code,
};

/// Keeps the code before it apart from the code after it.
pub fn fence(code: &mut Code) {
    let nothing_may_pass = code.value(&Expr::zero(Scalar::I32));
    intrinsic(code, "sched.barrier", vec![nothing_may_pass]).build();
}

/// Has `sums` computed here. On AMD's chips LLVM may else put their multiply-adds off until after the next
/// branch, and keep all that was read for them in registers.
pub fn settle(code: &mut Code, target: &Target, sums: &[Expr]) {
    // No constraint takes a byte.
    if target.backend() != Backend::Amdgpu || sums[0].ty().bits() < 16 {
        return;
    }
    let (context, operands) = (code.context(), code.values(sums));
    let constraints = vec!["v"; sums.len()].join(",");
    let op = code.builder().op("llvm.inline_asm").operands(operands);
    op.attributes([
        ("asm_string", Attribute::string(context, "")),
        ("constraints", Attribute::string(context, &constraints)),
        ("has_side_effects", Attribute::unit(context)),
    ])
    .build();
}

pub fn intrinsic<'c>(
    code: &Code<'_, 'c>,
    name: &str,
    operands: Vec<Value<'c>>,
) -> OpBuilder<'c, 'static> {
    let context = code.context();
    let call = code
        .builder()
        .op("llvm.call_intrinsic")
        .segment(operands)
        .segment([]);
    call.attribute("op_bundle_sizes", Attribute::i32_array(context, &[]))
        .attribute(
            "intrin",
            Attribute::string(context, &format!("llvm.amdgcn.{name}")),
        )
}
