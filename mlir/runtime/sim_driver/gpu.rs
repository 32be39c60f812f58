//! The driver's one state, and the rules for contexts.

use std::ffi::c_uint;

use driver_model::{Process, Status, visible_devices};

use crate::machine::{Launch, Simulator};

pub(crate) type Gpu = driver_model::Gpu<Simulator>;
pub(crate) type Work = driver_model::Work<Launch>;

static PROCESS: Process<Gpu> = Process::new("libcuda");

pub(crate) fn initialise(flags: c_uint) -> Status {
    PROCESS.serve("cuInit", |gpu| {
        if flags != 0 {
            return Err(Status::InvalidValue);
        }
        if gpu.is_none() {
            let devices = visible_devices("CUDA_VISIBLE_DEVICES")?;
            *gpu = Some(Gpu::new(Simulator::from_environment(devices)?, devices));
        }
        Ok(())
    })
}

pub(crate) fn with_gpu(name: &str, work: impl FnOnce(&mut Gpu) -> Result<(), Status>) -> Status {
    PROCESS.serve(name, |gpu| {
        work(gpu.as_mut().ok_or(Status::NotInitialized)?)
    })
}

pub(crate) fn with_context(
    name: &str,
    work: impl FnOnce(&mut Gpu) -> Result<(), Status>,
) -> Status {
    with_gpu(name, |gpu| {
        let current = gpu.machine.stack().last().copied();
        let current = current.filter(|&ordinal| gpu.machine.retained[ordinal] > 0);
        gpu.enter(current.ok_or(Status::InvalidContext)?)?;
        work(gpu)
    })
}
