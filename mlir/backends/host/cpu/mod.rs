//! The `cpu` device: upstream's plain lowering of tensors to loops, with no scheduling.
//!
//! It is the reference that devices are checked against, so it shares no code with their
//! lowering. Like theirs, it ends in host functions whose results are each a fresh `gpu.alloc`.

mod memrefs;
mod tensors;

use drykiln_backends::Dump;
use drykiln_ir::{Module, Result};

use crate::{guards, ops};

/// Lowers a program on tensors, as it was parsed, to host functions that need no kernels.
pub fn lower_to_cpu(module: &mut Module<'_>, dump: &mut Dump<'_>) -> Result<()> {
    module.run_pipeline("inline{default-pipeline=},symbol-dce")?;
    module.decompose_linalg()?;
    module.run_pipeline("linalg-generalize-named-ops")?;
    tensors::prepare(module.operation())?;
    module.run_pipeline(
        "convert-elementwise-to-linalg,convert-tensor-to-linalg,linalg-generalize-named-ops",
    )?;
    dump.after("generalize", "mlir", || module.to_string());

    module.run_pipeline(
        "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops \
         function-boundary-type-conversion=identity-layout-map}",
    )?;
    ops::declare_require(module.operation());
    guards::guard_shapes(module.operation());
    memrefs::lower_expansions(module.operation())?;
    dump.after("bufferize", "mlir", || module.to_string());

    module.run_pipeline(
        "convert-linalg-to-loops,lower-affine,buffer-deallocation-pipeline,\
         convert-bufferization-to-memref",
    )?;
    guards::guard_accesses(module.operation());
    memrefs::allocate_through_runtime(module.operation());
    dump.after("loops", "mlir", || module.to_string());
    Ok(())
}
