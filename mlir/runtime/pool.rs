//! Keeps freed buffers for reuse, so that a warm call asks the driver for no memory.
//!
//! A device runs its launches in order, so a buffer can be handed out again as soon as it is
//! freed, though launches that use it are still queued. The exception is a result on a stream of
//! the caller's, whose own work there may yet read it. That is held until the next call on the
//! same stream, which comes after such work, as does every call after it.

use std::collections::{BTreeMap, HashMap};

use crate::{
    device::{Address, Device},
    error::{Error, Result, within_limit},
    stream::StreamId,
};

/// How many buffers may be held for streams that are no longer used, before all are waited for.
const MOST_HELD: usize = 256;

#[derive(Default)]
pub(crate) struct Pool {
    /// The size of every buffer, in use or idle.
    sizes: HashMap<Address, u64>,
    idle: BTreeMap<u64, Vec<Address>>,
    held: Vec<(StreamId, Address)>,
}

impl Pool {
    pub fn allocate(&mut self, device: &mut dyn Device, bytes: u64) -> Result<Address> {
        let limit = device.max_buffer_bytes();
        within_limit(
            "a tensor",
            bytes,
            "bytes",
            limit,
            "split it, or use another device",
        )?;
        if !device.recycles_buffers() {
            return device.allocate(bytes);
        }
        let size = size_class(bytes).min(limit);
        let mut near = self.idle.range_mut(size..size.saturating_mul(2));
        if let Some(address) = near.find_map(|(_, idle)| idle.pop()) {
            return Ok(address);
        }
        let address = match device.allocate(size) {
            Err(Error::OutOfMemory { .. }) => {
                device.synchronize()?;
                self.release_idle(device);
                device.allocate(size).map_err(|error| match error {
                    Error::OutOfMemory { .. } => Error::OutOfMemory { bytes },
                    other => other,
                })
            }
            other => other,
        }?;
        self.sizes.insert(address, size);
        Ok(address)
    }

    pub fn free(&mut self, device: &mut dyn Device, address: Address) {
        match self.sizes.get(&address) {
            Some(&size) => self.idle.entry(size).or_default().push(address),
            None => device.free(address),
        }
    }

    /// Frees a buffer that the caller's work on `stream` may still read.
    pub fn hold(&mut self, stream: StreamId, address: Address) {
        self.held.push((stream, address));
    }

    /// Takes back what is held for `stream`, which has become the device's queue.
    pub fn reclaim(&mut self, device: &mut dyn Device, stream: StreamId) {
        let mut held = std::mem::take(&mut self.held);
        for (_, address) in held.extract_if(.., |(other, _)| *other == stream) {
            self.free(device, address);
        }
        self.held = held;
        if self.held.len() > MOST_HELD {
            self.reclaim_all(device);
        }
    }

    fn reclaim_all(&mut self, device: &mut dyn Device) {
        // A wait fails only in a context that is lost, as the next operation will say.
        if !self.held.is_empty() && device.synchronize_all().is_ok() {
            for (_, address) in std::mem::take(&mut self.held) {
                self.free(device, address);
            }
        }
    }

    /// Gives the idle buffers back to the device, which must have no launches queued.
    pub fn release_idle(&mut self, device: &mut dyn Device) {
        self.reclaim_all(device);
        for address in std::mem::take(&mut self.idle).into_values().flatten() {
            self.sizes.remove(&address);
            device.free(address);
        }
    }
}

/// Rounds up by at most an eighth, so that sizes that drift from call to call share buffers.
fn size_class(bytes: u64) -> u64 {
    const SMALLEST: u64 = 256;
    let bytes = bytes.max(SMALLEST);
    let step = (1 << bytes.ilog2()) / 8;
    bytes.next_multiple_of(step.max(SMALLEST))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::Cpu;

    #[test]
    fn a_size_class_holds_its_size_and_wastes_little() {
        for bytes in (0..5000).chain([1 << 27, (1 << 27) + 1, (1 << 40) - 1]) {
            let class = size_class(bytes);
            assert!(bytes <= class && class <= bytes + (bytes / 8).max(256));
        }
        assert_eq!(size_class(1 << 27), 1 << 27);
    }

    #[test]
    fn a_freed_buffer_serves_a_request_of_a_near_size_only() {
        let (mut pool, device) = (Pool::default(), &mut Cpu::default());
        let first = pool.allocate(device, 100_000).unwrap();
        assert_ne!(pool.allocate(device, 100_000).unwrap(), first);
        pool.free(device, first);
        assert_ne!(pool.allocate(device, 1_000).unwrap(), first);
        assert_ne!(pool.allocate(device, 200_000).unwrap(), first);
        assert_eq!(pool.allocate(device, 70_000).unwrap(), first);
    }
}
