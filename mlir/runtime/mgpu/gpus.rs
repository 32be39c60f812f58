//! The process's GPUs, of which each thread has one as its default.
//!
//! A driver's modules and streams are each of one device. A program's are not: it loads its modules
//! before it chooses a device, and its tokens lead from one device to another. So those handles are
//! ours, and are made good on whichever device uses them.

use std::{
    cell::Cell,
    collections::{BTreeMap, btree_map::Entry},
    ffi::{CStr, c_void},
    io::{self, Write},
    sync::{Mutex, MutexGuard, PoisonError},
};

use drykiln_runtime::{
    DeviceId, DeviceKind, Error,
    drivers::{Address, Cuda, Driver, Hip, ModuleId, RawLaunch, Shape, Stream, is_amd_code, stale},
};
use slab::Slab;

use crate::simulator;

pub type Result<T = ()> = std::result::Result<T, Error>;

/// A module, function or stream. To the program it is an opaque pointer, and so never null.
pub type Handle = usize;

/// A function's handle has its module above this many bits, and 1 more than its index below.
const INDEX_BITS: u32 = 32;

thread_local! {
    static SELECTED: Cell<Option<u32>> = const { Cell::new(None) };
}

pub struct Gpus {
    /// That of a thread that has selected none.
    first: DeviceId,
    /// By ordinal. They stay open until the process ends.
    drivers: Mutex<BTreeMap<u32, Box<dyn Driver>>>,
    /// A handle is 1 more than a key.
    modules: Mutex<Slab<Module>>,
    /// The same, and each is on the device of that ordinal.
    streams: Mutex<Slab<(u32, Stream)>>,
}

struct Module {
    image: Vec<u8>,
    /// By ordinal.
    loaded: BTreeMap<u32, ModuleId>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Gpus {
    /// A program loads its modules before all else, and the first says whose GPU it is for.
    pub fn open(first_image: &[u8]) -> Result<Self> {
        let named = DeviceId::from_environment()?;
        match named.kind {
            DeviceKind::Cuda | DeviceKind::Hip | DeviceKind::Sim => Self::starting_with(named),
            DeviceKind::Auto if is_amd_code(first_image) => {
                Self::starting_with(DeviceKind::Hip.into())
            }
            DeviceKind::Auto => Self::starting_with(DeviceKind::Cuda.into()).or_else(|why| {
                let _ = writeln!(io::stderr(), "drykiln: using the simulator: {why}");
                Self::starting_with(DeviceKind::Sim.into())
            }),
            other => Err(Error::NoDevice(format!(
                "{} is `{other}`, and the mgpu functions run only on `cuda`, `hip` or `sim`",
                DeviceKind::VARIABLE
            ))),
        }
    }

    fn starting_with(first: DeviceId) -> Result<Self> {
        let gpus = Self {
            first,
            drivers: Mutex::default(),
            modules: Mutex::default(),
            streams: Mutex::default(),
        };
        // The simulator opens late, so that the first module may decide its chip.
        if !gpus.is_simulated() {
            gpus.here(|_| Ok(()))?;
        }
        Ok(gpus)
    }

    fn is_simulated(&self) -> bool {
        self.first.kind == DeviceKind::Sim
    }

    fn ordinal(&self) -> u32 {
        SELECTED.get().unwrap_or(self.first.ordinal)
    }

    /// For this thread.
    pub fn select(&self, ordinal: i32) -> Result {
        let refuse = |_| Error::NoDevice(format!("there is no device {ordinal}"));
        SELECTED.set(Some(ordinal.try_into().map_err(refuse)?));
        self.here(|_| Ok(()))
    }

    fn open_driver(&self, ordinal: u32) -> Result<Box<dyn Driver>> {
        match (self.first.kind, ordinal) {
            (DeviceKind::Cuda, _) => Ok(Box::new(Cuda::open(ordinal)?)),
            (DeviceKind::Hip, _) => Ok(Box::new(Hip::open(ordinal)?)),
            (_, 0) => Ok(Box::new(simulator::open(None)?)),
            _ => Err(Error::NoDevice(format!(
                "there is one simulated device, and no device {ordinal}"
            ))),
        }
    }

    /// Runs `work` on the one driver that knows the device's modules. Other threads wait for it.
    fn exclusively<T>(
        &self,
        ordinal: u32,
        work: impl FnOnce(&mut dyn Driver) -> Result<T>,
    ) -> Result<T> {
        match lock(&self.drivers).entry(ordinal) {
            Entry::Occupied(open) => work(&mut **open.into_mut()),
            Entry::Vacant(closed) => work(&mut **closed.insert(self.open_driver(ordinal)?)),
        }
    }

    /// For work that needs no module, and that may block.
    fn on<T>(&self, ordinal: u32, work: impl FnOnce(&mut dyn Driver) -> Result<T>) -> Result<T> {
        match self.exclusively(ordinal, |driver| Ok(driver.share()))? {
            Some(mut driver) => work(&mut *driver),
            None => self.exclusively(ordinal, work),
        }
    }

    /// Runs `work` on this thread's device.
    pub fn here<T>(&self, work: impl FnOnce(&mut dyn Driver) -> Result<T>) -> Result<T> {
        self.on(self.ordinal(), work)
    }

    /// The same, for work that goes on a stream.
    pub fn queue(
        &self,
        stream: Handle,
        work: impl FnOnce(&mut dyn Driver, Stream) -> Result,
    ) -> Result {
        let stream = self.stream_here(stream)?;
        self.here(|driver| work(driver, stream))
    }

    /// `image` is a cubin, a fatbin, PTX that ends in a zero, or an hsaco.
    pub fn load(&self, image: &[u8]) -> Result<Handle> {
        let mut module = Module {
            image: image.to_vec(),
            loaded: BTreeMap::new(),
        };
        if self.first.kind != DeviceKind::Hip && is_amd_code(image) {
            return Err(Error::Library(format!(
                "the module is for an AMD GPU, and the device is `{}`; use `hip`",
                self.first
            )));
        } else if self.is_simulated() {
            let ptx = simulator::ptx_of(image)?;
            if let Entry::Vacant(closed) = lock(&self.drivers).entry(0) {
                closed.insert(Box::new(simulator::open(Some(&ptx))?));
            }
            module.image = ptx.into();
            self.load_here(&mut module)?;
        }
        Ok(lock(&self.modules).insert(module) + 1)
    }

    fn load_here(&self, Module { image, loaded }: &mut Module) -> Result<ModuleId> {
        Ok(match loaded.entry(self.ordinal()) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => {
                let id = self.exclusively(self.ordinal(), |driver| driver.load_image(image))?;
                *unknown.insert(id)
            }
        })
    }

    pub fn unload(&self, module: Handle) -> Result {
        let module = lock(&self.modules).try_remove(module.wrapping_sub(1));
        for (ordinal, id) in module.ok_or_else(|| stale("module"))?.loaded {
            match self.on(ordinal, |driver| driver.synchronize_all()) {
                Ok(()) => self.exclusively(ordinal, |driver| driver.unload(id))?,
                // Destructors call this, and the driver's own may have run first.
                Err(Error::NoDevice(_)) => {}
                Err(failure) => return Err(failure),
            }
        }
        Ok(())
    }

    /// A program looks a function up before each launch, so it is that of the launch's device.
    pub fn function(&self, module: Handle, name: &CStr) -> Result<Handle> {
        let mut modules = lock(&self.modules);
        let module = modules.get_mut(module.wrapping_sub(1));
        let id = self.load_here(module.ok_or_else(|| stale("module"))?)?;
        let index = self.exclusively(self.ordinal(), |driver| driver.find_kernel(id, name))?;
        Ok(id << INDEX_BITS | (index + 1))
    }

    /// # Safety
    ///
    /// That of `cuLaunchKernel`.
    pub unsafe fn launch(
        &self,
        function: Handle,
        shape: Shape,
        stream: Handle,
        parameters: *mut *mut c_void,
        extra: *mut *mut c_void,
    ) -> Result {
        let launch = RawLaunch {
            module: function >> INDEX_BITS,
            index: (function % (1 << INDEX_BITS)).wrapping_sub(1),
            shape,
            parameters,
            extra,
        };
        let stream = self.stream_here(stream)?;
        // SAFETY: the contract is the same.
        self.exclusively(self.ordinal(), |driver| unsafe {
            driver.launch_raw(stream, &launch)
        })
    }

    pub fn create_stream(&self) -> Result<Handle> {
        let stream = self.here(|driver| driver.create_stream())?;
        Ok(lock(&self.streams).insert((self.ordinal(), stream)) + 1)
    }

    pub fn destroy_stream(&self, stream: Handle) -> Result {
        let known = lock(&self.streams).try_remove(stream.wrapping_sub(1));
        let (ordinal, stream) = known.ok_or_else(|| stale("stream"))?;
        self.on(ordinal, |driver| driver.destroy_stream(stream))
    }

    pub fn synchronize(&self, stream: Handle) -> Result {
        let (ordinal, stream) = self.stream(stream)?;
        self.on(ordinal, |driver| driver.synchronize(stream))
    }

    /// Null is the default stream of this thread's device.
    fn stream(&self, stream: Handle) -> Result<(u32, Stream)> {
        let Some(key) = stream.checked_sub(1) else {
            return Ok((self.ordinal(), Stream::DEFAULT));
        };
        let known = lock(&self.streams).get(key).copied();
        known.ok_or_else(|| stale("stream"))
    }

    /// The stream on this thread's device. One that was on another moves, after its work there.
    fn stream_here(&self, stream: Handle) -> Result<Stream> {
        let (ordinal, old) = self.stream(stream)?;
        if ordinal == self.ordinal() {
            return Ok(old);
        }
        let new = self.here(|driver| driver.create_stream())?;
        lock(&self.streams)[stream - 1] = (self.ordinal(), new);
        self.on(ordinal, |driver| {
            driver.synchronize(old)?;
            driver.destroy_stream(old).map(|()| new)
        })
    }

    /// The op takes no token, so a program cannot say which work comes before it.
    pub fn unregister(&self, address: Address) -> Result {
        let ordinals = Vec::from_iter(lock(&self.drivers).keys().copied());
        for ordinal in ordinals {
            self.on(ordinal, |driver| driver.synchronize_all())?;
        }
        self.here(|driver| driver.unregister(address))
    }
}
