//! The state of the one device, and the driver's rules for it.

use std::{
    cell::Cell,
    collections::HashMap,
    env,
    ffi::{c_int, c_uint},
    io::{self, Write},
    sync::{
        LazyLock, Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
    time::Instant,
};

use drykiln_sim::{Device, Error, Kernel, Launch, Module, Options};

use crate::status::Status;

/// Any of the driver's opaque pointers.
pub type Handle = usize;

pub(crate) const CONTEXT: Handle = 0x100;

static GPU: Mutex<Option<Gpu>> = Mutex::new(None);

thread_local! {
    /// The depth of this thread's stack of contexts.
    static PUSHED: Cell<usize> = const { Cell::new(0) };
}

pub(crate) struct Gpu {
    pub device: Device,
    pub retained: usize,
    pub streams: Handles<()>,
    pub events: Handles<Option<Instant>>,
    pub modules: Handles<Module>,
    pub functions: Handles<Function>,
    /// A kernel's fault, which every later use of the context returns.
    fault: Option<Status>,
}

pub(crate) struct Function {
    pub kernel: Kernel,
    module: Handle,
    dynamic_shared_bytes: u32,
}

/// No number is used twice, so a stale handle, or one of another kind, is noticed.
pub(crate) struct Handles<T>(HashMap<Handle, T>);

impl<T> Handles<T> {
    fn new() -> Self {
        Self(HashMap::new())
    }

    pub fn insert(&mut self, value: T) -> Handle {
        static NEXT: AtomicUsize = AtomicUsize::new(CONTEXT + 1);
        let handle = NEXT.fetch_add(1, Ordering::Relaxed);
        self.0.insert(handle, value);
        handle
    }

    pub fn get(&mut self, handle: Handle) -> Result<&mut T, Status> {
        self.0.get_mut(&handle).ok_or(Status::InvalidHandle)
    }

    pub fn remove(&mut self, handle: Handle) -> Result<T, Status> {
        self.0.remove(&handle).ok_or(Status::InvalidHandle)
    }
}

/// Runs one of the driver's functions.
fn serve(name: &str, work: impl FnOnce(&mut Option<Gpu>) -> Result<(), Status>) -> Status {
    static TRACE: LazyLock<bool> = LazyLock::new(|| env::var_os("DRYKILN_SIM_TRACE").is_some());
    let mut gpu = GPU.lock().unwrap_or_else(PoisonError::into_inner);
    let status = work(&mut gpu).err().unwrap_or(Status::Success);
    if *TRACE {
        let _ = writeln!(io::stderr(), "libcuda: {name}: {status:?}");
    }
    status
}

pub(crate) fn initialise(flags: c_uint) -> Status {
    serve("cuInit", |gpu| {
        if flags != 0 {
            return Err(Status::InvalidValue);
        }
        if gpu.is_none() {
            *gpu = Some(Gpu::from_environment()?);
        }
        Ok(())
    })
}

pub(crate) fn with_gpu(name: &str, work: impl FnOnce(&mut Gpu) -> Result<(), Status>) -> Status {
    serve(name, |gpu| {
        work(gpu.as_mut().ok_or(Status::NotInitialized)?)
    })
}

pub(crate) fn with_context(
    name: &str,
    work: impl FnOnce(&mut Gpu) -> Result<(), Status>,
) -> Status {
    with_gpu(name, |gpu| {
        if PUSHED.get() == 0 || gpu.retained == 0 {
            return Err(Status::InvalidContext);
        }
        gpu.fault.map_or_else(|| work(gpu), Err)
    })
}

impl Gpu {
    fn from_environment() -> Result<Self, Status> {
        if env::var("CUDA_VISIBLE_DEVICES").is_ok_and(|list| list.is_empty() || list == "-1") {
            return Err(Status::NoDevice);
        }
        let chip = env::var("DRYKILN_SIM_CHIP").unwrap_or_else(|_| "sm_80".into());
        let options = Options {
            sanitize: env::var_os("DRYKILN_SIM_SANITIZE").is_some_and(|value| value != "0"),
            ..Options::from_environment()?
        };
        // A real chip runs the code that is for it alone.
        let target = format!("{chip}a").parse().or_else(|_| chip.parse());
        Ok(Self {
            device: Device::new(target.map_err(|_| Status::InvalidValue)?, options)?,
            retained: 0,
            streams: Handles::new(),
            events: Handles::new(),
            modules: Handles::new(),
            functions: Handles::new(),
            fault: None,
        })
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
            // The compute capability.
            75 => self.chip() / 10,
            76 => self.chip() % 10,
            _ => return Err(Status::InvalidValue),
        })
    }

    pub fn push_context(&self, context: Handle) -> Result<(), Status> {
        if context != CONTEXT || self.retained == 0 {
            return Err(Status::InvalidContext);
        }
        PUSHED.set(PUSHED.get() + 1);
        Ok(())
    }

    pub fn pop_context(&self) -> Result<(), Status> {
        PUSHED.set(PUSHED.get().checked_sub(1).ok_or(Status::InvalidContext)?);
        Ok(())
    }

    /// The first three are the default streams: null, the legacy one and each thread's.
    pub fn check_stream(&mut self, stream: Handle) -> Result<(), Status> {
        match stream {
            0..=2 => Ok(()),
            _ => self.streams.get(stream).copied(),
        }
    }

    pub fn function(&mut self, module: Handle, name: &str) -> Result<Handle, Status> {
        let kernel = self.modules.get(module)?.kernel(name)?;
        let by_default = self.device.target().limits.static_shared_bytes;
        Ok(self.functions.insert(Function {
            dynamic_shared_bytes: by_default.saturating_sub(kernel.static_shared_bytes()),
            kernel,
            module,
        }))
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

    pub fn launch(
        &mut self,
        function: Handle,
        launch: &Launch,
        arguments: &[&[u8]],
    ) -> Result<(), Status> {
        let function = self.functions.get(function)?;
        self.modules.get(function.module)?;
        if launch.dynamic_shared_bytes > function.dynamic_shared_bytes {
            return Err(Status::InvalidValue);
        }
        if env::var_os("DRYKILN_SIM_LOST").is_some() {
            self.fault = Some(Status::EccUncorrectable);
            return Ok(());
        }
        let outcome = self.device.launch(&function.kernel, launch, arguments);
        let output = self.device.take_output();
        if !output.is_empty() {
            // A real driver prints through C's own stream, after what the program has put there.
            // SAFETY: null stands for every stream.
            unsafe { libc::fflush(std::ptr::null_mut()) };
            let _ = io::stdout().write_all(&output);
        }
        match outcome {
            // A real launch returns before its kernel runs.
            Err(fault @ Error::Fault(_)) => {
                self.fault = Some(fault.into());
                Ok(())
            }
            other => Ok(other?),
        }
    }
}
