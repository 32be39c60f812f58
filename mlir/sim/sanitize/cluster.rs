//! Finds races in shared memory between the blocks of a cluster.
//!
//! It has one clock for the whole cluster, which advances at anything that could order two blocks.

use super::{Hazard, Party, byte_mask, words};

pub struct ClusterShadow {
    epoch: u64,
    /// The last write and a recent read of each word of each block.
    blocks: Vec<Vec<[Record; 2]>>,
}

#[derive(Clone, Copy, Default)]
struct Record {
    epoch: u64,
    block: u64,
    thread: u32,
    site: u32,
    bytes: u16,
}

/// What an access does to the bytes that it touches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Reads,
    Changes,
    /// It writes the value that is there, and so races with nothing.
    Confirms,
}

impl ClusterShadow {
    pub fn new(blocks: usize, bytes: usize) -> Self {
        let words = vec![Default::default(); bytes.div_ceil(16) * 4];
        Self {
            epoch: 1,
            blocks: vec![words; blocks],
        }
    }

    pub fn synchronise(&mut self) {
        self.epoch += 1;
    }

    /// An access to the memory of the block of rank `owner`, which `is_own` to the party or not.
    pub fn access(
        &mut self,
        party: Party,
        (owner, is_own): (usize, bool),
        offset: usize,
        width: usize,
        effect: Effect,
    ) -> Result<(), Hazard> {
        let new = Record {
            epoch: self.epoch,
            block: party.block,
            thread: party.thread,
            site: party.site,
            bytes: byte_mask(offset, width),
        };
        for word in words(offset, width) {
            let [write, read] = &mut self.blocks[owner][offset / 16 * 4 + word];
            match effect {
                Effect::Confirms => *write = Record::default(),
                Effect::Changes => {
                    write.check(new, true).and(read.check(new, false))?;
                    *write = new;
                }
                Effect::Reads => {
                    write.check(new, true)?;
                    // The owner is the likeliest to write next, so another's read says more.
                    if !is_own || read.epoch != new.epoch {
                        *read = new;
                    }
                }
            }
        }
        Ok(())
    }
}

impl Record {
    fn check(self, later: Self, was_write: bool) -> Result<(), Hazard> {
        if self.epoch != later.epoch || self.block == later.block || self.bytes & later.bytes == 0 {
            return Ok(());
        }
        Err(Hazard::Race {
            site: self.site,
            thread: self.thread,
            block: Some(self.block),
            was_write,
        })
    }
}
