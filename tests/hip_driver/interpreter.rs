//! The interpreter as the driver's machine: its memory, its modules, and HIP's rules for a launch.

use std::{
    collections::HashMap,
    env,
    ffi::{c_uint, c_void},
    slice,
    sync::{Arc, Weak},
};

use amd_machine::{CodeObject, Error, FaultKind, Kernel};
use driver_model::{Handle, Handles, Machine, MemoryKind, Ordinal, Status, explain, print};

use crate::{chip::Chip, space::Space};

const DEFAULT_MEMORY: u64 = 16 << 30;

pub(crate) struct Interpreter {
    pub chip: Chip,
    pub space: Space,
    pub memory_bytes: u64,
    modules: Handles<Module>,
    functions: Handles<Function>,
    /// What the last question about a capture was told.
    pub capture_ends: Vec<Handle>,
}

struct Module {
    code: Arc<CodeObject>,
    device: Ordinal,
    functions: HashMap<String, Handle>,
}

#[derive(Clone)]
struct Function {
    kernel: Kernel,
    device: Ordinal,
    /// It is gone once the module has been unloaded.
    code: Weak<CodeObject>,
}

#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub grid: [c_uint; 3],
    pub block: [c_uint; 3],
    pub shared_bytes: c_uint,
}

#[derive(Clone)]
pub(crate) struct Launch {
    function: Function,
    shape: Shape,
    /// Each at its offset.
    arguments: Vec<u8>,
}

/// `kernelParams`, then `extra`.
pub(crate) type Arguments = [*const *const c_void; 2];

impl Interpreter {
    pub fn from_environment() -> Result<Self, Status> {
        let refuse = |_| explain("DRYKILN_SIM_MEMORY must be a number", Status::InvalidValue);
        let memory_bytes = match env::var("DRYKILN_SIM_MEMORY") {
            Ok(text) => text.parse().map_err(refuse)?,
            Err(_) => DEFAULT_MEMORY,
        };
        Ok(Self {
            chip: Chip::from_environment()?,
            space: Space::new(memory_bytes),
            memory_bytes,
            modules: Handles::new(3),
            functions: Handles::new(4),
            capture_ends: Vec::new(),
        })
    }

    pub fn load(&mut self, image: &[u8], device: Ordinal) -> Result<Handle, Status> {
        let code = CodeObject::load(image).map_err(report)?;
        if !self.chip.runs(code.target()) {
            let why = format!("code for {} does not run on {}", code.target(), self.chip);
            return Err(explain(why, Status::NoBinaryForGpu));
        }
        Ok(self.modules.insert(Module {
            code: Arc::new(code),
            device,
            functions: HashMap::new(),
        }))
    }

    /// It does not wait for the module's launches.
    pub fn unload(&mut self, module: Handle) -> Result<(), Status> {
        let mut functions = self.modules.remove(module)?.functions.into_values();
        functions.try_for_each(|function| self.functions.remove(function).map(drop))
    }

    pub fn function(&mut self, module: Handle, name: &str) -> Result<Handle, Status> {
        let module = self.modules.get(module)?;
        if let Some(&known) = module.functions.get(name) {
            return Ok(known);
        }
        let handle = self.functions.insert(Function {
            kernel: module.code.kernel(name).ok_or(Status::NotFound)?,
            device: module.device,
            code: Arc::downgrade(&module.code),
        });
        module.functions.insert(name.into(), handle);
        Ok(handle)
    }

    /// Checks a launch on `device`, and copies its arguments.
    ///
    /// # Safety
    ///
    /// That of `hipModuleLaunchKernel`.
    pub unsafe fn check_launch(
        &mut self,
        device: Ordinal,
        function: Handle,
        shape: Shape,
        arguments: Arguments,
    ) -> Result<Launch, Status> {
        let (function, limits) = (self.functions.get(function)?, self.chip.target.limits);
        let ([gx, gy, gz], block) = (shape.grid.map(u64::from), shape.block.map(u64::from));
        let threads = block.into_iter().fold(1, u64::saturating_mul);
        let shared = shape
            .shared_bytes
            .saturating_add(function.kernel.static_lds());
        let (why, status) = if function.device != device {
            ("is loaded on another device", Status::InvalidDevice)
        } else if [gx, gy, gz, threads].contains(&0) || gy.max(gz) > 65535 {
            ("has an invalid grid or block", Status::InvalidValue)
        } else if gx * block[0] > u32::MAX.into() {
            ("has too many threads along x", Status::InvalidConfiguration)
        } else if threads > function.kernel.max_threads().into() {
            ("has too many threads in a block", Status::LaunchFailed)
        } else if shared > limits.shared_bytes {
            ("needs too much LDS", Status::InvalidValue)
        } else {
            // SAFETY: the contract is the same.
            let arguments = unsafe { pack(&function.kernel, arguments) }?;
            let function = function.clone();
            return Ok(Launch {
                function,
                shape,
                arguments,
            });
        };
        let name = function.kernel.name();
        Err(explain(format_args!("kernel `{name}` {why}"), status))
    }
}

/// # Safety
///
/// That of `hipModuleLaunchKernel`.
unsafe fn pack(kernel: &Kernel, [pointers, extra]: Arguments) -> Result<Vec<u8>, Status> {
    /// `HIP_LAUNCH_PARAM_BUFFER_POINTER`, `_BUFFER_SIZE` and `_END`, which come in this order.
    const TAGS: [usize; 3] = [1, 2, 3];
    let arguments = kernel.arguments();
    let mut packed = vec![0; arguments.last().map_or(0, |it| it.offset + it.size)];
    // SAFETY: there is a pointer to each argument, or else a buffer with them all.
    unsafe {
        let has_buffer = || (0..3).all(|i| extra.add(2 * i).read().addr() == TAGS[i]);
        for (position, argument) in arguments.iter().enumerate() {
            let value = match (pointers.is_null(), extra.is_null()) {
                (false, true) => pointers.add(position).read(),
                (true, false) if has_buffer() => extra.add(1).read().byte_add(argument.offset),
                _ => return Err(Status::InvalidValue),
            };
            let value = slice::from_raw_parts(value.cast(), argument.size);
            packed[argument.offset..][..argument.size].copy_from_slice(value);
        }
    }
    Ok(packed)
}

fn report(error: Error) -> Status {
    let status = match &error {
        Error::CodeObject(_) => Status::InvalidImage,
        Error::Launch(_) => Status::InvalidValue,
        Error::Fault(fault) if fault.kind == FaultKind::Address => Status::IllegalAddress,
        Error::Fault(_) => Status::LaunchFailed,
    };
    explain(error, status)
}

impl Machine for Interpreter {
    type Launch = Launch;
    type Error = String;

    const COPIES_HOLD_ALLOCATIONS: bool = false;

    fn allocate(&mut self, bytes: u64, kind: MemoryKind) -> Result<u64, Status> {
        let address = self.space.allocate(bytes, kind == MemoryKind::Managed);
        address.ok_or(Status::OutOfMemory)
    }

    fn free(&mut self, address: u64) -> Result<(), Status> {
        let was_allocated = self.space.free(address);
        was_allocated.then_some(()).ok_or(Status::InvalidValue)
    }

    unsafe fn copy(&mut self, to: u64, from: u64, bytes: u64) -> Result<(), String> {
        if bytes > 0 {
            let [to, from] = [to, from].map(|address| self.space.on_host(address, bytes));
            // SAFETY: a range of the devices' has been checked, and the caller vouches for another.
            unsafe { to?.copy_from(from?, bytes as usize) };
        }
        Ok(())
    }

    fn write(&mut self, to: u64, data: &[u8]) -> Result<(), String> {
        let from = data.as_ptr().expose_provenance() as u64;
        // SAFETY: the driver knew the destination when the write was queued.
        unsafe { self.copy(to, from, data.len() as u64) }
    }

    fn fill(&mut self, to: u64, pattern: &[u8], count: u64) -> Result<(), String> {
        self.write(to, &pattern.repeat(count as usize))
    }

    fn arguments(launch: &Launch) -> impl Iterator<Item = &[u8]> {
        let arguments = launch.function.kernel.arguments().iter();
        arguments.map(|it| &launch.arguments[it.offset..][..it.size])
    }

    fn run(&mut self, launch: &Launch) -> Result<(), Status> {
        let Function { kernel, code, .. } = &launch.function;
        if code.strong_count() == 0 {
            let name = kernel.name();
            let why = format!("kernel `{name}` was unloaded before its launch had run");
            return Err(explain(why, Status::LaunchFailed));
        }
        let launch = amd_machine::Launch {
            grid: launch.shape.grid,
            block: launch.shape.block,
            dynamic_lds: launch.shape.shared_bytes,
            arguments: &launch.arguments,
        };
        let mut output = Vec::new();
        let outcome = kernel.launch(&launch, &self.space, &mut output);
        print(&output);
        outcome.map_err(report)
    }
}
