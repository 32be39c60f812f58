//! AMD's WMMA instructions on 16 by 16 sums, in waves of 32.
//!
//! They leave a thread with eight rows of one column. With the factors swapped, those are columns.
//! On RDNA 4 they are neighbours, and each half of the wave gives half of K. On RDNA 3 the halves
//! have alternate columns, and each gives all of K.

use drykiln_ir::Type;

use crate::{
    algebra::{Expr, Index, Scalar},
    emit::{code::Code, product::amdgcn::intrinsic},
    schedule::{Input, Instruction},
};

/// On RDNA 3, the column to give in a lane so that each thread's sums are runs of four. Eight lanes
/// still have eight neighbouring lines, which a swizzled tile keeps in different banks.
pub fn column_in(lane: &Index) -> Index {
    lane / 8 * 8 + lane % 2 * 4 + lane / 2 % 4
}

/// The words of a whole line, from this thread's `own`. The halves of the wave have alternate runs
/// of so many words.
pub fn with_other_half(code: &mut Code, own: &[Expr], run: usize, is_lower: &Expr) -> Vec<Expr> {
    let others = Vec::from_iter(own.iter().map(|word| of_other_half(code, word)));
    let mut whole = Vec::new();
    for (own, others) in own.chunks(run).zip(others.chunks(run)) {
        whole.extend((own.iter().zip(others)).map(|(own, other)| is_lower.select(own, other)));
        whole.extend((own.iter().zip(others)).map(|(own, other)| is_lower.select(other, own)));
    }
    whole
}

fn of_other_half(code: &mut Code, word: &Expr) -> Expr {
    let same_lanes = [0x7654_3210, 0xfedc_ba98].map(|digits| Expr::constant(Scalar::I32, digits));
    let no_modifiers = [false; 2].map(Expr::boolean);
    let operands = code.values(&[[word.clone(), word.clone()], same_lanes, no_modifiers].concat());
    let call = intrinsic(code, "permlanex16", operands).result(code.ty(Scalar::I32));
    code.name(call.value(), Scalar::I32)
}

/// The operands that these `words` of a line make, one for each instruction.
pub fn registers(code: &mut Code, instruction: &Instruction, words: &[Expr]) -> Vec<Expr> {
    let (input, elements) = (instruction.inputs[0], instruction.operand_elements());
    let register = |words| {
        let words = code.vector(words);
        let element = match input {
            Input::F16 => Scalar::F16,
            Input::BF16 => Scalar::I16,
            _ => return words,
        };
        let (words, ty) = (
            code.value(&words),
            Type::vector(&[elements], code.ty(element)),
        );
        let cast = code.builder().op("llvm.bitcast").operand(words);
        code.name_whole(cast.result(ty).value())
    };
    let each = (elements * input.bytes() / 4) as usize;
    words.chunks(each).map(register).collect()
}

/// Adds the product of two fragments to `sums`, which is one vector.
pub fn multiply(
    code: &mut Code,
    instruction: &Instruction,
    [left, right]: [&[Expr]; 2],
    sums: &[Expr],
) -> Vec<Expr> {
    let [of_left, of_right] = instruction.inputs;
    let fp8 = |input| if input == Input::E4M3 { "fp8" } else { "bf8" };
    let name = match of_left {
        Input::F16 => "f32.16x16x16.f16".into(),
        Input::BF16 => "f32.16x16x16.bf16".into(),
        Input::Signed8 | Input::Unsigned8 => "i32.16x16x16.iu8".into(),
        _ => format!("f32.16x16x16.{}.{}", fp8(of_right), fp8(of_left)),
    };
    let operands = if of_left.sum().is_float() {
        [right, left, sums].concat()
    } else {
        let is_signed = |input| [Expr::boolean(input == Input::Signed8)];
        let saturates = [Expr::boolean(false)];
        [
            &is_signed(of_right),
            right,
            &is_signed(of_left),
            left,
            sums,
            &saturates,
        ]
        .concat()
    };
    let (operands, ty) = (code.values(&operands), code.value(&sums[0]).ty());
    let call = intrinsic(code, &format!("wmma.{name}"), operands);
    vec![code.name_whole(call.result(ty).value())]
}
