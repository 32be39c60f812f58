//! The table's functions for hand-written programs, which mix host memory with the device's.
//!
//! Host memory that a kernel is given is mirrored on the device for the length of the launch. So
//! it works on every device, whether or not the program registered it.

use std::{ops::Range, ptr, slice};

use drykiln_manifest::{
    Kernel, Parameter,
    abi::{self, Geometry, ON_DEVICE, Place, Status},
};

use super::{Call, array, broken_contract, serve};
use crate::{
    device::{Address, Device, OFFSET_ALIGNMENT},
    error::{Error, Result},
};

fn device_address(place: Place) -> Option<Address> {
    (place & ON_DEVICE != 0).then_some(place & !ON_DEVICE)
}

fn pointer(place: Place) -> *mut u8 {
    ptr::with_exposed_provenance_mut(place as usize)
}

/// Host memory, and its copy on the device.
struct Mirror {
    host: Range<Place>,
    device: Address,
}

impl Mirror {
    /// # Safety
    ///
    /// The host's range must be readable, and stay unchanged while the slice is in use.
    unsafe fn host_bytes(host: &Range<Place>) -> &[u8] {
        // SAFETY: the caller vouches for the range.
        unsafe { array(pointer(host.start), (host.end - host.start) as usize) }
    }
}

/// Joins ranges that overlap, so that arguments that alias on the host do so on the device.
fn merge(mut ranges: Vec<Range<Place>>) -> Vec<Range<Place>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, joined| {
        let overlaps = next.start < joined.end || next.start == joined.start;
        if overlaps {
            joined.end = joined.end.max(next.end);
        }
        overlaps
    });
    ranges
}

impl Call<'_> {
    fn allocate_place(&mut self, bytes: u64, on_device: bool) -> Result<Place> {
        if on_device {
            return Ok(self.allocate(bytes)? | ON_DEVICE);
        }
        let full = |_| Error::Failed(format!("out of host memory: {bytes} bytes were asked for"));
        self.host_heap.allocate(bytes).map_err(full)
    }

    fn free_place(&mut self, place: Place) -> Result<()> {
        match device_address(place) {
            Some(address) if self.buffers.contains(&address) => self.free(address),
            None if self.host_heap.holds(place) => {
                self.host_heap.free(place);
                Ok(())
            }
            _ => Err(Error::Failed(
                "the program freed a buffer twice, or one that it had not allocated".into(),
            )),
        }
    }

    /// # Safety
    ///
    /// Each place must hold `bytes` bytes.
    unsafe fn copy(&mut self, to: Place, from: Place, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        let device = &mut self.state.device;
        // SAFETY: the caller vouches for host memory, and host code waits while we use it.
        unsafe {
            match (device_address(to), device_address(from)) {
                (Some(to), None) => device.write(to, array(pointer(from), bytes)),
                (None, Some(from)) => {
                    device.read(from, slice::from_raw_parts_mut(pointer(to), bytes))
                }
                (Some(to), Some(from)) => {
                    let mut staging = vec![0; bytes];
                    device.read(from, &mut staging)?;
                    device.write(to, &staging)
                }
                (None, None) => {
                    pointer(to).copy_from(pointer(from), bytes);
                    Ok(())
                }
            }
        }
    }

    /// # Safety
    ///
    /// Each buffer in host memory must be as long as its entry of `lengths` says.
    unsafe fn launch_on_places(
        &mut self,
        index: usize,
        geometry: &Geometry,
        arguments: &[u64],
        lengths: &[u64],
    ) -> Result<()> {
        let kernel = &self.variant.kernels[index];
        let buffers =
            || (0..arguments.len()).filter(|&at| kernel.parameters[at] == Parameter::Buffer);
        let on_host = buffers().filter(|&at| device_address(arguments[at]).is_none());
        let ranges = on_host.map(|at| arguments[at]..arguments[at].saturating_add(lengths[at]));
        let mut mirrors = Vec::new();
        for host in merge(ranges.collect()) {
            // SAFETY: the caller vouches for each range, and so for a union of overlapping ones.
            let device = self.state.upload(unsafe { Mirror::host_bytes(&host) })?;
            self.buffers.push(device);
            mirrors.push(Mirror { host, device });
        }

        let mut words = arguments.to_vec();
        for at in buffers() {
            let place = arguments[at];
            let mirror = mirrors.iter().rfind(|mirror| mirror.host.start <= place);
            let mirrored = mirror.map(|mirror| mirror.device + (place - mirror.host.start));
            words[at] = device_address(place).or(mirrored).unwrap_or_default();
            check_alignment(kernel, words[at])?;
        }
        let launched = self.launch(index, geometry, &words);
        self.finish(launched)?;

        for Mirror { host, device } in mirrors {
            // SAFETY: as above.
            let before = unsafe { Mirror::host_bytes(&host) };
            let mut after = vec![0; before.len()];
            if !after.is_empty() {
                self.state.device.read(device, &mut after)?;
            }
            // A constant of the library is read-only, and must not be written even with itself.
            if after != before {
                // SAFETY: the program has written this memory, and `before` is no longer in use.
                unsafe { pointer(host.start).copy_from(after.as_ptr(), after.len()) };
            }
            self.free(device)?;
        }
        Ok(())
    }
}

fn check_alignment(kernel: &Kernel, address: Address) -> Result<()> {
    if kernel.vulkan.is_none() || address.is_multiple_of(OFFSET_ALIGNMENT) {
        return Ok(());
    }
    Err(Error::Failed(format!(
        "kernel `{}` is given a `memref.view` that starts {} bytes past a multiple of \
         {OFFSET_ALIGNMENT}, which Vulkan cannot bind; use `memref.subview`",
        kernel.name,
        address % OFFSET_ALIGNMENT
    )))
}

pub(super) unsafe extern "C" fn allocate_place(
    call: abi::Call,
    bytes: u64,
    on_device: u64,
    place: *mut Place,
) -> Status {
    // SAFETY: see `serve`; `place` is writable.
    unsafe {
        serve(call, |call| {
            call.allocate_place(bytes, on_device != 0)
                .map(|p| place.write(p))
        })
    }
}

pub(super) unsafe extern "C" fn free_place(call: abi::Call, place: Place) -> Status {
    // SAFETY: see `serve`.
    unsafe { serve(call, |call| call.free_place(place)) }
}

pub(super) unsafe extern "C" fn copy(
    call: abi::Call,
    to: Place,
    from: Place,
    bytes: u64,
) -> Status {
    // SAFETY: see `serve`; both places hold `bytes` bytes.
    unsafe { serve(call, |call| call.copy(to, from, bytes as usize)) }
}

pub(super) unsafe extern "C" fn launch_on_places(
    call: abi::Call,
    index: u64,
    geometry: *const Geometry,
    arguments: *const u64,
) -> Status {
    // SAFETY: see `serve`; `geometry` is readable, and `arguments` has two words for each parameter.
    unsafe {
        serve(call, |call| {
            let kernel = call.variant.kernels.get(index as usize);
            let kernel = kernel.ok_or_else(|| broken_contract("launched an unknown kernel"))?;
            let count = kernel.parameters.len();
            let (arguments, lengths) = array(arguments, 2 * count).split_at(count);
            call.launch_on_places(index as usize, &*geometry, arguments, lengths)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::merge;

    #[test]
    fn ranges_that_overlap_share_a_mirror() {
        let ranges = vec![40..50, 0..0, 0..10, 10..20, 45..46, 15..30, 44..60, 30..30];
        assert_eq!(merge(ranges), [0..10, 10..30, 30..30, 40..60]);
    }
}
