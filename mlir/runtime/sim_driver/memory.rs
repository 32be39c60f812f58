//! The driver's functions for memory and tensor maps. Every copy is done when it returns.

use std::{ffi::c_uint, slice};

use drykiln_sim::DriverTensorMap;

use crate::{
    gpu::{Handle, with_context, with_gpu},
    status::Status,
};

#[unsafe(no_mangle)]
pub extern "C" fn cuMemAlloc_v2(address: &mut u64, bytes: usize) -> Status {
    with_context("cuMemAlloc", |gpu| {
        if bytes == 0 {
            return Err(Status::InvalidValue);
        }
        *address = gpu.device.allocate(bytes as u64)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemAllocManaged(address: &mut u64, bytes: usize, flags: c_uint) -> Status {
    with_context("cuMemAllocManaged", |gpu| {
        if bytes == 0 || !matches!(flags, 1 | 2) {
            return Err(Status::InvalidValue);
        }
        *address = gpu.device.allocate_managed(bytes as u64)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemHostRegister_v2(
    address: u64,
    bytes: usize,
    _flags: c_uint,
) -> Status {
    with_context("cuMemHostRegister", |gpu| {
        // SAFETY: the memory is the caller's, and stays so while it is registered.
        Ok(unsafe { gpu.device.register(address, bytes as u64) }?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemHostUnregister(address: u64) -> Status {
    with_context("cuMemHostUnregister", |gpu| {
        gpu.device.unregister(address);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyAsync(to: u64, from: u64, bytes: usize, stream: Handle) -> Status {
    with_context("cuMemcpyAsync", |gpu| {
        gpu.check_stream(stream)?;
        // SAFETY: a buffer of the host's has that size.
        Ok(unsafe { gpu.device.copy_unified(to, from, bytes as u64) }?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: Handle) -> Status {
    with_context("cuMemcpyDtoDAsync", |gpu| {
        gpu.check_stream(stream)?;
        Ok(gpu.device.copy(to, from, bytes as u64)?)
    })
}

fn fill(name: &str, to: u64, pattern: &[u8], count: usize, stream: Handle) -> Status {
    with_context(name, |gpu| {
        gpu.check_stream(stream)?;
        Ok(gpu.device.fill(to, pattern, count as u64)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemsetD16Async(to: u64, value: u16, count: usize, stream: Handle) -> Status {
    fill("cuMemsetD16Async", to, &value.to_le_bytes(), count, stream)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemsetD32Async(to: u64, value: u32, count: usize, stream: Handle) -> Status {
    fill("cuMemsetD32Async", to, &value.to_le_bytes(), count, stream)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemFree_v2(address: u64) -> Status {
    with_context("cuMemFree", |gpu| Ok(gpu.device.free(address)?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyHtoDAsync_v2(
    to: u64,
    from: *const u8,
    bytes: usize,
    stream: Handle,
) -> Status {
    with_context("cuMemcpyHtoDAsync", |gpu| {
        gpu.check_stream(stream)?;
        // SAFETY: the host's buffer has that size.
        Ok(gpu
            .device
            .write(to, unsafe { slice::from_raw_parts(from, bytes) })?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyDtoHAsync_v2(
    to: *mut u8,
    from: u64,
    bytes: usize,
    stream: Handle,
) -> Status {
    with_context("cuMemcpyDtoHAsync", |gpu| {
        gpu.check_stream(stream)?;
        // SAFETY: the host's buffer has that size.
        Ok(gpu
            .device
            .read(from, unsafe { slice::from_raw_parts_mut(to, bytes) })?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyHtoD_v2(to: u64, from: *const u8, bytes: usize) -> Status {
    // SAFETY: the contract is the same.
    unsafe { cuMemcpyHtoDAsync_v2(to, from, bytes, 0) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyDtoH_v2(to: *mut u8, from: u64, bytes: usize) -> Status {
    // SAFETY: the contract is the same.
    unsafe { cuMemcpyDtoHAsync_v2(to, from, bytes, 0) }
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
        *encoded = map.encode()?;
        Ok(())
    })
}
