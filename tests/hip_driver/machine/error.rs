//! Why a code object does not load, or a kernel does not finish.

use std::fmt;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The bytes are no code object that the machine can load.
    #[error("invalid code object: {0}")]
    CodeObject(String),
    /// The launch is refused, and nothing has run.
    #[error("invalid launch: {0}")]
    Launch(String),
    /// The kernel has stopped.
    #[error("{0}")]
    Fault(Box<Fault>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// An access to global memory, LDS or scratch that is out of bounds, or may not write there.
    Address,
    /// A use of a load's result before the wait that covers it.
    Poison,
    UnknownInstruction,
    /// An instruction in a state for which the manual promises nothing.
    Undefined,
    Trap,
}

#[derive(Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
    pub kernel: String,
    pub instruction: String,
    /// Of the instruction, as `llvm-objdump` shows it.
    pub address: u64,
    pub block: [u32; 3],
    pub wave: usize,
    /// None if the whole wave is at fault.
    pub lane: Option<usize>,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}, at `{}` ({:#x}) in kernel `{}`, block {:?}, wave {}",
            self.message, self.instruction, self.address, self.kernel, self.block, self.wave
        )?;
        self.lane.map_or(Ok(()), |lane| write!(f, ", lane {lane}"))
    }
}

/// What an instruction knows of a [`Fault`].
pub struct Problem {
    pub kind: FaultKind,
    pub lane: Option<usize>,
    pub message: String,
}

pub type Outcome<T = ()> = Result<T, Box<Problem>>;

#[cold]
pub fn fail<T>(kind: FaultKind, lane: Option<usize>, message: impl Into<String>) -> Outcome<T> {
    let message = message.into();
    Err(Box::new(Problem {
        kind,
        lane,
        message,
    }))
}
