//! Reads an hsaco, as LLVM's guide to its AMDGPU backend lays it out.

mod descriptor;
mod image;
mod metadata;

pub use descriptor::{Descriptor, UserRegisters};
pub use image::{Elf, Image};
pub use metadata::{Metadata, kernels};
