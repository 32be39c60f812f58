//! A CUDA stream of the caller's.

use std::{
    ffi::c_void,
    thread::{self, ThreadId},
};

/// A `CUstream` or `cudaStream_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CudaStream(pub(crate) usize);

/// Equal for the same stream only.
pub(crate) type StreamId = (usize, Option<ThreadId>);

impl CudaStream {
    /// `CU_STREAM_PER_THREAD`, which names another stream in each thread.
    const PER_THREAD: usize = 2;

    /// Null is the default stream.
    ///
    /// # Safety
    ///
    /// The stream must be of the device's primary context, and live in each call that is given it.
    pub unsafe fn from_raw(stream: *mut c_void) -> Self {
        Self(stream.expose_provenance())
    }

    pub(crate) fn id(self) -> StreamId {
        let thread = (self.0 == Self::PER_THREAD).then(|| thread::current().id());
        (self.0, thread)
    }
}
