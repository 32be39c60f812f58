//! Buffers, each with memory of its own.

use std::{ptr::NonNull, slice, sync::Arc};

use ash::vk::{self, MemoryPropertyFlags as Memory};

use super::{Doing, adapter::Adapter};
use crate::error::{Error, Result};

pub(super) struct Buffer {
    adapter: Arc<Adapter>,
    pub handle: vk::Buffer,
    memory: vk::DeviceMemory,
}

impl Buffer {
    /// A buffer for kernels, in the device's own memory.
    pub fn on_device(adapter: &Arc<Adapter>, bytes: u64) -> Result<Self> {
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER;
        Self::new(
            adapter,
            bytes,
            usage,
            &[Memory::DEVICE_LOCAL, Memory::empty()],
        )
    }

    /// Takes memory with the first of `preferences` that the device has.
    fn new(
        adapter: &Arc<Adapter>,
        bytes: u64,
        usage: vk::BufferUsageFlags,
        preferences: &[Memory],
    ) -> Result<Self> {
        let device = &adapter.device;
        let copies = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default()
            .size(bytes)
            .usage(usage | copies);
        let mut buffer = Self {
            adapter: adapter.clone(),
            // SAFETY: `info` is complete, and its size is not zero.
            handle: unsafe { device.create_buffer(&info, None) }.doing("create a buffer")?,
            memory: vk::DeviceMemory::null(),
        };

        // SAFETY: the buffer is of this device.
        let needs = unsafe { device.get_buffer_memory_requirements(buffer.handle) };
        let types = adapter.memory.memory_types_as_slice();
        let first_with = |&flags: &Memory| {
            (0..types.len()).find(|&index| {
                needs.memory_type_bits >> index & 1 == 1
                    && types[index].property_flags.contains(flags)
            })
        };
        let index = preferences.iter().find_map(first_with);
        let heap = |index: usize| adapter.memory.memory_heaps[types[index].heap_index as usize];
        let index = index.filter(|&index| needs.size <= heap(index).size);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(index.ok_or(Error::OutOfMemory { bytes })? as u32);
        // SAFETY: the type exists, and its heap is large enough.
        buffer.memory = match unsafe { device.allocate_memory(&info, None) } {
            Err(
                vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
                | vk::Result::ERROR_OUT_OF_HOST_MEMORY
                | vk::Result::ERROR_TOO_MANY_OBJECTS,
            ) => Err(Error::OutOfMemory { bytes }),
            result => result.doing("allocate memory"),
        }?;
        // SAFETY: the memory meets the buffer's requirements, and neither is bound yet.
        unsafe { device.bind_buffer_memory(buffer.handle, buffer.memory, 0) }
            .doing("bind memory")?;
        Ok(buffer)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: a buffer is dropped only when the queue is idle. Null memory is ignored.
        unsafe {
            self.adapter.device.destroy_buffer(self.handle, None);
            self.adapter.device.free_memory(self.memory, None);
        }
    }
}

/// Host memory that the device can copy to and from. Every transfer goes through it, on every
/// driver, so the path that a discrete GPU needs is also the one that lavapipe tests.
pub(super) struct Staging {
    pub buffer: Buffer,
    mapping: NonNull<u8>,
}

// SAFETY: the mapping is not tied to a thread.
unsafe impl Send for Staging {}

impl Staging {
    pub const BYTES: usize = 8 << 20;

    pub fn new(adapter: &Arc<Adapter>) -> Result<Self> {
        let coherent = Memory::HOST_VISIBLE | Memory::HOST_COHERENT;
        let preferences = [coherent | Memory::HOST_CACHED, coherent];
        let usage = vk::BufferUsageFlags::empty();
        let buffer = Buffer::new(adapter, Self::BYTES as u64, usage, &preferences)?;
        let flags = vk::MemoryMapFlags::empty();
        // SAFETY: the memory is visible to the host, and not yet mapped.
        let mapping = unsafe {
            adapter
                .device
                .map_memory(buffer.memory, 0, vk::WHOLE_SIZE, flags)
        }
        .and_then(|start| NonNull::new(start.cast()).ok_or(vk::Result::ERROR_MEMORY_MAP_FAILED))
        .doing("map memory")?;
        Ok(Self { buffer, mapping })
    }

    /// No copy may be in flight.
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the mapping lasts as long as the buffer, and every copy is waited for.
        unsafe { slice::from_raw_parts_mut(self.mapping.as_ptr(), Self::BYTES) }
    }
}
