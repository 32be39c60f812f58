//! Rounds an f32 to bf16 and back in one instruction, as models do after each op.
//!
//! ptxas sends a lone conversion to the special function unit, at an eighth of the rate of
//! arithmetic. That of a pair is ordinary arithmetic, and with a zero beside it is already an f32.

use drykiln_codegen::Unit;
use drykiln_ir::{Error, Result};
use drykiln_target::Target;
use inkwell::builder::{Builder, BuilderError};
use inkwell::intrinsics::Intrinsic;
use inkwell::module::Module;
use inkwell::values::{BasicValue, BasicValueEnum, InstructionOpcode, InstructionValue};

/// It follows optimisation, which first narrows what bf16's own instructions can do.
pub(crate) fn merge(unit: &mut Unit<'_>, target: &Target) -> Result<()> {
    if target.compute_capability() < Some(80) {
        return Ok(());
    }
    let module = unit.module();
    let builder = module.get_context().create_builder();
    (unit.instructions().into_iter())
        .try_for_each(|instruction| merge_one(module, &builder, instruction))
        .map_err(|error| Error::unlocated(format!("LLVM: {error}")))
}

/// The f32 that `extension` gives back, rounded to bf16.
fn rounded(extension: InstructionValue<'_>) -> Option<BasicValueEnum<'_>> {
    let operand = |of: InstructionValue<'_>, opcode| of.get_opcode() == opcode;
    let narrow = extension
        .get_operand(0)
        .filter(|_| operand(extension, InstructionOpcode::FPExt))?
        .value()?;
    let truncation = narrow
        .as_instruction_value()
        .filter(|&it| operand(it, InstructionOpcode::FPTrunc))?;
    let wide = truncation.get_operand(0)?.value()?;
    let context = extension.get_parent()?.get_context();
    let is_round_trip = narrow.get_type() == context.bf16_type().into()
        && wide.get_type() == context.f32_type().into()
        && extension.get_type() == context.f32_type().into();
    is_round_trip.then_some(wide)
}

fn merge_one<'g>(
    module: &Module<'g>,
    builder: &Builder<'g>,
    extension: InstructionValue<'g>,
) -> Result<(), BuilderError> {
    let pack = || Intrinsic::find("llvm.nvvm.ff2bf16x2.rn")?.get_declaration(module, &[]);
    let Some((wide, pack)) = rounded(extension).and_then(|it| Some((it, pack()?))) else {
        return Ok(());
    };
    builder.position_before(&extension);
    let zero = wide.get_type().const_zero();
    let pair = builder.build_call(pack, &[wide.into(), zero.into()], "")?;
    let pair = pair.try_as_basic_value().unwrap_basic();
    if let Some(new) = builder
        .build_bit_cast(pair, wide.get_type(), "")?
        .as_instruction_value()
    {
        extension.replace_all_uses_with(&new);
        extension.erase_from_basic_block();
    }
    Ok(())
}
