//! Runs a function that cannot return an error.

use std::{
    fmt::Display,
    io::{self, Write},
    panic::{AssertUnwindSafe, catch_unwind},
    ptr,
    sync::OnceLock,
};

use drykiln_runtime::Error;

use crate::gpus::{Gpus, Result};

/// Runs one of the functions on the process's GPUs, which the first of them opens.
pub fn serve<T>(work: impl FnOnce(&Gpus) -> Result<T>) -> T {
    serve_image(&[], work)
}

/// The same, for one that is given a module.
pub fn serve_image<T>(image: &[u8], work: impl FnOnce(&Gpus) -> Result<T>) -> T {
    static GPUS: OnceLock<Result<Gpus>> = OnceLock::new();
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let gpus = GPUS.get_or_init(|| Gpus::open(image));
        work(gpus.as_ref().map_err(Error::clone)?)
    }));
    match outcome {
        Ok(Ok(value)) => value,
        Ok(Err(error)) => fail(error),
        Err(_) => fail("internal error in the runtime"),
    }
}

fn fail(why: impl Display) -> ! {
    // What the program has printed through C's streams comes first.
    // SAFETY: null stands for every stream.
    unsafe { libc::fflush(ptr::null_mut()) };
    let _ = writeln!(io::stderr(), "drykiln: error: {why}");
    // SAFETY: it has no preconditions. `exit` would run destructors that call back in here.
    unsafe { libc::_exit(1) }
}
