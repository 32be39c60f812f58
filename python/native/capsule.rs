//! DLPack's two kinds of Python capsule, and its numbers for streams.

use std::{
    ffi::{CStr, c_void},
    ptr::{self, NonNull},
};

use drykiln_runtime::{
    CudaStream,
    dlpack::{DLManagedTensorVersioned, DLTensor, Exported},
};
use pyo3::{exceptions::PyBufferError, ffi, prelude::*, types::PyCapsule};

const VERSIONED: &CStr = c"dltensor_versioned";
const UNVERSIONED: &CStr = c"dltensor";

const READ_ONLY: u64 = 1;
const IS_COPIED: u64 = 2;

/// What `__dlpack__` calls CUDA's default stream, whose handle is null. ROCm's is 0 there too.
pub const DEFAULT_STREAM: usize = 1;

/// That of DLPack 0, which a consumer gets unless it asks for more.
#[repr(C)]
struct DLManagedTensor {
    dl_tensor: DLTensor,
    manager_ctx: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

/// The stream that Python knows by this number.
pub fn stream(number: usize) -> CudaStream {
    let handle = if number == DEFAULT_STREAM { 0 } else { number };
    // SAFETY: a stream is only ever a number in Python, so its caller vouches for it.
    unsafe { CudaStream::from_raw(ptr::with_exposed_provenance_mut(handle)) }
}

/// The tensor in a capsule, which is good while that lives, and whether it is read-only.
pub fn peek(capsule: &Bound<'_, PyCapsule>) -> PyResult<(DLTensor, bool)> {
    if !capsule.is_valid_checked(Some(VERSIONED)) {
        let managed = capsule.pointer_checked(Some(UNVERSIONED))?;
        // SAFETY: the name says what the capsule holds.
        return Ok((
            unsafe { managed.cast::<DLManagedTensor>().as_ref() }.dl_tensor,
            false,
        ));
    }
    let managed = capsule.pointer_checked(Some(VERSIONED))?;
    // SAFETY: as above.
    let managed = unsafe { managed.cast::<DLManagedTensorVersioned>().as_ref() };
    match managed.version {
        [1, _] => Ok((managed.dl_tensor, managed.flags & READ_ONLY != 0)),
        [major, _] => Err(PyBufferError::new_err(format!("DLPack {major} is unknown"))),
    }
}

pub fn wrap(
    py: Python<'_>,
    exported: Exported,
    is_versioned: bool,
    is_copy: bool,
) -> PyResult<Bound<'_, PyCapsule>> {
    let versioned = exported.into_raw();
    // SAFETY: the tensor is new, and the capsule's destructor knows each name's type.
    unsafe {
        (*versioned).flags |= if is_copy { IS_COPIED } else { 0 };
        let (managed, name) = match is_versioned {
            true => (versioned.cast(), VERSIONED),
            false => {
                let unversioned = Box::new(DLManagedTensor {
                    dl_tensor: (*versioned).dl_tensor,
                    manager_ctx: versioned.cast(),
                    deleter: Some(delete_unversioned),
                });
                (Box::into_raw(unversioned).cast(), UNVERSIONED)
            }
        };
        let managed = NonNull::new_unchecked(managed);
        PyCapsule::new_with_pointer_and_destructor(py, managed, name, Some(destroy))
    }
}

/// A consumer that takes the tensor renames the capsule, and then calls the deleter itself.
unsafe extern "C" fn destroy(capsule: *mut ffi::PyObject) {
    // SAFETY: `wrap` made the capsule.
    unsafe {
        let held_as = |name: &CStr| {
            let is_named = ffi::PyCapsule_IsValid(capsule, name.as_ptr()) != 0;
            is_named.then(|| ffi::PyCapsule_GetPointer(capsule, name.as_ptr()))
        };
        if let Some(managed) = held_as(VERSIONED) {
            delete_versioned(managed.cast());
        } else if let Some(managed) = held_as(UNVERSIONED) {
            delete_unversioned(managed.cast());
        }
    }
}

unsafe fn delete_versioned(managed: *mut DLManagedTensorVersioned) {
    // SAFETY: the tensor is live, and is deleted once.
    unsafe { (*managed).deleter.inspect(|delete| delete(managed)) };
}

unsafe extern "C" fn delete_unversioned(managed: *mut DLManagedTensor) {
    // SAFETY: `wrap` made it from a box, around a versioned one.
    unsafe { delete_versioned(Box::from_raw(managed).manager_ctx.cast()) }
}
