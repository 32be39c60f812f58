//! Opens a device, and loads a library and its globals there.

use std::{
    io::{self, Write},
    sync::{Mutex, PoisonError},
};

use drykiln_manifest::abi::HostFunction;

use super::Program;
use crate::{
    Context, DeviceId, DeviceKind, Library, Settings, Weights, call::Resident, error::Result,
    globals::Globals, queued::Queued, request::Request, variant,
};

impl Program {
    /// Opens a device, and loads the library's best code for it. `None` is the device that
    /// [`DeviceId::from_environment`] gives.
    pub fn open(library: &Library, device: Option<DeviceKind>) -> Result<Self> {
        Self::open_on(library, device.map(DeviceId::from))
    }

    /// Like [`Program::open`], on any device of the machine.
    pub fn open_on(library: &Library, device: Option<DeviceId>) -> Result<Self> {
        Self::open_with_weights(library, device, &Weights::default())
    }

    /// Likewise, for a library with weights. Programs that are opened on one device with the same
    /// `weights` share them. Except on CUDA and HIP, they then have the same context too.
    pub fn open_with_weights(
        library: &Library,
        device: Option<DeviceId>,
        weights: &Weights,
    ) -> Result<Self> {
        weights.check(&library.manifest().globals)?;
        let device = device.map_or_else(DeviceId::from_environment, Ok)?;
        let kind = device.kind;
        let settings = Settings {
            targets: library.targets(),
            ..Settings::default()
        };
        let context = Context::open_on(device, &settings)?;
        if kind == DeviceKind::Auto && context.kind() == DeviceKind::Sim {
            // A program that has lost its GPU would otherwise only seem very slow.
            let notice = "drykiln: no GPU can run this library; using the simulator";
            let _ = writeln!(io::stderr(), "{notice}");
        }
        let load = |context| {
            Self::load_with_weights(library, &weights.context_for(context)?, None, weights)
        };
        // The same GPU may take SPIR-V. The simulator would only hide what is wrong.
        let may_go_on = kind == DeviceKind::Auto && context.kind().has_streams();
        load(context).or_else(|refusal| {
            let vulkan = may_go_on
                .then(|| Context::open_vulkan_gpu(&settings))
                .flatten();
            let program = vulkan.and_then(|vulkan| load(vulkan).ok());
            program.ok_or(refusal)
        })
    }

    /// Loads the variant for `target`, or else the best one that the device takes.
    pub fn load(library: &Library, context: &Context, target: Option<&str>) -> Result<Self> {
        Self::load_with_weights(library, context, target, &Weights::default())
    }

    /// Likewise, for a library with weights.
    pub fn load_with_weights(
        library: &Library,
        context: &Context,
        target: Option<&str>,
        weights: &Weights,
    ) -> Result<Self> {
        let manifest = library.manifest();
        weights.check(&manifest.globals)?;
        let (position, resident) = variant::load_best(library, context, target)?;
        // From here on, dropping it undoes a load that fails.
        let mut program = Self {
            library: library.clone(),
            context: context.clone(),
            variant: position,
            functions: Vec::new(),
            globals: Globals::default(),
            resident: Mutex::new((resident, Queued::default())),
        };
        let functions = library.host_functions(position)?;
        let initializer = manifest.variants[position].initializer.as_ref();
        program.functions = functions.entries;
        program.globals = Globals::load(context, &manifest.globals, initializer, weights)?;
        program.resident_mut().globals = program.globals.addresses();
        if let Some((initializer, function)) = initializer.zip(functions.initializer) {
            program.initialize(function)?;
            program.globals.settle(initializer)?;
            program.resident_mut().globals = program.globals.addresses();
        }
        Ok(program)
    }

    /// Runs the initializer, and gives back the memory that it alone has needed.
    fn initialize(&mut self, function: HostFunction) -> Result<()> {
        let context = self.context.clone();
        let state = &mut *context.lock()?;
        self.with_call(state, &Request::default(), |call, _| {
            let queued = call.enqueue(function);
            call.finish(queued)
        })?;
        self.resident_mut().free_constants(state);
        state.release_idle()
    }

    fn resident_mut(&mut self) -> &mut Resident {
        let resident = self.resident.get_mut();
        &mut resident.unwrap_or_else(PoisonError::into_inner).0
    }
}
