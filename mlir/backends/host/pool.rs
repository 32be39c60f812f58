//! The read-only data of a library.

use std::{borrow::Cow, collections::HashMap};

/// Constants and messages, each stored once however many variants use it.
///
/// A large constant is borrowed from its attribute, and never passes through LLVM.
#[derive(Default)]
pub(crate) struct Pool<'c> {
    offsets: HashMap<Cow<'c, [u8]>, u64>,
    length: u64,
}

impl<'c> Pool<'c> {
    /// The symbol that `glue.ll` finds the pool by.
    pub const SYMBOL: &'static str = "drykiln_pool";
    /// Enough for any vector access of host code.
    pub const ALIGNMENT: u64 = 64;

    /// Returns where in the pool `bytes` lie.
    pub fn add(&mut self, bytes: Cow<'c, [u8]>) -> u64 {
        // The runtime knows constants by their addresses, so even an empty one takes room.
        let room = (bytes.len().max(1) as u64).next_multiple_of(Self::ALIGNMENT);
        *self.offsets.entry(bytes).or_insert_with(|| {
            self.length += room;
            self.length - room
        })
    }

    /// Like [`Self::add`], for text that C will read.
    pub fn add_text(&mut self, text: &str) -> u64 {
        self.add(format!("{}\0", text.replace('\0', " ")).into_bytes().into())
    }

    pub fn into_bytes(self) -> Vec<u8> {
        let mut all = vec![0; self.length as usize];
        for (bytes, offset) in self.offsets {
            all[offset as usize..][..bytes.len()].copy_from_slice(&bytes);
        }
        all
    }
}
