//! A `libamdhip64.so` for tests: an interpreter of AMD's code objects behind HIP's C ABI, so that
//! the runtime's real HIP code, and the binaries that ship, run on a machine with no GPU.
//!
//! It has the functions that our tests need. `driver_model` has the rules that it shares with CUDA's
//! stand-in. It must not know of the runtime. `docs/amd.md` lists its variables.
//! The safety contract of each exported function is the one in HIP's manual.

mod chip;
mod devices;
mod gpu;
mod graphs;
mod interpreter;
mod memory;
mod modules;
mod space;
mod streams;
