//! Loads kernels, from cubins where they fit the chip and from PTX otherwise, and launches them.
//!
//! Everything here needs the device's context to be current.

use std::{
    collections::{HashMap, hash_map::Entry},
    ffi::{CStr, CString, c_void},
    mem, ptr,
};

use cudarc::driver::sys::{
    CUfunction, CUfunction_attribute, CUjit_option, CUlaunchAttribute, CUlaunchAttributeID::*,
    CUlaunchConfig, CUmodule, CUresult,
};
use drykiln_manifest::{Format, Variant};
use drykiln_target::Target;

use super::{
    api::{self, Doing},
    compatibility::takes_cubin,
};
use crate::{
    driver::{Stream, binary},
    error::{Error, Result},
    handles::raw,
    launch::Shape,
    switch,
};

/// If it is `0`, no launch is programmatic.
const VARIABLE: &str = "DRYKILN_CUDA_PDL";

#[derive(Default)]
pub(super) struct Module {
    /// One for each binary.
    handles: Vec<CUmodule>,
    /// In the order of the variant's kernels, or in that in which they were found.
    pub functions: Vec<Function>,
}

pub(super) struct Function {
    pub handle: CUfunction,
    pub name: String,
    /// Whether it is launched so that it may start before the last kernel has ended.
    pub is_programmatic: bool,
    /// How much dynamic shared memory the driver has been told to allow.
    dynamic_shared_bytes: u32,
}

impl Module {
    pub fn load(variant: &Variant, chip: u32) -> Result<Self> {
        let (mut module, mut by_name) = (Self::default(), HashMap::new());
        let may_overlap = switch::is_on(VARIABLE)? && api::has_dependent_launch();
        for kernel in &variant.kernels {
            let owner = match by_name.entry(&kernel.module) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(unknown) => {
                    let handle = load_best(variant, &kernel.module, chip)?;
                    module.handles.push(handle);
                    *unknown.insert(handle)
                }
            };
            let name = CString::new(kernel.name.as_str())
                .map_err(|_| Error::Library("a kernel's name holds a zero byte".into()))?;
            module.functions.push(Function {
                is_programmatic: may_overlap && kernel.programmatic,
                ..Function::find(owner, &name)?
            });
        }
        Ok(module)
    }

    pub fn of_image(image: &[u8]) -> Result<Self> {
        Ok(Self {
            handles: vec![load_image(image, "load the module")?],
            functions: Vec::new(),
        })
    }

    /// The position in `functions` of a kernel of an image.
    pub fn find(&mut self, name: &CStr) -> Result<usize> {
        let is_wanted = |function: &Function| function.name.as_bytes() == name.to_bytes();
        if let Some(index) = self.functions.iter().position(is_wanted) {
            return Ok(index);
        }
        self.functions.push(Function::find(self.handles[0], name)?);
        Ok(self.functions.len() - 1)
    }
}

impl Function {
    fn find(module: CUmodule, symbol: &CStr) -> Result<Self> {
        let (mut handle, name) = (ptr::null_mut(), symbol.to_string_lossy().into_owned());
        // SAFETY: the module is loaded.
        unsafe { api::cuModuleGetFunction(&mut handle, module, symbol.as_ptr()) }
            .doing(format_args!("find kernel `{name}`"))?;
        Ok(Self {
            handle,
            name,
            is_programmatic: false,
            dynamic_shared_bytes: 0,
        })
    }

    /// More than 48 KiB in all must be asked for, kernel by kernel.
    pub fn allow_shared(&mut self, bytes: u32) -> Result<()> {
        if bytes > self.dynamic_shared_bytes {
            let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is loaded in the current context.
            unsafe { api::cuFuncSetAttribute(self.handle, attribute, bytes as i32) }.doing(
                format_args!("give kernel `{}` {bytes} bytes of shared memory", self.name),
            )?;
            self.dynamic_shared_bytes = bytes;
        }
        Ok(())
    }

    /// # Safety
    ///
    /// That of `cuLaunchKernel`, which copies the values of the arguments before it returns.
    pub unsafe fn launch(
        &mut self,
        stream: Stream,
        shape: &Shape,
        parameters: *mut *mut c_void,
        extra: *mut *mut c_void,
    ) -> Result<()> {
        let ([gx, gy, gz], [bx, by, bz]) = (shape.grid, shape.block);
        let (handle, shared, stream) = (self.handle, shape.dynamic_shared_bytes, raw(stream.0));
        self.allow_shared(shared)?;
        // SAFETY: an attribute is plain data.
        let (mut attributes, mut count): ([CUlaunchAttribute; 2], _) =
            (unsafe { mem::zeroed() }, 0);
        if let Some([x, y, z]) = shape.cluster {
            attributes[count].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
            let value = &mut attributes[count].value;
            (value.clusterDim.x, value.clusterDim.y, value.clusterDim.z) = (x, y, z);
            count += 1;
        }
        if self.is_programmatic {
            attributes[count].id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
            attributes[count]
                .value
                .programmaticStreamSerializationAllowed = 1;
            count += 1;
        }
        let config = CUlaunchConfig {
            gridDimX: gx,
            gridDimY: gy,
            gridDimZ: gz,
            blockDimX: bx,
            blockDimY: by,
            blockDimZ: bz,
            sharedMemBytes: shared,
            hStream: stream,
            attrs: attributes.as_mut_ptr(),
            numAttrs: count as u32,
        };
        // SAFETY: the caller vouches for the arguments.
        unsafe {
            match count {
                0 => api::cuLaunchKernel(
                    handle, gx, gy, gz, bx, by, bz, shared, stream, parameters, extra,
                ),
                _ => api::cuLaunchKernelEx(&config, handle, parameters, extra),
            }
        }
        .doing(format_args!("launch kernel `{}`", self.name))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        for &handle in &self.handles {
            // SAFETY: the module is loaded, and its functions go with `self`.
            unsafe { api::cuModuleUnload(handle) };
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
fn load_image(image: &[u8], action: &str) -> Result<CUmodule> {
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
        api::cuModuleLoadDataEx(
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
