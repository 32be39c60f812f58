//! Empty inline assembly, which costs no instruction and which LLVM cannot see through.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::builder::{Builder, BuilderError};
use inkwell::types::BasicType;
use inkwell::values::{BasicValueEnum, CallSiteValue};

/// A call that gives `value` back, in the same vector registers.
pub(crate) fn identity<'g>(
    builder: &Builder<'g>,
    value: BasicValueEnum<'g>,
) -> Result<CallSiteValue<'g>, BuilderError> {
    let signature = value.get_type().fn_type(&[value.get_type().into()], false);
    let (context, text, constraints) = (signature.get_context(), String::new(), "=v,0".into());
    let nothing =
        context.create_inline_asm(signature, text, constraints, false, false, None, false);
    let call = builder.build_indirect_call(signature, nothing, &[value.into()], "")?;
    // Otherwise it would keep the loads and stores around it in their order.
    let memory = Attribute::get_named_enum_kind_id("memory");
    call.add_attribute(
        AttributeLoc::Function,
        context.create_enum_attribute(memory, 0),
    );
    Ok(call)
}
