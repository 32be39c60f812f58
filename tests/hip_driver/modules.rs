//! HIP's functions for modules and launches.

use std::{
    ffi::{CStr, c_char, c_uint, c_void},
    slice,
};

use driver_model::{Handle, Status, Work, explain, export};

use crate::{gpu::with_device, interpreter::Shape};

/// HIP is not told an image's length. A linker puts the table of sections last.
///
/// # Safety
///
/// `image` is a whole ELF file, or differs from one within its first bytes.
unsafe fn elf_file<'a>(image: *const u8) -> Result<&'a [u8], Status> {
    // SAFETY: reading stops at the first difference, and then at the file's end.
    unsafe {
        if !(b"\x7fELF".iter().enumerate()).all(|(i, &byte)| image.add(i).read() == byte) {
            return Err(explain("the image is not ELF", Status::InvalidImage));
        }
        let table = image.add(40).cast::<usize>().read_unaligned();
        let [entry_bytes, count] = image.add(58).cast::<[u16; 2]>().read_unaligned();
        let bytes = table + usize::from(entry_bytes) * usize::from(count);
        Ok(slice::from_raw_parts(image, bytes))
    }
}

export! {
    with_device, gpu;
    hipModuleLoadData(module: &mut Handle, image: *const u8)
        => gpu.machine.load(elf_file(image)?, gpu.current).map(|it| *module = it);
    hipModuleUnload(module: Handle) => gpu.machine.unload(module);
    hipModuleGetFunction(function: &mut Handle, module: Handle, name: *const c_char) => {
        let name = CStr::from_ptr(name).to_string_lossy();
        gpu.machine.function(module, &name).map(|it| *function = it)
    };
    hipModuleLaunchKernel(
        function: Handle, gx: c_uint, gy: c_uint, gz: c_uint, bx: c_uint, by: c_uint, bz: c_uint,
        shared_bytes: c_uint, stream: Handle,
        parameters: *const *const c_void, extra: *const *const c_void
    ) => {
        let shape = Shape { grid: [gx, gy, gz], block: [bx, by, bz], shared_bytes };
        let device = gpu.context_of(stream)?;
        let launch = gpu.machine.check_launch(device, function, shape, [parameters, extra])?;
        gpu.enqueue(stream, Work::Launch(launch))
    };
}
