//! AMD's device libraries, which are built into the compiler.

use drykiln_codegen::{Codegen, Unit};
use drykiln_ir::{Error, Result};
use drykiln_target::Target;

/// Each library by the name that prefixes its functions, before those that it calls.
const LIBRARIES: [(&str, &[u8]); 2] = [
    ("ocml", include_bytes!(env!("OCML_BITCODE"))),
    ("ockl", include_bytes!(env!("OCKL_BITCODE"))),
];

/// Links what `unit` calls, and the settings that the libraries and the code generator read.
pub(crate) fn link<'g>(
    codegen: &'g Codegen<'g>,
    unit: &mut Unit<'g>,
    target: &Target,
    code_object_version: u32,
) -> Result<()> {
    for (name, bitcode) in LIBRARIES {
        let prefix = format!("__{name}_");
        if unit
            .undefined_functions()
            .iter()
            .any(|f| f.starts_with(&prefix))
        {
            unit.link_needed(bitcode, name)?;
        }
    }
    unit.link(codegen.parse(&settings(target, code_object_version)?, "settings")?)
}

/// As LLVM IR. They ask for IEEE arithmetic.
fn settings(target: &Target, code_object_version: u32) -> Result<String> {
    let isa = isa_version(target.chip());
    let isa = isa.ok_or_else(|| Error::unlocated(format!("{target} is not an AMD chip")))?;
    let define = |(name, ty, value): (&str, &str, u32)| {
        format!("@__oclc_{name} = linkonce_odr hidden addrspace(4) constant {ty} {value}\n")
    };
    let constants = [
        ("ABI_version", "i32", code_object_version),
        ("ISA_version", "i32", isa),
        ("wavefrontsize64", "i8", (target.subgroup_size == 64).into()),
        ("wavefrontsize_log2", "i32", target.subgroup_size.ilog2()),
        ("correctly_rounded_sqrt32", "i8", 1),
        ("finite_only_opt", "i8", 0),
        ("unsafe_math_opt", "i8", 0),
    ];
    Ok(format!(
        "{}!llvm.module.flags = !{{!0}}\n\
         !0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 {code_object_version}}}",
        constants.map(define).concat()
    ))
}

/// A chip's name ends in its minor version and its stepping, one hexadecimal digit each.
fn isa_version(chip: &str) -> Option<u32> {
    let digits = chip.strip_prefix("gfx")?;
    let (major, rest) = digits.split_at_checked(digits.len().checked_sub(2)?)?;
    let rest = u32::from_str_radix(rest, 16).ok()?;
    Some(major.parse::<u32>().ok()? * 1000 + rest / 16 * 100 + rest % 16)
}

#[cfg(test)]
mod tests {
    #[test]
    fn isa_versions_are_those_of_the_libraries() {
        let versions = ["gfx90a", "gfx942", "gfx1100", "gfx1201"].map(super::isa_version);
        assert_eq!(versions, [9010, 9402, 11000, 12001].map(Some));
    }
}
