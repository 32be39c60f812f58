//! The functions themselves, with the signatures that upstream's lowering gives them.
//!
//! The contract of each is that of the driver's function that it stands for. Every `unsafe`
//! block here relies on it.

use std::{
    ffi::{CStr, c_char, c_void},
    slice,
};

use drykiln_runtime::{
    Error,
    drivers::{Address, Event, Pattern, Shape, Stream},
};
use drykiln_sim::DriverTensorMap;

use crate::{
    gpus::{Handle, Result},
    serve::{serve, serve_image},
};

/// Exports functions that are one expression on the process's GPUs.
macro_rules! export {
    ($gpus:ident; $($name:ident($($parameter:ident: $ty:ty),*) $(-> $result:ty)? => $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe, reason = "some of the expressions are safe")]
        unsafe extern "C" fn $name($($parameter: $ty),*) $(-> $result)? {
            // SAFETY: the function's contract.
            serve(|$gpus| unsafe { $body })
        }
    )*};
}

export! {
    gpus;
    mgpuSetDefaultDevice(ordinal: i32) => gpus.select(ordinal);
    mgpuModuleLoadJIT(ptx: *const c_char, _level: i32) -> Handle
        => gpus.load(CStr::from_ptr(ptx).to_bytes_with_nul());
    mgpuModuleUnload(module: Handle) => gpus.unload(module);
    mgpuModuleGetFunction(module: Handle, name: *const c_char) -> Handle
        => gpus.function(module, CStr::from_ptr(name));

    mgpuStreamCreate() -> Handle => gpus.create_stream();
    mgpuStreamDestroy(stream: Handle) => gpus.destroy_stream(stream);
    mgpuStreamSynchronize(stream: Handle) => gpus.synchronize(stream);
    mgpuStreamWaitEvent(stream: Handle, event: Event)
        => gpus.queue(stream, |driver, stream| driver.queue_wait(stream, event));
    mgpuEventCreate() -> Event => gpus.here(|driver| driver.create_event(false));
    mgpuEventDestroy(event: Event) => gpus.here(|driver| driver.destroy_event(event));
    mgpuEventSynchronize(event: Event) => gpus.here(|driver| driver.synchronize_event(event));
    mgpuEventRecord(event: Event, stream: Handle)
        => gpus.queue(stream, |driver, stream| driver.record(stream, event));

    mgpuMemcpy(to: Address, from: Address, bytes: u64, stream: Handle)
        => gpus.queue(stream, |driver, stream| driver.copy_unified(stream, to, from, bytes));
    mgpuMemset16(to: Address, value: u16, count: u64, stream: Handle)
        => gpus.queue(stream, |driver, on| driver.fill(on, to, Pattern::Short(value), count));
    mgpuMemset32(to: Address, value: u32, count: u64, stream: Handle)
        => gpus.queue(stream, |driver, on| driver.fill(on, to, Pattern::Word(value), count));
    mgpuMemHostRegister(address: Address, bytes: u64)
        => gpus.here(|driver| driver.register(address, bytes));
    mgpuMemHostUnregister(address: Address) => gpus.unregister(address);
}

/// Like [`slice::from_raw_parts`], and allows a null pointer with a length of 0.
unsafe fn array<'a, T>(start: *const T, length: usize) -> &'a [T] {
    match length {
        0 => &[],
        // SAFETY: the caller vouches for `length` elements.
        _ => unsafe { slice::from_raw_parts(start, length) },
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mgpuModuleLoad(image: *const u8, bytes: usize) -> Handle {
    // SAFETY: the function's contract.
    let image = unsafe { array(image, bytes) };
    serve_image(image, |gpus| gpus.load(image))
}

/// An empty buffer is at null.
#[unsafe(no_mangle)]
extern "C" fn mgpuMemAlloc(bytes: u64, _stream: Handle, is_host_shared: u8) -> Address {
    serve(|gpus| match (bytes, is_host_shared & 1) {
        (0, _) => Ok(0),
        (_, 0) => gpus.here(|driver| driver.allocate(bytes)),
        _ => gpus.here(|driver| driver.allocate_managed(bytes)),
    })
}

/// A driver may wait for the stream by itself, and does not promise to.
#[unsafe(no_mangle)]
unsafe extern "C" fn mgpuMemFree(address: Address, stream: Handle) {
    if address != 0 {
        serve(|gpus| {
            gpus.synchronize(stream)?;
            gpus.here(|driver| driver.free(address))
        });
    }
}

/// `None` for an empty grid, which does nothing.
fn shape(
    cluster: Option<[i64; 3]>,
    grid: [i64; 3],
    block: [i64; 3],
    shared: i32,
) -> Result<Option<Shape>> {
    let narrow = |what: &str, size: i64| {
        let refuse = |_| Error::Limit(format!("a launch cannot have {size} {what}"));
        u32::try_from(size).map_err(refuse)
    };
    let sizes = |what, [x, y, z]: [i64; 3]| -> Result<_> {
        Ok([narrow(what, x)?, narrow(what, y)?, narrow(what, z)?])
    };
    let shared = narrow("bytes of shared memory", shared.into())?;
    let mut launch = Shape::new(sizes("blocks", grid)?, sizes("threads", block)?, shared);
    launch.cluster = cluster
        .map(|size| sizes("blocks in a cluster", size))
        .transpose()?;
    Ok((!grid.contains(&0)).then_some(launch))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mgpuLaunchKernel(
    function: Handle,
    gx: i64,
    gy: i64,
    gz: i64,
    bx: i64,
    by: i64,
    bz: i64,
    shared_bytes: i32,
    stream: Handle,
    parameters: *mut *mut c_void,
    extra: *mut *mut c_void,
) {
    serve(
        |gpus| match shape(None, [gx, gy, gz], [bx, by, bz], shared_bytes)? {
            // SAFETY: the function's contract.
            Some(shape) => unsafe { gpus.launch(function, shape, stream, parameters, extra) },
            None => Ok(()),
        },
    );
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mgpuLaunchClusterKernel(
    function: Handle,
    cx: i64,
    cy: i64,
    cz: i64,
    gx: i64,
    gy: i64,
    gz: i64,
    bx: i64,
    by: i64,
    bz: i64,
    shared_bytes: i32,
    stream: Handle,
    parameters: *mut *mut c_void,
    extra: *mut *mut c_void,
) {
    let cluster = Some([cx, cy, cz]);
    serve(
        |gpus| match shape(cluster, [gx, gy, gz], [bx, by, bz], shared_bytes)? {
            // SAFETY: the function's contract.
            Some(shape) => unsafe { gpus.launch(function, shape, stream, parameters, extra) },
            None => Ok(()),
        },
    );
}

/// What MLIR's descriptor of a ranked memref says.
struct MemRef<'a> {
    /// Of the first element.
    address: Address,
    sizes: &'a [i64],
    strides: &'a [i64],
}

impl MemRef<'_> {
    /// # Safety
    ///
    /// `descriptor` holds two pointers, an offset, and `rank` sizes and strides.
    unsafe fn read(rank: usize, descriptor: *const i64, element_bytes: i64) -> Self {
        // SAFETY: the caller vouches for the length.
        let (head, rest) = unsafe { array(descriptor, 3 + 2 * rank) }.split_at(3);
        let (sizes, strides) = rest.split_at(rank);
        Self {
            address: head[1].wrapping_add(head[2].wrapping_mul(element_bytes)) as Address,
            sizes,
            strides,
        }
    }

    /// The address and the length of the bytes from its lowest element to its highest.
    fn extent(&self, element_bytes: i64) -> (Address, u64) {
        if self.sizes.contains(&0) {
            return (self.address, 0);
        }
        let axes = self.sizes.iter().zip(self.strides);
        let spans = axes.map(|(size, stride)| (size - 1) * stride * element_bytes);
        let below: i64 = spans.clone().filter(|&span| span < 0).sum();
        let bytes = spans.map(i64::abs).sum::<i64>() + element_bytes;
        (self.address.wrapping_add_signed(below), bytes as u64)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mgpuMemHostRegisterMemRef(
    rank: usize,
    memref: *const i64,
    element_bytes: i64,
) {
    // SAFETY: the function's contract.
    unsafe {
        let (address, bytes) = MemRef::read(rank, memref, element_bytes).extent(element_bytes);
        if bytes > 0 {
            mgpuMemHostRegister(address, bytes);
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mgpuMemHostUnregisterMemRef(
    rank: usize,
    memref: *const i64,
    element_bytes: i64,
) {
    // SAFETY: the function's contract.
    unsafe {
        let (address, bytes) = MemRef::read(rank, memref, element_bytes).extent(element_bytes);
        if bytes > 0 {
            mgpuMemHostUnregister(address);
        }
    }
}

/// The descriptor of a memref of rank 1.
#[repr(C)]
struct Line {
    allocated: Address,
    aligned: Address,
    offset: i64,
    size: i64,
    stride: i64,
}

/// Exports functions that give a registered memref as kernels find it. On an AMD GPU that may be at
/// another address.
macro_rules! export_device_memref {
    ($($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(_: Address, host: Address, offset: i64, size: i64, stride: i64) -> Line {
            device_memref(host, offset, size, stride)
        }
    )*};
}

export_device_memref!(mgpuMemGetDeviceMemRef1dFloat, mgpuMemGetDeviceMemRef1dInt32);

fn device_memref(host: Address, offset: i64, size: i64, stride: i64) -> Line {
    const ELEMENT_BYTES: i64 = 4;
    // Only the elements have been registered, so the first stands for the base.
    let skipped = offset.wrapping_mul(ELEMENT_BYTES);
    let first = host.wrapping_add_signed(skipped);
    let first = match size {
        0 => first,
        _ => serve(|gpus| gpus.here(|driver| driver.registered_address(first))),
    };
    let aligned = first.wrapping_sub(skipped as u64);
    Line {
        allocated: aligned,
        aligned,
        offset,
        size,
        stride,
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mgpuTensorMapEncodeTiled(
    encoded: &mut [u8; 128],
    element: u32,
    rank: u32,
    address: Address,
    sizes: *const u64,
    strides: *const u64,
    box_sizes: *const u32,
    element_strides: *const u32,
    interleave: u32,
    swizzle: u32,
    l2_promotion: u32,
    fill: u32,
) {
    let rank = rank as usize;
    // SAFETY: there is a stride for each dimension but the first, and the rest for each.
    let map = unsafe {
        DriverTensorMap {
            element,
            address,
            sizes: array(sizes, rank).to_vec(),
            strides: array(strides, rank.saturating_sub(1)).to_vec(),
            box_sizes: array(box_sizes, rank).to_vec(),
            element_strides: array(element_strides, rank).to_vec(),
            interleave,
            swizzle,
            l2_promotion,
            fill,
        }
    };
    *encoded = serve(|gpus| gpus.here(|driver| driver.encode_tensor_map(&map)));
}

/// Gives the address of the map in device memory, which nothing frees.
#[unsafe(no_mangle)]
unsafe extern "C" fn mgpuTensorMapEncodeTiledMemref(
    rank: usize,
    memref: *const i64,
    element: u32,
    interleave: u32,
    swizzle: u32,
    l2_promotion: u32,
    fill: u32,
    box_sizes: *const i64,
) -> Address {
    let map = DriverTensorMap {
        element,
        interleave,
        swizzle,
        l2_promotion,
        fill,
        ..DriverTensorMap::default()
    };
    // SAFETY: the function's contract.
    serve(|gpus| unsafe {
        let memref = MemRef::read(rank, memref, map.element_bytes()?.into());
        let box_sizes = array(box_sizes, rank);
        let map = map.of_array(memref.address, memref.sizes, memref.strides, box_sizes)?;
        gpus.here(|driver| {
            let encoded = driver.encode_tensor_map(&map)?;
            let address = driver.allocate(encoded.len() as u64)?;
            driver.write(Stream::DEFAULT, address, &encoded)?;
            driver.synchronize(Stream::DEFAULT)?;
            // Upstream's lowering acquires no map, and such a one can never be stale.
            driver.make_read_only(address);
            Ok(address)
        })
    })
}
