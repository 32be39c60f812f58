//! The driver's functions for modules and launches.

use std::{
    collections::HashMap,
    ffi::{CStr, c_char, c_int, c_uint, c_void},
    ptr,
};

use driver_model::{Handle, Status};
use drykiln_sim::Launch;

use crate::{
    copy_text, cubin,
    gpu::{Work, with_context},
    machine::Module,
    status::report,
    version,
};

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleLoadData(module: &mut Handle, image: *const u8) -> Status {
    // SAFETY: the contract is the same, with no options.
    unsafe { cuModuleLoadDataEx(module, image, 0, ptr::null(), ptr::null()) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleLoadDataEx(
    module: &mut Handle,
    image: *const u8,
    count: c_uint,
    options: *const c_int,
    values: *const *mut c_void,
) -> Status {
    const ERROR_LOG_BUFFER: c_int = 5;
    const ERROR_LOG_BUFFER_SIZE_BYTES: c_int = 6;
    // SAFETY: the image is a cubin or zero-terminated PTX, each option has its value, and the
    // log has the size that is given.
    unsafe {
        let option = |wanted| {
            let position = (0..count as usize).find(|&i| options.add(i).read() == wanted)?;
            Some(values.add(position).read())
        };
        let is_cubin = cubin::is_cubin(image);
        let name = if is_cubin {
            "cuModuleLoadDataEx(cubin)"
        } else {
            "cuModuleLoadDataEx(PTX)"
        };
        with_context(name, |gpu| {
            let ptx = match is_cubin {
                true => cubin::ptx_of(image, gpu.machine.chip(), gpu.machine.version)?,
                false => CStr::from_ptr(image.cast()).to_bytes().to_vec(),
            };
            let ptx = String::from_utf8_lossy(&ptx);
            let log = option(ERROR_LOG_BUFFER).zip(option(ERROR_LOG_BUFFER_SIZE_BYTES));
            let log = |text: &str| {
                if let Some((buffer, size)) = log {
                    copy_text(text, buffer.cast(), size.addr());
                }
            };
            if !is_cubin && let Some(why) = version::refusal(gpu.machine.version, &ptx) {
                log(&why);
                return Err(Status::UnsupportedPtxVersion);
            }
            let code = gpu.machine.device.load_module(&ptx);
            let loaded = Module {
                code: code
                    .inspect_err(|error| log(&error.to_string()))
                    .map_err(report)?,
                id: gpu.new_id(),
                context: gpu.current,
                functions: HashMap::new(),
            };
            gpu.machine.loaded.insert(loaded.id);
            *module = gpu.machine.modules.insert(loaded);
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleGetFunction(
    function: &mut Handle,
    module: Handle,
    name: *const c_char,
) -> Status {
    // SAFETY: the name is a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    with_context("cuModuleGetFunction", |gpu| {
        gpu.machine
            .function(module, &name)
            .map(|found| *function = found)
    })
}

/// It does not wait for the module's launches.
#[unsafe(no_mangle)]
pub extern "C" fn cuModuleUnload(module: Handle) -> Status {
    with_context("cuModuleUnload", |gpu| {
        gpu.require_safe()?;
        let module = gpu.machine.modules.remove(module)?;
        gpu.machine.loaded.remove(&module.id);
        for function in module.functions.into_values() {
            gpu.machine.functions.remove(function)?;
        }
        gpu.machine
            .device
            .unload_module(module.code)
            .map_err(report)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuFuncSetAttribute(function: Handle, attribute: c_int, value: c_int) -> Status {
    const MAX_DYNAMIC_SHARED_SIZE_BYTES: c_int = 8;
    with_context("cuFuncSetAttribute", |gpu| {
        match (attribute, u32::try_from(value)) {
            (MAX_DYNAMIC_SHARED_SIZE_BYTES, Ok(bytes)) => {
                gpu.machine.allow_dynamic_shared(function, bytes)
            }
            _ => Err(Status::InvalidValue),
        }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: c_uint,
    grid_y: c_uint,
    grid_z: c_uint,
    block_x: c_uint,
    block_y: c_uint,
    block_z: c_uint,
    shared_bytes: c_uint,
    stream: Handle,
    parameters: *const *const u8,
    extra: *const *const u8,
) -> Status {
    let launch = Launch::new(
        [grid_x, grid_y, grid_z],
        [block_x, block_y, block_z],
        shared_bytes,
    );
    // SAFETY: the contract is the same.
    unsafe {
        enqueue(
            "cuLaunchKernel",
            function,
            &launch,
            stream,
            parameters,
            extra,
        )
    }
}

/// `CUlaunchConfig`.
#[repr(C)]
pub struct Config {
    grid: [c_uint; 3],
    block: [c_uint; 3],
    shared_bytes: c_uint,
    stream: Handle,
    attributes: *const Attribute,
    count: c_uint,
}

/// `CUlaunchAttribute`.
#[repr(C)]
struct Attribute {
    id: c_uint,
    padding: c_uint,
    value: [c_uint; 16],
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLaunchKernelEx(
    config: &Config,
    function: Handle,
    parameters: *const *const u8,
    extra: *const *const u8,
) -> Status {
    const CLUSTER_DIMENSION: c_uint = 4;
    const PROGRAMMATIC_STREAM_SERIALIZATION: c_uint = 6;
    let mut launch = Launch::new(config.grid, config.block, config.shared_bytes);
    // SAFETY: there are `count` attributes, and the rest of the contract is the same.
    unsafe {
        for Attribute { id, value, .. } in
            (0..config.count as usize).map(|i| &*config.attributes.add(i))
        {
            match *id {
                CLUSTER_DIMENSION => launch.cluster = value.first_chunk().copied(),
                PROGRAMMATIC_STREAM_SERIALIZATION => launch.is_programmatic = value[0] != 0,
                _ => {}
            }
        }
        enqueue(
            "cuLaunchKernelEx",
            function,
            &launch,
            config.stream,
            parameters,
            extra,
        )
    }
}

unsafe fn enqueue(
    name: &str,
    function: Handle,
    launch: &Launch,
    stream: Handle,
    parameters: *const *const u8,
    extra: *const *const u8,
) -> Status {
    with_context(name, |gpu| {
        let context = gpu.context_of(stream)?;
        if launch.is_programmatic && gpu.capture_of(stream)?.is_some() {
            version::require_programmatic_edges(gpu.machine.version)?;
        }
        // SAFETY: the contract is the same.
        let launch = unsafe {
            gpu.machine
                .check_launch(context, function, launch, (parameters, extra))
        }?;
        gpu.enqueue(stream, Work::Launch(launch))
    })
}
