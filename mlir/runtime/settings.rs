//! How a caller names a device, and what it asks of it.

use std::{fmt, str::FromStr};

use drykiln_manifest::Variant;
use drykiln_target::{Backend, Target};

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceKind {
    #[default]
    Auto,
    Cuda,
    Vulkan,
    Sim,
    Cpu,
    Hip,
}

impl DeviceKind {
    pub const ALL: [Self; 6] = [
        Self::Auto,
        Self::Cuda,
        Self::Hip,
        Self::Vulkan,
        Self::Sim,
        Self::Cpu,
    ];

    /// The variable that names the device where the caller does not.
    pub const VARIABLE: &str = "DRYKILN_DEVICE";

    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Cuda => "cuda",
            Self::Hip => "hip",
            Self::Vulkan => "vulkan",
            Self::Sim => "sim",
            Self::Cpu => "cpu",
        }
    }

    /// The kind that [`Self::VARIABLE`] names; `Auto` if it is unset or empty. An ordinal there is
    /// an error here, and [`DeviceId::from_environment`] takes it.
    pub fn from_environment() -> Result<Self> {
        named_by_environment()
    }

    /// Whether a vendor's driver runs it.
    pub(crate) fn is_gpu(self) -> bool {
        matches!(self, Self::Cuda | Self::Hip | Self::Vulkan)
    }

    /// Whether it has streams and device pointers, which the rest of the process can use too.
    pub fn has_streams(self) -> bool {
        matches!(self, Self::Cuda | Self::Hip)
    }

    /// Whether some device of this kind runs `target`.
    pub(crate) fn may_run(self, target: &str) -> bool {
        let backend = target.parse::<Target>().ok().map(|t| t.backend());
        match self {
            Self::Auto => true,
            Self::Cuda | Self::Sim => backend == Some(Backend::Nvptx),
            Self::Hip => backend == Some(Backend::Amdgpu),
            Self::Vulkan => backend == Some(Backend::Spirv),
            Self::Cpu => target == Variant::CPU,
        }
    }
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for DeviceKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|kind| kind.name() == name);
        found.ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join(", ");
            Error::Argument(format!("unknown device `{name}`; the devices are {known}"))
        })
    }
}

/// One device of the machine, written as `cuda:1`. A kind alone names its first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DeviceId {
    pub kind: DeviceKind,
    /// Its place among the devices of its kind, from 0.
    pub ordinal: u32,
}

impl DeviceId {
    /// The device that [`DeviceKind::VARIABLE`] names; `auto` if it is unset or empty.
    pub fn from_environment() -> Result<Self> {
        named_by_environment()
    }

    /// Refuses an ordinal that is not among the `count` devices of its kind.
    pub(crate) fn check_among(self, count: u32) -> Result<()> {
        let kind = self.kind;
        let others = match count {
            _ if self.ordinal < count => return Ok(()),
            0 => "none".into(),
            1 => format!("only {kind}:0"),
            _ => format!("{kind}:0 to {kind}:{}", count - 1),
        };
        Err(Error::NoDevice(format!(
            "there is no device {kind}:{}; this machine has {others}",
            self.ordinal
        )))
    }
}

impl From<DeviceKind> for DeviceId {
    fn from(kind: DeviceKind) -> Self {
        Self { kind, ordinal: 0 }
    }
}

impl fmt::Display for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ordinal {
            0 => self.kind.fmt(f),
            ordinal => f.pad(&format!("{}:{ordinal}", self.kind)),
        }
    }
}

impl FromStr for DeviceId {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let Some((kind, digits)) = name.split_once(':') else {
            return name.parse::<DeviceKind>().map(Self::from);
        };
        match (kind.parse()?, digits.parse()) {
            (kind, Ok(ordinal)) if kind != DeviceKind::Auto => Ok(Self { kind, ordinal }),
            _ => Err(Error::Argument(format!(
                "unknown device `{name}`; name one of several by its kind and number, as `cuda:1`"
            ))),
        }
    }
}

fn named_by_environment<T: Default + FromStr<Err = Error>>() -> Result<T> {
    let name = std::env::var_os(DeviceKind::VARIABLE).unwrap_or_default();
    if name.is_empty() {
        return Ok(T::default());
    }
    let parsed = name.to_string_lossy().parse();
    parsed.map_err(|error| Error::Argument(format!("{}: {error}", DeviceKind::VARIABLE)))
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// The targets that the caller has code for. `Auto` passes over a device that runs none.
    pub targets: Vec<String>,
    /// Whether the simulator looks for faults.
    pub sanitize: bool,
    /// Whether the simulator counts what kernels do.
    pub profile: bool,
}

impl Default for Settings {
    fn default() -> Self {
        let targets = Target::all().map(|t| t.name()).chain([Variant::CPU]);
        Self {
            targets: targets.map(String::from).collect(),
            sanitize: true,
            profile: false,
        }
    }
}
