//! Opens the device that the user named, or chooses one.

use crate::{
    context::Context,
    cpu::Cpu,
    cuda::Cuda,
    driver::Driver,
    error::{Error, Result},
    hip::Hip,
    settings::{DeviceId, DeviceKind, Settings},
    sim::Sim,
    vulkan::{Hardware, Vulkan},
};

/// GPUs come first. The last two serve libraries that hold no PTX.
const AUTO_ORDER: [(DeviceKind, Hardware); 6] = [
    (DeviceKind::Cuda, Hardware::Any),
    (DeviceKind::Hip, Hardware::Any),
    (DeviceKind::Vulkan, Hardware::GpuOnly),
    (DeviceKind::Sim, Hardware::Any),
    (DeviceKind::Vulkan, Hardware::Any),
    (DeviceKind::Cpu, Hardware::Any),
];

impl Context {
    /// Opens the first device of a kind. A named one never falls back to another.
    pub fn open(kind: DeviceKind, settings: &Settings) -> Result<Self> {
        Self::open_on(kind.into(), settings)
    }

    /// Like [`Context::open`], for any device of the machine.
    pub fn open_on(device: DeviceId, settings: &Settings) -> Result<Self> {
        open(device, Hardware::Any, settings)
    }

    /// `None` if there is none, or no code for one.
    pub(crate) fn open_vulkan_gpu(settings: &Settings) -> Option<Self> {
        let kind = DeviceKind::Vulkan;
        let has_code = settings.targets.iter().any(|target| kind.may_run(target));
        has_code.then(|| open(kind.into(), Hardware::GpuOnly, settings).ok())?
    }
}

fn open(id: DeviceId, hardware: Hardware, settings: &Settings) -> Result<Context> {
    if !id.kind.is_gpu() {
        id.check_among(1)?;
    }
    let driver: Box<dyn Driver> = match id.kind {
        DeviceKind::Auto => return choose(settings),
        DeviceKind::Cuda => Box::new(Cuda::open(id.ordinal)?),
        DeviceKind::Hip => Box::new(Hip::open(id.ordinal)?),
        DeviceKind::Vulkan => Box::new(Vulkan::open(hardware, id.ordinal)?),
        DeviceKind::Sim => Box::new(Sim::open(settings)?),
        DeviceKind::Cpu => Box::new(Cpu::default()),
    };
    Context::new(id, driver)
}

fn choose(settings: &Settings) -> Result<Context> {
    let mut reasons = Vec::new();
    for (kind, hardware) in AUTO_ORDER {
        if !settings.targets.iter().any(|target| kind.may_run(target)) {
            continue;
        }
        reasons.push(match open(kind.into(), hardware, settings) {
            Ok(context) if context.best_target(&settings.targets).is_some() => return Ok(context),
            Ok(context) => format!("\n  {} cannot", context.description()),
            Err(error) => format!("\n  {error}"),
        });
    }
    reasons.dedup();
    Err(Error::NoDevice(format!(
        "no device here can run code for {}{}",
        settings.targets.join(" or "),
        reasons.concat()
    )))
}
