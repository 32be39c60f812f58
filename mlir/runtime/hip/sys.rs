//! What we use of `hip_runtime_api.h`, under its names. All of it is the same in HIP 6 and 7.
//!
//! `//tests/hip_driver:declarations_test` reads this file, and holds each item against the header.
//! A field whose name starts with `_` stands for those that we do not use.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]

use std::{
    ffi::{c_char, c_int, c_uint, c_ulonglong, c_ushort, c_void},
    sync::OnceLock,
};

use libloading::Library;

pub type hipDeviceptr_t = *mut c_void;
pub type hipEvent_t = *mut c_void;
pub type hipFunction_t = *mut c_void;
pub type hipGraph_t = *mut c_void;
pub type hipGraphExec_t = *mut c_void;
pub type hipGraphNode_t = *mut c_void;
pub type hipModule_t = *mut c_void;
pub type hipStream_t = *mut c_void;
pub type hipUserObject_t = *mut c_void;
pub type hipHostFn_t = unsafe extern "C" fn(*mut c_void);

pub type hipError_t = c_uint;
pub const hipSuccess: hipError_t = 0;
pub const hipErrorOutOfMemory: hipError_t = 2;
pub const hipErrorNoDevice: hipError_t = 100;
pub const hipErrorHostMemoryAlreadyRegistered: hipError_t = 712;
pub const hipErrorHostMemoryNotRegistered: hipError_t = 713;

pub type hipMemcpyKind = c_uint;
pub const hipMemcpyHostToDevice: hipMemcpyKind = 1;
pub const hipMemcpyDeviceToHost: hipMemcpyKind = 2;
pub const hipMemcpyDeviceToDevice: hipMemcpyKind = 3;
pub const hipMemcpyDefault: hipMemcpyKind = 4;

pub type hipMemoryType = c_uint;
pub const hipMemoryTypeDevice: hipMemoryType = 2;

pub type hipStreamCaptureMode = c_uint;
pub const hipStreamCaptureModeRelaxed: hipStreamCaptureMode = 2;

pub type hipStreamCaptureStatus = c_uint;
pub const hipStreamCaptureStatusNone: hipStreamCaptureStatus = 0;
pub const hipStreamCaptureStatusActive: hipStreamCaptureStatus = 1;

pub const hipEventDefault: c_uint = 0;
pub const hipEventDisableTiming: c_uint = 2;
pub const hipGraphUserObjectMove: c_uint = 1;
pub const hipHostRegisterDefault: c_uint = 0;
pub const hipMemAttachGlobal: c_uint = 1;
pub const hipStreamAddCaptureDependencies: c_uint = 0;
pub const hipStreamSetCaptureDependencies: c_uint = 1;
pub const hipStreamNonBlocking: c_uint = 1;
pub const hipStreamPerThread: usize = 2;
pub const hipUserObjectNoDestructorSync: c_uint = 1;

#[repr(C)]
pub struct dim3 {
    pub x: c_uint,
    pub y: c_uint,
    pub z: c_uint,
}

#[repr(C)]
pub struct hipKernelNodeParams {
    pub blockDim: dim3,
    pub extra: *mut *mut c_void,
    pub func: *mut c_void,
    pub gridDim: dim3,
    pub kernelParams: *mut *mut c_void,
    pub sharedMemBytes: c_uint,
}

#[repr(C)]
pub struct hipPointerAttribute_t {
    pub r#type: hipMemoryType,
    pub device: c_int,
    _rest: [u64; 3],
}

#[repr(C)]
pub struct hipDeviceProp_tR0600 {
    pub name: [c_char; 256],
    _identity: [u8; 40],
    pub sharedMemPerBlock: usize,
    _registers: [u8; 16],
    pub maxThreadsPerBlock: c_int,
    pub maxThreadsDim: [c_int; 3],
    pub maxGridSize: [c_int; 3],
    pub clockRate: c_int,
    _version: [u8; 36],
    pub multiProcessorCount: c_int,
    _features: [u8; 768],
    pub gcnArchName: [c_char; 256],
    _rest: [u8; 56],
}

/// Declares functions that may be called once [`bind`] has succeeded.
macro_rules! functions {
    ($(fn $name:ident($($parameter:ident: $ty:ty),*) -> $result:ty;)*) => {
        struct Functions {
            $($name: unsafe extern "C" fn($($ty),*) -> $result,)*
        }

        static FUNCTIONS: OnceLock<Functions> = OnceLock::new();

        /// Finds every function, or else names one that is missing.
        ///
        /// # Safety
        ///
        /// The library must be HIP's.
        pub unsafe fn bind(library: &'static Library) -> Result<(), &'static str> {
            let found = Functions {
                // SAFETY: the header gives each symbol this type.
                $($name: *unsafe { library.get(stringify!($name).as_bytes()) }
                    .map_err(|_| stringify!($name))?,)*
            };
            FUNCTIONS.get_or_init(|| found);
            Ok(())
        }

        $(
            #[allow(clippy::too_many_arguments)]
            pub unsafe fn $name($($parameter: $ty),*) -> $result {
                let functions = FUNCTIONS.get().expect("a device loads HIP before it calls it");
                // SAFETY: the caller keeps HIP's contract.
                unsafe { (functions.$name)($($parameter),*) }
            }
        )*
    };
}

functions! {
    fn hipRuntimeGetVersion(version: *mut c_int) -> hipError_t;
    fn hipInit(flags: c_uint) -> hipError_t;
    fn hipGetErrorString(error: hipError_t) -> *const c_char;
    fn hipGetLastError() -> hipError_t;

    fn hipGetDeviceCount(count: *mut c_int) -> hipError_t;
    fn hipGetDevicePropertiesR0600(facts: *mut hipDeviceProp_tR0600, device: c_int) -> hipError_t;
    fn hipGetDevice(device: *mut c_int) -> hipError_t;
    fn hipSetDevice(device: c_int) -> hipError_t;
    fn hipDeviceSynchronize() -> hipError_t;

    fn hipMalloc(address: *mut *mut c_void, bytes: usize) -> hipError_t;
    fn hipMallocManaged(address: *mut *mut c_void, bytes: usize, flags: c_uint) -> hipError_t;
    fn hipFree(address: *mut c_void) -> hipError_t;
    fn hipHostRegister(host: *mut c_void, bytes: usize, flags: c_uint) -> hipError_t;
    fn hipHostUnregister(host: *mut c_void) -> hipError_t;
    fn hipHostGetDevicePointer(
        address: *mut *mut c_void, host: *mut c_void, flags: c_uint
    ) -> hipError_t;
    fn hipPointerGetAttributes(
        facts: *mut hipPointerAttribute_t, address: *const c_void
    ) -> hipError_t;
    fn hipMemcpyAsync(
        to: *mut c_void, from: *const c_void, bytes: usize, kind: hipMemcpyKind, on: hipStream_t
    ) -> hipError_t;
    fn hipMemsetD16Async(
        to: hipDeviceptr_t, value: c_ushort, count: usize, on: hipStream_t
    ) -> hipError_t;
    fn hipMemsetD32Async(
        to: hipDeviceptr_t, value: c_int, count: usize, on: hipStream_t
    ) -> hipError_t;

    fn hipModuleLoadData(module: *mut hipModule_t, image: *const c_void) -> hipError_t;
    fn hipModuleUnload(module: hipModule_t) -> hipError_t;
    fn hipModuleGetFunction(
        function: *mut hipFunction_t, module: hipModule_t, name: *const c_char
    ) -> hipError_t;
    fn hipModuleLaunchKernel(
        function: hipFunction_t, gx: c_uint, gy: c_uint, gz: c_uint,
        bx: c_uint, by: c_uint, bz: c_uint, shared_bytes: c_uint, on: hipStream_t,
        parameters: *mut *mut c_void, extra: *mut *mut c_void
    ) -> hipError_t;

    fn hipStreamCreateWithFlags(stream: *mut hipStream_t, flags: c_uint) -> hipError_t;
    fn hipStreamDestroy(stream: hipStream_t) -> hipError_t;
    fn hipStreamGetDevice(stream: hipStream_t, device: *mut c_int) -> hipError_t;
    fn hipStreamSynchronize(stream: hipStream_t) -> hipError_t;
    fn hipStreamWaitEvent(stream: hipStream_t, event: hipEvent_t, flags: c_uint) -> hipError_t;
    fn hipEventCreateWithFlags(event: *mut hipEvent_t, flags: c_uint) -> hipError_t;
    fn hipEventDestroy(event: hipEvent_t) -> hipError_t;
    fn hipEventRecord(event: hipEvent_t, on: hipStream_t) -> hipError_t;
    fn hipEventSynchronize(event: hipEvent_t) -> hipError_t;
    fn hipEventElapsedTime(
        milliseconds: *mut f32, start: hipEvent_t, stop: hipEvent_t
    ) -> hipError_t;

    fn hipGraphCreate(graph: *mut hipGraph_t, flags: c_uint) -> hipError_t;
    fn hipGraphDestroy(graph: hipGraph_t) -> hipError_t;
    fn hipGraphAddKernelNode(
        node: *mut hipGraphNode_t, graph: hipGraph_t, after: *const hipGraphNode_t, count: usize,
        kernel: *const hipKernelNodeParams
    ) -> hipError_t;
    fn hipGraphAddMemcpyNode1D(
        node: *mut hipGraphNode_t, graph: hipGraph_t, after: *const hipGraphNode_t, count: usize,
        to: *mut c_void, from: *const c_void, bytes: usize, kind: hipMemcpyKind
    ) -> hipError_t;
    fn hipGraphAddEventRecordNode(
        node: *mut hipGraphNode_t, graph: hipGraph_t, after: *const hipGraphNode_t, count: usize,
        event: hipEvent_t
    ) -> hipError_t;
    fn hipGraphInstantiateWithFlags(
        instance: *mut hipGraphExec_t, graph: hipGraph_t, flags: c_ulonglong
    ) -> hipError_t;
    fn hipGraphLaunch(instance: hipGraphExec_t, on: hipStream_t) -> hipError_t;
    fn hipGraphExecDestroy(instance: hipGraphExec_t) -> hipError_t;

    fn hipThreadExchangeStreamCaptureMode(mode: *mut hipStreamCaptureMode) -> hipError_t;
    fn hipStreamGetCaptureInfo_v2(
        stream: hipStream_t, status: *mut hipStreamCaptureStatus, id: *mut c_ulonglong,
        graph: *mut hipGraph_t, ends: *mut *const hipGraphNode_t, count: *mut usize
    ) -> hipError_t;
    fn hipStreamUpdateCaptureDependencies(
        stream: hipStream_t, nodes: *mut hipGraphNode_t, count: usize, flags: c_uint
    ) -> hipError_t;
    fn hipUserObjectCreate(
        object: *mut hipUserObject_t, data: *mut c_void, destroy: hipHostFn_t,
        references: c_uint, flags: c_uint
    ) -> hipError_t;
    fn hipGraphRetainUserObject(
        graph: hipGraph_t, object: hipUserObject_t, count: c_uint, flags: c_uint
    ) -> hipError_t;
}
