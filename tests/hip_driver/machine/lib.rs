//! Executes AMD code objects on the CPU, for tests alone.

use std::fmt;

/// A live range of device memory.
#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    /// The device address of its first byte.
    pub base: u64,
    pub size: usize,
    /// Where the host has that byte.
    pub host: *mut u8,
    pub writable: bool,
}

/// The device's memory, less what a code object holds itself.
///
/// # Safety
///
/// `host` must be good for `size` bytes until the launch that asked for it has returned.
pub unsafe trait Memory: Sync {
    /// The allocation that holds the byte at `address`. A launch remembers the answers.
    fn allocation(&self, address: u64) -> Option<Allocation>;
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The bytes are no code object that the machine can load.
    #[error("invalid code object: {0}")]
    CodeObject(String),
    /// The launch is refused, and nothing has run.
    #[error("invalid launch: {0}")]
    Launch(String),
    /// The kernel has stopped. The text has the kernel, the instruction, the block and the lane.
    #[error("{0}")]
    Fault(Box<Fault>),
}

#[derive(Debug, thiserror::Error)]
#[error("{kind:?}")]
pub struct Fault {
    pub kind: FaultKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// An access to global memory, LDS or scratch that is out of bounds, or may not write there.
    Address,
    /// A use of a load's result before the wait that covers it.
    Poison,
    UnknownInstruction,
    Trap,
    Deadlock,
}

/// What a code object was compiled for. A mode of `None` runs with it on or off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TargetId {
    /// Such as `gfx942`.
    pub chip: &'static str,
    pub sramecc: Option<bool>,
    pub xnack: Option<bool>,
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.chip)
    }
}

/// A loaded hsaco. It is `Send` and `Sync`.
pub struct CodeObject(TargetId);

impl CodeObject {
    /// `bytes` is the ELF file, and may go on past its end.
    pub fn load(_bytes: &[u8]) -> Result<Self, Error> {
        Err(Error::CodeObject("the loader is not written yet".into()))
    }

    pub fn target(&self) -> TargetId {
        self.0
    }

    pub fn kernel(&self, _name: &str) -> Option<Kernel> {
        None
    }

    /// A variable, which lives as long as this code object or any of its kernels.
    pub fn global(&self, _name: &str) -> Option<Allocation> {
        None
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
pub struct Kernel(());

impl Kernel {
    pub fn name(&self) -> &str {
        ""
    }

    /// The explicit ones, in order.
    pub fn arguments(&self) -> &[Argument] {
        &[]
    }

    /// In bytes.
    pub fn static_lds(&self) -> u32 {
        0
    }

    /// In bytes, for each thread.
    pub fn scratch(&self) -> u32 {
        0
    }

    /// Vector registers, for each thread.
    pub fn registers(&self) -> u32 {
        0
    }

    /// In a block.
    pub fn max_threads(&self) -> u32 {
        0
    }

    /// Runs the whole grid on this thread. What the kernel prints goes to `output`.
    pub fn launch(
        &self,
        _launch: &Launch<'_>,
        _memory: &dyn Memory,
        _output: &mut dyn std::io::Write,
    ) -> Result<(), Error> {
        Err(Error::Launch("the machine is not written yet".into()))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// In blocks.
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// In bytes.
    pub dynamic_lds: u32,
    /// The explicit arguments, each at its offset. The machine adds the hidden ones.
    pub arguments: &'a [u8],
}
