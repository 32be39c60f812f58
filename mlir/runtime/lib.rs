//! Runs compiled libraries on a device.
//!
//! A [`Context`] is an open device, a [`Library`] a file from the compiler, and a [`Program`] the
//! one loaded on the other, with its [`Weights`]. Drivers are loaded at run time, so that a program
//! starts without them. This crate must not know of LLVM or of how kernels are scheduled.

mod array;
mod call;
mod capacity;
mod context;
mod cpu;
mod cuda;
mod device;
pub mod dlpack;
mod driver;
mod error;
mod fork;
mod fp8;
mod globals;
mod graphs;
mod handles;
mod hip;
pub mod int4;
mod launch;
mod layout;
mod leases;
mod library;
mod loan;
mod pool;
mod program;
mod queued;
mod request;
mod retired;
mod select;
mod settings;
mod sim;
mod state;
mod status;
mod stream;
mod switch;
mod tensor;
mod timeline;
mod value;
mod variant;
mod vulkan;
mod weights;

pub use array::{Array, ArrayView, Scalar};
pub use capacity::Capacity;
pub use context::Context;
pub use drykiln_manifest::{self as manifest, Element};
pub use drykiln_sim::Profile;
pub use error::Error;
pub use fp8::{f8E4M3FN, f8E4M3FNUZ, f8E5M2, f8E5M2FNUZ};
pub use half::{bf16, f16};
pub use int4::{i4, u4};
pub use layout::Layout;
pub use library::Library;
/// For `//mlir/runtime/capi` alone.
#[doc(hidden)]
pub use loan::Loan;
pub use num_complex::Complex;
pub use program::{Program, saved_state::SavedState};
pub use settings::{DeviceId, DeviceKind, Settings};
pub use stream::{CudaStream, HipStream};
pub use tensor::Tensor;
pub use timeline::{Activity, Span};
pub use value::Value;
pub use weights::Weights;

/// For `//mlir/runtime/mgpu` alone.
#[doc(hidden)]
pub mod drivers {
    pub use crate::{
        cuda::Cuda,
        driver::{Address, Driver, Event, Pattern, RawLaunch, Stream, stale},
        hip::{Hip, is_amd_code},
        launch::{ModuleId, Shape},
        sim::Sim,
    };
}
