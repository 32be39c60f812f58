//! An NVIDIA GPU, through the CUDA driver.

mod api;
mod capture;
mod compatibility;
mod graph;
mod module;
mod primary;

use std::{
    ffi::{CStr, c_void},
    fmt::Display,
    ptr,
    sync::Arc,
    time::Duration,
};

use cudarc::driver::sys::{
    CUevent_flags, CUevent_record_flags, CUmemAttach_flags, CUmemorytype, CUpointer_attribute,
    CUresult, CUstream_flags,
};
use drykiln_manifest::Variant;
use drykiln_sim::DriverTensorMap;
use slab::Slab;

use self::{
    api::{Doing, forgive, unavailable},
    graph::Graph,
    module::Module,
    primary::Primary,
};
use crate::{
    capacity::Capacity,
    driver::{Address, Driver, Event, Pattern, RawLaunch, Stream, stale, write_pageable},
    error::{Error, Result},
    graphs::{Batch, Command, GraphId, GraphLife, Graphs},
    handles::raw,
    launch::{Launch, LaunchLimits, ModuleId, point_to},
};

/// Its methods trust the addresses, streams and events that they are given, as the driver does.
pub struct Cuda {
    context: Arc<Primary>,
    modules: Slab<Module>,
    graphs: Slab<Graph>,
    /// Reused by every launch.
    parameters: Vec<*mut c_void>,
}

// SAFETY: any thread may use the driver's handles once it has made their context current, as
// every method does. `parameters` is dead between launches.
unsafe impl Send for Cuda {}

impl Cuda {
    /// `ordinal` counts the GPUs in `CUDA_VISIBLE_DEVICES`.
    pub fn open(ordinal: u32) -> Result<Self> {
        api::load()?;
        let context = Primary::retain(ordinal).map_err(unavailable)?;
        Ok(Self::within(Arc::new(context)))
    }

    fn within(context: Arc<Primary>) -> Self {
        Self {
            context,
            modules: Slab::new(),
            graphs: Slab::new(),
            parameters: Vec::new(),
        }
    }

    /// Calls the driver with the context current.
    fn call(&self, action: impl Display, call: impl FnOnce() -> CUresult) -> Result<()> {
        let _current = self.context.enter()?;
        call().doing(action)
    }

    fn allocate_with(&self, bytes: u64, call: impl FnOnce(&mut u64) -> CUresult) -> Result<u64> {
        let (_current, mut address) = (self.context.enter()?, 0);
        match call(&mut address) {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Err(Error::OutOfMemory { bytes }),
            result => result.doing("allocate memory").map(|()| address),
        }
    }

    fn wait_for(&self, stream: Stream) -> Result<()> {
        // SAFETY: the stream is live.
        self.call("finish running the kernels", || unsafe {
            api::cuStreamSynchronize(raw(stream.0))
        })
    }
}

impl Driver for Cuda {
    fn name(&self) -> String {
        self.context.name.clone()
    }

    fn targets(&self) -> Vec<&'static str> {
        compatibility::targets(self.context.chip)
    }

    fn launch_limits(&self) -> Option<LaunchLimits> {
        Some(self.context.limits)
    }

    fn capacity(&self) -> Result<Capacity> {
        self.context.capacity()
    }

    fn share(&self) -> Option<Box<dyn Driver>> {
        Some(Box::new(Self::within(self.context.clone())))
    }

    fn allocate(&mut self, bytes: u64) -> Result<Address> {
        // SAFETY: the context is current.
        self.allocate_with(bytes, |address| unsafe {
            api::cuMemAlloc_v2(address, bytes as usize)
        })
    }

    fn free(&mut self, address: Address) -> Result<()> {
        // SAFETY: the buffer is idle.
        self.call("free memory", || unsafe { api::cuMemFree_v2(address) })
    }

    fn write(&mut self, stream: Stream, address: Address, data: &[u8]) -> Result<()> {
        let queue = |from: &[u8]| {
            // SAFETY: the source is a page, or else outlives the copy, which is then waited for.
            self.call("copy to the device", || unsafe {
                api::cuMemcpyHtoDAsync_v2(address, from.as_ptr().cast(), from.len(), raw(stream.0))
            })
        };
        write_pageable(data, queue, || self.wait_for(stream))
    }

    fn read(&mut self, stream: Stream, address: Address, data: &mut [u8]) -> Result<()> {
        // SAFETY: `data` outlives the copy, which is waited for.
        self.call("copy from the device", || unsafe {
            api::cuMemcpyDtoHAsync_v2(data.as_mut_ptr().cast(), address, data.len(), raw(stream.0))
        })?;
        self.synchronize(stream)
    }

    fn copy(&mut self, stream: Stream, to: Address, from: Address, bytes: usize) -> Result<()> {
        // SAFETY: both ranges are on the device, where the stream keeps the copy in order.
        self.call("copy on the device", || unsafe {
            api::cuMemcpyDtoDAsync_v2(to, from, bytes, raw(stream.0))
        })
    }

    fn has_peers(&self) -> bool {
        self.context.has_peers
    }

    fn owner_of(&self, address: Address) -> Option<u32> {
        use CUpointer_attribute::*;
        let mut attributes = [
            CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CU_POINTER_ATTRIBUTE_IS_MANAGED,
            CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        ];
        let mut values = [0u32; 3];
        let mut places = values.each_mut().map(|value| ptr::from_mut(value).cast());
        // SAFETY: each attribute fits its place.
        let asked = self.call("find memory", || unsafe {
            api::cuPointerGetAttributes(3, attributes.as_mut_ptr(), places.as_mut_ptr(), address)
        });
        let [memory, is_managed, ordinal] = values;
        let is_private = memory == CUmemorytype::CU_MEMORYTYPE_DEVICE as u32 && is_managed == 0;
        (asked.is_ok() && is_private).then_some(ordinal)
    }

    fn encode_tensor_map(&mut self, map: &DriverTensorMap) -> Result<[u8; 128]> {
        let _current = self.context.enter()?;
        api::encode_tensor_map(map)
    }

    fn load(&mut self, variant: &Variant) -> Result<ModuleId> {
        let _current = self.context.enter()?;
        let module = Module::load(variant, self.context.chip)?;
        Ok(self.modules.insert(module))
    }

    fn unload(&mut self, module: ModuleId) -> Result<()> {
        let _current = self.context.enter()?;
        self.modules.remove(module);
        Ok(())
    }

    fn launch(&mut self, stream: Stream, launch: &Launch<'_>) -> Result<()> {
        let launch = RawLaunch {
            module: launch.module,
            index: launch.index,
            shape: launch.shape(&self.context.limits)?,
            parameters: point_to(launch.arguments, &mut self.parameters),
            extra: ptr::null_mut(),
        };
        // SAFETY: there is a pointer for each parameter.
        unsafe { self.launch_raw(stream, &launch) }
    }

    fn graphs(&mut self) -> Option<&mut dyn Graphs> {
        Some(self)
    }

    fn create_stream(&mut self) -> Result<Stream> {
        let (mut stream, flags) = (ptr::null_mut(), CUstream_flags::CU_STREAM_NON_BLOCKING);
        // SAFETY: the context is current.
        self.call("create a stream", || unsafe {
            api::cuStreamCreate(&mut stream, flags as u32)
        })?;
        Ok(Stream(stream.expose_provenance()))
    }

    fn destroy_stream(&mut self, stream: Stream) -> Result<()> {
        // SAFETY: the stream is live, and is not used again.
        self.call("destroy a stream", || unsafe {
            api::cuStreamDestroy_v2(raw(stream.0))
        })
    }

    fn stream_id(&self, stream: Stream) -> Result<u64> {
        let _current = self.context.enter()?;
        let (mut id, mut owner) = (0, ptr::null_mut());
        // SAFETY: the stream is live. A default one is the current context's.
        let is_foreign = unsafe {
            api::cuStreamGetId(raw(stream.0), &mut id).doing("use the stream")?;
            self.context.has_peers
                && api::cuStreamGetCtx(raw(stream.0), &mut owner) == CUresult::CUDA_SUCCESS
                && owner != self.context.handle
        };
        let refusal = "the stream is not in the primary context of the library's device";
        match is_foreign {
            true => Err(Error::Argument(refusal.into())),
            false => Ok(id),
        }
    }

    fn synchronize(&mut self, stream: Stream) -> Result<()> {
        self.wait_for(stream)
    }

    fn synchronize_all(&mut self) -> Result<()> {
        // SAFETY: the context is current.
        self.call("finish running the kernels", || unsafe {
            api::cuCtxSynchronize()
        })
    }

    fn create_event(&mut self, is_timed: bool) -> Result<Event> {
        let flags = match is_timed {
            true => CUevent_flags::CU_EVENT_DEFAULT,
            false => CUevent_flags::CU_EVENT_DISABLE_TIMING,
        };
        let mut event = ptr::null_mut();
        // SAFETY: the context is current.
        self.call("create an event", || unsafe {
            api::cuEventCreate(&mut event, flags as u32)
        })?;
        Ok(Event(event.expose_provenance()))
    }

    fn destroy_event(&mut self, event: Event) -> Result<()> {
        // SAFETY: the event is live, and is not used again.
        self.call("destroy an event", || unsafe {
            api::cuEventDestroy_v2(raw(event.0))
        })
    }

    fn record(&mut self, stream: Stream, event: Event) -> Result<()> {
        // SAFETY: both are live.
        self.call("record an event", || unsafe {
            api::cuEventRecord(raw(event.0), raw(stream.0))
        })
    }

    fn queue_wait(&mut self, stream: Stream, event: Event) -> Result<()> {
        // SAFETY: both are live.
        self.call("make a stream wait", || unsafe {
            api::cuStreamWaitEvent(raw(stream.0), raw(event.0), 0)
        })
    }

    fn synchronize_event(&mut self, event: Event) -> Result<()> {
        // SAFETY: the event is live.
        self.call("wait for an event", || unsafe {
            api::cuEventSynchronize(raw(event.0))
        })
    }

    fn has_clock(&self) -> bool {
        true
    }

    fn elapsed(&mut self, start: Event, stop: Event) -> Result<Duration> {
        let mut milliseconds = 0.0;
        // SAFETY: both events are live.
        self.call("read the time", || unsafe {
            api::cuEventElapsedTime(&mut milliseconds, raw(start.0), raw(stop.0))
        })?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }

    fn load_image(&mut self, image: &[u8]) -> Result<ModuleId> {
        let _current = self.context.enter()?;
        Ok(self.modules.insert(Module::of_image(image)?))
    }

    fn find_kernel(&mut self, module: ModuleId, name: &CStr) -> Result<usize> {
        let _current = self.context.enter()?;
        self.modules[module].find(name)
    }

    unsafe fn launch_raw(&mut self, stream: Stream, launch: &RawLaunch) -> Result<()> {
        let _current = self.context.enter()?;
        let module = self.modules.get_mut(launch.module);
        let function = module.and_then(|module| module.functions.get_mut(launch.index));
        let function = function.ok_or_else(|| stale("function"))?;
        // SAFETY: the contract is the same.
        unsafe { function.launch(stream, &launch.shape, launch.parameters, launch.extra) }
    }

    fn allocate_managed(&mut self, bytes: u64) -> Result<Address> {
        let flags = CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32;
        // SAFETY: the context is current.
        self.allocate_with(bytes, |address| unsafe {
            api::cuMemAllocManaged(address, bytes as usize, flags)
        })
    }

    unsafe fn copy_unified(&mut self, on: Stream, to: u64, from: u64, bytes: u64) -> Result<()> {
        // SAFETY: the contract is the same.
        self.call("copy memory", || unsafe {
            api::cuMemcpyAsync(to, from, bytes as usize, raw(on.0))
        })
    }

    unsafe fn fill(&mut self, on: Stream, to: u64, pattern: Pattern, count: u64) -> Result<()> {
        let (count, stream) = (count as usize, raw(on.0));
        // SAFETY: the contract is the same.
        self.call("fill memory", || unsafe {
            match pattern {
                Pattern::Short(value) => api::cuMemsetD16Async(to, value, count, stream),
                Pattern::Word(value) => api::cuMemsetD32Async(to, value, count, stream),
            }
        })
    }

    unsafe fn register(&mut self, address: u64, bytes: u64) -> Result<()> {
        self.call("register host memory", || {
            // SAFETY: the contract is the same.
            let result =
                unsafe { api::cuMemHostRegister_v2(raw(address as usize), bytes as usize, 0) };
            forgive(result, CUresult::CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED)
        })
    }

    fn unregister(&mut self, address: u64) -> Result<()> {
        self.call("unregister host memory", || {
            // SAFETY: the memory is idle, and the driver checks the address.
            let result = unsafe { api::cuMemHostUnregister(raw(address as usize)) };
            forgive(result, CUresult::CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED)
        })
    }
}

impl Graphs for Cuda {
    fn issue(&mut self, stream: Stream, batch: &Batch) -> Result<()> {
        let _current = self.context.enter()?;
        (0..batch.len()).try_for_each(|position| match batch.command(position) {
            Command::Copy { to, from, bytes } => self.copy(stream, to, from, bytes),
            Command::Launch(launch) => {
                let function = &mut self.modules[launch.module].functions[launch.index];
                let parameters = point_to(launch.arguments, &mut self.parameters);
                // SAFETY: there is a pointer for each parameter.
                unsafe { function.launch(stream, &launch.shape, parameters, ptr::null_mut()) }
            }
        })
    }

    fn instantiate(&mut self, batch: &Batch) -> Result<GraphId> {
        let _current = self.context.enter()?;
        let graph = Graph::build(self.context.handle, &mut self.modules, batch)?;
        Ok(self.graphs.insert(graph))
    }

    fn update(&mut self, graph: GraphId, batch: &Batch, changed: &[usize]) -> Result<()> {
        let _current = self.context.enter()?;
        self.graphs[graph].update(&mut self.modules, batch, changed)
    }

    fn launch_graph(&mut self, stream: Stream, graph: GraphId) -> Result<()> {
        let _current = self.context.enter()?;
        self.graphs[graph].launch(stream)
    }

    fn destroy_graph(&mut self, graph: GraphId) {
        let _current = self.context.enter();
        self.graphs.remove(graph);
    }

    fn capture_of(&mut self, stream: Stream) -> Result<Option<u64>> {
        let _current = self.context.enter()?;
        Ok(capture::find(stream)?.map(|(id, _)| id))
    }

    fn watch_capture(&mut self, stream: Stream) -> Result<GraphLife> {
        let _current = self.context.enter()?;
        capture::watch(stream)
    }

    fn record_in_replays(&mut self, stream: Stream, event: Event) -> Result<()> {
        let flags = CUevent_record_flags::CU_EVENT_RECORD_EXTERNAL as u32;
        // SAFETY: both are live.
        self.call("record an event", || unsafe {
            api::cuEventRecordWithFlags(raw(event.0), raw(stream.0), flags)
        })
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        if !(self.graphs.is_empty() && self.modules.is_empty()) {
            let _current = self.context.enter();
            self.graphs.clear();
            self.modules.clear();
        }
    }
}
