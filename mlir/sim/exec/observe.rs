//! Shows instructions and accesses to the profile and the sanitizer, and words what the latter finds.

use super::{Access, Context, Mask, Outcome, Region, Span, each_lane, mask_of};
use crate::{
    FaultKind,
    decode::Step,
    launch::coordinates,
    memory::{Allocation, Plain},
    sanitize::{Hazard, Party, Sanitizer},
};

impl<'a> Context<'a> {
    #[inline(always)]
    pub fn observe_step(&mut self, step: &Step, active: Mask) -> Outcome {
        if let Some(counters) = self.block.counters.get_mut(self.actor.site as usize) {
            counters.instructions += 1;
        }
        if self.block.sanitizer.is_none() || active == 0 {
            return Ok(());
        }
        self.observe_members(step);
        if self.warp.products.is_empty() {
            return Ok(());
        }
        let rows = step.consumes.iter().map(|&slot| self.registers.row(slot));
        let Some(site) = rows
            .filter_map(|row| self.warp.products.producer_of(row))
            .next()
        else {
            return Ok(());
        };
        let producer = self.location(site);
        let message = format!("the result of the wgmma at {producer} is used before its wait");
        let lane = active.trailing_zeros() as usize;
        Err(self.actor.trap(FaultKind::MissingWait, lane, message))
    }

    /// A warp-wide instruction is taken to order its lanes' accesses, both before and after it.
    #[inline(always)]
    pub fn observe_members(&mut self, step: &Step) {
        if step.members.is_some()
            && let Some(sanitizer) = &mut self.block.sanitizer
        {
            sanitizer.clocks.synchronise_warp(self.actor.warp);
        }
    }

    pub fn count(&mut self, span: &Span) {
        if let Some(counters) = self.block.counters.get_mut(self.actor.site as usize) {
            match span.region {
                Region::Global(..) => counters.count_global(&span.offsets, span.lanes, span.width),
                Region::Shared | Region::Peer(_) => {
                    counters.count_shared(&span.offsets, span.lanes, span.width)
                }
                Region::Local | Region::Parameters => {}
            }
        }
    }

    /// Comes before the write, which the sanitizer sees in [`Self::checked_store`].
    pub fn observe_write(&mut self, span: &Span) {
        self.count(span);
        if let Region::Global(allocation, _) = span.region
            && self.grid.memory.is_rehearsing()
        {
            allocation.preserve();
        }
    }

    pub fn observe_read(&mut self, span: &Span) -> Outcome {
        self.count(span);
        self.check_read(span)
    }

    pub fn check_read(&mut self, span: &Span) -> Outcome {
        if self.block.sanitizer.is_none() {
            return Ok(());
        }
        if self.grid.entry.reaches_peers {
            self.check_in_cluster(span, 0)?;
        }
        // The common widths get loops of their own.
        match span.width {
            4 => self.check_read_of(span, 4),
            16 => self.check_read_of(span, 16),
            width => self.check_read_of(span, width as usize),
        }
    }

    #[inline(always)]
    fn check_read_of(&mut self, span: &Span, width: usize) -> Outcome {
        let party = self.party(span.access);
        match span.region {
            Region::Local => self.check_local_read(span),
            Region::Shared => self.check_lanes(
                telling_readers(span),
                span.access,
                "shared",
                #[inline(always)]
                |checks, lane| {
                    checks
                        .shared
                        .read(&checks.clocks, party.lane(lane), span.offset(lane), width)
                },
            ),
            Region::Global(
                Allocation {
                    shadow: Some(shadow),
                    ..
                },
                start,
            ) if shadow.checks_reads() => self.check_lanes(
                span.lanes,
                span.access,
                "global",
                #[inline(always)]
                |checks, lane| {
                    shadow.read(
                        &checks.clocks,
                        party.lane(lane),
                        start + span.offset(lane),
                        width,
                    )
                },
            ),
            _ => self.check_lanes(0, span.access, "", |_, _| Ok(())),
        }
    }

    /// Stores a lane at a time, because a store that changes nothing is not a race.
    #[inline(never)]
    pub fn checked_store<T: Plain>(&mut self, span: &Span, values: &[T; 32]) -> Outcome {
        if self.grid.entry.reaches_peers {
            let changing = mask_of(|lane| span.bytes.read::<T>(span.offset(lane)) != values[lane]);
            self.check_in_cluster(span, changing)?;
        }
        let (party, width) = (self.party(span.access), size_of::<T>());
        let store = |lane: usize| span.bytes.replace(span.offset(lane), values[lane]);
        match span.region {
            Region::Shared => self.check_lanes(
                span.lanes,
                span.access,
                "shared",
                #[inline(always)]
                |checks, lane| {
                    let (party, offset) = (party.lane(lane), span.offset(lane));
                    checks
                        .shared
                        .write(&checks.clocks, party, offset, width, store(lane))
                },
            ),
            Region::Global(
                Allocation {
                    shadow: Some(shadow),
                    ..
                },
                start,
            ) => self.check_lanes(
                span.lanes,
                span.access,
                "global",
                #[inline(always)]
                |checks, lane| {
                    let (party, offset) = (party.lane(lane), start + span.offset(lane));
                    shadow.write(&checks.clocks, party, offset, width, || store(lane))
                },
            ),
            _ => {
                self.note_local_write(span);
                self.check_lanes(span.lanes, span.access, "", |_, lane| {
                    store(lane);
                    Ok(())
                })
            }
        }
    }

    /// The warp's first lane, at the current instruction.
    #[inline(always)]
    pub fn party(&self, access: Access) -> Party {
        Party {
            block: self.grid.other_blocks + self.block.index,
            thread: self.actor.thread(0),
            site: self.actor.site,
            is_strong: access.is_strong(),
            trusts_other_blocks: self.grid.entry.blocks_synchronise || self.grid.other_blocks > 0,
        }
    }

    /// Does nothing unless faults are looked for.
    #[inline(always)]
    pub fn check_lanes(
        &mut self,
        lanes: Mask,
        access: Access,
        memory: &str,
        mut check: impl FnMut(&mut Sanitizer, usize) -> Result<(), Hazard>,
    ) -> Outcome {
        let Some(sanitizer) = &mut self.block.sanitizer else {
            return Ok(());
        };
        let mut uninitialised = None;
        for lane in each_lane(lanes) {
            match check(sanitizer, lane) {
                Ok(()) => {}
                Err(Hazard::Uninitialised) => uninitialised = uninitialised.or(Some(lane)),
                Err(hazard) => return self.report(hazard, lane, access, memory),
            }
        }
        if access.is_strong() {
            sanitizer.clocks.strong_access(self.actor.warp);
            self.peers.memory.synchronise();
        }
        uninitialised.map_or(Ok(()), |lane| {
            self.report(Hazard::Uninitialised, lane, access, memory)
        })
    }

    #[cold]
    pub(super) fn report(
        &mut self,
        hazard: Hazard,
        lane: usize,
        access: Access,
        memory: &str,
    ) -> Outcome {
        let this = access.name();
        let (kind, message) = match hazard {
            Hazard::Uninitialised => {
                let message = format!("read of uninitialised {memory} memory");
                let trap = self.actor.trap(FaultKind::UninitialisedRead, lane, message);
                self.block.suspicion.get_or_insert(trap);
                return Ok(());
            }
            Hazard::Race {
                site,
                thread,
                block,
                was_write,
            } => {
                let that = if was_write { "write" } else { "read" };
                let mut by = format!("thread {:?}", self.thread_coordinates(thread));
                if let Some(block) = block {
                    by += &format!(
                        " of block {:?}",
                        coordinates(block - self.grid.other_blocks, self.grid.launch.grid)
                    );
                }
                let other = format!("the {that} by {by} at {}", self.location(site));
                let message =
                    format!("{memory}-memory race: nothing orders this {this} and {other}");
                (FaultKind::Race, message)
            }
            Hazard::InFlight { site } => {
                let copy = format!("the asynchronous copy at {}", self.location(site));
                let message = format!("{this} of the destination of {copy} before its wait");
                (FaultKind::MissingWait, message)
            }
            Hazard::Overwritten { site } => {
                let write = format!("the write at {}", self.location(site));
                let message = format!(
                    "{write} overwrites this asynchronous operation's source before its wait"
                );
                (FaultKind::MissingWait, message)
            }
        };
        Err(self.actor.trap(kind, lane, message))
    }
}

/// The lanes of a read that need checking. Of those that read one place, two tell as much as all:
/// whoever writes there is not both. Broadcasts repeat at a distance that is a power of two.
#[inline(always)]
fn telling_readers(span: &Span) -> Mask {
    let mut padded = [0; 64];
    padded[32..].copy_from_slice(&*span.offsets);
    for distance in [1, 2, 4, 8] {
        if span.offsets[31] == span.offsets[31 - distance] {
            let repeats = mask_of(|lane| span.offsets[lane] == padded[32 + lane - distance]);
            let seconds = repeats & span.lanes & span.lanes << distance;
            return span.lanes & !(seconds & seconds << distance);
        }
    }
    span.lanes
}
