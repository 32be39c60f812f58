//! HIP's functions for its version, its errors and its devices.

use std::{
    env,
    ffi::{c_char, c_int, c_uint},
    mem,
};

use driver_model::{Status, explain, export};

use crate::{
    gpu::{DEVICE, LAST_ERROR, with_device, with_gpu},
    interpreter::Interpreter,
};

/// `hipDeviceProp_tR0600`.
#[repr(C)]
struct Properties {
    name: [u8; 256],
    identity: [u8; 32],
    memory_bytes: u64,
    shared_bytes: u64,
    registers: u32,
    wave_size: u32,
    pitch: u64,
    threads: u32,
    block: [u32; 3],
    grid: [u32; 3],
    kilohertz: u32,
    version: [u8; 36],
    multiprocessors: u32,
    features: [u8; 768],
    target_id: [u8; 256],
    rest: [u8; 56],
}

fn describe(machine: &Interpreter) -> Properties {
    let text = |text: String| {
        let mut bytes = [0; 256];
        bytes[..text.len()].copy_from_slice(text.as_bytes());
        bytes
    };
    let (chip, target) = (&machine.chip, machine.chip.target);
    Properties {
        name: text(format!("Simulated {}", chip.name)),
        memory_bytes: machine.memory_bytes,
        shared_bytes: target.limits.shared_bytes.into(),
        wave_size: target.subgroup_size,
        threads: 1024,
        block: [1024; 3],
        grid: [i32::MAX as u32, 65535, 65535],
        kilohertz: 1_000_000,
        multiprocessors: target.multiprocessors,
        target_id: text(chip.to_string()),
        // SAFETY: it is plain data.
        ..unsafe { mem::zeroed() }
    }
}

/// It answers even if there is no device.
#[unsafe(no_mangle)]
extern "C" fn hipRuntimeGetVersion(number: &mut c_int) -> Status {
    let text = env::var("DRYKILN_SIM_DRIVER").unwrap_or_else(|_| "7.1".into());
    let parts = text.split_once('.');
    match parts.map(|(major, minor)| (major.parse::<u8>(), minor.parse::<u8>())) {
        Some((Ok(major @ ..100), Ok(minor @ ..100))) => {
            *number = 10_000_000 * c_int::from(major) + 100_000 * c_int::from(minor);
            Status::Success
        }
        _ => {
            let why = format!("DRYKILN_SIM_DRIVER must be a release such as 6.4, not `{text}`");
            explain(why, Status::InvalidValue)
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorString(code: c_uint) -> *const c_char {
    let meaning = Status::describe(code).map(|(_, meaning)| meaning);
    meaning.unwrap_or(c"unknown error").as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn hipGetLastError() -> Status {
    LAST_ERROR.replace(Status::Success)
}

export! {
    with_gpu, gpu;
    hipInit(flags: c_uint) => match flags {
        0 => gpu.ordinal(0).map(drop),
        _ => Err(Status::InvalidValue),
    };
    hipGetDeviceCount(count: &mut c_int) => gpu.count_devices(count);
    hipGetDevice(device: &mut c_int)
        => gpu.ordinal(DEVICE.get() as c_int).map(|it| *device = it as c_int);
    hipSetDevice(device: c_int) => gpu.ordinal(device).map(|it| DEVICE.set(it));
    hipGetDevicePropertiesR0600(properties: *mut Properties, device: c_int)
        => gpu.ordinal(device).map(|_| properties.write(describe(&gpu.machine)));
}

export! {
    with_device, gpu;
    hipDeviceSynchronize() => gpu.finish_context();
}
