//! The driver's one state, and each thread's own.

use std::cell::Cell;

use driver_model::{Ordinal, Process, Status, visible_devices};

use crate::interpreter::Interpreter;

pub(crate) type Gpu = driver_model::Gpu<Interpreter>;

static PROCESS: Process<Gpu> = Process::new("libamdhip64");

thread_local! {
    pub(crate) static DEVICE: Cell<Ordinal> = const { Cell::new(0) };
    /// As in HIP 7, it stays until it is asked for.
    pub(crate) static LAST_ERROR: Cell<Status> = const { Cell::new(Status::Success) };
}

/// Any function starts HIP.
pub(crate) fn with_gpu(name: &str, work: impl FnOnce(&mut Gpu) -> Result<(), Status>) -> Status {
    let status = PROCESS.serve(name, |gpu| match gpu {
        Some(gpu) => work(gpu),
        None => {
            let devices = visible_devices("HIP_VISIBLE_DEVICES")?;
            work(gpu.insert(Gpu::new(Interpreter::from_environment()?, devices)))
        }
    });
    if !matches!(status, Status::Success | Status::NotReady) {
        LAST_ERROR.set(status);
    }
    status
}

/// For a function that works on the thread's device.
pub(crate) fn with_device(name: &str, work: impl FnOnce(&mut Gpu) -> Result<(), Status>) -> Status {
    with_gpu(name, |gpu| gpu.enter(DEVICE.get()).and_then(|()| work(gpu)))
}
