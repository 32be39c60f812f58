//! One GPU. HIP has no contexts: a thread has a current device, and all code in the process shares
//! that device's memory.

use std::{
    ffi::{c_char, c_int},
    mem,
};

use super::{
    compatibility,
    loader::{self, Release},
    status::Doing,
    sys::{self, hipDeviceProp_tR0600, hipStreamCaptureMode},
};
use crate::{
    capacity::Capacity,
    error::{Error, Result},
    launch::LaunchLimits,
    settings::{DeviceId, DeviceKind},
};

pub(super) struct Gpu {
    pub ordinal: c_int,
    pub release: Release,
    pub name: String,
    /// Best first.
    pub targets: Vec<&'static str>,
    pub limits: LaunchLimits,
    pub capacity: Capacity,
    /// Whether the process sees other GPUs.
    pub has_peers: bool,
}

impl Gpu {
    /// HIP must be loaded.
    pub fn find(ordinal: u32, release: Release) -> Result<Self> {
        let (kind, mut count) = (DeviceKind::Hip, 0);
        // SAFETY: HIP is loaded, and the properties are plain data.
        let facts = unsafe {
            sys::hipGetDeviceCount(&mut count).doing("count the devices")?;
            DeviceId { kind, ordinal }.check_among(count as u32)?;
            let mut facts = mem::zeroed();
            sys::hipGetDevicePropertiesR0600(&mut facts, ordinal as c_int)
                .doing("describe the device")?;
            facts
        };
        let id = text(&facts.gcnArchName);
        let chip = id.split(':').next().unwrap_or_default();
        // The name comes from a table of libdrm's, which may be missing.
        let name = Some(text(&facts.name)).filter(|name| !name.is_empty());
        let (name, targets) = (name.unwrap_or(chip.into()), compatibility::targets(&id));
        if targets.is_empty() {
            let known = compatibility::known_chips().join(", ");
            return Err(Error::NoDevice(format!(
                "{name} is a {chip} chip, and the targets are {known}; `vulkan` may run on it"
            )));
        }
        Ok(Self {
            ordinal: ordinal as c_int,
            release,
            name,
            targets,
            limits: LaunchLimits {
                grid: facts.maxGridSize.map(|size| size as u32),
                grid_threads: u32::MAX.into(),
                block: facts.maxThreadsDim.map(|size| size as u32),
                threads: facts.maxThreadsPerBlock as u32,
                shared_bytes: facts.sharedMemPerBlock as u32,
            },
            capacity: capacity(chip, &facts),
            has_peers: count > 1,
        })
    }

    /// It fails in a forked child, and once the process is exiting.
    pub fn enter(&self) -> Result<Current> {
        loader::load()?;
        let (mut previous, mut mode) = (self.ordinal, sys::hipStreamCaptureModeRelaxed);
        // SAFETY: HIP is loaded, and the device and the mode are valid.
        unsafe {
            if self.has_peers {
                sys::hipGetDevice(&mut previous).doing("find the current device")?;
            }
            if previous != self.ordinal {
                sys::hipSetDevice(self.ordinal).doing("choose the device")?;
            }
            sys::hipThreadExchangeStreamCaptureMode(&mut mode);
        }
        let device = (previous != self.ordinal).then_some(previous);
        Ok(Current { device, mode })
    }
}

/// Keeps a device current in this thread, and restores the caller's own when dropped.
///
/// It does the same for the relaxed mode of capture. In any other, an allocation or a wait on a
/// stream of ours would break a capture that is under way anywhere in the process.
pub(super) struct Current {
    device: Option<c_int>,
    mode: hipStreamCaptureMode,
}

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: HIP gave both to `enter`.
        unsafe {
            sys::hipThreadExchangeStreamCaptureMode(&mut self.mode);
            self.device.map(|device| sys::hipSetDevice(device));
        }
    }
}

fn text(characters: &[c_char]) -> String {
    let bytes = characters.iter().map(|&it| it as u8);
    String::from_utf8_lossy(&Vec::from_iter(bytes.take_while(|&it| it != 0))).into_owned()
}

/// At the greatest clock rate, which a chip under load seldom keeps.
fn capacity(chip: &str, facts: &hipDeviceProp_tR0600) -> Capacity {
    // HIP tells only of L2, and most chips have a larger cache behind that. The rates are the
    // multiply-adds in a cycle of a multiprocessor, which on RDNA is two compute units.
    let (cache_mib, rates) = match chip {
        "gfx90a" => (8, [64.0, 512.0]),
        "gfx942" => (256, [128.0, 1024.0]),
        "gfx950" => (256, [128.0, 2048.0]),
        "gfx1100" => (96, [256.0, 512.0]),
        "gfx1201" => (64, [256.0, 1024.0]),
        _ => return Capacity::default(),
    };
    let cycles = 1e3 * f64::from(facts.clockRate) * f64::from(facts.multiProcessorCount);
    let [flops, matrix_flops] = rates.map(|rate| Some(2.0 * rate * cycles));
    Capacity {
        cache_bytes: cache_mib << 20,
        flops,
        matrix_flops,
    }
}
