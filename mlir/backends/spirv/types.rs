//! Which types a kernel may use on a target.

use std::collections::{BTreeSet, HashSet};

use drykiln_backends::{GpuFunc, Options};
use drykiln_ir::{FloatKind, Region, Result, Type, TypeKind};
use drykiln_target::Target;

use crate::interface;

/// The capability without which SPIR-V has no scalars of type `ty`.
pub fn capability(ty: Type<'_>) -> Option<&'static str> {
    Some(match ty.kind() {
        TypeKind::Integer { width: 8, .. } => "Int8",
        TypeKind::Integer { width: 16, .. } => "Int16",
        TypeKind::Integer { width: 64, .. } => "Int64",
        TypeKind::Float(FloatKind::F16) => "Float16",
        TypeKind::Float(FloatKind::BF16) => "BFloat16TypeKHR",
        TypeKind::Float(FloatKind::F64) => "Float64",
        _ => return None,
    })
}

/// Refuses a type that cannot or may not be emulated, and names those that will be.
pub fn check(kernel: GpuFunc<'_>, target: &Target, options: &Options) -> Result<Vec<String>> {
    let (mut seen, mut emulated) = (HashSet::new(), BTreeSet::new());
    // The kernel's parameters come last: an op that uses one has the more exact location.
    let mut ops = kernel.0.walk();
    ops.rotate_left(1);
    for op in ops {
        let blocks = op.regions().flat_map(Region::blocks);
        let values = blocks.flat_map(|block| block.arguments());
        let values = values.chain(op.operands()).chain(op.results());
        for ty in values.map(|value| value.ty()).filter(|&ty| seen.insert(ty)) {
            if !interface::is_supported(ty) {
                return Err(op.error(format!("type `{ty}` cannot be compiled for Vulkan")));
            }
            let element = ty.element();
            let is_bf16 = element.float_kind() == Some(FloatKind::BF16);
            let is_lacking = |_: &&str| is_bf16 || !target.all_scalar_widths;
            let Some(capability) = capability(element).filter(is_lacking) else {
                continue;
            };
            let lack = || {
                op.error(format!(
                    "`{element}` needs the SPIR-V capability {capability}, which {target} lacks"
                ))
            };
            if element.float_kind() == Some(FloatKind::F64) {
                return Err(lack().with_help("it is not emulated; use f32, or `--target vulkan`"));
            }
            if !options.emulate_narrow_types {
                return Err(lack().with_help("`--emulate-narrow-types=on` emulates it exactly"));
            }
            emulated.insert(element.to_string());
        }
    }
    Ok(emulated.into_iter().collect())
}
