//! Which accesses of a block happen before which: vector clocks, with an entry for each warp.

use crate::exec::each_lane;

/// For each warp, the time before which its accesses are known.
pub type Clock = [u32; 32];

pub struct Clocks {
    /// Advances at every synchronisation. It runs on from block to block, which retires the
    /// records of the last block without a sweep.
    pub now: u32,
    /// Every thread knows of every access before this time.
    pub floor: u32,
    known: [Clock; 32],
    /// All atomic and volatile accesses are taken to synchronise with each other, through this.
    strong: Clock,
    /// A cruder clock, for the small records of global memory: it counts this block's
    /// synchronisations between warps.
    pub epoch: u32,
    /// A bit for each warp whose lanes have synchronised in this epoch.
    pub warps_in_step: u32,
}

impl Default for Clocks {
    fn default() -> Self {
        Self {
            now: 1,
            floor: 1,
            known: [[0; 32]; 32],
            strong: [0; 32],
            epoch: 0,
            warps_in_step: 0,
        }
    }
}

impl Clocks {
    /// Returns false if time had to start again, so that older records must be erased.
    pub fn start_block(&mut self) -> bool {
        let keeps_time = self.now < 1 << 24;
        if !keeps_time {
            *self = Self::default();
        }
        self.floor = self.tick();
        (self.epoch, self.warps_in_step) = (0, 0);
        keeps_time
    }

    /// Returns a time later than that of every access so far.
    pub fn tick(&mut self) -> u32 {
        self.now = (self.now + 1).min(u32::MAX - 1);
        self.now
    }

    /// Whether `thread` knows of what `other` did at `time`.
    #[inline(always)]
    pub fn knows(&self, thread: u32, other: u32, time: u32) -> bool {
        let warp = |thread: u32| thread as usize / 32 % 32;
        time < self.floor || thread == other || time < self.known[warp(thread)][warp(other)]
    }

    pub fn release(&mut self, warp: usize, clock: &mut Clock) {
        join(clock, &self.known[warp]);
        clock[warp] = self.tick();
    }

    pub fn acquire(&mut self, warp: usize, clock: &Clock) {
        join(&mut self.known[warp], clock);
        self.epoch = self.epoch.saturating_add(1);
        self.warps_in_step = 0;
    }

    pub fn synchronise_warp(&mut self, warp: usize) {
        self.known[warp][warp] = self.tick();
        self.warps_in_step |= 1 << warp;
    }

    /// `waiting` has a bit for each of the block's `warps` that waited at the barrier.
    pub fn open_barrier(&mut self, waiting: u32, warps: usize, clock: &Clock) {
        let epoch = self.epoch.saturating_add(1);
        if waiting.count_ones() as usize == warps {
            self.floor = self.tick();
        } else {
            each_lane(waiting).for_each(|warp| self.acquire(warp, clock));
        }
        (self.epoch, self.warps_in_step) = (epoch, 0);
    }

    pub fn strong_access(&mut self, warp: usize) {
        let mut strong = self.strong;
        self.release(warp, &mut strong);
        self.acquire(warp, &strong);
        self.strong = strong;
    }
}

fn join(clock: &mut Clock, other: &Clock) {
    for (own, &other) in clock.iter_mut().zip(other) {
        *own = other.max(*own);
    }
}
