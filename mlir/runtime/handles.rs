//! The numbers by which a driver names its memory, streams and events.

use std::ptr;

pub(crate) use drykiln_manifest::abi::OFFSET_ALIGNMENT;

/// A place in device memory. Adding a multiple of [`OFFSET_ALIGNMENT`] gives another place in the
/// same buffer.
pub type Address = u64;

#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stream(pub usize);

impl Stream {
    pub const DEFAULT: Self = Self(0);
}

#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Event(pub usize);

/// The driver's pointer for a handle.
pub(crate) fn raw<T>(handle: usize) -> *mut T {
    ptr::with_exposed_provenance_mut(handle)
}
