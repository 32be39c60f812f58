//! Which code an AMD chip can run. A chip is named by its target id, as `gfx942:sramecc+:xnack-`.

use drykiln_target::{Backend, Target};

/// The targets that a chip can run, best first: its own, with any of its modes left out. Code for
/// one chip runs on no other.
pub(super) fn targets(id: &str) -> Vec<&'static str> {
    let mut parts = id.split(':');
    let mut names = Vec::from_iter(parts.next().map(String::from));
    for mode in parts {
        let with_mode = Vec::from_iter(names.iter().map(|name| format!("{name}:{mode}")));
        names.splice(..0, with_mode);
    }
    let known = names.iter().filter_map(|name| name.parse::<Target>().ok());
    known.map(|target| target.name()).collect()
}

pub(super) fn known_chips() -> Vec<&'static str> {
    let amds = Target::all().filter(|target| target.backend() == Backend::Amdgpu);
    amds.map(|target| target.name()).collect()
}

/// Whether `image` is code for some AMD chip: an hsaco, or a bundle of them.
pub fn is_amd_code(image: &[u8]) -> bool {
    const EM_AMDGPU: u16 = 224;
    let machine = image.get(18..20).filter(|_| image.starts_with(b"\x7fELF"));
    machine == Some(&EM_AMDGPU.to_le_bytes()) || image.starts_with(b"__CLANG_OFFLOAD_BUNDLE__")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chip_prefers_code_for_its_modes_and_never_takes_that_for_others() {
        assert_eq!(
            targets("gfx942:sramecc+:xnack-"),
            [
                "gfx942:sramecc+:xnack-",
                "gfx942:xnack-",
                "gfx942:sramecc+",
                "gfx942"
            ]
        );
        assert_eq!(targets("gfx1100"), ["gfx1100"]);
        assert_eq!(targets("gfx90a:new+:xnack+"), ["gfx90a:xnack+", "gfx90a"]);
        assert_eq!(targets("gfx1101"), [""; 0]);
    }
}
