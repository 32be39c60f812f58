//! What this build can compile for.

use std::{fmt, str::FromStr};

use drykiln_backends::Backend;
use drykiln_manifest::Variant;
use drykiln_target::{self as target, Target, UnknownTarget};

/// A target whose backend this build holds, or the CPU reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Platform(Option<Target>);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlatformError {
    #[error("{0}; `drykiln targets` lists them all")]
    Unknown(#[from] UnknownTarget),
    #[error(
        "target `{0}` needs the {backend} backend, which was left out of this build; \
         add it to `--//mlir:backends`",
        backend = .0.backend()
    )]
    LeftOut(Target),
}

impl Platform {
    pub const CPU: Self = Self(None);

    pub fn all() -> impl Iterator<Item = Self> {
        let built = Target::all().filter(|target| backend(target).is_some());
        built.map(Some).map(Self).chain([Self::CPU])
    }

    /// `None` for [`Self::CPU`].
    pub fn target(self) -> Option<Target> {
        self.0
    }

    pub fn name(self) -> &'static str {
        self.0.map_or(Variant::CPU, |target| target.name())
    }

    pub fn device(self) -> Option<(Target, Box<dyn Backend>)> {
        self.0.and_then(|target| Some((target, backend(&target)?)))
    }
}

/// The one list of the device backends.
fn backend(target: &Target) -> Option<Box<dyn Backend>> {
    match target.backend() {
        #[cfg(feature = "nvptx")]
        target::Backend::Nvptx => Some(Box::new(drykiln_nvptx::Nvptx::default())),
        #[cfg(not(feature = "nvptx"))]
        target::Backend::Nvptx => None,
        #[cfg(feature = "amdgpu")]
        target::Backend::Amdgpu => Some(Box::new(drykiln_amdgpu::Amdgpu)),
        #[cfg(not(feature = "amdgpu"))]
        target::Backend::Amdgpu => None,
        #[cfg(feature = "spirv")]
        target::Backend::Spirv => Some(Box::new(drykiln_spirv::Spirv)),
        #[cfg(not(feature = "spirv"))]
        target::Backend::Spirv => None,
    }
}

impl FromStr for Platform {
    type Err = PlatformError;

    fn from_str(name: &str) -> Result<Self, PlatformError> {
        if name == Variant::CPU {
            return Ok(Self::CPU);
        }
        let target = name.parse()?;
        match backend(&target) {
            Some(_) => Ok(Self(Some(target))),
            None => Err(PlatformError::LeftOut(target)),
        }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_target_is_built_or_left_out_and_never_unknown() {
        for (name, built) in [
            ("sm_80", cfg!(feature = "nvptx")),
            ("gfx942", cfg!(feature = "amdgpu")),
            ("vulkan", cfg!(feature = "spirv")),
        ] {
            assert_eq!(
                Platform::all().any(|platform| platform.name() == name),
                built
            );
            match name.parse::<Platform>() {
                Ok(platform) => assert!(built && platform.name() == name),
                Err(error) => {
                    assert!(!built && error.to_string().contains("left out of this build"))
                }
            }
        }
        assert!(matches!(
            "sm_79".parse::<Platform>(),
            Err(PlatformError::Unknown(_))
        ));
    }
}
