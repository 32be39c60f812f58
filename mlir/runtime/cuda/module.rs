//! Loads a variant's kernels, from cubins where they fit the chip and from PTX otherwise.
//!
//! Everything here needs the device's context to be current.

use std::{
    collections::HashMap,
    ffi::{CStr, CString, c_void},
    ptr,
};

use cudarc::driver::sys::{CUfunction, CUjit_option, CUmodule, CUresult};
use drykiln_manifest::{Format, Variant};
use drykiln_target::Target;

use super::{
    compatibility::takes_cubin,
    driver::{self, Doing},
};
use crate::{
    device::binary,
    error::{Error, Result},
};

#[derive(Default)]
pub(super) struct Module {
    handles: HashMap<String, CUmodule>,
    /// In the order of the variant's kernels.
    pub functions: Vec<Function>,
}

pub(super) struct Function {
    pub handle: CUfunction,
    /// How much dynamic shared memory the driver has been told to allow.
    pub dynamic_shared_bytes: u32,
}

impl Module {
    pub fn load(variant: &Variant, chip: u32) -> Result<Self> {
        let mut module = Self::default();
        for kernel in &variant.kernels {
            if !module.handles.contains_key(&kernel.module) {
                let handle = load_best(variant, &kernel.module, chip)?;
                module.handles.insert(kernel.module.clone(), handle);
            }
            let name = CString::new(kernel.name.as_str())
                .map_err(|_| Error::Library("a kernel's name holds a zero byte".into()))?;
            let (mut handle, owner) = (ptr::null_mut(), module.handles[&kernel.module]);
            // SAFETY: the module is loaded, and the name ends in a zero.
            unsafe { driver::cuModuleGetFunction(&mut handle, owner, name.as_ptr()) }
                .doing(format_args!("find kernel `{}`", kernel.name))?;
            module.functions.push(Function {
                handle,
                dynamic_shared_bytes: 0,
            });
        }
        Ok(module)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        for &handle in self.handles.values() {
            // SAFETY: the module is loaded, and its functions go with `self`.
            unsafe { driver::cuModuleUnload(handle) };
        }
    }
}

fn load_best(variant: &Variant, module: &str, chip: u32) -> Result<CUmodule> {
    let target = variant.target.parse::<Target>().ok();
    let compiled_for = target.and_then(|target| target.compute_capability());
    if compiled_for.is_some_and(|number| takes_cubin(chip, number))
        && let Some(cubin) = variant.binary(module, Format::Cubin)
    {
        // A driver that is older than the assembler refuses the cubin, and may still take PTX.
        let loaded = load_image(cubin, &format!("load the {} cubin", variant.target));
        if loaded.is_ok() || variant.binary(module, Format::Ptx).is_none() {
            return loaded;
        }
    }
    let ptx = [binary(variant, module, Format::Ptx)?, b"\0"].concat();
    load_image(&ptx, &format!("compile the {} PTX", variant.target))
}

/// `image` is a whole cubin or fatbin, or PTX that ends in a zero.
pub fn load_image(image: &[u8], action: &str) -> Result<CUmodule> {
    let mut log = vec![0u8; 16 * 1024];
    let mut options = [
        CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
        CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
    ];
    // An option that is a number is passed in place of a pointer.
    let mut values: [*mut c_void; 2] = [
        log.as_mut_ptr().cast(),
        ptr::without_provenance_mut(log.len() - 1),
    ];
    let mut handle = ptr::null_mut();
    // SAFETY: the image is a whole cubin or zero-terminated PTX, and each option has its value.
    let result = unsafe {
        driver::cuModuleLoadDataEx(
            &mut handle,
            image.as_ptr().cast(),
            options.len() as u32,
            options.as_mut_ptr(),
            values.as_mut_ptr(),
        )
    };
    result.doing(action).map(|()| handle).map_err(|error| {
        let advice = match result {
            CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION => "; upgrade NVIDIA's driver",
            _ => "",
        };
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default();
        let message = format!("{error}{advice}\n{}", log.to_string_lossy());
        Error::Library(message.trim_end().to_owned())
    })
}
