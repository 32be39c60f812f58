//! Executes AMD code objects on the CPU, for tests alone.
//!
//! The crate knows AMD's instruction sets and its kernel ABI. It must not know how a kernel was
//! compiled: it takes the ELF file that ROCm takes.
//!
//! `loader` maps that file. `dispatch` starts waves as the hardware does, and `grid` gives each
//! its turn. When a wave first reaches an instruction, `program` has LLVM disassemble it, and `isa`
//! turns the text into a closure over a whole `wave`, with the arithmetic of `alu`.

mod alu;
mod code_object;
mod disassembler;
mod dispatch;
mod error;
mod grid;
mod hostcall;
mod isa;
mod loader;
mod memory;
mod program;
mod target;
mod waits;
mod wave;

pub use code_object::{Argument, CodeObject, Kernel};
pub use dispatch::Launch;
pub use error::{Error, Fault, FaultKind};
pub use memory::{Allocation, Memory};
pub use target::TargetId;
