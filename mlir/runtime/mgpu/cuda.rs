//! The functions on an NVIDIA GPU. Each is one call of the driver, in a device's primary context.

use std::{
    cell::Cell,
    collections::{HashMap, hash_map::Entry},
    ffi::{CStr, c_void},
    fmt::Display,
    mem, ptr,
    sync::{Mutex, PoisonError},
};

use cudarc::driver::sys::{
    CUevent_flags, CUfunction_attribute, CUlaunchAttribute, CUlaunchAttributeID, CUlaunchConfig,
    CUmemAttach_flags, CUresult, CUstream_flags,
};
use drykiln_runtime::cuda_driver::{self as driver, Current, Doing};
use drykiln_sim::{DriverTensorMap, Launch};

use crate::{
    Result,
    gpu::{Address, Gpu, Handle, Pattern},
};

thread_local! {
    static ORDINAL: Cell<i32> = const { Cell::new(0) };
}

pub struct Cuda {
    /// By ordinal. They stay retained until the process ends.
    contexts: Mutex<HashMap<i32, Handle>>,
}

fn raw<T>(handle: Handle) -> *mut T {
    ptr::with_exposed_provenance_mut(handle)
}

/// For results that leave the program with what it wanted.
fn forgive(result: CUresult, harmless: CUresult) -> CUresult {
    match result == harmless {
        true => CUresult::CUDA_SUCCESS,
        false => result,
    }
}

impl Cuda {
    pub fn open() -> Result<Self> {
        driver::load()?;
        let cuda = Self {
            contexts: Mutex::default(),
        };
        cuda.enter().map_err(driver::unavailable)?;
        Ok(cuda)
    }

    fn enter(&self) -> Result<Current> {
        let mut contexts = self.contexts.lock().unwrap_or_else(PoisonError::into_inner);
        let context = match contexts.entry(ORDINAL.get()) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => {
                let (ordinal, mut device, mut context) = (*unknown.key(), 0, ptr::null_mut());
                // SAFETY: the driver is loaded.
                unsafe {
                    driver::cuDeviceGet(&mut device, ordinal)
                        .doing(format_args!("find device {ordinal}"))?;
                    driver::cuDevicePrimaryCtxRetain(&mut context, device)
                        .doing("create a context")?;
                }
                *unknown.insert(context.expose_provenance())
            }
        };
        // SAFETY: the context is never released.
        unsafe { Current::enter(raw(context)) }
    }

    fn call(&self, action: impl Display, call: impl FnOnce() -> CUresult) -> Result {
        let _current = self.enter()?;
        call().doing(action)
    }

    fn create<T>(
        &self,
        action: impl Display,
        call: impl FnOnce(&mut *mut T) -> CUresult,
    ) -> Result<Handle> {
        let mut created = ptr::null_mut();
        self.call(action, || call(&mut created))?;
        Ok(created.expose_provenance())
    }
}

impl Gpu for Cuda {
    fn select(&self, ordinal: i32) -> Result {
        ORDINAL.set(ordinal);
        self.enter().map(drop)
    }

    fn load(&self, image: &[u8]) -> Result<Handle> {
        let _current = self.enter()?;
        driver::load_image(image, "load the module").map(|module| module.expose_provenance())
    }

    /// Destructors call this, and the driver's own may have run first.
    unsafe fn unload(&self, module: Handle) -> Result {
        let _current = self.enter();
        // SAFETY: the method's contract.
        let result = unsafe { driver::cuModuleUnload(raw(module)) };
        forgive(result, CUresult::CUDA_ERROR_DEINITIALIZED).doing("unload a module")
    }

    unsafe fn function(&self, module: Handle, name: &CStr) -> Result<Handle> {
        // SAFETY: the method's contract.
        self.create(format_args!("find kernel {name:?}"), |function| unsafe {
            driver::cuModuleGetFunction(function, raw(module), name.as_ptr())
        })
    }

    unsafe fn launch(
        &self,
        function: Handle,
        shape: &Launch,
        stream: Handle,
        parameters: *mut *mut c_void,
        extra: *mut *mut c_void,
    ) -> Result {
        let _current = self.enter()?;
        let shared = shape.dynamic_shared_bytes;
        // SAFETY: the method's contract. An attribute is plain data, and `cluster` outlives the call.
        unsafe {
            if shared > 0 {
                let most = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
                driver::cuFuncSetAttribute(raw(function), most, shared as i32).doing(
                    format_args!("give a kernel {shared} bytes of shared memory"),
                )?;
            }
            let mut cluster: CUlaunchAttribute = mem::zeroed();
            cluster.id = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
            let size = &mut cluster.value.clusterDim;
            [size.x, size.y, size.z] = shape.cluster.unwrap_or([1; 3]);
            let config = CUlaunchConfig {
                gridDimX: shape.grid[0],
                gridDimY: shape.grid[1],
                gridDimZ: shape.grid[2],
                blockDimX: shape.block[0],
                blockDimY: shape.block[1],
                blockDimZ: shape.block[2],
                sharedMemBytes: shared,
                hStream: raw(stream),
                attrs: &mut cluster,
                numAttrs: shape.cluster.is_some().into(),
            };
            driver::cuLaunchKernelEx(&config, raw(function), parameters, extra)
                .doing("launch a kernel")
        }
    }

    fn create_stream(&self) -> Result<Handle> {
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: a context is current.
        self.create("create a stream", |stream| unsafe {
            driver::cuStreamCreate(stream, flags)
        })
    }

    unsafe fn destroy_stream(&self, stream: Handle) -> Result {
        // SAFETY: the method's contract.
        self.call("destroy a stream", || unsafe {
            driver::cuStreamDestroy_v2(raw(stream))
        })
    }

    unsafe fn wait_for_stream(&self, stream: Handle) -> Result {
        // SAFETY: the method's contract.
        self.call("finish a stream's work", || unsafe {
            driver::cuStreamSynchronize(raw(stream))
        })
    }

    fn create_event(&self) -> Result<Handle> {
        let flags = CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        // SAFETY: a context is current.
        self.create("create an event", |event| unsafe {
            driver::cuEventCreate(event, flags)
        })
    }

    unsafe fn destroy_event(&self, event: Handle) -> Result {
        // SAFETY: the method's contract.
        self.call("destroy an event", || unsafe {
            driver::cuEventDestroy_v2(raw(event))
        })
    }

    unsafe fn wait_for_event(&self, event: Handle) -> Result {
        // SAFETY: the method's contract.
        self.call("wait for an event", || unsafe {
            driver::cuEventSynchronize(raw(event))
        })
    }

    unsafe fn record(&self, event: Handle, stream: Handle) -> Result {
        // SAFETY: the method's contract.
        self.call("record an event", || unsafe {
            driver::cuEventRecord(raw(event), raw(stream))
        })
    }

    unsafe fn hold(&self, stream: Handle, event: Handle) -> Result {
        // SAFETY: the method's contract.
        self.call("make a stream wait", || unsafe {
            driver::cuStreamWaitEvent(raw(stream), raw(event), 0)
        })
    }

    fn allocate(&self, bytes: u64, is_managed: bool) -> Result<Address> {
        let (mut address, flags) = (0, CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32);
        // SAFETY: a context is current.
        self.call(format_args!("allocate {bytes} bytes"), || unsafe {
            match is_managed {
                true => driver::cuMemAllocManaged(&mut address, bytes as usize, flags),
                false => driver::cuMemAlloc_v2(&mut address, bytes as usize),
            }
        })?;
        Ok(address)
    }

    unsafe fn free(&self, address: Address) -> Result {
        // SAFETY: the method's contract.
        self.call("free memory", || unsafe { driver::cuMemFree_v2(address) })
    }

    unsafe fn copy(&self, to: Address, from: Address, bytes: u64, stream: Handle) -> Result {
        // SAFETY: the method's contract.
        self.call("copy memory", || unsafe {
            driver::cuMemcpyAsync(to, from, bytes as usize, raw(stream))
        })
    }

    unsafe fn fill(&self, to: Address, pattern: Pattern, count: u64, stream: Handle) -> Result {
        let (count, stream) = (count as usize, raw(stream));
        // SAFETY: the method's contract.
        self.call("fill memory", || unsafe {
            match pattern {
                Pattern::Short(value) => driver::cuMemsetD16Async(to, value, count, stream),
                Pattern::Word(value) => driver::cuMemsetD32Async(to, value, count, stream),
            }
        })
    }

    unsafe fn register(&self, address: Address, bytes: u64) -> Result {
        self.call("register host memory", || {
            // SAFETY: the method's contract.
            let result =
                unsafe { driver::cuMemHostRegister_v2(raw(address as usize), bytes as usize, 0) };
            forgive(result, CUresult::CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED)
        })
    }

    unsafe fn unregister(&self, address: Address) -> Result {
        self.call("unregister host memory", || {
            // SAFETY: the method's contract.
            let result = unsafe { driver::cuMemHostUnregister(raw(address as usize)) };
            forgive(result, CUresult::CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED)
        })
    }

    fn encode(&self, map: &DriverTensorMap) -> Result<[u8; 128]> {
        let _current = self.enter()?;
        driver::encode_tensor_map(map)
    }
}
