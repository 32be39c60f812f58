//! A thread's own memory, which on AMD lies in an address space of its own.
//!
//! Upstream leaves it in whichever space the program wrote. So each allocation is moved, and its
//! users get a cast, which LLVM removes where it can.

use drykiln_backends::GpuFunc;
use drykiln_ir::{Attribute, Builder, Operation, Result, Type, Value};

/// The buffers that a kernel declares as `private`, before the conversion.
pub(crate) fn place_buffers(kernel: GpuFunc<'_>) -> Result<()> {
    let space = Attribute::parse(kernel.0.context(), "#gpu.address_space<private>")?;
    let first = kernel.parameters().len() + kernel.workgroup_buffers().len();
    for buffer in kernel.0.body().arguments().into_iter().skip(first) {
        if let (None, Some(shape)) = (buffer.ty().memory_space(), buffer.ty().shape()) {
            let entry = Builder::at_start(kernel.0.body(), kernel.0.location());
            let private = Type::memref(&shape, buffer.ty().element(), Some(space));
            retype(entry, "memref.memory_space_cast", buffer, private);
        }
    }
    Ok(())
}

/// What the conversion has made of `memref.alloca`.
pub(crate) fn place_allocas(module: Operation<'_>) -> Result<()> {
    let flat = Type::parse(module.context(), "!llvm.ptr")?;
    let private = Type::parse(module.context(), "!llvm.ptr<5>")?;
    for op in module.walk() {
        if op.is("llvm.alloca") && op.result(0).ty() == flat {
            retype(
                Builder::after(op),
                "llvm.addrspacecast",
                op.result(0),
                private,
            );
        }
    }
    Ok(())
}

fn retype<'c>(at: Builder<'c>, cast: &str, value: Value<'c>, ty: Type<'c>) {
    let cast = at.op(cast).operand(value).result(value.ty()).build();
    value.replace_all_uses_with(cast.result(0));
    cast.set_operand(0, value);
    value.set_type(ty);
}
