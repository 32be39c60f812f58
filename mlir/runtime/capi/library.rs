//! `drykiln_library`, and the `drykiln_weights` that it is opened with.

use std::{
    ffi::{CStr, CString, c_char, c_void},
    ptr,
};

use drykiln_manifest::{Entry, abi::Image};
use drykiln_runtime::{Error, Library, Program, Weights};

use crate::boundary::{
    Outcome, c_string, create, free, guard, is_null, required_path, required_text, text, values,
};

pub struct Handle {
    program: Program,
    device: CString,
    target: CString,
}

pub(crate) fn program_of(library: Option<&Handle>) -> Result<&Program, Error> {
    Ok(&library.ok_or_else(|| is_null("`library`"))?.program)
}

/// # Safety
///
/// `name` must be null or a C string.
pub(crate) unsafe fn find_entry(
    library: Option<&Handle>,
    name: *const c_char,
) -> Result<(&Program, &Entry), Error> {
    let program = program_of(library)?;
    // SAFETY: the caller vouches for it.
    let name = unsafe { required_text(name, "`entry`") }?.to_string_lossy();
    Ok((program, program.library().entry(&name)?.1))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn drykiln_weights_open(
    paths: *const *const c_char,
    count: usize,
    weights: *mut *mut Weights,
) -> Outcome {
    // SAFETY: the header's contract.
    unsafe {
        create(weights, || {
            let paths = values(paths, count, "`paths`")?.iter();
            let paths = paths.map(|&path| required_path(path, "a path"));
            Weights::open(paths.collect::<Result<Vec<_>, _>>()?)
        })
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn drykiln_weights_free(weights: Option<Box<Weights>>) {
    free(weights);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn drykiln_open(
    path: *const c_char,
    device: *const c_char,
    library: *mut *mut Handle,
) -> Outcome {
    // SAFETY: the header's contract.
    unsafe { drykiln_open_with_weights(path, device, None, library) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn drykiln_open_with_weights(
    path: *const c_char,
    device: *const c_char,
    weights: Option<&Weights>,
    library: *mut *mut Handle,
) -> Outcome {
    // SAFETY: the header's contract.
    unsafe {
        create(library, || {
            let path = required_path(path, "`path`")?;
            open(&Library::open(path)?, text(device), weights)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn drykiln_open_image(
    image: Option<&Image>,
    device: *const c_char,
    library: *mut *mut Handle,
) -> Outcome {
    // SAFETY: the header's contract.
    unsafe { drykiln_open_image_with_weights(image, device, None, library) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn drykiln_open_image_with_weights(
    image: Option<&Image>,
    device: *const c_char,
    weights: Option<&Weights>,
    library: *mut *mut Handle,
) -> Outcome {
    // SAFETY: the header's contract.
    unsafe {
        create(library, || {
            let image = image.ok_or_else(|| is_null("`image`"))?;
            open(&Library::linked(image)?, text(device), weights)
        })
    }
}

fn open(
    library: &Library,
    device: Option<&CStr>,
    weights: Option<&Weights>,
) -> Result<Handle, Error> {
    let device = device.map(|name| name.to_string_lossy().parse());
    let weights = weights.cloned().unwrap_or_default();
    let program = Program::open_with_weights(library, device.transpose()?, &weights)?;
    Ok(Handle {
        device: c_string(&program.context().description()),
        target: c_string(&program.variant().target),
        program,
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn drykiln_close(library: Option<Box<Handle>>) {
    free(library);
}

#[unsafe(no_mangle)]
pub extern "C" fn drykiln_device(library: Option<&Handle>) -> *const c_char {
    library.map_or(c"", |library| &library.device).as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn drykiln_target(library: Option<&Handle>) -> *const c_char {
    library.map_or(c"", |library| &library.target).as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn drykiln_synchronize(library: Option<&Handle>) -> Outcome {
    guard(|| program_of(library)?.synchronize())
}

#[unsafe(no_mangle)]
pub extern "C" fn drykiln_cuda_stream(library: Option<&Handle>) -> *mut c_void {
    let stream = library.and_then(|library| library.program.context().cuda_stream());
    ptr::with_exposed_provenance_mut(stream.unwrap_or(0))
}

#[unsafe(no_mangle)]
pub extern "C" fn drykiln_stream(library: Option<&Handle>) -> *mut c_void {
    let stream = library.and_then(|library| library.program.context().stream());
    ptr::with_exposed_provenance_mut(stream.unwrap_or(0))
}
