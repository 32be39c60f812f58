//! Spreads a launch's blocks over host threads, with the result of running them in order.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
};

use super::{Mask, Trap, block::Block};
use crate::{
    Counters, Fault, Kernel, Launch, Options,
    launch::{coordinates, volume},
    memory::{GlobalMemory, SHARED_START, Storage},
    module::{Entry, Program},
};

/// A host thread costs about as much to start as this many instructions do to run.
const INSTRUCTIONS_WORTH_A_THREAD: u64 = 10_000;
/// Each thread takes its share of the blocks in about this many bites.
const BITES: u64 = 64;

pub struct Grid<'a> {
    pub program: &'a Program,
    pub entry: &'a Entry,
    pub launch: &'a Launch,
    pub cluster: [u32; 3],
    pub parameters: Storage,
    pub memory: &'a GlobalMemory,
    pub options: &'a Options,
    next_block: AtomicU64,
    first_faulty_block: AtomicU64,
}

#[derive(Default)]
pub struct Report {
    pub output: Vec<u8>,
    pub counters: Vec<Counters>,
    pub fault: Option<Box<Fault>>,
}

/// What one host thread saw, by block.
#[derive(Default)]
struct Share {
    output: Vec<(u64, Vec<u8>)>,
    counters: Vec<Counters>,
    fault: Option<(u64, Box<Trap>)>,
}

impl<'a> Grid<'a> {
    pub fn new(
        kernel: &'a Kernel,
        launch: &'a Launch,
        parameters: Storage,
        memory: &'a GlobalMemory,
        options: &'a Options,
    ) -> Self {
        Self {
            program: kernel.program(),
            entry: kernel.entry(),
            launch,
            cluster: launch.cluster_of(kernel),
            parameters,
            memory,
            options,
            next_block: AtomicU64::new(0),
            first_faulty_block: AtomicU64::new(u64::MAX),
        }
    }

    pub fn shared_bytes(&self) -> usize {
        match self.launch.dynamic_shared_bytes {
            0 => self.entry.static_shared_bytes as usize,
            dynamic => (self.entry.dynamic_shared_address - SHARED_START + dynamic) as usize,
        }
    }

    /// The lanes of a warp that are threads of the block.
    pub fn lanes_of(&self, warp: usize) -> Mask {
        let missing = (32 * (warp as u64 + 1)).saturating_sub(volume(self.launch.block));
        Mask::MAX >> missing
    }

    /// Whether a fault in an earlier block has made this one pointless.
    pub fn is_abandoned(&self, block: u64) -> bool {
        self.first_faulty_block.load(Relaxed) < block
    }

    pub fn run(self) -> Report {
        let blocks = volume(self.launch.grid);
        let threads = self.host_threads(blocks);
        let bite = (blocks / (threads * BITES)).max(1);
        let work = || self.work(blocks, bite);
        let shares = thread::scope(|scope| {
            // A thread that cannot be started leaves its share to the others.
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
            let mut shares = vec![work()];
            for helper in helpers {
                shares.push(
                    helper
                        .join()
                        .unwrap_or_else(|e| std::panic::resume_unwind(e)),
                );
            }
            shares
        });
        self.merge(shares)
    }

    fn host_threads(&self, blocks: u64) -> u64 {
        let function = &self.program.functions[self.entry.function];
        let warps = blocks.saturating_mul(volume(self.launch.block).div_ceil(32));
        let worthwhile = match function.has_loop {
            true => warps / 8,
            false => {
                warps.saturating_mul(function.steps.len() as u64) / INSTRUCTIONS_WORTH_A_THREAD
            }
        };
        match self.entry.blocks_communicate {
            true => 1,
            false => worthwhile.clamp(1, blocks.min(self.options.threads.get() as u64)),
        }
    }

    fn work(&self, blocks: u64, bite: u64) -> Share {
        let mut share = Share::default();
        let mut block = Block::new(self);
        let bites = std::iter::repeat_with(|| self.next_block.fetch_add(bite, Relaxed));
        let indices = bites.flat_map(|first| first..first + bite);
        for index in indices.take_while(|&index| index < blocks && !self.is_abandoned(index)) {
            let outcome = block.run(index);
            if !block.state.output.is_empty() {
                let output = std::mem::take(&mut block.state.output);
                share.output.push((index, output));
            }
            if let Err(trap) = outcome {
                self.first_faulty_block.fetch_min(index, Relaxed);
                share.fault = Some((index, trap));
                break;
            }
        }
        share.counters = block.state.counters;
        share
    }

    fn merge(&self, shares: Vec<Share>) -> Report {
        let mut report = Report::default();
        let mut outputs = Vec::new();
        for share in shares {
            outputs.extend(share.output);
            report
                .counters
                .resize(share.counters.len(), Counters::default());
            for (total, part) in report.counters.iter_mut().zip(share.counters) {
                *total += part;
            }
            if let Some((block, trap)) = share.fault.filter(|f| !self.is_abandoned(f.0)) {
                report.fault = Some(Box::new(self.fault(block, *trap)));
            }
        }
        outputs.retain(|&(block, _)| !self.is_abandoned(block));
        outputs.sort_by_key(|&(block, _)| block);
        report.output = outputs.into_iter().flat_map(|(_, bytes)| bytes).collect();
        report
    }

    fn fault(&self, block: u64, trap: Trap) -> Fault {
        let mut location = self.program.location(trap.site);
        location.source = trap.source.or(location.source);
        Fault {
            kind: trap.kind,
            message: trap.message,
            location,
            kernel: self.entry.name.clone(),
            block: coordinates(block, self.launch.grid),
            thread: coordinates(trap.thread.into(), self.launch.block),
        }
    }
}
