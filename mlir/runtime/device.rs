//! A driver as calls see it: one queue, which is a stream of its own or else the caller's.
//!
//! If the driver has graphs, launches and copies gather in a batch. That is submitted at the end of
//! a call, or sooner if the host waits or writes much to device memory.

use std::{mem, time::Duration};

use drykiln_manifest::Variant;
use drykiln_sim::{DriverTensorMap, Profile};

use crate::{
    capacity::Capacity,
    driver::Driver,
    error::{Error, Result},
    graphs::{Batch, GraphCache, GraphLife, Graphs},
    handles::{Event, Stream},
    launch::LaunchLimits,
    timeline::{Activity, Span, Timeline},
};
pub(crate) use crate::{
    handles::{Address, OFFSET_ALIGNMENT},
    launch::{Launch, ModuleId},
};

/// The device is idle while a batch gathers. A longer run of commands is a loop's, and goes to it
/// in parts, as plain launches.
const MOST_COMMANDS: usize = 8192;

/// Fewer commands are not worth a batch of their own, to run while the host goes on.
const FEWEST_UNAWAITED: usize = 8;

/// The size of the staging buffer, and the most that one write may take of it.
const STAGING_BYTES: usize = 64 << 10;
const MOST_STAGED: usize = 4 << 10;

/// Operations take effect in the order of the calls, and have the terms of [`Driver`]'s.
pub(crate) struct Device {
    driver: Box<dyn Driver>,
    limits: Option<LaunchLimits>,
    own_stream: Stream,
    /// The queue: `own_stream`, or the caller's during one call.
    stream: Stream,
    /// Orders each stream after the one that was the queue before it.
    handoff: Event,
    /// The stopwatch's start and stop.
    timers: [Event; 2],
    batch: Batch,
    /// Counts the batches.
    batch_number: u64,
    /// How many of its commands it takes to get past all that can fail an assert.
    asserting: usize,
    /// For reads that overtake the queue. It is made on first need.
    side_stream: Option<Stream>,
    /// Whether the batch is the rest of one that was too long.
    is_overlong: bool,
    /// A small write in the middle of a batch goes here at once, and the batch copies it on.
    staging: Option<Address>,
    staged_bytes: usize,
    /// `None` if the driver has no graphs, or they are turned off.
    cache: Option<GraphCache>,
    /// While the queue is a stream that the caller is capturing.
    capture: Option<Captured>,
    /// While each launch and copy is being timed.
    timeline: Option<Timeline>,
}

/// What replays of a captured call depend on.
#[derive(Default)]
pub(crate) struct Captured {
    pub addresses: Vec<Address>,
    /// New buffers, with data of the host's that the call copies from.
    pub staged: Vec<Address>,
    /// A new event, which each replay records after the call, if that can fail an assert.
    pub mark: Option<Event>,
    has_asserts: bool,
}

impl Device {
    pub fn new(mut driver: Box<dyn Driver>) -> Result<Self> {
        let cache = driver.graphs().map(|_| GraphCache::from_environment());
        let cache = cache.transpose()?.flatten();
        let stream = driver.create_stream()?;
        Ok(Self {
            limits: driver.launch_limits(),
            own_stream: stream,
            stream,
            handoff: driver.create_event(false)?,
            timers: [driver.create_event(true)?, driver.create_event(true)?],
            batch: Batch::default(),
            batch_number: 0,
            asserting: 0,
            side_stream: None,
            is_overlong: false,
            staging: None,
            staged_bytes: 0,
            cache,
            capture: None,
            timeline: None,
            driver,
        })
    }

    pub fn name(&self) -> String {
        self.driver.name()
    }

    pub fn launch_limits(&self) -> Option<LaunchLimits> {
        self.limits
    }

    pub fn recycles_buffers(&self) -> bool {
        self.driver.recycles_buffers()
    }

    pub fn max_buffer_bytes(&self) -> u64 {
        self.driver.max_buffer_bytes()
    }

    pub fn owner_of(&self, address: Address) -> Option<u32> {
        self.driver.owner_of(address)
    }

    pub fn allocate(&mut self, bytes: u64) -> Result<Address> {
        self.driver.allocate(bytes)
    }

    pub fn free(&mut self, address: Address) {
        // This fails only on a device that is lost, as the next operation will say.
        let _ = self.driver.free(address);
    }

    pub fn write(&mut self, address: Address, data: &[u8]) -> Result<()> {
        self.make_room()?;
        let Some(staged) = self.place_to_stage(data.len())? else {
            self.submit()?;
            return self.write_ahead(address, data);
        };
        self.write_ahead(staged, data)?;
        self.copy(address, staged, data.len())
    }

    /// Where data can wait for its turn in the batch, if it should.
    fn place_to_stage(&mut self, bytes: usize) -> Result<Option<Address>> {
        if let Some(capture) = &mut self.capture {
            // Each replay must find the data again.
            let staged = self.driver.allocate(bytes.max(1) as u64)?;
            return Ok(Some(*capture.staged.push_mut(staged)));
        }
        let offset = self.staged_bytes.next_multiple_of(16);
        if self.batch.is_empty() || bytes > MOST_STAGED || offset + bytes > STAGING_BYTES {
            return Ok(None);
        }
        let staging = match self.staging {
            Some(staging) => staging,
            None => *(self.staging).insert(self.driver.allocate(STAGING_BYTES as u64)?),
        };
        self.staged_bytes = offset + bytes;
        Ok(Some(staging + offset as u64))
    }

    /// A write that overtakes the batch, which must not use that memory yet. A captured call does
    /// it now, and its replays do not.
    pub fn write_ahead(&mut self, address: Address, data: &[u8]) -> Result<()> {
        let driver = &mut *self.driver;
        if self.capture.is_some() {
            let side = driver.create_stream()?;
            let written = driver.write(side, address, data);
            let waited = written.and_then(|()| driver.synchronize(side));
            return waited.and(driver.destroy_stream(side));
        }
        driver.write(self.stream, address, data)
    }

    /// Waits for such writes, and leaves the batch as it is.
    pub fn finish_writes(&mut self) -> Result<()> {
        match self.capture {
            Some(_) => Ok(()),
            None => self.driver.synchronize(self.stream),
        }
    }

    pub fn read(&mut self, address: Address, data: &mut [u8]) -> Result<()> {
        self.submit_for_wait()?;
        self.driver.read(self.stream, address, data)
    }

    /// Whether much of the batch comes after the last launch that can fail an assert.
    pub fn asserts_early(&self) -> bool {
        self.batch.len() >= self.asserting + FEWEST_UNAWAITED
    }

    /// Submits the whole batch, and reads once that launch has ended. Nothing later may write there.
    pub fn read_after_asserts(&mut self, address: Address, data: &mut [u8]) -> Result<()> {
        let side = match self.side_stream {
            Some(side) => side,
            None => *self.side_stream.insert(self.driver.create_stream()?),
        };
        let rest = self.batch.split_off(self.asserting);
        self.record(self.handoff)?;
        self.batch = rest;
        self.driver.queue_wait(side, self.handoff)?;
        self.submit()?;
        self.driver.read(side, address, data)
    }

    pub fn copy(&mut self, to: Address, from: Address, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        } else if !self.gathers() {
            let copy = |driver: &mut dyn Driver, stream| driver.copy(stream, to, from, bytes);
            return self.issue(Activity::Copy { bytes }, copy);
        }
        self.make_room()?;
        self.batch.push_copy(to, from, bytes);
        Ok(())
    }

    pub fn tracks_writes(&self) -> bool {
        self.driver.tracks_writes()
    }

    pub fn written(&self, address: Address, bytes: u64) -> Option<Vec<bool>> {
        self.driver.written(address, bytes)
    }

    pub fn set_written(&mut self, address: Address, written: &[bool]) {
        self.driver.set_written(address, written);
    }

    pub fn make_read_only(&mut self, address: Address) {
        self.driver.make_read_only(address);
    }

    pub fn encode_tensor_map(&mut self, map: &DriverTensorMap) -> Result<[u8; 128]> {
        if let Some(capture) = &mut self.capture {
            capture.addresses.push(map.address);
        }
        self.driver.encode_tensor_map(map)
    }

    pub fn load(&mut self, variant: &Variant) -> Result<ModuleId> {
        self.driver.load(variant)
    }

    pub fn unload(&mut self, module: ModuleId) {
        if let Some((cache, graphs)) = self.cache.as_mut().zip(self.driver.graphs()) {
            cache.forget(graphs, module);
        }
        // As for `free`.
        let _ = self.driver.unload(module);
    }

    pub fn launch(&mut self, launch: &Launch<'_>) -> Result<()> {
        let Some(limits) = self.limits.filter(|_| self.gathers()) else {
            let (kernel, grid) = (launch.index, launch.geometry.grid);
            let activity = Activity::Launch { kernel, grid };
            return self.issue(activity, |driver, stream| driver.launch(stream, launch));
        };
        limits.check(launch.kernel, launch.geometry)?;
        self.make_room()?;
        self.batch.push_launch(launch);
        if !launch.kernel.asserts.is_empty() {
            self.asserting = self.batch.len();
            self.capture.iter_mut().for_each(|it| it.has_asserts = true);
        }
        Ok(())
    }

    /// Queues a command that is in no batch.
    fn issue(
        &mut self,
        activity: Activity,
        queue: impl FnOnce(&mut dyn Driver, Stream) -> Result<()>,
    ) -> Result<()> {
        let (driver, stream) = (&mut *self.driver, self.stream);
        match &mut self.timeline {
            Some(timeline) => timeline.add(activity, (driver, stream), |it| queue(it, stream)),
            None => queue(driver, stream),
        }
    }

    /// A captured call gathers too, so that one that fails leaves nothing in the caller's graph.
    fn gathers(&self) -> bool {
        self.cache.is_some() && self.timeline.is_none() || self.capture.is_some()
    }

    /// A number that no other batch gets. `None` while the batch is empty.
    pub fn open_batch(&self) -> Option<u64> {
        (!self.batch.is_empty()).then_some(self.batch_number)
    }

    fn make_room(&mut self) -> Result<()> {
        if self.batch.len() < MOST_COMMANDS {
            return Ok(());
        }
        self.is_overlong = true;
        self.submit()?;
        self.is_overlong = true;
        Ok(())
    }

    /// Hands the batch to the driver.
    pub fn submit(&mut self) -> Result<()> {
        let Some(graphs) = self.driver.graphs().filter(|_| !self.batch.is_empty()) else {
            return Ok(());
        };
        let (stream, batch) = (self.stream, &self.batch);
        let is_plain = mem::take(&mut self.is_overlong) || self.capture.is_some();
        if let Some(capture) = &mut self.capture {
            capture.addresses.extend(batch.addresses());
        }
        let submitted = match self.cache.as_mut().filter(|_| !is_plain) {
            Some(cache) => cache.submit(graphs, stream, batch),
            None => graphs.issue(stream, batch),
        };
        self.discard_batch();
        submitted
    }

    pub fn discard_batch(&mut self) {
        self.batch.clear();
        self.batch_number += 1;
        (self.is_overlong, self.staged_bytes, self.asserting) = (false, 0, 0);
    }

    fn submit_for_wait(&mut self) -> Result<()> {
        if self.capture.is_none() {
            return self.submit();
        }
        Err(Error::Argument(
            "this call cannot be captured in a graph, since its host code must wait for the \
             device, as it does to read a value"
                .into(),
        ))
    }

    /// Ends a call that nobody waits for.
    pub fn flush(&mut self) -> Result<()> {
        self.driver.flush(self.stream)
    }

    /// Waits for all that is queued, and reports any launch that failed.
    pub fn synchronize(&mut self) -> Result<()> {
        self.submit_for_wait()?;
        self.driver.synchronize(self.stream)
    }

    /// Like `synchronize`, and also waits for the caller's own work on the device.
    pub fn synchronize_all(&mut self) -> Result<()> {
        self.submit_for_wait()?;
        self.driver.synchronize_all()
    }

    /// Holds what is queued from now on, until the event's latest record is reached.
    pub fn queue_wait(&mut self, event: Event) -> Result<()> {
        self.submit()?;
        self.driver.queue_wait(self.stream, event)
    }

    pub fn record(&mut self, event: Event) -> Result<()> {
        self.submit()?;
        self.driver.record(self.stream, event)
    }

    pub fn create_event(&mut self) -> Result<Event> {
        self.driver.create_event(false)
    }

    pub fn destroy_event(&mut self, event: Event) {
        // As for `free`.
        let _ = self.driver.destroy_event(event);
    }

    pub fn take_profile(&mut self) -> Profile {
        self.driver.take_profile()
    }

    pub fn own_stream(&self) -> Stream {
        self.own_stream
    }

    /// Not for a stream that is being captured.
    pub fn stream_id(&self, stream: Stream) -> Result<u64> {
        self.driver.stream_id(stream)
    }

    /// Makes `next` the queue. What is queued there comes after all that was queued before.
    pub fn use_stream(&mut self, next: Stream) -> Result<()> {
        let submitted = self.submit();
        // After a failure, the caller's stream must not stay the queue.
        let previous = mem::replace(&mut self.stream, self.own_stream);
        if next != previous {
            self.driver.record(previous, self.handoff)?;
            self.driver.queue_wait(next, self.handoff)?;
        }
        submitted.map(|()| self.stream = next)
    }

    /// If the caller is capturing the stream, a number that no other capture gets.
    pub fn capture_of(&mut self, stream: Stream) -> Result<Option<u64>> {
        (self.driver.graphs()).map_or(Ok(None), |graphs| graphs.capture_of(stream))
    }

    /// Makes such a stream the queue. No event can order its replays after earlier calls, so the
    /// host waits for those.
    pub fn begin_capture(&mut self, stream: Stream) -> Result<()> {
        if stream != self.own_stream {
            self.synchronize()?;
        }
        (self.stream, self.capture) = (stream, Some(Captured::default()));
        Ok(())
    }

    pub fn is_capturing(&self) -> bool {
        self.capture.is_some()
    }

    /// Whether what is queued now may run before what was queued earlier, since the stream to wait
    /// for was the captured one.
    pub fn is_out_of_order(&self) -> bool {
        self.is_capturing() && self.stream == self.own_stream
    }

    pub fn watch_capture(&mut self) -> Result<GraphLife> {
        let stream = self.stream;
        self.graphs().watch_capture(stream)
    }

    /// Puts a call that has succeeded into the caller's graph.
    pub fn commit_capture(&mut self) -> Result<()> {
        self.submit()?;
        let Some(capture) = self.capture.as_mut().filter(|it| it.has_asserts) else {
            return Ok(());
        };
        let (stream, mark) = (self.stream, self.driver.create_event(false)?);
        capture.mark = Some(mark);
        self.graphs().record_in_replays(stream, mark)
    }

    pub fn end_capture(&mut self) -> Captured {
        self.stream = self.own_stream;
        self.capture.take().unwrap_or_default()
    }

    fn graphs(&mut self) -> &mut dyn Graphs {
        (self.driver.graphs()).expect("only a driver with graphs reports a capture")
    }

    pub fn capacity(&self) -> Result<Capacity> {
        self.driver.capacity()
    }

    pub fn start_timeline(&mut self) -> Result<()> {
        self.submit()?;
        self.timeline.get_or_insert_default();
        Ok(())
    }

    pub fn end_timeline(&mut self) -> Result<Vec<Span>> {
        let timeline = self.timeline.take().unwrap_or_default();
        timeline.finish(&mut *self.driver)
    }

    /// The device's own clock, if it has one.
    pub fn stopwatch(&mut self) -> Option<Stopwatch<'_>> {
        self.driver.has_clock().then_some(Stopwatch(self))
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        for event in self.timers.into_iter().chain([self.handoff]) {
            self.destroy_event(event);
        }
        self.staging.take().inspect(|&staging| self.free(staging));
        for stream in self.side_stream.into_iter().chain([self.own_stream]) {
            let _ = self.driver.destroy_stream(stream);
        }
    }
}

/// Times the work that is queued between a start and a stop.
pub(crate) struct Stopwatch<'a>(&'a mut Device);

impl Stopwatch<'_> {
    pub fn start(self) -> Result<()> {
        self.0.record(self.0.timers[0])
    }

    pub fn stop(self) -> Result<Duration> {
        let Self(device) = self;
        let [start, stop] = device.timers;
        device.record(stop)?;
        device.synchronize()?;
        device.driver.elapsed(start, stop)
    }
}
