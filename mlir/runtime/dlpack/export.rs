//! Our tensors, for another library.

use std::{
    any::Any,
    ffi::c_void,
    panic::{AssertUnwindSafe, catch_unwind},
    ptr, slice,
};

use super::types::{DLDevice, DLManagedTensorVersioned, DLTensor, dense_strides};
use crate::{Layout, Loan, Tensor, error::Result};

/// A tensor that is ready to be handed to another library.
pub struct Exported {
    managed: DLManagedTensorVersioned,
    /// What `managed` points to: the shape and the strides, and the elements.
    _dimensions: Vec<i64>,
    _elements: Box<dyn Any + Send>,
}

// SAFETY: its pointers are to what it owns, which may all be sent.
unsafe impl Send for Exported {}

impl Exported {
    /// A copy of `tensor` in host memory.
    pub fn on_host(tensor: &Tensor) -> Result<Self> {
        let mut words = tensor.layout().host_buffer::<u64>()?;
        let (data, bytes) = (words.as_mut_ptr(), tensor.layout().bytes()?);
        // SAFETY: the words hold that many bytes. They make the data aligned for any element.
        tensor.download_into(unsafe { slice::from_raw_parts_mut(data.cast(), bytes) })?;
        Self::new(tensor.layout(), DLDevice::CPU, data.cast(), words)
    }

    /// The memory of `tensor`, with no copy. Other libraries can use only CUDA's and HIP's.
    pub fn on_device(tensor: &Tensor) -> Result<Self> {
        let device = DLDevice::of(tensor.context().device()).unwrap_or(DLDevice::OPAQUE);
        let loan = Loan::new(tensor.clone());
        let data = ptr::without_provenance_mut(loan.pointer() as usize);
        Self::new(tensor.layout(), device, data, loan)
    }

    fn new(
        layout: &Layout,
        device: DLDevice,
        data: *mut c_void,
        elements: impl Any + Send,
    ) -> Result<Self> {
        let rank = layout.shape.len();
        let mut dimensions = vec![0; 2 * rank];
        let (sizes, strides) = dimensions.split_at_mut(rank);
        for (size, &known) in sizes.iter_mut().zip(&layout.shape) {
            *size = known as i64;
        }
        for (stride, dense) in strides.iter_mut().rev().zip(dense_strides(sizes)) {
            *stride = dense;
        }
        let is_empty = layout.bytes()? == 0;
        let managed = DLManagedTensorVersioned {
            // The first with codes for fp8.
            version: [1, 1],
            manager_ctx: ptr::null_mut(),
            deleter: Some(delete),
            flags: 0,
            dl_tensor: DLTensor {
                data: if is_empty { ptr::null_mut() } else { data },
                device,
                ndim: rank as i32,
                dtype: layout.element.into(),
                shape: dimensions.as_ptr(),
                strides: dimensions[rank..].as_ptr(),
                byte_offset: 0,
            },
        };
        Ok(Self {
            managed,
            _dimensions: dimensions,
            _elements: Box::new(elements),
        })
    }

    /// Whoever gets the pointer must call its `deleter`, once and from any thread.
    pub fn into_raw(self) -> *mut DLManagedTensorVersioned {
        let exported = Box::into_raw(Box::new(self));
        // SAFETY: the pointer is that of a live box, which nothing else refers to.
        unsafe {
            (*exported).managed.manager_ctx = exported.cast();
            &raw mut (*exported).managed
        }
    }
}

unsafe extern "C" fn delete(managed: *mut DLManagedTensorVersioned) {
    // SAFETY: `into_raw` made the context from a box, and DLPack calls a deleter once.
    let exported = unsafe {
        managed
            .as_ref()
            .map(|m| Box::<Exported>::from_raw(m.manager_ctx.cast()))
    };
    let _ = catch_unwind(AssertUnwindSafe(|| drop(exported)));
}
