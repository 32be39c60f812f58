//! A GPU's primary context, which the runtime shares with any other CUDA code in the process.

use std::{ffi::CStr, ptr};

use cudarc::driver::sys::{CUcontext, CUdevice, CUdevice_attribute, CUstreamCaptureMode};

use super::{
    api::{self, Doing},
    compatibility,
};
use crate::{
    capacity::Capacity,
    error::{Error, Result},
    launch::LaunchLimits,
    settings::{DeviceId, DeviceKind},
};

pub(super) struct Primary {
    pub handle: CUcontext,
    device: CUdevice,
    pub name: String,
    /// The compute capability, as 90.
    pub chip: u32,
    pub limits: LaunchLimits,
    /// Whether the process sees other GPUs.
    pub has_peers: bool,
}

// SAFETY: any thread may make a context current.
unsafe impl Send for Primary {}
// SAFETY: as above.
unsafe impl Sync for Primary {}

impl Primary {
    /// The driver must be loaded.
    pub fn retain(ordinal: u32) -> Result<Self> {
        let (mut count, mut device, mut name) = (0, 0, [0u8; 256]);
        let kind = DeviceKind::Cuda;
        // SAFETY: the driver is loaded, and the name's last byte stays zero.
        unsafe {
            api::cuDeviceGetCount(&mut count).doing("count the devices")?;
            DeviceId { kind, ordinal }.check_among(count as u32)?;
            api::cuDeviceGet(&mut device, ordinal as i32).doing("find a device")?;
            api::cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32 - 1, device)
                .doing("name the device")?;
        }
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
        let name = name.to_string_lossy().into_owned();
        let (chip, limits) = describe(device)?;
        if compatibility::targets(chip).is_empty() {
            let why = format!("{name} is an sm_{chip} chip, older than any target");
            return Err(Error::NoDevice(why));
        }

        let mut handle = ptr::null_mut();
        // SAFETY: the device exists.
        unsafe { api::cuDevicePrimaryCtxRetain(&mut handle, device) }.doing("create a context")?;
        Ok(Self {
            handle,
            device,
            name,
            chip,
            limits,
            has_peers: count > 1,
        })
    }

    /// At the greatest clock rate, which a chip under load seldom keeps.
    pub fn capacity(&self) -> Result<Capacity> {
        use CUdevice_attribute::*;
        let get = |name| attribute(self.device, name);
        let hertz = 1e3 * f64::from(get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?);
        let multiprocessors = f64::from(get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?);
        // The multiply-adds of a multiprocessor in a cycle.
        let rates = match self.chip {
            75 => Some([64.0, 512.0]),
            80 => Some([64.0, 1024.0]),
            86 | 89 | 120 | 121 => Some([128.0, 512.0]),
            87 => Some([128.0, 1024.0]),
            90 => Some([128.0, 2048.0]),
            100 | 103 => Some([128.0, 4096.0]),
            _ => None,
        };
        let [flops, matrix_flops] =
            [0, 1].map(|unit| Some(2.0 * rates?[unit] * multiprocessors * hertz));
        Ok(Capacity {
            cache_bytes: get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?.into(),
            flops,
            matrix_flops,
        })
    }

    /// It fails in a forked child, and once the driver has shut down.
    pub fn enter(&self) -> Result<Current> {
        api::load()?;
        // SAFETY: the context is retained until `self` is dropped.
        let pushed = unsafe { api::cuCtxPushCurrent_v2(self.handle) };
        (pushed.doing("enter its context")).map_err(|why| Error::NoDevice(why.to_string()))?;
        let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the mode is valid.
        unsafe { api::cuThreadExchangeStreamCaptureMode(&mut mode) };
        Ok(Current(mode))
    }
}

impl Drop for Primary {
    fn drop(&mut self) {
        // SAFETY: the context was retained once, and is not used again.
        unsafe { api::cuDevicePrimaryCtxRelease_v2(self.device) };
    }
}

/// Keeps a context current in this thread, and restores the caller's own when dropped.
///
/// It does the same for the relaxed mode of capture. In any other, an allocation or a wait on a
/// stream of ours would break a capture that is under way anywhere in the process.
pub(super) struct Current(CUstreamCaptureMode);

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: `enter` pushed a context on this thread, and got the mode from the driver.
        unsafe {
            api::cuThreadExchangeStreamCaptureMode(&mut self.0);
            api::cuCtxPopCurrent_v2(&mut ptr::null_mut());
        }
    }
}

fn attribute(device: CUdevice, name: CUdevice_attribute) -> Result<u32> {
    let mut value = 0;
    // SAFETY: the driver is loaded, and the device exists.
    unsafe { api::cuDeviceGetAttribute(&mut value, name, device) }
        .doing(format_args!("read {name:?}"))
        .map(|()| value as u32)
}

/// The device's compute capability and limits.
fn describe(device: CUdevice) -> Result<(u32, LaunchLimits)> {
    use CUdevice_attribute::*;
    let get = |name| attribute(device, name);
    let chip = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? * 10
        + get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    let limits = LaunchLimits {
        grid: [
            get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
        ],
        grid_threads: u64::MAX,
        block: [
            get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
        ],
        threads: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        shared_bytes: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
    };
    Ok((chip, limits))
}
