//! The `mgpu` functions that upstream MLIR's lowering of the gpu dialect calls, on CUDA or on the
//! simulator. Linking this crate exports them.
//!
//! They have no way to return an error, so any failure is reported and ends the process. This
//! crate must not know of drykiln's own libraries or manifests.

mod cuda;
mod exports;
mod gpu;
mod image;
mod sim;

use std::{
    fmt::Display,
    io::{self, Write},
    panic::{AssertUnwindSafe, catch_unwind},
    ptr,
    sync::LazyLock,
};

use drykiln_runtime::{DeviceKind, Error};

use crate::{cuda::Cuda, gpu::Gpu, sim::Sim};

type Result<T = ()> = std::result::Result<T, Error>;

/// Runs one of the functions on the process's device, which the first of them opens.
fn serve<T>(work: impl FnOnce(&dyn Gpu) -> Result<T>) -> T {
    static GPU: LazyLock<Result<Box<dyn Gpu>>> = LazyLock::new(open);
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        work(&**GPU.as_ref().map_err(Error::clone)?)
    }));
    match outcome {
        Ok(Ok(value)) => value,
        Ok(Err(error)) => fail(error),
        Err(_) => fail("internal error in the runtime"),
    }
}

fn open() -> Result<Box<dyn Gpu>> {
    Ok(match DeviceKind::from_environment()? {
        DeviceKind::Cuda => Box::new(Cuda::open()?),
        DeviceKind::Sim => Box::new(Sim::default()),
        DeviceKind::Auto => match Cuda::open() {
            Ok(cuda) => Box::new(cuda),
            Err(why) => {
                let _ = writeln!(io::stderr(), "drykiln: using the simulator: {why}");
                Box::new(Sim::default())
            }
        },
        other => {
            return Err(Error::NoDevice(format!(
                "{} is `{other}`, and the mgpu functions run only on `cuda` or `sim`",
                DeviceKind::VARIABLE
            )));
        }
    })
}

/// Sends on what the program has printed through C's streams, so that ours comes after it.
fn flush_c_streams() {
    // SAFETY: null stands for every stream.
    unsafe { libc::fflush(ptr::null_mut()) };
}

fn fail(why: impl Display) -> ! {
    flush_c_streams();
    let _ = writeln!(io::stderr(), "drykiln: error: {why}");
    // SAFETY: it has no preconditions. `exit` would run destructors that call back in here.
    unsafe { libc::_exit(1) }
}
