//! What a driver offers for one device: memory, modules, streams and events. Both the calls of a
//! library and upstream's `mgpu` functions run on it.

use std::{
    ffi::{CStr, c_void},
    time::Duration,
};

use drykiln_manifest::{Format, Variant};
use drykiln_sim::{DriverTensorMap, Profile};

pub use crate::handles::{Address, Event, Stream};
use crate::{
    capacity::Capacity,
    error::{Error, Result},
    graphs::Graphs,
    launch::{Launch, LaunchLimits, ModuleId, Shape},
};

/// What a fill repeats.
#[derive(Clone, Copy)]
pub enum Pattern {
    Short(u16),
    Word(u32),
}

/// A launch of a kernel that no manifest describes, with arguments as `cuLaunchKernel` takes them.
pub struct RawLaunch {
    pub module: ModuleId,
    /// From [`Driver::find_kernel`].
    pub index: usize,
    pub shape: Shape,
    pub parameters: *mut *mut c_void,
    pub extra: *mut *mut c_void,
}

/// The operations on one stream take effect in the order of the calls. The defaults are those of a
/// device with one queue, for which every stream is the same.
pub trait Driver: Send {
    /// The device's own name, such as `NVIDIA H100`.
    fn name(&self) -> String;

    /// The variants that it can run, best first.
    fn targets(&self) -> Vec<&'static str>;

    /// `None` if it launches nothing.
    fn launch_limits(&self) -> Option<LaunchLimits>;

    fn capacity(&self) -> Result<Capacity> {
        Ok(Capacity::default())
    }

    /// A second handle on the device's memory, streams and events, through which one thread may
    /// wait while others go on. `None` if the device works only while it is waited for.
    fn share(&self) -> Option<Box<dyn Driver>> {
        None
    }

    // Memory

    /// Whether a freed buffer may be handed out again, for a request that is smaller.
    fn recycles_buffers(&self) -> bool {
        true
    }

    fn max_buffer_bytes(&self) -> u64 {
        isize::MAX as u64
    }

    fn allocate(&mut self, bytes: u64) -> Result<Address>;

    /// No queued work may use the buffer.
    fn free(&mut self, address: Address) -> Result<()>;

    /// It is done with `data` when it returns, though the device may not have it yet. Here and
    /// below, a range must lie within one buffer.
    fn write(&mut self, stream: Stream, address: Address, data: &[u8]) -> Result<()>;

    /// It waits for the stream.
    fn read(&mut self, stream: Stream, address: Address, data: &mut [u8]) -> Result<()>;

    /// It never waits. The two ranges must not overlap.
    fn copy(&mut self, stream: Stream, to: Address, from: Address, bytes: usize) -> Result<()>;

    /// Whether its addresses might be mistaken for those of another device.
    fn has_peers(&self) -> bool {
        false
    }

    /// The ordinal of the one device that can use `address`, if the driver knows of one.
    fn owner_of(&self, _address: Address) -> Option<u32> {
        None
    }

    /// The bytes that a kernel takes for the map, which only NVIDIA's chips have.
    fn encode_tensor_map(&mut self, _map: &DriverTensorMap) -> Result<[u8; 128]> {
        lacks(self, "tensor maps")
    }

    // Kernels

    fn load(&mut self, variant: &Variant) -> Result<ModuleId>;

    /// No queued launch may use the module.
    fn unload(&mut self, module: ModuleId) -> Result<()>;

    fn launch(&mut self, stream: Stream, launch: &Launch<'_>) -> Result<()>;

    /// If it has them, launches and copies may go through these instead.
    fn graphs(&mut self) -> Option<&mut dyn Graphs> {
        None
    }

    // Streams and events

    fn create_stream(&mut self) -> Result<Stream> {
        Ok(Stream::DEFAULT)
    }

    /// Its work goes on.
    fn destroy_stream(&mut self, _stream: Stream) -> Result<()> {
        Ok(())
    }

    /// A number that no other stream gets while this one has work. It refuses a stream of another device.
    fn stream_id(&self, stream: Stream) -> Result<u64> {
        Ok(stream.0 as u64)
    }

    /// Starts work that the driver would keep until the next wait.
    fn flush(&mut self, _stream: Stream) -> Result<()> {
        Ok(())
    }

    /// Waits for the stream's work, and reports any that failed.
    fn synchronize(&mut self, stream: Stream) -> Result<()>;

    /// The same for every stream of the device, whoever made it.
    fn synchronize_all(&mut self) -> Result<()> {
        self.synchronize(Stream::DEFAULT)
    }

    fn create_event(&mut self, _is_timed: bool) -> Result<Event> {
        Ok(Event::default())
    }

    fn destroy_event(&mut self, _event: Event) -> Result<()> {
        Ok(())
    }

    fn record(&mut self, _stream: Stream, _event: Event) -> Result<()> {
        Ok(())
    }

    /// Holds what is queued on `stream` from now on, until the event's latest record is reached.
    fn queue_wait(&mut self, _stream: Stream, _event: Event) -> Result<()> {
        Ok(())
    }

    fn synchronize_event(&mut self, _event: Event) -> Result<()> {
        self.synchronize_all()
    }

    /// Whether events can be timed.
    fn has_clock(&self) -> bool {
        false
    }

    /// The time between two timed events that have been reached.
    fn elapsed(&mut self, _start: Event, _stop: Event) -> Result<Duration> {
        lacks(self, "clock")
    }

    // What a program that drives the device itself needs, in an address space that the device
    // shares with the host. An unsafe method has the contract of the CUDA driver's function.

    /// `image` is a cubin, a fatbin, PTX that ends in a zero, or an hsaco.
    fn load_image(&mut self, _image: &[u8]) -> Result<ModuleId> {
        lacks(self, "PTX")
    }

    /// The kernel's position in the module, which is the same each time.
    fn find_kernel(&mut self, _module: ModuleId, _name: &CStr) -> Result<usize> {
        lacks(self, "PTX")
    }

    /// # Safety
    ///
    /// That of `cuLaunchKernelEx`.
    unsafe fn launch_raw(&mut self, _stream: Stream, _launch: &RawLaunch) -> Result<()> {
        lacks(self, "PTX")
    }

    /// Memory that the host can use too.
    fn allocate_managed(&mut self, _bytes: u64) -> Result<Address> {
        lacks(self, UNIFIED_ADDRESSES)
    }

    /// # Safety
    ///
    /// That of `cuMemcpyAsync`.
    unsafe fn copy_unified(&mut self, _: Stream, _to: u64, _from: u64, _bytes: u64) -> Result<()> {
        lacks(self, UNIFIED_ADDRESSES)
    }

    /// # Safety
    ///
    /// That of `cuMemsetD32Async`.
    unsafe fn fill(&mut self, _: Stream, _to: u64, _: Pattern, _count: u64) -> Result<()> {
        lacks(self, UNIFIED_ADDRESSES)
    }

    /// Lets kernels use the host's memory in place. It may be registered already.
    ///
    /// # Safety
    ///
    /// That of `cuMemHostRegister`.
    unsafe fn register(&mut self, _address: u64, _bytes: u64) -> Result<()> {
        lacks(self, UNIFIED_ADDRESSES)
    }

    /// Where kernels find registered memory.
    fn registered_address(&mut self, host: u64) -> Result<Address> {
        Ok(host)
    }

    /// No queued work may use the memory. It need not be registered.
    fn unregister(&mut self, _address: u64) -> Result<()> {
        lacks(self, UNIFIED_ADDRESSES)
    }

    // What only the simulator heeds

    /// Whether it reports reads of memory that was never written, and so has the next two.
    fn tracks_writes(&self) -> bool {
        false
    }

    /// Whether each byte of a range has been written. `None` if all have.
    fn written(&self, _address: Address, _bytes: u64) -> Option<Vec<bool>> {
        None
    }

    /// After a `write` of data that is itself partly uninitialised.
    fn set_written(&mut self, _address: Address, _written: &[bool]) {}

    /// No kernel will write the buffer again. One that does is reported, and a tensor map there
    /// needs no fence.
    fn make_read_only(&mut self, _address: Address) {}

    /// The counters of the launches and copies since the last call.
    fn take_profile(&mut self) -> Profile {
        Profile::default()
    }
}

const UNIFIED_ADDRESSES: &str = "address space in common with the host";

fn lacks<T>(driver: &(impl Driver + ?Sized), what: &str) -> Result<T> {
    Err(Error::Failed(format!("{} has no {what}", driver.name())))
}

/// [`Driver::write`], for a driver that has read pageable memory by the time that it has queued a
/// small copy from it.
pub(crate) fn write_pageable(
    data: &[u8],
    queue: impl FnOnce(&[u8]) -> Result<()>,
    wait: impl FnOnce() -> Result<()>,
) -> Result<()> {
    /// Memory that nobody has pinned, since it has its page to itself.
    #[repr(align(4096))]
    struct Page([u8; 4096]);

    let mut page = Page([0; _]);
    if let Some(staged) = page.0.get_mut(..data.len()) {
        staged.copy_from_slice(data);
        return queue(staged);
    }
    queue(data)?;
    wait()
}

pub fn stale(what: &str) -> Error {
    Error::Argument(format!("the program uses a {what} that does not exist"))
}

/// The code of a module, which the variant must hold.
pub(crate) fn binary<'a>(variant: &'a Variant, module: &str, format: Format) -> Result<&'a [u8]> {
    variant.binary(module, format).ok_or_else(|| {
        Error::Library(format!(
            "the library's {} variant lacks the {format:?} code of `{module}`",
            variant.target
        ))
    })
}
