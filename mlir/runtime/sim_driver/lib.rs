//! A `libcuda.so` for tests: the simulator behind the CUDA driver's C ABI, so that the runtime's
//! real CUDA code runs on a machine with no GPU.
//!
//! It has the functions that our tests need. `model` has the rules that it shares with HIP's
//! stand-in. It also wants a current context, and large shared memory asked for.
//! It must not know of the runtime. `docs/runtime.md` lists its variables.
//! The safety contract of each exported function is the one in the driver's manual.

mod context;
mod cubin;
mod gpu;
mod graph;
mod machine;
mod memory;
mod module;
mod status;
mod stream;
mod version;

use std::ffi::c_char;

/// Copies as much as fits, and a closing zero.
unsafe fn copy_text(text: &str, buffer: *mut c_char, size: usize) {
    if let Some(room) = size.checked_sub(1) {
        let length = text.len().min(room);
        // SAFETY: the caller vouches for `size` bytes.
        unsafe {
            buffer.copy_from(text.as_ptr().cast(), length);
            buffer.add(length).write(0);
        }
    }
}
