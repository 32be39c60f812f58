//! A CUDA or HIP stream of the caller's.

use std::{
    ffi::c_void,
    thread::{self, ThreadId},
};

use crate::driver::Stream;

/// A `CUstream` or `cudaStream_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CudaStream(pub(crate) Stream);

/// A `hipStream_t`, which every function takes in place of CUDA's.
pub type HipStream = CudaStream;

/// Equal for the same stream only. A handle would not do, since the driver gives that of a destroyed
/// stream to a new one while the old one's work is still pending.
pub(crate) type StreamId = (u64, Option<ThreadId>);

impl CudaStream {
    /// `CU_STREAM_PER_THREAD` or `hipStreamPerThread`, which names another stream in each thread.
    const PER_THREAD: Stream = Stream(2);

    /// Null is the default stream.
    ///
    /// # Safety
    ///
    /// The stream must be of the device, on CUDA in its primary context, and live in each call that
    /// is given it.
    pub unsafe fn from_raw(stream: *mut c_void) -> Self {
        Self(Stream(stream.expose_provenance()))
    }

    /// `id` is what `cuStreamGetId` gives. Its manual does not promise that threads get different ones.
    pub(crate) fn identify(self, id: u64) -> StreamId {
        let thread = (self.0 == Self::PER_THREAD).then(|| thread::current().id());
        (id, thread)
    }
}
