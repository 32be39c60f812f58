//! The driver's functions for memory and tensor maps. Every copy is done when it returns.

use std::{ffi::c_uint, slice};

use drykiln_sim::{Swizzle, TensorElement, TensorMap};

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
    _l2_promotion: c_uint,
    fill: c_uint,
) -> Status {
    use TensorElement::*;
    // In the order of `CUtensorMapDataType` and `CUtensorMapSwizzle`.
    const ELEMENTS: [TensorElement; 10] = [U8, U16, U32, I32, U64, I64, F16, F32, F64, Bf16];
    const SWIZZLES: [Swizzle; 4] = [
        Swizzle::None,
        Swizzle::Bytes32,
        Swizzle::Bytes64,
        Swizzle::Bytes128,
    ];
    with_gpu("cuTensorMapEncodeTiled", |_| {
        if !(1..=5).contains(&rank) || interleave != 0 || fill > 1 {
            return Err(Status::InvalidValue);
        }
        let rank = rank as usize;
        // SAFETY: there is a stride for each dimension but the first, and the rest for each.
        let map = unsafe {
            TensorMap {
                element: *ELEMENTS
                    .get(data_type as usize)
                    .ok_or(Status::InvalidValue)?,
                address,
                sizes: slice::from_raw_parts(sizes, rank).to_vec(),
                strides: (1..rank).map(|axis| strides.add(axis - 1).read()).collect(),
                box_sizes: slice::from_raw_parts(box_sizes, rank).to_vec(),
                element_strides: slice::from_raw_parts(element_strides, rank).to_vec(),
                swizzle: *SWIZZLES.get(swizzle as usize).ok_or(Status::InvalidValue)?,
                fill_with_nan: fill == 1,
            }
        };
        *encoded = map.encode()?;
        Ok(())
    })
}
