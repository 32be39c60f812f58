//! Tensors as DLPack 1 describes them, so that they cross to and from other libraries.
//!
//! The structs have the layout and the names of those in `dlpack.h`.

use std::{
    any::Any,
    borrow::Cow,
    ffi::c_void,
    panic::{AssertUnwindSafe, catch_unwind},
    ptr, slice,
};

use drykiln_manifest::Element;

use crate::{
    Layout, Program, Tensor, Value,
    error::{Error, Result},
};

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DLDevice {
    pub device_type: i32,
    pub device_id: i32,
}

impl DLDevice {
    pub const CPU: Self = Self::first(1);
    /// The first visible GPU, which is the one that the runtime opens.
    pub const CUDA: Self = Self::first(2);
    const CUDA_PINNED: Self = Self::first(3);
    const CUDA_MANAGED: Self = Self::first(13);

    const fn first(device_type: i32) -> Self {
        Self {
            device_type,
            device_id: 0,
        }
    }

    pub fn is_host(self) -> bool {
        [Self::CPU.device_type, Self::CUDA_PINNED.device_type].contains(&self.device_type)
    }
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DLDataType {
    pub code: u8,
    pub bits: u8,
    pub lanes: u16,
}

impl From<Element> for DLDataType {
    fn from(element: Element) -> Self {
        Self {
            code: element.dlpack_code(),
            bits: 8 * element.bytes() as u8,
            lanes: 1,
        }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct DLTensor {
    pub data: *mut c_void,
    pub device: DLDevice,
    pub ndim: i32,
    pub dtype: DLDataType,
    pub shape: *const i64,
    /// In elements. Null stands for row-major order.
    pub strides: *const i64,
    pub byte_offset: u64,
}

#[repr(C)]
#[derive(Debug)]
pub struct DLManagedTensorVersioned {
    /// Major, then minor.
    pub version: [u32; 2],
    pub manager_ctx: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
    pub flags: u64,
    pub dl_tensor: DLTensor,
}

impl Program {
    /// Makes argument `position` of `entry`. Host memory is copied, and CUDA memory is borrowed.
    ///
    /// # Safety
    ///
    /// `tensor` must be what it says. CUDA memory must also meet [`Tensor::borrow_cuda`]'s terms.
    pub unsafe fn dlpack_argument(
        &self,
        entry: &str,
        position: usize,
        tensor: &DLTensor,
    ) -> Result<Value> {
        let refuse = |why| Error::Argument(format!("argument {position} of @{entry} {why}"));
        // SAFETY: the caller vouches for the sizes and strides.
        let (layout, strides) = unsafe { tensor.describe() }.map_err(refuse)?;
        let bytes = layout.bytes()?;
        if bytes > 0 && tensor.data.is_null() {
            return Err(refuse("has NULL for its `data`".into()));
        }
        let start = tensor.data.wrapping_byte_add(tensor.byte_offset as usize);
        if tensor.device.is_host() {
            // SAFETY: the caller vouches for every element.
            let data = unsafe {
                match strides {
                    _ if bytes == 0 => Cow::default(),
                    None => slice::from_raw_parts(start.cast(), bytes).into(),
                    Some(strides) => gather(start.cast(), &layout, strides)?.into(),
                }
            };
            return self.argument(entry, position, &layout, &data);
        }
        if ![DLDevice::CUDA, DLDevice::CUDA_MANAGED].contains(&tensor.device) {
            return Err(refuse(format!(
                "is on {:?}, and must be on the host or on CUDA device 0",
                tensor.device
            )));
        }
        if let Some(strides) = strides {
            return Err(refuse(format!(
                "has the strides {strides:?}; on a device it must be contiguous and row-major"
            )));
        }
        // SAFETY: the caller vouches for the memory.
        unsafe { Tensor::borrow_cuda(self.context(), start.addr() as u64, layout) }.map(Value::from)
    }
}

impl DLTensor {
    /// The layout, and the strides unless they amount to row-major order.
    unsafe fn describe(&self) -> Result<(Layout, Option<&[i64]>), String> {
        let mut elements = Element::ALL.into_iter();
        let element = elements.find(|&element| self.dtype == element.into());
        let element = element.ok_or_else(|| format!("has the unknown type {:?}", self.dtype))?;
        let rank = usize::try_from(self.ndim).map_err(|_| "has a negative `ndim`")?;
        let read = |start: *const i64| match rank {
            0 => Some(&[][..]),
            // SAFETY: the caller vouches for a number for each dimension.
            _ => (!start.is_null()).then(|| unsafe { slice::from_raw_parts(start, rank) }),
        };
        let sizes = read(self.shape).ok_or("has NULL for its `shape`")?;
        let shape: Result<_, _> = sizes.iter().map(|&size| u64::try_from(size)).collect();
        let shape = shape.map_err(|_| format!("has a negative size in {sizes:?}"))?;
        let strides = read(self.strides).filter(|strides| !is_row_major(sizes, strides));
        Ok((Layout { element, shape }, strides))
    }
}

/// The strides of row-major order, innermost first.
fn dense_strides(sizes: &[i64]) -> impl Iterator<Item = i64> {
    sizes.iter().rev().scan(1i64, |next, &size| {
        Some(std::mem::replace(next, next.saturating_mul(size)))
    })
}

/// A stride that is never stepped along may be anything.
fn is_row_major(sizes: &[i64], strides: &[i64]) -> bool {
    let mut axes = sizes.iter().zip(strides).rev().zip(dense_strides(sizes));
    sizes.contains(&0) || axes.all(|((&size, &stride), dense)| size == 1 || stride == dense)
}

/// Copies strided elements into row-major order.
unsafe fn gather(start: *const u8, layout: &Layout, strides: &[i64]) -> Result<Vec<u8>> {
    let width = layout.element.bytes();
    let mut data = layout.host_buffer::<u8>()?;
    for (position, element) in (0u64..).zip(data.chunks_exact_mut(width)) {
        let step = |(rest, offset), (&size, &stride): (&u64, &i64)| {
            (rest / size, offset + (rest % size) as i64 * stride)
        };
        let axes = layout.shape.iter().zip(strides).rev();
        let (_, offset) = axes.fold((position, 0), step);
        // SAFETY: the caller vouches for the element at every index.
        element.copy_from_slice(unsafe {
            slice::from_raw_parts(start.offset(offset as isize * width as isize), width)
        });
    }
    Ok(data)
}

/// A tensor that is ready to be handed to another library.
pub struct Exported {
    managed: DLManagedTensorVersioned,
    /// What `managed` points to: the shape and the strides, and the elements.
    _dimensions: Vec<i64>,
    _elements: Box<dyn Any + Send>,
}

impl Exported {
    /// A copy of `tensor` in host memory.
    pub fn on_host(tensor: &Tensor) -> Result<Self> {
        let mut words = tensor.layout().host_buffer::<u64>()?;
        let (data, bytes) = (words.as_mut_ptr(), tensor.layout().bytes()?);
        // SAFETY: the words hold that many bytes. They make the data aligned for any element.
        tensor.read(unsafe { slice::from_raw_parts_mut(data.cast(), bytes) })?;
        Self::new(tensor.layout(), DLDevice::CPU, data.cast(), words)
    }

    /// The CUDA memory of `tensor`, with no copy.
    pub fn on_device(tensor: &Tensor) -> Result<Self> {
        tensor.context().require_cuda("lend CUDA memory")?;
        let data = ptr::without_provenance_mut(tensor.address() as usize);
        Self::new(tensor.layout(), DLDevice::CUDA, data, tensor.clone())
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
            version: [1, 0],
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
