//! Finds races, uninitialised reads and missing waits, by keeping shadows of memory.
//!
//! A shadow remembers a few recent accesses, not all, and where it cannot tell whether two
//! accesses are ordered it takes them to be. So it can miss a fault, but does not invent one.

mod clocks;
mod cluster;
mod global;
mod shared;

pub use clocks::{Clock, Clocks};
pub use cluster::{ClusterShadow, Effect};
pub use global::GlobalShadow;
use shared::SharedShadow;

/// The part that belongs to a block. Each allocation keeps its own [`GlobalShadow`].
pub struct Sanitizer {
    pub clocks: Clocks,
    pub shared: SharedShadow,
}

impl Sanitizer {
    pub fn new(shared_bytes: usize) -> Self {
        Self {
            clocks: Clocks::default(),
            shared: SharedShadow::new(shared_bytes),
        }
    }

    pub fn start_block(&mut self) {
        let keeps_time = self.clocks.start_block();
        self.shared.start_block(keeps_time);
    }
}

/// Who makes an access.
#[derive(Clone, Copy)]
pub struct Party {
    pub block: u64,
    pub thread: u32,
    pub site: u32,
    pub is_strong: bool,
    /// The kernel has atomics, a cluster's barrier or the like, with which its blocks may order themselves.
    pub trusts_other_blocks: bool,
}

impl Party {
    /// Another lane of the warp whose first lane this is.
    #[inline(always)]
    pub fn lane(self, lane: usize) -> Self {
        let thread = self.thread + lane as u32;
        Self { thread, ..self }
    }
}

/// What is wrong with an access. The fields describe the other instruction involved.
pub enum Hazard {
    Uninitialised,
    Race {
        site: u32,
        thread: u32,
        /// `None` for the same block.
        block: Option<u64>,
        was_write: bool,
    },
    /// An asynchronous copy into these bytes has not been waited for.
    InFlight {
        site: u32,
    },
    /// These bytes were written after the asynchronous operation that reads them was issued.
    Overwritten {
        site: u32,
    },
}

/// A bit for each byte of an access, within the aligned 16 bytes that hold it.
#[inline(always)]
fn byte_mask(offset: usize, width: usize) -> u16 {
    (((1u32 << width) - 1) << (offset % 16)) as u16
}

/// The words of those 16 bytes that an access touches.
#[inline(always)]
fn words(offset: usize, width: usize) -> std::ops::Range<usize> {
    // An access that spans words starts at one.
    let first = (offset % 16 / 4).min(4 - width.div_ceil(4));
    first..first + width.div_ceil(4)
}
