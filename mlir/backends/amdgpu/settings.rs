//! What a module's `cir.*` flags and functions' attributes decide about its code object.

use drykiln_cir::{CODE_OBJECT_VERSION, SRAMECC, XNACK};
use drykiln_ir::{Attribute, Operation, Result};
use drykiln_target::Target;

/// More releases of ROCm load this one than LLVM's default.
const DEFAULT_VERSION: u32 = 500;

/// `target`, with the modes that `module` sets. LLVM 21 ignores the flags that they become.
pub(crate) fn with_modes(target: &Target, module: Operation<'_>) -> Result<Target> {
    let mut extended = *target;
    for (flag, mode) in [(SRAMECC, "sramecc"), (XNACK, "xnack")] {
        let is_on = match module.attribute(flag).and_then(Attribute::as_int) {
            None => continue,
            Some(number @ (0 | 1)) => number == 1,
            Some(other) => {
                return Err(module.error(format!("`{flag}` must be 0 or 1, and not {other}")));
            }
        };
        let (state, sign) = if is_on { ("on", '+') } else { ("off", '-') };
        let conflict = |how: &str, way_out: &str| {
            let message = format!("`{flag}` turns {mode} {state}, and target {target} {how}");
            module.error(message).with_help(way_out)
        };
        match target.modes().find(|&(name, _)| name == mode) {
            Some((_, wanted)) if wanted == is_on => {}
            Some(_) => {
                return Err(conflict(
                    "does the opposite",
                    "leave the mode out of one of them",
                ));
            }
            None => match format!("{extended}:{mode}{sign}").parse() {
                Ok(with_mode) => extended = with_mode,
                Err(_) if is_on => {
                    return Err(conflict("has no such mode", "remove the attribute"));
                }
                Err(_) => {}
            },
        }
    }
    Ok(extended)
}

pub(crate) fn code_object_version(module: Operation<'_>) -> Result<u32> {
    match module
        .attribute(CODE_OBJECT_VERSION)
        .and_then(Attribute::as_int)
    {
        None => Ok(DEFAULT_VERSION),
        Some(version @ (400 | 500 | 600)) => Ok(version as u32),
        Some(other) => Err(module.error(format!(
            "`{CODE_OBJECT_VERSION}` must be 400, 500 or 600, and not {other}"
        ))),
    }
}

/// Lets a function's own range of block sizes stand, which ROCDL's attributes would overwrite.
pub(crate) fn keep_block_range(function: Operation<'_>) {
    if function
        .attribute("cir.amdgpu-flat-work-group-size")
        .is_some()
    {
        function.remove_attribute("rocdl.flat_work_group_size");
        function.remove_attribute("rocdl.max_flat_work_group_size");
    }
}
