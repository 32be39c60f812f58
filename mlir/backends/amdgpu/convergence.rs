//! Keeps WMMA and `permlane` out of the branches that use their results.
//!
//! They read other lanes, so those must be active. LLVM 21 knows that of the intrinsics but not of
//! the machine instructions, which it sinks to their users. So each result gets a user in its own
//! block that LLVM may not move: convergent inline assembly.

use std::iter::successors;

use drykiln_codegen::Unit;
use drykiln_ir::{Error, Result};
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::builder::{Builder, BuilderError};
use inkwell::values::{AnyValue, BasicValue, BasicValueEnum, CallSiteValue, InstructionValue};

use crate::assembly;

pub(crate) fn pin_in_place(unit: &mut Unit<'_>) -> Result<()> {
    let context = unit.module().get_context();
    let convergent =
        context.create_enum_attribute(Attribute::get_named_enum_kind_id("convergent"), 0);
    let builder = context.create_builder();
    (unit.instructions().into_iter())
        .filter(|&instruction| may_sink(instruction) && !feeds_another(instruction))
        .try_for_each(|instruction| pin(&builder, instruction, convergent))
        .map_err(|error| Error::unlocated(format!("LLVM: {error}")))
}

fn may_sink(instruction: InstructionValue<'_>) -> bool {
    let call = CallSiteValue::try_from(instruction).ok();
    let callee = call.and_then(CallSiteValue::get_called_fn_value);
    callee.is_some_and(|callee| {
        let name = callee.get_name().to_string_lossy();
        // LLVM leaves those that swap lanes where they are.
        name.starts_with("llvm.amdgcn.wmma.")
            || name.starts_with("llvm.amdgcn.permlane") && !name.ends_with(".swap")
    })
}

/// Of a chain in one block, it is enough to pin the last.
fn feeds_another(instruction: InstructionValue<'_>) -> bool {
    successors(instruction.get_first_use(), |it| it.get_next_use())
        .filter_map(|it| {
            BasicValueEnum::try_from(it.get_user())
                .ok()?
                .as_instruction_value()
        })
        .any(|user| user.get_parent() == instruction.get_parent() && may_sink(user))
}

fn pin<'g>(
    builder: &Builder<'g>,
    instruction: InstructionValue<'g>,
    convergent: Attribute,
) -> Result<(), BuilderError> {
    let result = BasicValueEnum::try_from(instruction.as_any_value_enum());
    let (Ok(result), Some(next)) = (result, instruction.get_next_instruction()) else {
        return Ok(());
    };
    builder.position_before(&next);
    let call = assembly::identity(builder, result)?;
    call.add_attribute(AttributeLoc::Function, convergent);
    if let Some(pinned) = next.get_previous_instruction() {
        instruction.replace_all_uses_with(&pinned);
        pinned.set_operand(0, result);
    }
    Ok(())
}
