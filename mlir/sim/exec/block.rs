//! Runs one block after another, giving each warp a turn until all have exited.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::{
    Actor, Context, Grid, Outcome, Registers, Trap, Wait,
    context::{BlockState, WarpState},
    warp::Warp,
};
use crate::{
    FaultKind, isa,
    memory::{POISON, Storage},
};

/// How often the block's state is compared with an earlier one, to find a loop with no way out.
const ROUNDS_BETWEEN_CHECKS: u64 = 128;

/// The buffers of one host thread, which all its blocks reuse.
pub struct Block<'a> {
    grid: &'a Grid<'a>,
    pub state: BlockState,
    warps: Vec<Warp>,
    shared: Storage,
}

impl<'a> Block<'a> {
    pub fn new(grid: &'a Grid<'a>) -> Self {
        let state = BlockState::new(grid);
        Self {
            grid,
            warps: (0..state.live.len()).map(|i| Warp::new(grid, i)).collect(),
            state,
            shared: Storage::poisoned(grid.shared_bytes()),
        }
    }

    pub fn run(&mut self, index: u64) -> Outcome {
        self.start(index);
        let outcome = self.schedule().and_then(|()| self.finish_copies());
        // Reading poison leads to other faults, which are then only its symptoms.
        match (outcome, self.state.suspicion.take()) {
            (Err(trap), _) if trap.kind == FaultKind::Race => Err(trap),
            (_, Some(read)) => Err(read),
            (outcome, None) => outcome,
        }
    }

    fn start(&mut self, index: u64) {
        let state = &mut self.state;
        state.index = index;
        state.barriers.reset();
        state.mbarriers = Default::default();
        if let Some(sanitizer) = &mut state.sanitizer {
            sanitizer.start_block();
        }
        self.shared.as_mut_slice().fill(POISON);
        for (number, warp) in self.warps.iter_mut().enumerate() {
            state.live[number] = self.grid.lanes_of(number);
            warp.start(self.grid, index);
        }
    }

    fn schedule(&mut self) -> Outcome {
        let mut earlier = None;
        for round in 1u64.. {
            let was_suspect = self.state.suspicion.is_some();
            let mut any_ran = false;
            for warp in &mut self.warps {
                any_ran |= warp.take_turn(self.grid, &mut self.state, self.shared.bytes())?;
            }
            let all_exited = self.state.live.iter().all(|&lanes| lanes == 0);
            if all_exited || was_suspect || self.grid.is_abandoned(self.state.index) {
                break;
            }
            if !any_ran {
                return Err(self.deadlock());
            }
            // A block is deterministic, so a state that comes back will come back for ever.
            // Brent's method finds a cycle of any length with one saved state.
            if round % ROUNDS_BETWEEN_CHECKS == 0 {
                let now = Some(self.fingerprint());
                if now == earlier {
                    return Err(self.deadlock());
                } else if round.is_power_of_two() {
                    earlier = now;
                }
            }
        }
        Ok(())
    }

    /// Copies that nobody waited for still happen.
    fn finish_copies(&mut self) -> Outcome {
        isa::finish_copies(&mut Context {
            registers: Registers(&mut []),
            actor: Actor::default(),
            warp: &mut WarpState::default(),
            block: &mut self.state,
            grid: self.grid,
            shared: self.shared.bytes(),
            local: self.shared.bytes().slice(0, 0),
        })
    }

    fn fingerprint(&mut self) -> u64 {
        let hasher = &mut DefaultHasher::new();
        self.state.global_writes.hash(hasher);
        self.state.mbarriers.fingerprint(hasher);
        self.shared.as_mut_slice().hash(hasher);
        self.warps.iter_mut().for_each(|w| w.fingerprint(hasher));
        hasher.finish()
    }

    /// Blames a thread that loops, if there is one: those at barriers may just be waiting for it.
    fn deadlock(&self) -> Box<Trap> {
        let mut stuck: Vec<_> = self.warps.iter().flat_map(|w| w.stuck(self.grid)).collect();
        stuck.sort_by_key(|&(_, _, wait)| matches!(wait, Wait::Barrier { .. }));
        let (actor, lane, wait) = stuck[0];
        let mut message = match wait {
            Wait::Barrier { id, .. } => {
                format!("deadlock: barrier {id} waits for threads that never arrive")
            }
            Wait::Gather | Wait::Members(_) => {
                "deadlock: a warp-wide instruction waits for lanes that never arrive".to_owned()
            }
            Wait::Ready | Wait::Turn => {
                "deadlock: a loop waits for something that nothing will change".to_owned()
            }
        };
        if let Some((other, ..)) = stuck.iter().find(|other| other.0.site != actor.site) {
            let location = self.grid.program.location(other.site);
            message += &format!("; other threads wait at {location}");
        }
        actor.trap(FaultKind::Deadlock, lane, message)
    }
}
