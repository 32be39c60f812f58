//! The driver's opaque pointers.

use slab::Slab;

use crate::status::Status;

pub type Handle = usize;

/// A device's number, which also stands for its primary context.
pub type Ordinal = usize;

/// The objects of one kind. As with a driver's own allocator, the latest handle to be freed is the
/// next to be given out. Kinds lie apart, so that a handle of another kind is noticed.
pub struct Handles<T> {
    first: Handle,
    objects: Slab<T>,
}

impl<T> Handles<T> {
    /// `kind` counts from 1.
    pub fn new(kind: usize) -> Self {
        Self {
            first: kind << 32,
            objects: Slab::new(),
        }
    }

    pub fn insert(&mut self, object: T) -> Handle {
        self.first + self.objects.insert(object)
    }

    pub fn get(&mut self, handle: Handle) -> Result<&mut T, Status> {
        let object = self.objects.get_mut(handle.wrapping_sub(self.first));
        object.ok_or(Status::InvalidHandle)
    }

    pub fn remove(&mut self, handle: Handle) -> Result<T, Status> {
        let object = self.objects.try_remove(handle.wrapping_sub(self.first));
        object.ok_or(Status::InvalidHandle)
    }
}
