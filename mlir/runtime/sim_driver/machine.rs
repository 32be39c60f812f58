//! The simulator as the driver's machine, with what only CUDA has: contexts, PTX and attributes.

use std::{
    collections::{HashMap, HashSet},
    env,
    ffi::c_int,
    slice,
};

use driver_model::{
    Handle, Handles, Machine, MemoryKind, Ordinal, Status, explain, print, this_thread,
};
use drykiln_sim::{Device, Error, Kernel, Launch as Shape, Options};

use crate::{
    status::report,
    version::{self, Version},
};

pub(crate) struct Simulator {
    pub device: Device,
    pub version: Version,
    /// How often each device's primary context is.
    pub retained: Vec<usize>,
    /// Each thread's stack of contexts.
    stacks: HashMap<u64, Vec<Ordinal>>,
    pub modules: Handles<Module>,
    pub functions: Handles<Function>,
    /// The id of each of `modules`.
    pub loaded: HashSet<u64>,
}

pub(crate) struct Module {
    /// It tells the module from a later one that has the same handle.
    pub id: u64,
    pub context: Ordinal,
    pub code: drykiln_sim::Module,
    pub functions: HashMap<String, Handle>,
}

pub(crate) struct Function {
    kernel: Kernel,
    module: Handle,
    dynamic_shared_bytes: u32,
}

#[derive(Clone)]
pub(crate) struct Launch {
    /// The [`Module::id`] of the kernel's code.
    module: u64,
    kernel: Kernel,
    pub shape: Shape,
    arguments: Vec<Vec<u8>>,
}

impl Simulator {
    pub fn from_environment(devices: usize) -> Result<Self, Status> {
        let chip = env::var("DRYKILN_SIM_CHIP").unwrap_or_else(|_| "sm_80".into());
        let options = Options {
            sanitize: env::var_os("DRYKILN_SIM_SANITIZE").is_some_and(|value| value != "0"),
            ..Options::from_environment().map_err(report)?
        };
        // A real chip runs the code that is for it alone.
        let target = format!("{chip}a").parse().or_else(|_| chip.parse());
        let target = target.map_err(|_| Status::InvalidValue)?;
        let mut device = Device::new(target, options).map_err(report)?;
        device.reuse_addresses();
        Ok(Self {
            device,
            version: version::of_driver()?,
            retained: vec![0; devices],
            stacks: HashMap::new(),
            modules: Handles::new(3),
            functions: Handles::new(4),
            loaded: HashSet::new(),
        })
    }

    pub fn stack(&mut self) -> &mut Vec<Ordinal> {
        self.stacks.entry(this_thread()).or_default()
    }

    /// The compute capability, as 90.
    pub fn chip(&self) -> u32 {
        self.device
            .target()
            .compute_capability()
            .unwrap_or_default()
    }

    /// The value of a `CUdevice_attribute`.
    pub fn attribute(&self, attribute: c_int) -> Result<u32, Status> {
        let limits = self.device.target().limits;
        Ok(match attribute {
            // Threads in a block: in all, and along x, y and z.
            1..=3 => limits.threads_per_block,
            4 => 64,
            5..=7 => limits.grid[attribute as usize - 5],
            // Shared memory for a block: by default, and when asked for.
            8 => limits.static_shared_bytes,
            97 => limits.shared_bytes,
            // The clock in kHz, the multiprocessors, and a cache that is quick to flush.
            13 => 1_000_000,
            16 => self.device.target().multiprocessors,
            38 => 64 << 10,
            // The compute capability.
            75 => self.chip() / 10,
            76 => self.chip() % 10,
            _ => return Err(Status::InvalidValue),
        })
    }

    pub fn function(&mut self, module: Handle, name: &str) -> Result<Handle, Status> {
        let owner = self.modules.get(module)?;
        if let Some(&known) = owner.functions.get(name) {
            return Ok(known);
        }
        let kernel = owner.code.kernel(name).map_err(report)?;
        let by_default = self.device.target().limits.static_shared_bytes;
        let handle = self.functions.insert(Function {
            dynamic_shared_bytes: by_default.saturating_sub(kernel.static_shared_bytes()),
            kernel,
            module,
        });
        owner.functions.insert(name.into(), handle);
        Ok(handle)
    }

    pub fn allow_dynamic_shared(&mut self, function: Handle, bytes: u32) -> Result<(), Status> {
        let function = self.functions.get(function)?;
        if function.kernel.static_shared_bytes() + bytes > self.device.target().limits.shared_bytes
        {
            return Err(Status::InvalidValue);
        }
        function.dynamic_shared_bytes = bytes;
        Ok(())
    }

    /// Checks a launch in `context`, and copies its arguments.
    ///
    /// # Safety
    ///
    /// There is a pointer to the value of each parameter.
    pub unsafe fn check_launch(
        &mut self,
        context: Ordinal,
        function: Handle,
        launch: &Shape,
        (parameters, extra): (*const *const u8, *const *const u8),
    ) -> Result<Launch, Status> {
        let function = self.functions.get(function)?;
        let (kernel, module) = (function.kernel.clone(), self.modules.get(function.module)?);
        if module.context != context {
            let why = format!("kernel `{}` is loaded in another context", kernel.name());
            return Err(explain(why, Status::InvalidHandle));
        }
        let widths = kernel.parameter_bytes();
        if !extra.is_null()
            || (parameters.is_null() && !widths.is_empty())
            || launch.dynamic_shared_bytes > function.dynamic_shared_bytes
        {
            return Err(Status::InvalidValue);
        }
        self.device.check_launch(&kernel, launch).map_err(report)?;
        // SAFETY: the caller vouches for the pointers.
        let read = |(i, &width)| unsafe { slice::from_raw_parts(parameters.add(i).read(), width) };
        Ok(Launch {
            module: module.id,
            kernel,
            shape: *launch,
            arguments: widths.iter().enumerate().map(read).map(Vec::from).collect(),
        })
    }
}

impl Machine for Simulator {
    type Launch = Launch;
    type Error = Error;

    const COPIES_HOLD_ALLOCATIONS: bool = true;

    fn allocate(&mut self, bytes: u64, kind: MemoryKind) -> Result<u64, Status> {
        let allocated = match kind {
            MemoryKind::Managed => self.device.allocate_managed(bytes),
            _ => self.device.allocate(bytes),
        };
        allocated.map_err(report)
    }

    fn free(&mut self, address: u64) -> Result<(), Status> {
        self.device.free(address).map_err(report)
    }

    unsafe fn copy(&mut self, to: u64, from: u64, bytes: u64) -> Result<(), Error> {
        // SAFETY: the contract is the same.
        unsafe { self.device.copy_unified(to, from, bytes) }
    }

    fn write(&mut self, to: u64, data: &[u8]) -> Result<(), Error> {
        self.device.write(to, data)
    }

    fn fill(&mut self, to: u64, pattern: &[u8], count: u64) -> Result<(), Error> {
        self.device.fill(to, pattern, count)
    }

    fn arguments(launch: &Launch) -> impl Iterator<Item = &[u8]> {
        launch.arguments.iter().map(Vec::as_slice)
    }

    fn run(&mut self, launch: &Launch) -> Result<(), Status> {
        if !self.loaded.contains(&launch.module) {
            let name = launch.kernel.name();
            let why = format!("kernel `{name}` was unloaded before its launch had run");
            return Err(explain(why, Status::LaunchFailed));
        }
        let arguments = Vec::from_iter(Self::arguments(launch));
        let outcome = (self.device).launch(&launch.kernel, &launch.shape, &arguments);
        print(&self.device.take_output());
        outcome.map_err(report)
    }
}
