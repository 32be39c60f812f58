//! The driver's functions for devices and their primary contexts.

use std::ffi::{c_char, c_int, c_uint};

use driver_model::{Handle, Status};

use crate::{
    copy_text,
    gpu::{self, with_context, with_gpu},
    machine::Simulator,
    version,
};

const FIRST_CONTEXT: Handle = 0x100;

impl Simulator {
    fn push_context(&mut self, context: Handle) -> Result<(), Status> {
        let ordinal = context.wrapping_sub(FIRST_CONTEXT);
        let retained = self.retained.get(ordinal).filter(|&&count| count > 0);
        retained.ok_or(Status::InvalidContext)?;
        self.stack().push(ordinal);
        Ok(())
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuInit(flags: c_uint) -> Status {
    gpu::initialise(flags)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDriverGetVersion(number: &mut c_int) -> Status {
    let version = version::of_driver();
    let given = version.map(|(major, minor)| *number = (1000 * major + 10 * minor) as c_int);
    given.err().unwrap_or(Status::Success)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetCount(count: &mut c_int) -> Status {
    with_gpu("cuDeviceGetCount", |gpu| gpu.count_devices(count))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGet(device: &mut c_int, ordinal: c_int) -> Status {
    with_gpu("cuDeviceGet", |gpu| {
        gpu.ordinal(ordinal).map(|_| *device = ordinal)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuDeviceGetName(name: *mut c_char, size: c_int, device: c_int) -> Status {
    with_gpu("cuDeviceGetName", |gpu| {
        gpu.ordinal(device)?;
        // SAFETY: the buffer has that size.
        unsafe {
            copy_text(
                &format!("Simulated {}", gpu.machine.device.target()),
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
        gpu.ordinal(device)?;
        gpu.machine
            .attribute(attribute)
            .map(|found| *value = found as c_int)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRetain(context: &mut Handle, device: c_int) -> Status {
    with_gpu("cuDevicePrimaryCtxRetain", |gpu| {
        let ordinal = gpu.ordinal(device)?;
        gpu.machine.retained[ordinal] += 1;
        *context = FIRST_CONTEXT + ordinal;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRelease_v2(device: c_int) -> Status {
    with_gpu("cuDevicePrimaryCtxRelease", |gpu| {
        let ordinal = gpu.ordinal(device)?;
        let retained = &mut gpu.machine.retained[ordinal];
        *retained = retained.checked_sub(1).ok_or(Status::InvalidContext)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxPushCurrent_v2(context: Handle) -> Status {
    with_gpu("cuCtxPushCurrent", |gpu| gpu.machine.push_context(context))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxPopCurrent_v2(context: Option<&mut Handle>) -> Status {
    with_gpu("cuCtxPopCurrent", |gpu| {
        let ordinal = gpu.machine.stack().pop().ok_or(Status::InvalidContext)?;
        *context.unwrap_or(&mut 0) = FIRST_CONTEXT + ordinal;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSetCurrent(context: Handle) -> Status {
    with_gpu("cuCtxSetCurrent", |gpu| {
        // It replaces the top of the stack, which may be empty.
        gpu.machine.stack().pop();
        if context == 0 {
            Ok(())
        } else {
            gpu.machine.push_context(context)
        }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamGetCtx(stream: Handle, context: &mut Handle) -> Status {
    with_context("cuStreamGetCtx", |gpu| {
        *context = FIRST_CONTEXT + gpu.context_of(stream)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSynchronize() -> Status {
    with_context("cuCtxSynchronize", |gpu| gpu.finish_context())
}
