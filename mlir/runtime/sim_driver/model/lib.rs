//! What the stand-ins for CUDA's driver and for HIP have in common: the rules for memory, streams,
//! events, graphs and capture, over a [`Machine`] that holds the bytes and runs the kernels.
//!
//! It is as strict as the drivers' manuals: it runs work as late as it may, reuses handles at once,
//! and reports a kernel's fault late and for ever after. It must not know of the runtime, or of
//! either vendor's machine. A method that takes a C function's parameters has its contract too.

mod capture;
mod gpu;
mod graph;
mod handles;
mod machine;
mod memory;
mod objects;
mod pending;
mod process;
mod run;
mod status;
mod stream;

pub use gpu::Gpu;
pub use handles::{Handle, Handles, Ordinal};
pub use machine::Machine;
pub use objects::{Allocation, CaptureMode, Graph, Instance, MemoryKind, Work};
pub use process::{Process, print, this_thread, visible_devices};
pub use status::{Status, explain};
pub use stream::LEGACY;
