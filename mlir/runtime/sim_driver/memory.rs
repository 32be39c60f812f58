//! The driver's functions for memory and tensor maps.

use std::{ffi::c_uint, slice};

use driver_model::{Handle, LEGACY, MemoryKind as Kind, Status, export};
use drykiln_sim::DriverTensorMap;

use crate::{
    gpu::{with_context, with_gpu},
    status::report,
};

export! {
    with_context, gpu;
    cuMemAlloc_v2(address: &mut u64, bytes: u64) => gpu.allocate(address, bytes, Kind::Device);
    cuMemAllocManaged(address: &mut u64, bytes: u64, flags: c_uint) => match flags {
        1 | 2 => gpu.allocate(address, bytes, Kind::Managed),
        _ => Err(Status::InvalidValue),
    };
    cuMemFree_v2(address: u64) => gpu.free(address);
    cuMemGetInfo_v2(free: &mut u64, total: &mut u64) => {
        let device = &gpu.machine.device;
        (*free, *total) = (device.free_bytes(), device.options().memory_bytes);
        Ok(())
    };
    cuMemHostRegister_v2(address: u64, bytes: u64, _flags: c_uint) => {
        gpu.machine.device.register(address, bytes).map_err(report)?;
        if gpu.kind_of(address, 0)?.is_none() {
            gpu.note(address, bytes, Kind::Registered);
        }
        Ok(())
    };
    cuMemHostUnregister(address: u64) => {
        gpu.machine.device.unregister(address);
        if gpu.kind_of(address, 0)? == Some(Kind::Registered) {
            gpu.forget(address);
        }
        Ok(())
    };

    cuMemcpyAsync(to: u64, from: u64, bytes: u64, on: Handle) => gpu.copy(to, from, bytes, on);
    cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: u64, on: Handle)
        => gpu.require_known(to, bytes).and_then(|()| gpu.copy_out(to, from, bytes, on));
    // From pageable memory, it returns once the data is staged, and before it has arrived.
    cuMemcpyHtoD_v2(to: u64, from: u64, bytes: u64) => {
        gpu.finish_stream(LEGACY)?;
        gpu.copy_in(to, from, bytes, LEGACY)?;
        gpu.kind_of(from, bytes)?.map_or(Ok(()), |_| gpu.finish_stream(LEGACY))
    };
    cuMemcpyDtoH_v2(to: u64, from: u64, bytes: u64)
        => gpu.copy_out(to, from, bytes, LEGACY).and_then(|()| gpu.finish_stream(LEGACY));
    cuMemsetD16Async(to: u64, value: u16, count: u64, on: Handle)
        => gpu.fill(to, &value.to_le_bytes(), count, on);
    cuMemsetD32Async(to: u64, value: u32, count: u64, on: Handle)
        => gpu.fill(to, &value.to_le_bytes(), count, on);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyHtoDAsync_v2(
    to: u64,
    from: u64,
    bytes: u64,
    stream: Handle,
) -> Status {
    let name = format!("cuMemcpyHtoDAsync of {bytes} bytes");
    // SAFETY: the host's buffer has that size.
    with_context(&name, |gpu| unsafe { gpu.copy_in(to, from, bytes, stream) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyDtoHAsync_v2(
    to: u64,
    from: u64,
    bytes: u64,
    stream: Handle,
) -> Status {
    let name = format!("cuMemcpyDtoHAsync of {bytes} bytes");
    // SAFETY: the host's buffer has that size.
    with_context(&name, |gpu| unsafe {
        gpu.copy_out(to, from, bytes, stream)
    })
}

/// Memory that the driver does not know has zeros for its attributes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuPointerGetAttributes(
    count: c_uint,
    attributes: *const c_uint,
    values: *const *mut c_uint,
    address: u64,
) -> Status {
    const MEMORY_TYPE: c_uint = 2;
    const BUFFER_ID: c_uint = 7;
    const IS_MANAGED: c_uint = 8;
    const DEVICE_ORDINAL: c_uint = 9;
    with_gpu("cuPointerGetAttributes", |gpu| {
        let found = gpu.allocation_around(address).map(|(_, found)| found);
        // SAFETY: there are `count` attributes, and each has a place for its value.
        (0..count as usize).try_for_each(|i| unsafe {
            let place = values.add(i).read();
            let value = match (attributes.add(i).read(), found) {
                (BUFFER_ID, _) => {
                    place.cast::<u64>().write(found.map_or(0, |found| found.id));
                    return Ok(());
                }
                (MEMORY_TYPE | IS_MANAGED | DEVICE_ORDINAL, None) => 0,
                (MEMORY_TYPE, Some(found)) => 2 - c_uint::from(found.kind == Kind::Registered),
                (IS_MANAGED, Some(found)) => (found.kind == Kind::Managed).into(),
                (DEVICE_ORDINAL, Some(found)) => found.context as c_uint,
                _ => return Err(Status::InvalidValue),
            };
            place.write(value);
            Ok(())
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuTensorMapEncodeTiled(
    encoded: &mut [u8; 128],
    data_type: c_uint,
    rank: u32,
    address: u64,
    sizes: *const u64,
    strides: *const u64,
    box_sizes: *const u32,
    element_strides: *const u32,
    interleave: c_uint,
    swizzle: c_uint,
    l2_promotion: c_uint,
    fill: c_uint,
) -> Status {
    with_gpu("cuTensorMapEncodeTiled", |_| {
        if !(1..=5).contains(&rank) {
            return Err(Status::InvalidValue);
        }
        let rank = rank as usize;
        // SAFETY: there is a stride for each dimension but the first, and the rest for each.
        let map = unsafe {
            DriverTensorMap {
                element: data_type,
                address,
                sizes: slice::from_raw_parts(sizes, rank).to_vec(),
                strides: (1..rank).map(|axis| strides.add(axis - 1).read()).collect(),
                box_sizes: slice::from_raw_parts(box_sizes, rank).to_vec(),
                element_strides: slice::from_raw_parts(element_strides, rank).to_vec(),
                interleave,
                swizzle,
                l2_promotion,
                fill,
            }
        };
        *encoded = map.encode().map_err(report)?;
        Ok(())
    })
}
