//! An AMD GPU, through HIP.

mod capture;
mod compatibility;
mod gpu;
mod graph;
mod loader;
mod module;
mod status;
mod sys;

use std::{
    collections::HashMap,
    ffi::{CStr, c_void},
    fmt::Display,
    mem, ptr,
    sync::Arc,
    time::Duration,
};

use drykiln_manifest::Variant;
use slab::Slab;

pub use self::compatibility::is_amd_code;
use self::{
    capture::Place,
    gpu::Gpu,
    graph::Graph,
    module::Module,
    status::Doing,
    sys::{hipError_t, hipMemcpyKind, hipPointerAttribute_t},
};
use crate::{
    capacity::Capacity,
    driver::{Address, Driver, Event, Pattern, RawLaunch, Stream, stale, write_pageable},
    error::{Error, Result},
    graphs::{Batch, Command, GraphId, GraphLife, Graphs, Reuse},
    handles::raw,
    launch::{Launch, LaunchLimits, ModuleId, point_to},
};

/// Its methods trust the addresses, streams and events that they are given, as HIP does.
pub struct Hip {
    gpu: Arc<Gpu>,
    modules: Slab<Module>,
    graphs: Slab<Graph>,
    /// The events that were last recorded in a capture, of which HIP is not told.
    captured: HashMap<Event, Place>,
    /// Reused by every launch.
    parameters: Vec<*mut c_void>,
}

// SAFETY: any thread may use HIP's handles once it has made their device current, as every method
// does. `parameters` is dead between launches.
unsafe impl Send for Hip {}

impl Hip {
    /// `ordinal` counts the GPUs in `HIP_VISIBLE_DEVICES`.
    pub fn open(ordinal: u32) -> Result<Self> {
        let gpu = Gpu::find(ordinal, loader::load()?).map_err(loader::unavailable)?;
        Ok(Self::on(Arc::new(gpu)))
    }

    fn on(gpu: Arc<Gpu>) -> Self {
        Self {
            gpu,
            modules: Slab::new(),
            graphs: Slab::new(),
            captured: HashMap::new(),
            parameters: Vec::new(),
        }
    }

    /// Calls HIP with the device current.
    fn call(&self, action: impl Display, call: impl FnOnce() -> hipError_t) -> Result<()> {
        let _current = self.gpu.enter()?;
        call().doing(action)
    }

    /// The same, for a function that gives a handle or an address.
    fn make(
        &self,
        action: &str,
        call: impl FnOnce(&mut *mut c_void) -> hipError_t,
    ) -> Result<usize> {
        let mut made = ptr::null_mut();
        self.call(action, || call(&mut made))?;
        Ok(made.expose_provenance())
    }

    fn allocate_with(
        &self,
        bytes: u64,
        call: impl FnOnce(&mut *mut c_void) -> hipError_t,
    ) -> Result<Address> {
        let (_current, mut address) = (self.gpu.enter()?, ptr::null_mut());
        call(&mut address).allocating(bytes, "allocate memory")?;
        Ok(address.expose_provenance() as Address)
    }

    /// # Safety
    ///
    /// That of `hipMemcpyAsync`.
    unsafe fn queue_copy(
        &self,
        stream: Stream,
        [to, from]: [u64; 2],
        bytes: usize,
        kind: hipMemcpyKind,
    ) -> Result<()> {
        let (to, from) = (raw(to as usize), raw(from as usize));
        // SAFETY: the contract is the same.
        self.call("copy memory", || unsafe {
            sys::hipMemcpyAsync(to, from, bytes, kind, raw(stream.0))
        })
    }

    /// Drops what calls HIP as it goes, unless HIP can no longer be called.
    fn give_back<T>(&self, objects: T) {
        match self.gpu.enter() {
            Ok(_current) => drop(objects),
            Err(_) => mem::forget(objects),
        }
    }

    fn wait_for(&self, stream: Stream) -> Result<()> {
        // SAFETY: the stream is live.
        self.call("finish running the kernels", || unsafe {
            sys::hipStreamSynchronize(raw(stream.0))
        })
    }
}

impl Driver for Hip {
    fn name(&self) -> String {
        self.gpu.name.clone()
    }

    fn targets(&self) -> Vec<&'static str> {
        self.gpu.targets.clone()
    }

    fn launch_limits(&self) -> Option<LaunchLimits> {
        Some(self.gpu.limits)
    }

    fn capacity(&self) -> Result<Capacity> {
        Ok(self.gpu.capacity)
    }

    fn share(&self) -> Option<Box<dyn Driver>> {
        Some(Box::new(Self::on(self.gpu.clone())))
    }

    fn allocate(&mut self, bytes: u64) -> Result<Address> {
        // SAFETY: the device is current.
        self.allocate_with(bytes, |address| unsafe {
            sys::hipMalloc(address, bytes as usize)
        })
    }

    fn free(&mut self, address: Address) -> Result<()> {
        // SAFETY: the buffer is idle.
        self.call("free memory", || unsafe {
            sys::hipFree(raw(address as usize))
        })
    }

    fn write(&mut self, stream: Stream, address: Address, data: &[u8]) -> Result<()> {
        let queue = |from: &[u8]| {
            let ends = [address, from.as_ptr().expose_provenance() as u64];
            // SAFETY: the source is read at once, or else the copy is waited for.
            unsafe { self.queue_copy(stream, ends, from.len(), sys::hipMemcpyHostToDevice) }
        };
        write_pageable(data, queue, || self.wait_for(stream))
    }

    fn read(&mut self, stream: Stream, address: Address, data: &mut [u8]) -> Result<()> {
        let ends = [data.as_mut_ptr().expose_provenance() as u64, address];
        // SAFETY: `data` outlives the copy, which is waited for.
        unsafe { self.queue_copy(stream, ends, data.len(), sys::hipMemcpyDeviceToHost) }?;
        self.wait_for(stream)
    }

    fn copy(&mut self, stream: Stream, to: Address, from: Address, bytes: usize) -> Result<()> {
        // SAFETY: both ranges are on the device, where the stream keeps the copy in order.
        unsafe { self.queue_copy(stream, [to, from], bytes, sys::hipMemcpyDeviceToDevice) }
    }

    fn has_peers(&self) -> bool {
        self.gpu.has_peers
    }

    fn owner_of(&self, address: Address) -> Option<u32> {
        // SAFETY: the attributes are plain data.
        let mut facts: hipPointerAttribute_t = unsafe { mem::zeroed() };
        // SAFETY: HIP only looks the address up.
        let asked = self.call("find memory", || unsafe {
            sys::hipPointerGetAttributes(&mut facts, raw(address as usize))
        });
        (asked.is_ok() && facts.r#type == sys::hipMemoryTypeDevice).then_some(facts.device as u32)
    }

    fn load(&mut self, variant: &Variant) -> Result<ModuleId> {
        let _current = self.gpu.enter()?;
        Ok(self.modules.insert(Module::load(variant)?))
    }

    fn unload(&mut self, module: ModuleId) -> Result<()> {
        let _current = self.gpu.enter()?;
        self.modules.remove(module);
        Ok(())
    }

    fn launch(&mut self, stream: Stream, launch: &Launch<'_>) -> Result<()> {
        let launch = RawLaunch {
            module: launch.module,
            index: launch.index,
            shape: launch.shape(&self.gpu.limits)?,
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
        // SAFETY: the device is current.
        let made = self.make("create a stream", |stream| unsafe {
            sys::hipStreamCreateWithFlags(stream, sys::hipStreamNonBlocking)
        });
        made.map(Stream)
    }

    fn destroy_stream(&mut self, stream: Stream) -> Result<()> {
        // SAFETY: the stream is live, and is not used again.
        self.call("destroy a stream", || unsafe {
            sys::hipStreamDestroy(raw(stream.0))
        })
    }

    /// The handle will do, since HIP waits for a stream's work before it destroys it.
    fn stream_id(&self, stream: Stream) -> Result<u64> {
        let mut owner = self.gpu.ordinal;
        // The default streams are the current device's, and HIP would take one for a pointer.
        if self.gpu.has_peers && stream.0 > sys::hipStreamPerThread {
            // SAFETY: the stream is live.
            self.call("use the stream", || unsafe {
                sys::hipStreamGetDevice(raw(stream.0), &mut owner)
            })?;
        }
        match self.gpu.ordinal {
            own if own == owner => Ok(stream.0 as u64),
            own => Err(Error::Argument(format!(
                "the stream is on hip:{owner}, and the library is open on hip:{own}"
            ))),
        }
    }

    fn synchronize(&mut self, stream: Stream) -> Result<()> {
        self.wait_for(stream)
    }

    fn synchronize_all(&mut self) -> Result<()> {
        // SAFETY: the device is current.
        self.call("finish running the kernels", || unsafe {
            sys::hipDeviceSynchronize()
        })
    }

    fn create_event(&mut self, is_timed: bool) -> Result<Event> {
        let flags = match is_timed {
            true => sys::hipEventDefault,
            false => sys::hipEventDisableTiming,
        };
        // SAFETY: the device is current.
        let made = self.make("create an event", |event| unsafe {
            sys::hipEventCreateWithFlags(event, flags)
        });
        made.map(Event)
    }

    fn destroy_event(&mut self, event: Event) -> Result<()> {
        self.captured.remove(&event);
        // SAFETY: the event is live, and is not used again.
        self.call("destroy an event", || unsafe {
            sys::hipEventDestroy(raw(event.0))
        })
    }

    fn record(&mut self, stream: Stream, event: Event) -> Result<()> {
        let _current = self.gpu.enter()?;
        self.captured.remove(&event);
        if let Some(place) = Place::of(stream)? {
            self.captured.insert(event, place);
            return Ok(());
        }
        // SAFETY: both are live.
        unsafe { sys::hipEventRecord(raw(event.0), raw(stream.0)) }.doing("record an event")
    }

    fn queue_wait(&mut self, stream: Stream, event: Event) -> Result<()> {
        let _current = self.gpu.enter()?;
        if let Some(place) = self.captured.get_mut(&event) {
            return place.precede(stream);
        }
        // SAFETY: both are live.
        unsafe { sys::hipStreamWaitEvent(raw(stream.0), raw(event.0), 0) }
            .doing("make a stream wait")
    }

    fn synchronize_event(&mut self, event: Event) -> Result<()> {
        // SAFETY: the event is live.
        self.call("wait for an event", || unsafe {
            sys::hipEventSynchronize(raw(event.0))
        })
    }

    fn has_clock(&self) -> bool {
        true
    }

    fn elapsed(&mut self, start: Event, stop: Event) -> Result<Duration> {
        let mut milliseconds = 0.0;
        // SAFETY: both events are live.
        self.call("read the time", || unsafe {
            sys::hipEventElapsedTime(&mut milliseconds, raw(start.0), raw(stop.0))
        })?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }

    fn load_image(&mut self, image: &[u8]) -> Result<ModuleId> {
        let _current = self.gpu.enter()?;
        Ok(self.modules.insert(Module::of_image(image)?))
    }

    fn find_kernel(&mut self, module: ModuleId, name: &CStr) -> Result<usize> {
        let _current = self.gpu.enter()?;
        self.modules[module].find(name)
    }

    unsafe fn launch_raw(&mut self, stream: Stream, launch: &RawLaunch) -> Result<()> {
        let _current = self.gpu.enter()?;
        let module = self.modules.get(launch.module);
        let function = module.and_then(|module| module.functions.get(launch.index));
        let function = function.ok_or_else(|| stale("function"))?;
        // SAFETY: the contract is the same.
        unsafe { function.launch(stream, &launch.shape, launch.parameters, launch.extra) }
    }

    fn allocate_managed(&mut self, bytes: u64) -> Result<Address> {
        // SAFETY: the device is current.
        self.allocate_with(bytes, |address| unsafe {
            sys::hipMallocManaged(address, bytes as usize, sys::hipMemAttachGlobal)
        })
    }

    unsafe fn copy_unified(&mut self, on: Stream, to: u64, from: u64, bytes: u64) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { self.queue_copy(on, [to, from], bytes as usize, sys::hipMemcpyDefault) }
    }

    unsafe fn fill(&mut self, on: Stream, to: u64, pattern: Pattern, count: u64) -> Result<()> {
        let (to, count, on) = (raw(to as usize), count as usize, raw(on.0));
        // SAFETY: the contract is the same.
        self.call("fill memory", || unsafe {
            match pattern {
                Pattern::Short(value) => sys::hipMemsetD16Async(to, value, count, on),
                Pattern::Word(value) => sys::hipMemsetD32Async(to, value as i32, count, on),
            }
        })
    }

    unsafe fn register(&mut self, address: u64, bytes: u64) -> Result<()> {
        let (host, flags) = (raw(address as usize), sys::hipHostRegisterDefault);
        self.call("register host memory", || {
            // SAFETY: the contract is the same.
            unsafe { sys::hipHostRegister(host, bytes as usize, flags) }
                .forgive(sys::hipErrorHostMemoryAlreadyRegistered)
        })
    }

    fn registered_address(&mut self, host: u64) -> Result<Address> {
        // SAFETY: HIP only looks the address up.
        let found = self.make("find registered memory", |address| unsafe {
            sys::hipHostGetDevicePointer(address, raw(host as usize), 0)
        });
        found.map(|address| address as Address)
    }

    fn unregister(&mut self, address: u64) -> Result<()> {
        self.call("unregister host memory", || {
            // SAFETY: the memory is idle, and HIP checks the address.
            unsafe { sys::hipHostUnregister(raw(address as usize)) }
                .forgive(sys::hipErrorHostMemoryNotRegistered)
        })
    }
}

impl Graphs for Hip {
    fn issue(&mut self, stream: Stream, batch: &Batch) -> Result<()> {
        let _current = self.gpu.enter()?;
        (0..batch.len()).try_for_each(|position| match batch.command(position) {
            Command::Copy { to, from, bytes } => self.copy(stream, to, from, bytes),
            Command::Launch(launch) => {
                let function = &self.modules[launch.module].functions[launch.index];
                let parameters = point_to(launch.arguments, &mut self.parameters);
                // SAFETY: there is a pointer for each parameter.
                unsafe { function.launch(stream, &launch.shape, parameters, ptr::null_mut()) }
            }
        })
    }

    fn reuse(&self) -> Reuse {
        graph::reuse(self.gpu.release)
    }

    fn instantiate(&mut self, batch: &Batch) -> Result<GraphId> {
        let _current = self.gpu.enter()?;
        Ok(self.graphs.insert(Graph::build(&self.modules, batch)?))
    }

    fn update(&mut self, _: GraphId, _: &Batch, changed: &[usize]) -> Result<()> {
        let refuse =
            || Error::Failed("a HIP graph serves only the batch that it was made of".into());
        changed.is_empty().then_some(()).ok_or_else(refuse)
    }

    fn launch_graph(&mut self, stream: Stream, graph: GraphId) -> Result<()> {
        let _current = self.gpu.enter()?;
        self.graphs[graph].launch(stream)
    }

    fn destroy_graph(&mut self, graph: GraphId) {
        let graph = self.graphs.remove(graph);
        self.give_back(graph);
    }

    fn capture_of(&mut self, stream: Stream) -> Result<Option<u64>> {
        let _current = self.gpu.enter()?;
        Ok(Place::of(stream)?.map(|place| place.capture))
    }

    fn watch_capture(&mut self, stream: Stream) -> Result<GraphLife> {
        let _current = self.gpu.enter()?;
        capture::watch(stream, self.gpu.release)
    }

    fn record_in_replays(&mut self, stream: Stream, event: Event) -> Result<()> {
        let _current = self.gpu.enter()?;
        capture::record_in_replays(stream, event)
    }
}

impl Drop for Hip {
    fn drop(&mut self) {
        if !(self.graphs.is_empty() && self.modules.is_empty()) {
            let all = (mem::take(&mut self.graphs), mem::take(&mut self.modules));
            self.give_back(all);
        }
    }
}
