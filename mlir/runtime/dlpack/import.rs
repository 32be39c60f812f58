//! Another library's tensors, as ours.

use std::{borrow::Cow, fmt::Display, slice};

use drykiln_manifest::Element;

use super::types::{DLDevice, DLTensor, dense_strides};
use crate::{
    Context, DeviceKind, Layout, Loan, Program, Tensor, Value,
    error::{Error, Result},
    int4,
};

impl Program {
    /// Makes argument `position` of `entry`. Host memory is copied, and device memory is borrowed.
    ///
    /// # Safety
    ///
    /// As for [`DLTensor::to_device`].
    pub unsafe fn dlpack_argument(
        &self,
        entry: &str,
        position: usize,
        tensor: &DLTensor,
    ) -> Result<Value> {
        let name = format_args!("argument {position} of @{entry}");
        // SAFETY: the caller vouches for the tensor.
        unsafe {
            if !tensor.device.is_host() {
                return tensor.to_device(self.context(), name).map(Value::from);
            }
            let (layout, data) = tensor.host_data(name)?;
            self.argument(entry, position, &layout, &data)
        }
    }
}

/// `name` is what errors call the tensor.
impl DLTensor {
    /// A copy if it is in host memory, and else the same memory.
    ///
    /// # Safety
    ///
    /// The tensor must be what it says. Device memory must also meet [`Tensor::borrow`]'s terms.
    pub unsafe fn to_device(&self, context: &Context, name: impl Display) -> Result<Tensor> {
        let refuse = |why: &str| Err(Error::Argument(format!("{name} {why}")));
        if self.device.is_host() {
            // SAFETY: the caller vouches for the tensor, here and below.
            let (layout, data) = unsafe { self.host_data(&name) }?;
            return Tensor::upload(context, layout, &data);
        }
        let (kind, family) = (context.kind(), DLDevice::first(self.device.device_type));
        match family {
            DLDevice::CUDA | DLDevice::CUDA_MANAGED => {
                context.require(kind == DeviceKind::Cuda, "take CUDA memory")?
            }
            DLDevice::ROCM => context.require(kind == DeviceKind::Hip, "take ROCm memory")?,
            _ if self.device == DLDevice::OPAQUE => {}
            _ => {
                return refuse(&format!(
                    "is on {:?}, and must be on the host, or on a CUDA or ROCm device",
                    self.device
                ));
            }
        }
        if matches!(family, DLDevice::CUDA | DLDevice::ROCM) {
            context.check_ordinal(&name, self.device.device_id.into())?;
        }
        // SAFETY: as above.
        let (layout, start) = unsafe { self.contiguous(&name) }?;
        let pointer = start.addr() as u64;
        if self.device != DLDevice::OPAQUE {
            // SAFETY: as above.
            return unsafe { Loan::borrow(context, pointer, layout) };
        }
        match Loan::find(pointer) {
            None if layout.bytes()? == 0 => Tensor::empty(context, layout),
            None => refuse("is not a tensor of drykiln's, or has been freed"),
            Some(lent) if lent.context().is(context) => lent.view(context, layout),
            Some(_) => {
                refuse("belongs to another library, which was not opened with the same weights")
            }
        }
    }

    /// The layout and the first element, of a tensor that must be contiguous and row-major.
    ///
    /// # Safety
    ///
    /// The sizes and the strides must be readable.
    pub unsafe fn contiguous(&self, name: impl Display) -> Result<(Layout, *mut u8)> {
        // SAFETY: the caller vouches for them.
        match unsafe { self.describe() } {
            Ok((layout, None)) => Ok((layout, self.start())),
            Ok((_, Some(strides))) => Err(Error::Argument(format!(
                "{name} has the strides {strides:?}, and must be contiguous and row-major"
            ))),
            Err(why) => Err(Error::Argument(format!("{name} {why}"))),
        }
    }

    /// Whether it is contiguous and row-major, and on a device also aligned as kernels need.
    ///
    /// # Safety
    ///
    /// As for [`DLTensor::contiguous`].
    pub unsafe fn is_dense(&self) -> bool {
        let is_aligned = self.device.is_host() || self.start().addr().is_multiple_of(16);
        // SAFETY: the caller vouches for both.
        let (sizes, strides) = unsafe { (self.axes(self.shape), self.axes(self.strides)) };
        is_aligned && (sizes.zip(strides)).is_none_or(|(sizes, it)| is_row_major(sizes, it))
    }

    /// The layout, and the elements in row-major order.
    ///
    /// # Safety
    ///
    /// The tensor must be what it says, and in host memory.
    pub unsafe fn host_data(&self, name: impl Display) -> Result<(Layout, Cow<'_, [u8]>)> {
        let refuse = |why| Error::Argument(format!("{name} {why}"));
        // SAFETY: the caller vouches for the sizes, the strides and every element.
        unsafe {
            let (layout, strides) = self.describe().map_err(refuse)?;
            let data = match (layout.bytes()?, strides) {
                (0, _) => Cow::default(),
                (bytes, None) => slice::from_raw_parts(self.start(), bytes).into(),
                (_, Some(strides)) => gather(self.start(), &layout, strides)?.into(),
            };
            Ok((layout, data))
        }
    }

    fn start(&self) -> *mut u8 {
        (self.data.cast::<u8>()).wrapping_add(self.byte_offset as usize)
    }

    /// The number for each dimension at `start`, unless that is null.
    unsafe fn axes(&self, start: *const i64) -> Option<&[i64]> {
        match usize::try_from(self.ndim).ok()? {
            0 => Some(&[]),
            // SAFETY: the caller vouches for them.
            rank => (!start.is_null()).then(|| unsafe { slice::from_raw_parts(start, rank) }),
        }
    }

    /// The layout, and the strides unless they amount to row-major order.
    unsafe fn describe(&self) -> Result<(Layout, Option<&[i64]>), String> {
        let mut elements = Element::ALL.into_iter();
        let element = elements.find(|&element| self.dtype == element.into());
        let element = element.ok_or_else(|| format!("has the unknown type {:?}", self.dtype))?;
        if self.ndim < 0 {
            return Err("has a negative `ndim`".into());
        }
        // SAFETY: the caller vouches for the sizes and the strides.
        let read = |start| unsafe { self.axes(start) };
        let sizes = read(self.shape).ok_or("has NULL for its `shape`")?;
        let shape: Result<_, _> = sizes.iter().map(|&size| u64::try_from(size)).collect();
        let shape = shape.map_err(|_| format!("has a negative size in {sizes:?}"))?;
        if self.data.is_null() && !sizes.contains(&0) {
            return Err("has NULL for its `data`".into());
        }
        let strides = read(self.strides).filter(|strides| !is_row_major(sizes, strides));
        Ok((Layout { element, shape }, strides))
    }
}

/// A stride that is never stepped along may be anything.
fn is_row_major(sizes: &[i64], strides: &[i64]) -> bool {
    let mut axes = sizes.iter().zip(strides).rev().zip(dense_strides(sizes));
    sizes.contains(&0) || axes.all(|((&size, &stride), dense)| size == 1 || stride == dense)
}

/// Copies strided elements into row-major order.
unsafe fn gather(start: *const u8, layout: &Layout, strides: &[i64]) -> Result<Vec<u8>> {
    let mut data = layout.host_buffer::<u8>()?;
    let width = layout.element.bytes_for(1) as usize;
    for position in 0..layout.count()? {
        let step = |(rest, offset), (&size, &stride): (&u64, &i64)| {
            (
                rest / size,
                offset + (rest % size) as isize * stride as isize,
            )
        };
        let axes = layout.shape.iter().zip(strides).rev();
        let (_, offset) = axes.fold((position as u64, 0), step);
        // SAFETY: the caller vouches for the element at every index.
        let bytes_at = |offset| unsafe { slice::from_raw_parts(start.offset(offset), width) };
        if layout.element.is_packed() {
            let bits = int4::nibble(bytes_at(offset >> 1), offset as usize & 1);
            data[position / 2] |= bits << (position % 2 * 4);
        } else {
            data[position * width..][..width].copy_from_slice(bytes_at(offset * width as isize));
        }
    }
    Ok(data)
}
