//! AMD's MFMA instructions on 16 by 16 sums.
//!
//! They leave a thread with four neighbouring rows. With the factors swapped, those are four
//! neighbouring columns, which it stores in one access.

use crate::{
    algebra::{Expr, Opcode, Scalar},
    emit::{code::Code, product::amdgcn::intrinsic},
};

pub fn register(code: &mut Code, elements: &[Expr]) -> Expr {
    match (elements[0].ty(), elements.len()) {
        (_, 1) => elements[0].clone(),
        (Scalar::I8, 4) => code.concatenate(elements, Scalar::I32),
        (Scalar::I8, _) => code.concatenate(elements, Scalar::I64),
        (Scalar::BF16, _) => {
            let bits = elements
                .iter()
                .map(|d| d.cast(Opcode::Bitcast, Scalar::I16));
            code.vector(&bits.collect::<Vec<_>>())
        }
        _ => code.vector(elements),
    }
}

/// Adds the product of two fragments to `sums`, which is one vector. `name` ends the intrinsic's.
pub fn multiply(
    code: &mut Code,
    name: &str,
    [left, right]: [&[Expr]; 2],
    sums: &[Expr],
) -> Vec<Expr> {
    // No operand is broadcast from other threads.
    let modifiers = vec![Expr::zero(Scalar::I32); 3];
    let operands = code.values(&[right, left, sums, &modifiers].concat());
    let ty = operands[2].ty();
    let call = intrinsic(code, &format!("mfma.{name}"), operands);
    vec![code.name_whole(call.result(ty).value())]
}
