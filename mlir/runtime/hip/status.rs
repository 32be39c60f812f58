//! Turns HIP's results into errors.

use std::{ffi::CStr, fmt::Display};

use super::sys::{self, hipError_t};
use crate::error::{Error, Result};

pub trait Doing: Sized {
    /// An error that says what could not be done, and HIP's reason.
    fn doing(self, action: impl Display) -> Result<()>;

    /// The same, but for a lack of memory, which the caller may get over.
    fn allocating(self, bytes: u64, action: impl Display) -> Result<()>;

    /// For a result that leaves the caller with what it wanted.
    fn forgive(self, harmless: Self) -> Self;
}

impl Doing for hipError_t {
    fn doing(self, action: impl Display) -> Result<()> {
        if self == sys::hipSuccess {
            return Ok(());
        }
        clear_last_error();
        // SAFETY: HIP gives a static string for any code.
        let reason = unsafe { CStr::from_ptr(sys::hipGetErrorString(self)) }.to_string_lossy();
        Err(Error::Failed(format!(
            "HIP could not {action}: {reason} (error {self})"
        )))
    }

    fn allocating(self, bytes: u64, action: impl Display) -> Result<()> {
        self.doing(action).map_err(|error| match self {
            sys::hipErrorOutOfMemory => Error::OutOfMemory { bytes },
            _ => error,
        })
    }

    fn forgive(self, harmless: Self) -> Self {
        if self != harmless {
            return self;
        }
        clear_last_error();
        sys::hipSuccess
    }
}

/// HIP 7 keeps a thread's error until it is asked for. PyTorch asks after each of its launches, and
/// would take ours for its own.
fn clear_last_error() {
    // SAFETY: it has no preconditions.
    unsafe { sys::hipGetLastError() };
}
