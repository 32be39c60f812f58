//! Loads code objects, and launches their kernels.
//!
//! Everything here needs the device to be current.

use std::{
    collections::{HashMap, hash_map::Entry},
    ffi::{CStr, CString, c_void},
    ptr,
};

use drykiln_manifest::{Format, Variant};

use super::{
    compatibility::is_amd_code,
    status::Doing,
    sys::{self, hipFunction_t, hipModule_t},
};
use crate::{
    driver::binary,
    error::{Error, Result},
    handles::{Stream, raw},
    launch::Shape,
};

#[derive(Default)]
pub(super) struct Module {
    code_objects: Vec<CodeObject>,
    /// In the order of the variant's kernels, or in that in which they were found.
    pub functions: Vec<Function>,
}

struct CodeObject {
    handle: hipModule_t,
    /// HIP keeps a pointer to it.
    _image: Vec<u8>,
}

pub(super) struct Function {
    pub handle: hipFunction_t,
    name: String,
}

impl Module {
    pub fn load(variant: &Variant) -> Result<Self> {
        let (mut module, mut by_name) = (Self::default(), HashMap::new());
        for kernel in &variant.kernels {
            let owner = match by_name.entry(&kernel.module) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(unknown) => {
                    let image = binary(variant, &kernel.module, Format::Hsaco)?;
                    *unknown.insert(module.add(image)?)
                }
            };
            let name = CString::new(kernel.name.as_str())
                .map_err(|_| Error::Library("a kernel's name holds a zero byte".into()))?;
            module.functions.push(Function::find(owner, &name)?);
        }
        Ok(module)
    }

    pub fn of_image(image: &[u8]) -> Result<Self> {
        let mut module = Self::default();
        module.add(image).map(|_| module)
    }

    fn add(&mut self, image: &[u8]) -> Result<hipModule_t> {
        // HIP is not told the length, and reads anything else as if it were ELF.
        if !is_amd_code(image) {
            let why = "the hip device runs AMD's code objects, and this module is not one";
            return Err(Error::Library(why.into()));
        }
        let (mut handle, image) = (ptr::null_mut(), image.to_vec());
        // SAFETY: the image is a whole code object, and outlives the module.
        unsafe { sys::hipModuleLoadData(&mut handle, image.as_ptr().cast()) }
            .doing("load the code object")
            .map_err(|error| Error::Library(error.to_string()))?;
        self.code_objects.push(CodeObject {
            handle,
            _image: image,
        });
        Ok(handle)
    }

    /// The position in `functions` of a kernel of an image.
    pub fn find(&mut self, name: &CStr) -> Result<usize> {
        let is_wanted = |function: &Function| function.name.as_bytes() == name.to_bytes();
        if let Some(index) = self.functions.iter().position(is_wanted) {
            return Ok(index);
        }
        let found = Function::find(self.code_objects[0].handle, name)?;
        self.functions.push(found);
        Ok(self.functions.len() - 1)
    }
}

impl Drop for CodeObject {
    fn drop(&mut self) {
        // SAFETY: the module is loaded, and its functions go with it.
        let _ = unsafe { sys::hipModuleUnload(self.handle) }.doing("unload a module");
    }
}

impl Function {
    fn find(module: hipModule_t, symbol: &CStr) -> Result<Self> {
        let (mut handle, name) = (ptr::null_mut(), symbol.to_string_lossy().into_owned());
        // SAFETY: the module is loaded.
        unsafe { sys::hipModuleGetFunction(&mut handle, module, symbol.as_ptr()) }
            .doing(format_args!("find kernel `{name}`"))?;
        Ok(Self { handle, name })
    }

    /// # Safety
    ///
    /// That of `hipModuleLaunchKernel`, which copies the values of the arguments before it returns.
    pub unsafe fn launch(
        &self,
        stream: Stream,
        shape: &Shape,
        parameters: *mut *mut c_void,
        extra: *mut *mut c_void,
    ) -> Result<()> {
        if shape.cluster.is_some() {
            let why = "is launched in clusters, which AMD's chips do not have";
            return Err(Error::Limit(format!("kernel `{}` {why}", self.name)));
        }
        let ([gx, gy, gz], [bx, by, bz]) = (shape.grid, shape.block);
        let (handle, shared, stream) = (self.handle, shape.dynamic_shared_bytes, raw(stream.0));
        // SAFETY: the caller vouches for the arguments.
        unsafe {
            sys::hipModuleLaunchKernel(
                handle, gx, gy, gz, bx, by, bz, shared, stream, parameters, extra,
            )
        }
        .doing(format_args!("launch kernel `{}`", self.name))
    }
}
