//! Loads the CUDA driver, and turns its results into errors.

use std::{ffi::CStr, mem::transmute, ptr, sync::OnceLock};

use cudarc::driver::sys::{self, CUresult};
use drykiln_sim::DriverTensorMap;

use crate::{
    error::{Error, Result},
    fork,
};

/// Lists the driver's functions that we call. cudarc panics on a missing one, so [`load`] looks
/// for them all, and this is the only way to them. None is newer than CUDA 12.0.
macro_rules! functions {
    ($($name:ident,)*) => {
        pub use sys::{$($name),*};
        const FUNCTIONS: &[&str] = &[$(stringify!($name)),*];
    };
}

functions! {
    cuCtxPopCurrent_v2,
    cuCtxPushCurrent_v2,
    cuCtxSynchronize,
    cuDeviceGet,
    cuDeviceGetAttribute,
    cuDeviceGetCount,
    cuDeviceGetName,
    cuDevicePrimaryCtxRelease_v2,
    cuDevicePrimaryCtxRetain,
    cuEventCreate,
    cuEventDestroy_v2,
    cuEventElapsedTime,
    cuEventRecord,
    cuEventRecordWithFlags,
    cuEventSynchronize,
    cuFuncSetAttribute,
    cuGetErrorString,
    cuGraphAddKernelNode_v2,
    cuGraphAddMemcpyNode,
    cuGraphCreate,
    cuGraphDestroy,
    cuGraphExecDestroy,
    cuGraphExecKernelNodeSetParams_v2,
    cuGraphExecMemcpyNodeSetParams,
    cuGraphInstantiateWithFlags,
    cuGraphLaunch,
    cuGraphRetainUserObject,
    cuInit,
    cuLaunchKernel,
    cuLaunchKernelEx,
    cuMemAllocManaged,
    cuMemAlloc_v2,
    cuMemFree_v2,
    cuMemHostRegister_v2,
    cuMemHostUnregister,
    cuMemcpyAsync,
    cuMemcpyDtoDAsync_v2,
    cuMemcpyDtoHAsync_v2,
    cuMemcpyHtoDAsync_v2,
    cuMemsetD16Async,
    cuMemsetD32Async,
    cuModuleGetFunction,
    cuModuleLoadDataEx,
    cuModuleUnload,
    cuPointerGetAttributes,
    cuStreamCreate,
    cuStreamDestroy_v2,
    cuStreamGetCaptureInfo_v2,
    cuStreamGetCtx,
    cuStreamGetId,
    cuStreamSynchronize,
    cuStreamWaitEvent,
    cuTensorMapEncodeTiled,
    cuThreadExchangeStreamCaptureMode,
    cuUserObjectCreate,
}

/// It came with CUDA 12.3, so call it only if [`has_dependent_launch`].
pub use sys::cuGraphAddDependencies_v2;

/// Whether kernels may overlap in a graph, and so also under capture. The driver must be loaded.
pub fn has_dependent_launch() -> bool {
    const FIRST_VERSION: i32 = 12_030;
    let mut version = 0;
    // SAFETY: the function exists.
    ["cuDriverGetVersion", "cuGraphAddDependencies_v2"]
        .into_iter()
        .all(has)
        && unsafe { sys::cuDriverGetVersion(&mut version) } == CUresult::CUDA_SUCCESS
        && version >= FIRST_VERSION
}

fn has(function: &str) -> bool {
    // SAFETY: the driver has been found, and the symbol is not used.
    unsafe { sys::culib().get::<*const ()>(function.as_bytes()) }.is_ok()
}

/// Makes the listed functions safe to call, and starts the driver.
pub fn load() -> Result<()> {
    static LOADED: OnceLock<Result<u32>> = OnceLock::new();
    let loaded = LOADED.get_or_init(|| load_once().map(|()| fork::generation()));
    if loaded.clone()? != fork::generation() {
        return Err(unavailable(
            "the driver was started before this process was forked, and does not survive a fork; \
             use it only after the fork, or spawn the child",
        ));
    }
    Ok(())
}

fn load_once() -> Result<()> {
    // SAFETY: this loads NVIDIA's driver.
    if !unsafe { sys::is_culib_present() } {
        return Err(unavailable(
            "libcuda.so.1 was not found; install NVIDIA's driver",
        ));
    }
    if let Some(name) = FUNCTIONS.iter().find(|name| !has(name)) {
        return Err(unavailable(format!(
            "the driver lacks {name}; upgrade it to r525 or later"
        )));
    }
    // SAFETY: the function exists, and 0 is the only valid flag.
    unsafe { cuInit(0) }
        .doing("start the driver")
        .map_err(unavailable)
}

pub fn unavailable(why: impl std::fmt::Display) -> Error {
    Error::NoDevice(format!("cannot open the cuda device: {why}"))
}

pub trait Doing {
    /// An error that says what could not be done, and the driver's reason.
    fn doing(self, action: impl std::fmt::Display) -> Result<()>;
}

impl Doing for CUresult {
    fn doing(self, action: impl std::fmt::Display) -> Result<()> {
        if self == CUresult::CUDA_SUCCESS {
            return Ok(());
        }
        let mut text = ptr::null();
        // SAFETY: the driver is loaded. It stores a static string, or null for an unknown code.
        let reason = unsafe {
            cuGetErrorString(self, &mut text);
            (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy())
        };
        let reason = reason.unwrap_or("no reason given".into());
        Err(Error::Failed(format!(
            "CUDA could not {action}: {reason} ({self:?})"
        )))
    }
}

/// For a result that leaves the caller with what it wanted.
pub fn forgive(result: CUresult, harmless: CUresult) -> CUresult {
    match result == harmless {
        true => CUresult::CUDA_SUCCESS,
        false => result,
    }
}

/// A context must be current.
pub fn encode_tensor_map(map: &DriverTensorMap) -> Result<[u8; 128]> {
    map.check_for_driver()?;
    let mut encoded = sys::CUtensorMap { opaque: [0; 16] };
    // SAFETY: the check bounds each enumeration, and gives each list the length that the rank says.
    unsafe {
        cuTensorMapEncodeTiled(
            &mut encoded,
            transmute::<u32, sys::CUtensorMapDataType>(map.element),
            map.sizes.len() as u32,
            ptr::without_provenance_mut(map.address as usize),
            map.sizes.as_ptr(),
            map.strides.as_ptr(),
            map.box_sizes.as_ptr(),
            map.element_strides.as_ptr(),
            transmute::<u32, sys::CUtensorMapInterleave>(map.interleave),
            transmute::<u32, sys::CUtensorMapSwizzle>(map.swizzle),
            transmute::<u32, sys::CUtensorMapL2promotion>(map.l2_promotion),
            transmute::<u32, sys::CUtensorMapFloatOOBfill>(map.fill),
        )
    }
    // The driver does not say which of its rules a map breaks, and the simulator knows them.
    .doing("encode a tensor map")
    .map_err(|refusal| map.encode().err().map_or(refusal, Error::from))?;
    Ok(std::array::from_fn(|at| {
        encoded.opaque[at / 8].to_le_bytes()[at % 8]
    }))
}
