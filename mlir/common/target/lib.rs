//! The chips that drykiln compiles for, and their limits, as plain data.
//!
//! The compiler and the runtime both read this crate, so it must not know of LLVM, of any
//! driver, or of which backends a build holds.

#![forbid(unsafe_code)]

mod chips;
mod modes;

use std::{fmt, str::FromStr};

/// A family of targets that share a code generator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Backend {
    Nvptx,
    Amdgpu,
    Spirv,
}

impl Backend {
    /// The name that `--//mlir:backends` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nvptx => "nvptx",
            Self::Amdgpu => "amdgpu",
            Self::Spirv => "spirv",
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// What runs the threads of a kernel, which decides the shape of a good schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Processor {
    /// Wants many threads, coalesced accesses and tiles staged in shared memory.
    Gpu,
    /// A subgroup is one SIMD register. Wants few, long threads, and no barriers.
    Cpu,
}

/// What a launch must stay within.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub threads_per_block: u32,
    /// Shared memory that a kernel may declare.
    pub static_shared_bytes: u32,
    /// Declared and dynamic shared memory together.
    pub shared_bytes: u32,
    pub grid: [u32; 3],
    /// The width of the widest offset into a buffer.
    pub offset_bits: u32,
}

/// A chip, or a class of Vulkan devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    name: &'static str,
    backend: Backend,
    pub description: &'static str,
    pub limits: Limits,
    pub processor: Processor,
    /// Threads that can exchange values by shuffles. A Vulkan device may have more.
    pub subgroup_size: u32,
    /// How many multiprocessors a typical device has. It guides schedules and limits nothing.
    pub multiprocessors: u32,
    /// Whether 8-, 16- and 64-bit types are native.
    pub all_scalar_widths: bool,
    /// Whether f32 products may round their factors to TF32. Only the user turns it on.
    pub allows_tf32: bool,
}

impl Target {
    /// Every known target, whether or not this build holds its backend. None has modes.
    pub fn all() -> impl Iterator<Item = Self> {
        chips::ALL.iter().copied()
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// The number in an NVIDIA chip's name: 90 for `sm_90` and for `sm_90a`.
    pub fn compute_capability(&self) -> Option<u32> {
        let number = self.name.strip_prefix("sm_")?;
        number.trim_end_matches(['a', 'f']).parse().ok()
    }

    /// The shared memory that a schedule may take. Code for `sm_80` is what later chips run unless
    /// they have their own, and several of those have only 99 KiB.
    pub fn shared_budget(&self) -> u32 {
        match self.name {
            "sm_80" => 99 << 10,
            _ => self.limits.shared_bytes,
        }
    }

    /// Whether it has `cp.async`, and tensor cores for all the 16- and 8-bit types.
    pub fn has_cp_async(&self) -> bool {
        self.compute_capability() >= Some(80)
    }

    /// Whether a kernel can start before the last has ended, by programmatic dependent launch.
    pub fn has_dependent_launch(&self) -> bool {
        self.compute_capability() >= Some(90)
    }

    /// Whether products of 8-bit floats go to its matrix units as they are.
    pub fn has_fp8_products(&self) -> bool {
        self.compute_capability() >= Some(89) || self.rdna_generation() >= Some(4)
    }

    /// Whether products of 16-bit factors have instructions of their own.
    pub fn has_matrix_units(&self) -> bool {
        let kinds = [
            self.compute_capability(),
            self.cdna_generation(),
            self.rdna_generation(),
            self.cooperative_matrix(),
        ];
        kinds.iter().any(Option::is_some)
    }

    /// Whether it has `wgmma` and TMA.
    pub fn has_wgmma(&self) -> bool {
        self.name == "sm_90a"
    }

    /// The generation of an AMD chip that has MFMA instructions.
    pub fn cdna_generation(&self) -> Option<u32> {
        match self.chip() {
            "gfx90a" => Some(2),
            "gfx942" => Some(3),
            "gfx950" => Some(4),
            _ => None,
        }
    }

    /// The generation of an AMD chip that has WMMA instructions.
    pub fn rdna_generation(&self) -> Option<u32> {
        match self.chip() {
            "gfx1100" => Some(3),
            "gfx1201" => Some(4),
            _ => None,
        }
    }

    /// The side of the square cooperative matrices, of f16 factors and f32 sums, that a Vulkan
    /// target has. Its subgroups then have exactly `subgroup_size` threads.
    pub fn cooperative_matrix(&self) -> Option<u32> {
        match self.name {
            "vulkan-matrix" => Some(16),
            "vulkan-matrix8" => Some(8),
            _ => None,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

/// A name that no build of drykiln knows.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown target `{name}`; the nearest known one is `{nearest}`")]
pub struct UnknownTarget {
    pub name: String,
    pub nearest: &'static str,
}

impl FromStr for Target {
    type Err = UnknownTarget;

    fn from_str(name: &str) -> Result<Self, UnknownTarget> {
        let sorted = modes::sorted(name);
        Self::all()
            .chain(Self::with_modes())
            .find(|target| target.name == sorted)
            .ok_or_else(|| UnknownTarget {
                name: name.to_owned(),
                nearest: nearest(&name.to_lowercase()).name,
            })
    }
}

/// An NVIDIA chip is near by its number, so that `sm_70` gives `sm_75`; others by spelling.
fn nearest(name: &str) -> Target {
    let number = name
        .strip_prefix("sm")
        .or_else(|| name.strip_prefix("compute"))
        .map(|rest| rest.trim_matches(|c: char| !c.is_ascii_digit()))
        .and_then(|digits| digits.parse::<u32>().ok());
    let distance = |target: &Target| {
        let numeric = number.map(|n| target.compute_capability().unwrap_or(u32::MAX).abs_diff(n));
        (numeric, strsim::damerau_levenshtein(name, target.name))
    };
    let chip = name.split(':').next();
    let same_chip = Target::all().chain(Target::with_modes());
    let same_chip = same_chip.filter(|target| Some(target.chip()) == chip);
    let nearest = same_chip
        .min_by_key(distance)
        .or_else(|| Target::all().min_by_key(distance));
    nearest.unwrap_or(chips::ALL[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_parses_to_its_own_target() {
        for target in Target::all() {
            assert_eq!(target.name().parse(), Ok(target));
            let is_nvidia = target.backend() == Backend::Nvptx;
            assert_eq!(target.compute_capability().is_some(), is_nvidia);
        }
    }

    #[test]
    fn an_unknown_name_gets_the_nearest_known_one() {
        for (typed, meant) in [
            ("sm_70", "sm_75"),
            ("sm80", "sm_80"),
            ("SM_90A", "sm_90a"),
            ("compute_86", "sm_86"),
            ("vulcan", "vulkan"),
        ] {
            assert_eq!(typed.parse::<Target>().unwrap_err().nearest, meant);
        }
    }
}
