//! Steers the narrowing of `f32` to `f16` round a fault in LLVM 21.
//!
//! Its AMD backend joins that with a product before it, as an FMA that adds 0, which turns -0 into
//! 0. So the operand goes through empty inline assembly. LLVM's own fences, and the narrowing that
//! names its rounding, each fail to compile on some chip.

use drykiln_codegen::Unit;
use drykiln_ir::{Error, Result};
use inkwell::builder::{Builder, BuilderError};
use inkwell::types::{AnyTypeEnum, BasicTypeEnum};
use inkwell::values::{BasicValueEnum, InstructionOpcode, InstructionValue};

use crate::assembly;

pub(crate) fn keep_apart(unit: &mut Unit<'_>) -> Result<()> {
    let builder = unit.module().get_context().create_builder();
    (unit.instructions().into_iter())
        .filter(|instruction| instruction.get_opcode() == InstructionOpcode::FPTrunc)
        .try_for_each(|truncation| hide_operand(&builder, truncation))
        .map_err(|error| Error::unlocated(format!("LLVM: {error}")))
}

fn hide_operand<'g>(
    builder: &Builder<'g>,
    truncation: InstructionValue<'g>,
) -> Result<(), BuilderError> {
    let narrow = match truncation.get_type() {
        AnyTypeEnum::VectorType(vector) => vector.get_element_type().into_float_type(),
        scalar => scalar.into_float_type(),
    };
    if narrow == narrow.get_context().f16_type()
        && let Some(wide) = truncation.get_operand(0).and_then(|it| it.value())
    {
        builder.position_before(&truncation);
        truncation.set_operand(0, hide(builder, wide)?);
    }
    Ok(())
}

fn hide<'g>(
    builder: &Builder<'g>,
    value: BasicValueEnum<'g>,
) -> Result<BasicValueEnum<'g>, BuilderError> {
    match value.get_type() {
        BasicTypeEnum::VectorType(ty) => {
            let mut hidden = ty.get_poison();
            for lane in 0..ty.get_size() {
                let lane = ty.get_context().i32_type().const_int(lane.into(), false);
                let element = builder.build_extract_element(value.into_vector_value(), lane, "")?;
                hidden = builder.build_insert_element(hidden, hide(builder, element)?, lane, "")?;
            }
            Ok(hidden.into())
        }
        BasicTypeEnum::FloatType(ty) if ty == ty.get_context().f32_type() => {
            let call = assembly::identity(builder, value)?;
            Ok(call.try_as_basic_value().basic().unwrap_or(value))
        }
        _ => Ok(value),
    }
}
