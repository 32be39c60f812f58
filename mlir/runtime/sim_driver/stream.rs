//! The driver's functions for streams and events.

use std::ffi::c_uint;

use driver_model::{Handle, export};

use crate::gpu::with_context;

export! {
    with_context, gpu;
    cuStreamCreate(stream: &mut Handle, flags: c_uint) => gpu.create_stream(stream, flags);
    cuStreamDestroy_v2(stream: Handle) => gpu.destroy_stream(stream, false);
    cuStreamGetId(stream: Handle, id: &mut u64) => gpu.stream_id(stream).map(|it| *id = it);
    cuStreamSynchronize(stream: Handle) => gpu.finish_stream(stream);
    cuStreamQuery(stream: Handle) => gpu.query_stream(stream);
    cuStreamWaitEvent(stream: Handle, event: Handle, _flags: c_uint)
        => gpu.queue_wait(stream, event);

    cuEventCreate(event: &mut Handle, flags: c_uint) => gpu.create_event(event, flags);
    cuEventDestroy_v2(event: Handle) => gpu.destroy_event(event);
    cuEventRecord(event: Handle, stream: Handle) => gpu.record(event, stream, 0);
    cuEventRecordWithFlags(event: Handle, stream: Handle, flags: c_uint)
        => gpu.record(event, stream, flags);
    cuEventSynchronize(event: Handle) => gpu.finish_event(event);
    cuEventQuery(event: Handle) => gpu.query_event(event);
    cuEventElapsedTime(milliseconds: &mut f32, start: Handle, end: Handle)
        => gpu.elapsed(start, end).map(|it| *milliseconds = it);
}
