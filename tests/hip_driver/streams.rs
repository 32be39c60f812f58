//! HIP's functions for streams and events.

use std::ffi::{c_int, c_uint};

use driver_model::{Handle, LEGACY, Status, explain, export};

use crate::gpu::with_device;

export! {
    with_device, gpu;
    hipStreamCreate(stream: &mut Handle) => gpu.create_stream(stream, 0);
    hipStreamCreateWithFlags(stream: &mut Handle, flags: c_uint)
        => gpu.create_stream(stream, flags);
    hipStreamDestroy(stream: Handle) => gpu.destroy_stream(stream, true);
    hipStreamGetDevice(stream: Handle, device: &mut c_int) => match stream {
        LEGACY => Err(explain("HIP takes hipStreamLegacy for a pointer", Status::InvalidHandle)),
        _ => gpu.context_of(stream).map(|it| *device = it as c_int),
    };
    hipStreamSynchronize(stream: Handle) => gpu.finish_stream(stream);
    hipStreamQuery(stream: Handle) => gpu.query_stream(stream);
    hipStreamWaitEvent(stream: Handle, event: Handle, _flags: c_uint)
        => gpu.queue_wait(stream, event);

    hipEventCreate(event: &mut Handle) => gpu.create_event(event, 0);
    hipEventCreateWithFlags(event: &mut Handle, flags: c_uint) => gpu.create_event(event, flags);
    hipEventDestroy(event: Handle) => gpu.destroy_event(event);
    hipEventRecord(event: Handle, stream: Handle) => gpu.record(event, stream, 0);
    hipEventSynchronize(event: Handle) => gpu.finish_event(event);
    hipEventQuery(event: Handle) => gpu.query_event(event);
    hipEventElapsedTime(milliseconds: &mut f32, start: Handle, end: Handle)
        => gpu.elapsed(start, end).map(|it| *milliseconds = it);
}
