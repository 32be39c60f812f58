//! The host memory that one call allocates, and where each buffer's current contents are.

use std::{
    alloc::{self, Layout},
    collections::BTreeMap,
    ptr::NonNull,
};

use drykiln_manifest::abi::Place;

use crate::{
    device::Address,
    error::{Error, Result},
};

/// Enough for any vector, and for what `memref.alloc` is usually asked for.
const ALIGNMENT: u64 = 256;

/// Which copy of a mirrored buffer holds its contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Current {
    /// The two agree, or nothing has been written yet.
    Both,
    Host,
    Device,
}

pub(super) struct Buffer {
    pub start: Place,
    pub bytes: u64,
    /// `None` for a buffer that is not mirrored.
    pub current: Option<Current>,
    /// Made when a kernel first needs it.
    pub mirror: Option<Address>,
    /// Whether the mirror is an argument of the call, and so not this buffer's to change or free.
    pub is_lent: bool,
    memory: (NonNull<u8>, Layout),
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: `Heap::allocate` got this memory with this layout, and only this frees it.
        unsafe { alloc::dealloc(self.memory.0.as_ptr(), self.memory.1) }
    }
}

#[derive(Default)]
pub(super) struct Heap {
    live: BTreeMap<Place, Buffer>,
    /// The end of each buffer that has been freed, by its start.
    freed: BTreeMap<Place, Place>,
    /// The device buffers that have become results.
    pub surrendered: Vec<Address>,
}

impl Heap {
    pub fn allocate(&mut self, bytes: u64, is_mirrored: bool) -> Result<&mut Buffer> {
        let full = || Error::Failed(format!("out of host memory: {bytes} bytes were asked for"));
        // Aligned by hand, since only then do large buffers come as pages that are not yet touched.
        let layout = Layout::array::<u8>(bytes.saturating_add(ALIGNMENT) as usize);
        let layout = layout.map_err(|_| full())?;
        // SAFETY: the size is not zero. Zeroes keep `read` and `write` from seeing undefined bytes.
        let memory = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or_else(full)?;
        let start = (memory.as_ptr().expose_provenance() as Place).next_multiple_of(ALIGNMENT);
        Ok(self.live.entry(start).or_insert(Buffer {
            start,
            bytes,
            current: is_mirrored.then_some(Current::Both),
            mirror: None,
            is_lent: false,
            memory: (memory, layout),
        }))
    }

    pub fn free(&mut self, start: Place) -> Option<Buffer> {
        let buffer = self.live.remove(&start)?;
        self.freed.insert(start, start + buffer.bytes);
        Some(buffer)
    }

    fn around(&mut self, place: Place) -> Option<&mut Buffer> {
        let (_, buffer) = self.live.range_mut(..=place).next_back()?;
        (place <= buffer.start + buffer.bytes).then_some(buffer)
    }

    /// The buffer around `place`, if that is mirrored.
    pub fn mirrored(&mut self, place: Place) -> Option<&mut Buffer> {
        self.around(place).filter(|buffer| buffer.current.is_some())
    }

    /// It misses memory that has since been allocated again.
    pub fn is_freed(&mut self, place: Place) -> bool {
        let before = self.freed.range(..=place).next_back();
        before.is_some_and(|(_, &end)| place < end) && self.around(place).is_none()
    }
}
