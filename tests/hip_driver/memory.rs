//! HIP's functions for memory.

use std::{
    ffi::{c_int, c_uint},
    ptr::NonNull,
};

use driver_model::{Handle, LEGACY, MemoryKind as Kind, Status, export};

use crate::gpu::{Gpu, with_device};

/// `hipPointerAttribute_t`.
#[repr(C)]
#[derive(Default)]
struct PointerAttributes {
    memory_type: c_uint,
    device: c_int,
    rest: [u64; 3],
}

fn describe(gpu: &Gpu, address: u64) -> PointerAttributes {
    let found = gpu.allocation_around(address);
    let (memory_type, device) = found.map_or((0, -2), |(_, it)| match it.kind {
        Kind::Registered => (1, it.context as c_int),
        Kind::Device => (2, it.context as c_int),
        Kind::Managed => (3, it.context as c_int),
    });
    PointerAttributes {
        memory_type,
        device,
        ..PointerAttributes::default()
    }
}

/// It holds the caller to the `hipMemcpyKind` that it names.
///
/// # Safety
///
/// That of `hipMemcpyAsync`.
unsafe fn copy(
    gpu: &mut Gpu,
    [to, from, bytes]: [u64; 3],
    kind: c_uint,
    stream: Handle,
) -> Result<(), Status> {
    let on_device: &[u64] = match kind {
        0 | 4 => &[],
        1 => &[to],
        2 => &[from],
        3 => &[to, from],
        _ => return Err(Status::InvalidValue),
    };
    (on_device.iter()).try_for_each(|&address| gpu.require_known(address, bytes))?;
    // SAFETY: the contract is the same.
    unsafe { gpu.copy(to, from, bytes, stream) }
}

/// # Safety
///
/// That of `hipMemcpy`.
unsafe fn copy_now(gpu: &mut Gpu, range: [u64; 3], kind: c_uint) -> Result<(), Status> {
    // SAFETY: the contract is the same.
    unsafe { copy(gpu, range, kind, LEGACY) }?;
    gpu.finish_stream(LEGACY)
}

export! {
    with_device, gpu;
    hipMalloc(address: &mut u64, bytes: u64) => {
        *address = 0;
        if bytes > 0 { gpu.allocate(address, bytes, Kind::Device) } else { Ok(()) }
    };
    hipMallocManaged(address: &mut u64, bytes: u64, flags: c_uint) => match flags {
        1 | 2 => gpu.allocate(address, bytes, Kind::Managed),
        _ => Err(Status::InvalidValue),
    };
    hipFree(address: u64) => if address == 0 { Ok(()) } else { gpu.free(address) };
    hipMemGetInfo(free: &mut u64, total: &mut u64) => {
        (*free, *total) = (gpu.machine.space.free_bytes, gpu.machine.memory_bytes);
        Ok(())
    };
    hipPointerGetAttributes(attributes: *mut PointerAttributes, address: u64) => {
        attributes.write(describe(gpu, address));
        Ok(())
    };

    hipHostRegister(host: Option<NonNull<u8>>, bytes: u64, _flags: c_uint) => {
        let host = host.filter(|_| bytes > 0).ok_or(Status::InvalidValue)?;
        let start = host.as_ptr().expose_provenance() as u64;
        if gpu.kind_of(start, 0)?.is_some() {
            return Err(Status::AlreadyRegistered);
        }
        gpu.machine.space.register(host, bytes);
        gpu.note(start, bytes, Kind::Registered);
        Ok(())
    };
    hipHostUnregister(host: u64) => {
        let was_registered = gpu.machine.space.unregister(host);
        was_registered.then(|| gpu.forget(host)).ok_or(Status::NotRegistered)
    };
    hipHostGetDevicePointer(address: &mut u64, host: u64, flags: c_uint) => {
        let found = gpu.machine.space.address_of(host).filter(|_| flags == 0);
        found.map(|it| *address = it).ok_or(Status::InvalidValue)
    };

    hipMemcpyAsync(to: u64, from: u64, bytes: u64, kind: c_uint, on: Handle)
        => copy(gpu, [to, from, bytes], kind, on);
    hipMemcpyHtoDAsync(to: u64, from: u64, bytes: u64, on: Handle)
        => copy(gpu, [to, from, bytes], 1, on);
    hipMemcpyDtoHAsync(to: u64, from: u64, bytes: u64, on: Handle)
        => copy(gpu, [to, from, bytes], 2, on);
    hipMemcpy(to: u64, from: u64, bytes: u64, kind: c_uint)
        => copy_now(gpu, [to, from, bytes], kind);
    hipMemcpyHtoD(to: u64, from: u64, bytes: u64) => copy_now(gpu, [to, from, bytes], 1);
    hipMemcpyDtoH(to: u64, from: u64, bytes: u64) => copy_now(gpu, [to, from, bytes], 2);
    hipMemset(to: u64, value: c_int, bytes: u64) => gpu.fill(to, &[value as u8], bytes, LEGACY);
    hipMemsetD16Async(to: u64, value: u16, count: u64, on: Handle)
        => gpu.fill(to, &value.to_le_bytes(), count, on);
    hipMemsetD32Async(to: u64, value: c_int, count: u64, on: Handle)
        => gpu.fill(to, &value.to_le_bytes(), count, on);
}
