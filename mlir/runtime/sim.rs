//! The simulator as a driver. It runs PTX.
//!
//! A library's launch runs at once. A raw one waits in the simulator's queue, where a kernel may
//! spin for another stream's, until the host next does anything that could show its effect. All
//! else happens at once, so streams and events need no state.

use std::{
    collections::{HashMap, hash_map::Entry},
    ffi::CStr,
    io::{self, Write},
    ptr, slice,
};

use drykiln_manifest::{Format, Location, Variant};
use drykiln_sim as sim;
use drykiln_target::{Backend, Target};
use slab::Slab;

use crate::{
    driver::{Address, Driver, Event, Pattern, RawLaunch, Stream, binary, stale},
    error::{Error, Result},
    launch::{Launch, LaunchLimits, ModuleId},
    settings::Settings,
};

const DEFAULT_CHIP: &str = "sm_80";

pub struct Sim {
    device: sim::Device,
    modules: Slab<Module>,
    streams: usize,
}

#[derive(Default)]
struct Module {
    /// One for each binary.
    parts: Vec<sim::Module>,
    /// In the order of the variant's kernels, or in that in which they were found.
    kernels: Vec<sim::Kernel>,
}

impl From<sim::Error> for Error {
    fn from(error: sim::Error) -> Self {
        match error {
            sim::Error::OutOfMemory { requested, .. } => Self::OutOfMemory { bytes: requested },
            other => match other.at_source() {
                Some((sim::SourceLocation { file, line, column }, message)) => {
                    Self::FailedAt(Location { file, line, column }, message)
                }
                None => Self::Failed(other.to_string()),
            },
        }
    }
}

impl Sim {
    pub fn new(chip: Target, options: sim::Options) -> Result<Self> {
        Ok(Self {
            device: sim::Device::new(chip, options)?,
            modules: Slab::new(),
            streams: 0,
        })
    }

    /// Becomes a chip that the caller has code for, the default one if possible.
    pub(crate) fn open(settings: &Settings) -> Result<Self> {
        let names = settings.targets.iter().map(String::as_str);
        let names = names
            .clone()
            .filter(|&name| name == DEFAULT_CHIP)
            .chain(names);
        let chip = names
            .chain([DEFAULT_CHIP])
            .filter_map(|name| name.parse::<Target>().ok())
            .find(|target| target.backend() == Backend::Nvptx)
            .expect("the default chip is NVIDIA's");
        let options = sim::Options {
            sanitize: settings.sanitize,
            profile: settings.profile,
            ..sim::Options::from_environment()?
        };
        Self::new(chip, options)
    }

    fn load_into(&mut self, module: &mut Module, variant: &Variant) -> Result<()> {
        let mut positions = HashMap::new();
        for kernel in &variant.kernels {
            let position = match positions.entry(&kernel.module) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(unknown) => {
                    let ptx =
                        String::from_utf8_lossy(binary(variant, &kernel.module, Format::Ptx)?);
                    let loaded = module.parts.push_mut(self.device.load_module(&ptx)?);
                    if let Some(instrumented) =
                        variant.binary(&kernel.module, Format::InstrumentedPtx)
                    {
                        self.device
                            .load_instrumented(loaded, &String::from_utf8_lossy(instrumented))?;
                    }
                    *unknown.insert(module.parts.len() - 1)
                }
            };
            let found = module.parts[position].kernel(&kernel.name)?;
            module.kernels.push(found);
        }
        Ok(())
    }

    fn limits(&self) -> LaunchLimits {
        let limits = self.device.target().limits;
        LaunchLimits {
            grid: limits.grid,
            grid_threads: u64::MAX,
            block: [limits.threads_per_block; 3],
            threads: limits.threads_per_block,
            shared_bytes: limits.shared_bytes,
        }
    }

    /// The device, once its queued launches have run.
    fn idle(&mut self) -> Result<&mut sim::Device> {
        let outcome = self.device.synchronize();
        self.print_output()?;
        if let Err(sim::Error::Fault(fault)) = &outcome {
            let _ = io::stderr().write_all(fault.driver_report.as_bytes());
        }
        outcome?;
        Ok(&mut self.device)
    }

    /// What kernels have printed goes after what the program has, through C's streams.
    fn print_output(&mut self) -> Result<()> {
        let output = self.device.take_output();
        if output.is_empty() {
            return Ok(());
        }
        // SAFETY: null stands for every stream.
        unsafe { libc::fflush(ptr::null_mut()) };
        let mut stdout = io::stdout();
        (stdout.write_all(&output).and_then(|()| stdout.flush()))
            .map_err(|why| Error::Failed(format!("cannot write to standard output: {why}")))
    }
}

impl Driver for Sim {
    fn name(&self) -> String {
        format!("a simulated {}", self.device.target())
    }

    fn targets(&self) -> Vec<&'static str> {
        vec![self.device.target().name()]
    }

    fn launch_limits(&self) -> Option<LaunchLimits> {
        Some(self.limits())
    }

    /// A fresh buffer is poisoned and has exact bounds, and a recycled one would hide faults.
    fn recycles_buffers(&self) -> bool {
        false
    }

    fn allocate(&mut self, bytes: u64) -> Result<Address> {
        Ok(self.device.allocate(bytes)?)
    }

    fn free(&mut self, address: Address) -> Result<()> {
        Ok(self.idle()?.free(address)?)
    }

    fn write(&mut self, _: Stream, address: Address, data: &[u8]) -> Result<()> {
        Ok(self.idle()?.write(address, data)?)
    }

    fn read(&mut self, _: Stream, address: Address, data: &mut [u8]) -> Result<()> {
        Ok(self.idle()?.read(address, data)?)
    }

    fn copy(&mut self, _: Stream, to: Address, from: Address, bytes: usize) -> Result<()> {
        Ok(self.idle()?.copy(to, from, bytes as u64)?)
    }

    fn encode_tensor_map(&mut self, map: &sim::DriverTensorMap) -> Result<[u8; 128]> {
        Ok(map.encode()?)
    }

    fn load(&mut self, variant: &Variant) -> Result<ModuleId> {
        let mut module = Module::default();
        let loaded = self.load_into(&mut module, variant);
        let id = self.modules.insert(module);
        loaded.map(|()| id).inspect_err(|_| _ = self.unload(id))
    }

    fn unload(&mut self, module: ModuleId) -> Result<()> {
        let mut parts = self.modules.remove(module).parts.into_iter();
        Ok(parts.try_for_each(|part| self.device.unload_module(part))?)
    }

    fn launch(&mut self, _: Stream, launch: &Launch<'_>) -> Result<()> {
        let mut shape = launch.shape(&self.limits())?;
        shape.is_programmatic = launch.kernel.programmatic;

        // Widths come from the manifest, so the simulator notices if the PTX disagrees with it.
        let widths = launch.parameters().map(|parameter| parameter.bytes());
        let words: Vec<_> = launch
            .arguments
            .iter()
            .map(|word| word.to_le_bytes())
            .collect();
        let arguments: Vec<_> = words
            .iter()
            .zip(widths)
            .map(|(word, width)| &word[..width])
            .collect();

        let kernel = &self.modules[launch.module].kernels[launch.index];
        let outcome = self.device.launch(kernel, &shape, &arguments);
        let printed = self.print_output();
        outcome?;
        printed
    }

    fn create_stream(&mut self) -> Result<Stream> {
        self.streams += 1;
        Ok(Stream(self.streams))
    }

    fn synchronize(&mut self, _: Stream) -> Result<()> {
        self.idle().map(drop)
    }

    fn queue_wait(&mut self, _: Stream, _: Event) -> Result<()> {
        self.idle().map(drop)
    }

    fn load_image(&mut self, image: &[u8]) -> Result<ModuleId> {
        let parts = vec![self.device.load_module(&String::from_utf8_lossy(image))?];
        let kernels = Vec::new();
        Ok(self.modules.insert(Module { parts, kernels }))
    }

    fn find_kernel(&mut self, module: ModuleId, name: &CStr) -> Result<usize> {
        let (Module { parts, kernels }, name) = (&mut self.modules[module], name.to_string_lossy());
        if let Some(index) = kernels.iter().position(|kernel| kernel.name() == name) {
            return Ok(index);
        }
        kernels.push(parts[0].kernel(&name)?);
        Ok(kernels.len() - 1)
    }

    unsafe fn launch_raw(&mut self, stream: Stream, launch: &RawLaunch) -> Result<()> {
        let module = self.modules.get(launch.module);
        let kernel = module.and_then(|module| module.kernels.get(launch.index));
        let kernel = kernel.ok_or_else(|| stale("function"))?;
        let widths = kernel.parameter_bytes();
        if !launch.extra.is_null() || launch.parameters.is_null() && !widths.is_empty() {
            let message = "the simulator takes a kernel's arguments only as a list of pointers";
            return Err(Error::Argument(message.into()));
        }
        // SAFETY: there is a pointer to the value of each parameter.
        let read = |(i, &width)| unsafe {
            slice::from_raw_parts(launch.parameters.add(i).read().cast(), width)
        };
        let arguments: Vec<&[u8]> = widths.iter().enumerate().map(read).collect();
        Ok((self.device).enqueue(stream.0 as u64, kernel, &launch.shape, &arguments)?)
    }

    fn allocate_managed(&mut self, bytes: u64) -> Result<Address> {
        Ok(self.device.allocate_managed(bytes)?)
    }

    unsafe fn copy_unified(&mut self, _: Stream, to: u64, from: u64, bytes: u64) -> Result<()> {
        // SAFETY: the caller vouches for the host's side.
        Ok(unsafe { self.idle()?.copy_unified(to, from, bytes) }?)
    }

    unsafe fn fill(&mut self, _: Stream, to: u64, pattern: Pattern, count: u64) -> Result<()> {
        let device = self.idle()?;
        Ok(match pattern {
            Pattern::Short(value) => device.fill(to, &value.to_le_bytes(), count),
            Pattern::Word(value) => device.fill(to, &value.to_le_bytes(), count),
        }?)
    }

    unsafe fn register(&mut self, address: u64, bytes: u64) -> Result<()> {
        // SAFETY: the caller vouches for the range, and waits while kernels run.
        Ok(unsafe { self.device.register(address, bytes) }?)
    }

    fn unregister(&mut self, address: u64) -> Result<()> {
        self.device.unregister(address);
        Ok(())
    }

    fn tracks_writes(&self) -> bool {
        self.device.options().sanitize
    }

    fn written(&self, address: Address, bytes: u64) -> Option<Vec<bool>> {
        self.device.written(address, bytes)
    }

    fn set_written(&mut self, address: Address, written: &[bool]) {
        self.device.set_written(address, written);
    }

    fn make_read_only(&mut self, address: Address) {
        // This fails only for an address that `allocate` did not give.
        let _ = self.device.make_constant(address);
    }

    fn take_profile(&mut self) -> sim::Profile {
        self.device.take_profile()
    }
}
