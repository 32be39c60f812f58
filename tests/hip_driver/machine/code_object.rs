//! A loaded hsaco, and its kernels.

use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

use object::{LittleEndian, Object, ObjectSymbol, elf};
use rustc_hash::FxHashMap;

use crate::dispatch::{Dispatch, Launch};
use crate::error::Error;
use crate::loader::{self, Descriptor, Elf, Image, Metadata};
use crate::memory::{Allocation, Memory};
use crate::program::Program;
use crate::target::{self, TargetId};

/// A loaded hsaco. It is `Send` and `Sync`.
pub struct CodeObject {
    target: TargetId,
    image: Arc<Image>,
    kernels: Vec<Kernel>,
    /// The address and the size of each.
    symbols: FxHashMap<String, (u64, usize)>,
}

impl CodeObject {
    /// `bytes` is the ELF file, and may go on past its end.
    pub fn load(bytes: &[u8]) -> Result<Self, Error> {
        // The parser needs the alignment that a copy has.
        let aligned = Vec::from(bytes);
        Self::read(&aligned).map_err(|error| Error::CodeObject(error.to_string()))
    }

    fn read(bytes: &[u8]) -> Result<Self, Box<dyn std::error::Error>> {
        let file = Elf::parse(bytes)?;
        let header = file.elf_header();
        if header.e_machine.get(LittleEndian) != elf::EM_AMDGPU {
            return Err("it is not for an AMD GPU".into());
        }
        let flags = header.e_flags.get(LittleEndian);
        let (target, architecture) = target::from_flags(flags).ok_or("its chip is unknown")?;
        let image = Arc::new(Image::map(&file)?);

        let mut symbols = FxHashMap::default();
        for symbol in file.dynamic_symbols().filter(ObjectSymbol::is_definition) {
            let address = image.base().wrapping_add(symbol.address());
            symbols.insert(symbol.name()?.to_owned(), (address, symbol.size() as usize));
        }
        let kernel = |metadata: Metadata| {
            let &(address, _) = symbols.get(&metadata.symbol)?;
            let bytes = image.constant(address)?.first_chunk()?;
            let explicit = metadata
                .arguments
                .iter()
                .filter(|each| each.hidden().is_none());
            let arguments = explicit.map(|each| Argument {
                offset: each.offset as usize,
                size: each.size as usize,
            });
            Some(Kernel(Arc::new(Loaded {
                arguments: arguments.collect(),
                descriptor: Descriptor::read(bytes, address, architecture),
                metadata,
                program: Mutex::new(Program::new(target.chip)),
                image: image.clone(),
            })))
        };
        let kernels = loader::kernels(&file)?
            .into_iter()
            .map(kernel)
            .collect::<Option<_>>();
        let kernels = kernels.ok_or("a kernel has no descriptor")?;
        Ok(Self {
            target,
            image,
            kernels,
            symbols,
        })
    }

    pub fn target(&self) -> TargetId {
        self.target
    }

    pub fn kernel(&self, name: &str) -> Option<Kernel> {
        self.kernels
            .iter()
            .find(|each| each.name() == name)
            .cloned()
    }

    /// A variable, which lives as long as this code object or any of its kernels.
    pub fn global(&self, name: &str) -> Option<Allocation> {
        let &(base, size) = self.symbols.get(name)?;
        self.image.segments().find_map(|segment| {
            let host = segment.locate(base, size)?;
            Some(Allocation {
                base,
                size,
                host,
                ..segment
            })
        })
    }
}

/// Where an explicit argument lies in [`Launch::arguments`].
#[derive(Clone, Copy, Debug)]
pub struct Argument {
    pub offset: usize,
    pub size: usize,
}

/// It is `Send` and `Sync`, cheap to clone, and keeps its code object's memory alive.
#[derive(Clone)]
pub struct Kernel(Arc<Loaded>);

struct Loaded {
    metadata: Metadata,
    arguments: Vec<Argument>,
    descriptor: Descriptor,
    image: Arc<Image>,
    program: Mutex<Program>,
}

impl Kernel {
    pub fn name(&self) -> &str {
        &self.0.metadata.name
    }

    /// The explicit ones, in order.
    pub fn arguments(&self) -> &[Argument] {
        &self.0.arguments
    }

    /// In bytes.
    pub fn static_lds(&self) -> u32 {
        self.0.descriptor.static_lds
    }

    /// In bytes, for each thread.
    pub fn scratch(&self) -> u32 {
        self.0.descriptor.scratch
    }

    /// Vector registers, for each thread.
    pub fn registers(&self) -> u32 {
        self.0.metadata.registers
    }

    /// In a block.
    pub fn max_threads(&self) -> u32 {
        self.0.metadata.max_threads
    }

    /// Runs the whole grid on this thread. What the kernel prints goes to `output`.
    pub fn launch(
        &self,
        launch: &Launch<'_>,
        memory: &dyn Memory,
        output: &mut dyn Write,
    ) -> Result<(), Error> {
        let Loaded {
            metadata,
            descriptor,
            image,
            program,
            ..
        } = &*self.0;
        let dispatch = Dispatch::new(launch, metadata, descriptor).map_err(Error::Launch)?;
        let mut program = program.lock().unwrap_or_else(PoisonError::into_inner);
        crate::grid::run(dispatch, image, &mut program, memory, output).map_err(Error::Fault)
    }
}
