//! The steps on either side of upstream's conversion of a `gpu.module` to the LLVM dialect.
//!
//! They are the same for every GPU that LLVM generates code for, so this crate must not know of
//! any one of them.

#![allow(clippy::mutable_key_type, reason = "IR handles hash by identity")]

mod arguments;
mod asserts;
mod atomics;
mod lowered;
mod math;
mod power;
mod shorthand;
mod subgroups;

use drykiln_backends::{
    GpuFunc,
    failures::{Device, Team},
};
use drykiln_ir::{Builder, Module, Operation, Result, Type, Value};
use drykiln_manifest::Kernel;
use drykiln_target::Target;

pub use lowered::{check_resolved, finish, first_call, is_shared, raise_alignment};
pub use math::{convert_by_way_of_word, is_exact};
pub use shorthand::{in_f32, intrinsic};

/// How the threads of one vendor's GPUs meet, wait and end. Votes are as in [`Device`].
pub trait Vendor {
    /// The LLVM intrinsic that ends a thread.
    fn exit(&self) -> &'static str;

    /// For an op that is not of the gpu dialect.
    fn team(&self, op: Operation<'_>) -> Team;

    /// Whether `op` waits for other threads, though they need not come to it.
    fn waits(&self, _op: Operation<'_>) -> bool {
        false
    }

    /// Lets the threads that wait in `kernel` notice that another has failed.
    fn interrupt_waits<'c>(&self, _kernel: GpuFunc<'c>, _device: &dyn Device<'c>) {}

    fn any_lane<'c>(&self, at: Builder<'c>, flag: Value<'c>, lanes: u32) -> Value<'c>;

    fn any_at_barrier<'c>(&self, _at: Builder<'c>, _flag: Value<'c>) -> Option<Value<'c>> {
        None
    }

    /// Mends what upstream's conversion of a `gpu.shuffle` or a `gpu.rotate` would get wrong.
    fn confine_shuffle(&self, _op: Operation<'_>) -> Result<()> {
        Ok(())
    }
}

/// The record of each kernel, checked against the limits of `target`.
pub fn records(gpu_module: Operation<'_>, target: &Target) -> Result<Vec<Kernel>> {
    let module_name = gpu_module.symbol_name().unwrap_or_default();
    let record = |func: GpuFunc<'_>| {
        let record = func.record(module_name)?;
        drykiln_backends::check_limits(func, &record, target)?;
        Ok(record)
    };
    GpuFunc::all_in(gpu_module)
        .into_iter()
        .map(record)
        .collect()
}

/// Gives the kernels the runtime's calling convention, and rewrites the ops that upstream's
/// conversion lacks or would send to a math library for no reason.
pub fn prepare(gpu_module: Operation<'_>, target: &Target, vendor: &dyn Vendor) -> Result<()> {
    let symbols = gpu_module.symbols();
    for op in gpu_module.walk() {
        subgroups::require_uniform(op, target)?;
    }
    for kernel in GpuFunc::all_in(gpu_module) {
        arguments::pass_buffers_by_address(kernel)?;
        asserts::lower(kernel, &symbols, target, vendor)?;
    }
    drykiln_ops::conversions::round_once_to_bf16(gpu_module);
    for op in gpu_module.walk() {
        check(op, target)?;
        if matches!(op.name(), "gpu.shuffle" | "gpu.rotate") {
            vendor.confine_shuffle(op)?;
        }
        // A call of an intrinsic counts as an effect, which the body of an atomic may not have.
        if !op
            .ancestors()
            .any(|outer| outer.is("memref.generic_atomic_rmw"))
        {
            math::lower(op)?;
        }
    }
    for op in gpu_module.walk() {
        subgroups::lower(op, target)?;
        atomics::lower(op);
    }
    Ok(())
}

/// Leaves hand-written kernels with only the vector ops that upstream's conversions take.
pub fn unroll_vectors(module: &mut Module<'_>) -> Result<()> {
    let ops = module.operation().walk();
    let is_handwritten = |op: &Operation| op.is("gpu.func") && !GpuFunc(*op).is_scheduled();
    if ops.iter().any(|op| op.dialect() == "vector") && ops.iter().any(is_handwritten) {
        module.run_pipeline("gpu.module(drykiln-unroll-vectors)")?;
    }
    Ok(())
}

/// Refuses what would otherwise crash LLVM, or end the user's driver context.
fn check(op: Operation<'_>, target: &Target) -> Result<()> {
    if op.is("cf.assert") {
        let error = op.error("`cf.assert` cannot be in a function that a kernel calls");
        return Err(error.with_help("move it into the kernel"));
    }
    let is_exotic_float = |ty: &Type<'_>| {
        ty.bit_width().is_some() && ty.int_width().is_none() && ty.float_kind().is_none()
    };
    let values = op.operands().into_iter().chain(op.results());
    let mut elements = values.map(|value| value.ty().element());
    match elements.find(is_exotic_float) {
        // A constant may have lost its location, and one of its users is as much to blame.
        Some(ty) if matches!(op.dialect(), "arith" | "math") && !op.is("arith.constant") => Err(op
            .error(format!("{target} cannot compute in `{ty}`"))
            .with_help("use f16, bf16, f32 or f64")),
        _ => Ok(()),
    }
}

/// An op whose result has the type of its last operand.
fn arithmetic<'c>(builder: Builder<'c>, name: &str, operands: &[Value<'c>]) -> Value<'c> {
    let op = builder.op(name).operands(operands.iter().copied());
    op.results(operands.last().map(|last| last.ty())).value()
}
