//! From LLVM IR to PTX.

use drykiln_codegen::{Machine, Unit};
use drykiln_cubin::{HOW_TO_GET_TOOLKIT, Toolkit};
use drykiln_ir::{Module, Result};
use drykiln_llvm_gpu::first_call;
use drykiln_target::Target;

pub(crate) const PIPELINE: &str = "default<O3>";

/// The one function that the driver supplies.
const PRINTF: &str = "vprintf";

pub(crate) fn machine(target: &Target) -> Result<Machine> {
    let features = format!("+ptx{}", ptx_version(target));
    Machine::new("nvptx64-nvidia-cuda", target.name(), &features)
}

/// The oldest version that has the chip and all of its instructions, as older drivers refuse
/// newer PTX.
fn ptx_version(target: &Target) -> u32 {
    match target.compute_capability() {
        _ if target.name().ends_with('f') => 88,
        Some(..90) => 80,
        Some(90) => 85,
        Some(100) => 86,
        Some(120) => 87,
        _ => 88,
    }
}

/// Links the math that `unit` calls, and refuses any call that is still unresolved: a driver would
/// find that out only when the kernel is loaded.
pub(crate) fn link_libdevice(
    unit: &mut Unit<'_>,
    source: &Module<'_>,
    toolkit: Option<&dyn Toolkit>,
) -> Result<()> {
    let undefined = unit.undefined_functions();
    if let Some(function) = undefined.iter().find(|name| name.starts_with("__nv_")) {
        let blame = |message| first_call(source, function).error(message);
        let toolkit = toolkit.ok_or_else(|| {
            blame(format!(
                "this needs `{function}` from NVIDIA's libdevice, which a build without \
                 `--config=cuda` lacks"
            ))
            .with_help(HOW_TO_GET_TOOLKIT)
        })?;
        unit.link_needed(&toolkit.libdevice().map_err(blame)?, "libdevice")?;
    }
    // LLVM itself answers libdevice's questions about the chip.
    let is_supplied = |name: &str| name == PRINTF || name == "__nvvm_reflect";
    match unit.undefined_functions().iter().find(|f| !is_supplied(f)) {
        Some(function) => Err(first_call(source, function).error(format!(
            "this calls `{function}`, which no device code defines"
        ))),
        None => Ok(()),
    }
}
