//! The structs of `dlpack.h`, with its layout and its names.

use std::ffi::c_void;

use drykiln_manifest::Element;

use crate::settings::{DeviceId, DeviceKind};

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DLDevice {
    pub device_type: i32,
    pub device_id: i32,
}

impl DLDevice {
    pub const CPU: Self = Self::first(1);
    /// The first visible GPU.
    pub const CUDA: Self = Self::first(2);
    pub const ROCM: Self = Self::first(10);
    /// `kDLExtDev`: any other device of the runtime's. Such a tensor's `data` only names it.
    pub const OPAQUE: Self = Self::first(12);
    const CUDA_PINNED: Self = Self::first(3);
    const ROCM_PINNED: Self = Self::first(11);
    pub(super) const CUDA_MANAGED: Self = Self::first(13);

    pub(super) const fn first(device_type: i32) -> Self {
        Self {
            device_type,
            device_id: 0,
        }
    }

    /// `None` for a device whose memory other libraries cannot use.
    pub fn of(device: DeviceId) -> Option<Self> {
        let first = match device.kind {
            DeviceKind::Cuda => Self::CUDA,
            DeviceKind::Hip => Self::ROCM,
            _ => return None,
        };
        let device_id = device.ordinal as i32;
        Some(Self { device_id, ..first })
    }

    pub fn is_host(self) -> bool {
        [Self::CPU, Self::CUDA_PINNED, Self::ROCM_PINNED].contains(&Self::first(self.device_type))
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
            bits: element.bits() as u8,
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

/// The strides of row-major order, innermost first.
pub(super) fn dense_strides(sizes: &[i64]) -> impl Iterator<Item = i64> {
    sizes.iter().rev().scan(1i64, |next, &size| {
        Some(std::mem::replace(next, next.saturating_mul(size)))
    })
}
