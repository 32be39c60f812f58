//! The address space of the devices.
//!
//! Only managed memory has the same address there as on the host. So it is a fault for the host to
//! use any other, or for a kernel to use the host's address of registered memory.

use std::{
    alloc::{self, Layout},
    collections::BTreeMap,
    ops::Range,
    ptr::{self, NonNull},
};

use amd_machine::{Allocation, Memory};

/// Linux maps nothing here. It starts just below a multiple of 4 GiB, so that addresses carry.
const ADDRESSES: Range<u64> = (0x2001 << 32) - (16 << 10)..0x3000 << 32;
const ALIGNMENT: u64 = 256;
/// Between buffers, so that an overrun reaches no other.
const GAP: u64 = 4096;

pub(crate) struct Space {
    /// By address.
    buffers: BTreeMap<u64, Buffer>,
    next: u64,
    /// Addresses that have been freed, and their sizes. The latest is the next to be given out.
    spare: Vec<(u64, u64)>,
    pub free_bytes: u64,
}

struct Buffer {
    host: NonNull<u8>,
    bytes: u64,
    /// `None` if the memory is the program's.
    layout: Option<Layout>,
}

// SAFETY: a buffer is only bytes, which the driver's lock guards.
unsafe impl Send for Space {}
// SAFETY: as above.
unsafe impl Sync for Space {}

impl Space {
    pub fn new(bytes: u64) -> Self {
        Self {
            buffers: BTreeMap::new(),
            next: ADDRESSES.start,
            spare: Vec::new(),
            free_bytes: bytes,
        }
    }

    /// Every bit of it is set, so that what nothing has written is NaN. `bytes` is not 0.
    pub fn allocate(&mut self, bytes: u64, is_managed: bool) -> Option<u64> {
        let left = self.free_bytes.checked_sub(bytes)?;
        let layout = Layout::from_size_align(bytes as usize, ALIGNMENT as usize).ok()?;
        // SAFETY: the size is not 0, and the memory has it.
        let host = unsafe {
            NonNull::new(alloc::alloc(layout)).inspect(|it| it.write_bytes(0xff, layout.size()))?
        };
        self.free_bytes = left;
        let address = match is_managed {
            true => host.as_ptr().expose_provenance() as u64,
            false => self.reserve(bytes),
        };
        let layout = Some(layout);
        (self.buffers).insert(
            address,
            Buffer {
                host,
                bytes,
                layout,
            },
        );
        Some(address)
    }

    /// Whether it was the start of an allocation.
    pub fn free(&mut self, address: u64) -> bool {
        let is_ours = |_: &_, buffer: &mut Buffer| buffer.layout.is_some();
        let Some((_, buffer)) = self.buffers.extract_if(address..=address, is_ours).next() else {
            return false;
        };
        self.free_bytes += buffer.bytes;
        if ADDRESSES.contains(&address) {
            self.spare.push((address, buffer.bytes));
        }
        true
    }

    /// # Safety
    ///
    /// The memory is good until it is unregistered.
    pub unsafe fn register(&mut self, host: NonNull<u8>, bytes: u64) {
        let misalignment = host.addr().get() as u64 % ALIGNMENT;
        let (address, layout) = (self.reserve(bytes) + misalignment, None);
        (self.buffers).insert(
            address,
            Buffer {
                host,
                bytes,
                layout,
            },
        );
    }

    /// Whether it was the start of registered memory.
    pub fn unregister(&mut self, host: u64) -> bool {
        let is_it = |_: &_, it: &mut Buffer| it.layout.is_none() && it.start() == host;
        self.buffers.extract_if(.., is_it).next().is_some()
    }

    /// Where kernels find a byte of the host's.
    pub fn address_of(&self, host: u64) -> Option<u64> {
        self.buffers.iter().find_map(|(address, buffer)| {
            let offset = host.checked_sub(buffer.start())?;
            (offset < buffer.bytes).then_some(address + offset)
        })
    }

    /// Where the host has a range. Any that is not the devices' is taken to be the host's own.
    pub fn on_host(&self, address: u64, bytes: u64) -> Result<*mut u8, String> {
        if !ADDRESSES.contains(&address) {
            return Ok(ptr::with_exposed_provenance_mut(address as usize));
        }
        let found = self.allocation(address);
        let found = found.filter(|it| bytes <= it.size as u64 - (address - it.base));
        let found =
            found.ok_or_else(|| format!("{bytes} bytes at {address:#x} are in no buffer"))?;
        Ok(found.host.wrapping_add((address - found.base) as usize))
    }

    fn reserve(&mut self, bytes: u64) -> u64 {
        if let Some(position) = self.spare.iter().rposition(|&(_, size)| size == bytes) {
            return self.spare.remove(position).0;
        }
        let address = self.next;
        self.next += bytes.next_multiple_of(ALIGNMENT) + GAP;
        address
    }
}

// SAFETY: nothing is freed during a launch, which holds the driver's lock.
unsafe impl Memory for Space {
    fn allocation(&self, address: u64) -> Option<Allocation> {
        let (&base, buffer) = self.buffers.range(..=address).next_back()?;
        (address - base < buffer.bytes).then_some(Allocation {
            base,
            size: buffer.bytes as usize,
            host: buffer.host.as_ptr(),
            writable: true,
        })
    }
}

impl Buffer {
    fn start(&self) -> u64 {
        self.host.addr().get() as u64
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(layout) = self.layout {
            // SAFETY: it was allocated so.
            unsafe { alloc::dealloc(self.host.as_ptr(), layout) };
        }
    }
}
