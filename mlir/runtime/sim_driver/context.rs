//! The driver's functions for the device, its context, streams and events.

use std::{
    ffi::{c_char, c_int, c_uint},
    time::Instant,
};

use crate::{
    copy_text,
    gpu::{self, CONTEXT, Handle, with_context, with_gpu},
    status::Status,
};

#[unsafe(no_mangle)]
pub extern "C" fn cuInit(flags: c_uint) -> Status {
    gpu::initialise(flags)
}

fn only_device(ordinal: c_int) -> Result<c_int, Status> {
    (ordinal == 0).then_some(0).ok_or(Status::InvalidDevice)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGet(device: &mut c_int, ordinal: c_int) -> Status {
    with_gpu("cuDeviceGet", |_| {
        only_device(ordinal).map(|found| *device = found)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuDeviceGetName(name: *mut c_char, size: c_int, device: c_int) -> Status {
    with_gpu("cuDeviceGetName", |gpu| {
        only_device(device)?;
        // SAFETY: the buffer has that size.
        unsafe {
            copy_text(
                &format!("Simulated {}", gpu.device.target()),
                name,
                size as usize,
            )
        };
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetAttribute(
    value: &mut c_int,
    attribute: c_int,
    device: c_int,
) -> Status {
    with_gpu("cuDeviceGetAttribute", |gpu| {
        only_device(device)?;
        gpu.attribute(attribute)
            .map(|found| *value = found as c_int)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRetain(context: &mut Handle, device: c_int) -> Status {
    with_gpu("cuDevicePrimaryCtxRetain", |gpu| {
        only_device(device)?;
        gpu.retained += 1;
        *context = CONTEXT;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRelease_v2(device: c_int) -> Status {
    with_gpu("cuDevicePrimaryCtxRelease", |gpu| {
        only_device(device)?;
        gpu.retained = gpu.retained.checked_sub(1).ok_or(Status::InvalidContext)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxPushCurrent_v2(context: Handle) -> Status {
    with_gpu("cuCtxPushCurrent", |gpu| gpu.push_context(context))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxPopCurrent_v2(context: Option<&mut Handle>) -> Status {
    with_gpu("cuCtxPopCurrent", |gpu| {
        gpu.pop_context()?;
        *context.unwrap_or(&mut 0) = CONTEXT;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSetCurrent(context: Handle) -> Status {
    with_gpu("cuCtxSetCurrent", |gpu| {
        // It replaces the top of the stack, which may be empty.
        let _ = gpu.pop_context();
        if context == 0 {
            Ok(())
        } else {
            gpu.push_context(context)
        }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSynchronize() -> Status {
    with_context("cuCtxSynchronize", |_| Ok(()))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamCreate(stream: &mut Handle, _flags: c_uint) -> Status {
    with_context("cuStreamCreate", |gpu| {
        *stream = gpu.streams.insert(());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamSynchronize(stream: Handle) -> Status {
    with_context("cuStreamSynchronize", |gpu| gpu.check_stream(stream))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, _flags: c_uint) -> Status {
    with_context("cuStreamWaitEvent", |gpu| {
        gpu.events.get(event)?;
        gpu.check_stream(stream)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Status {
    with_context("cuStreamDestroy", |gpu| gpu.streams.remove(stream))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventCreate(event: &mut Handle, _flags: c_uint) -> Status {
    with_context("cuEventCreate", |gpu| {
        *event = gpu.events.insert(None);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> Status {
    with_context("cuEventRecord", |gpu| {
        gpu.check_stream(stream)?;
        *gpu.events.get(event)? = Some(Instant::now());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventSynchronize(event: Handle) -> Status {
    with_context("cuEventSynchronize", |gpu| gpu.events.get(event).map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventElapsedTime(milliseconds: &mut f32, start: Handle, end: Handle) -> Status {
    with_context("cuEventElapsedTime", |gpu| {
        let mut recorded = |event| gpu.events.get(event)?.ok_or(Status::InvalidHandle);
        *milliseconds = (recorded(end)? - recorded(start)?).as_secs_f32() * 1e3;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventDestroy_v2(event: Handle) -> Status {
    with_context("cuEventDestroy", |gpu| gpu.events.remove(event).map(drop))
}
