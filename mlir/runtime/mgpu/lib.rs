//! The `mgpu` functions that upstream MLIR's lowering of the gpu dialect calls, on CUDA, HIP or
//! the simulator. Linking this crate exports them.
//!
//! They have no way to return an error, so any failure is reported and ends the process. This
//! crate must not know of drykiln's own libraries or manifests.

mod exports;
mod gpus;
mod image;
mod serve;
mod simulator;
