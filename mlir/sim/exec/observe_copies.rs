//! Shows the profile and the sanitizer the copies that end later than their instruction.

use super::{Access, Context, Mask, Outcome, each_lane};
use crate::{memory::Bytes, sanitize::Sanitizer};

impl<'a> Context<'a> {
    /// Notes that each lane has issued a copy to some pieces of shared memory, of `width` bytes.
    #[inline(never)]
    pub fn begin_copy<I: IntoIterator<Item = u32>>(
        &mut self,
        lanes: Mask,
        offsets: impl Fn(usize) -> I,
        width: u32,
    ) -> Outcome {
        let (party, is_visitor) = (self.party(Access::Write), self.peers.is_visited);
        self.check_lanes(
            lanes,
            Access::Write,
            "shared",
            |Sanitizer { clocks, shared }, lane| {
                let mut offsets = offsets(lane).into_iter();
                offsets.try_for_each(|at| {
                    shared.begin_copy(
                        clocks,
                        party.lane(lane),
                        at as usize,
                        width as usize,
                        is_visitor,
                    )
                })
            },
        )
    }

    #[inline(never)]
    pub fn end_copy<I: IntoIterator<Item = u32>>(
        &mut self,
        lanes: Mask,
        offsets: impl Fn(usize) -> I,
        width: u32,
    ) {
        let party = self.party(Access::Write);
        if let Some(Sanitizer { clocks, shared }) = &mut self.block.sanitizer {
            for lane in each_lane(lanes) {
                for at in offsets(lane) {
                    shared.end_copy(clocks, party.lane(lane), at as usize, width as usize);
                }
            }
        }
    }

    /// The time of an asynchronous operation's issue, for [`Self::late_read`].
    pub fn issue_time(&mut self) -> u32 {
        self.block
            .sanitizer
            .as_mut()
            .map_or(0, |checks| checks.clocks.tick())
    }

    /// Notes that an asynchronous operation now reads these 16-byte chunks of shared memory.
    #[inline(never)]
    pub fn late_read(
        &mut self,
        lane: usize,
        mut offsets: impl Iterator<Item = u32>,
        issued: u32,
    ) -> Outcome {
        let party = self.party(Access::Read).lane(lane);
        self.check_lanes(1 << lane, Access::Read, "shared", |checks, _| {
            offsets.try_for_each(|at| {
                checks
                    .shared
                    .late_read(&checks.clocks, party, at as usize, issued)
            })
        })
    }

    /// Part of an asynchronous copy's source, read on behalf of a lane.
    pub fn read_global(&mut self, lane: usize, address: u64, length: usize) -> Outcome<Bytes<'a>> {
        let (allocation, offset) = self.global_range(lane, address, length, Access::Read)?;
        self.count_bulk(address, length);
        if let Some(shadow) = allocation.shadow.as_ref().filter(|s| s.checks_reads()) {
            let party = self.party(Access::Read).lane(lane);
            self.check_lanes(1 << lane, Access::Read, "global", |checks, _| {
                chunks(length).try_for_each(|(at, width)| {
                    shadow.read(
                        &checks.clocks,
                        party,
                        allocation.in_shadow(offset + at),
                        width,
                    )
                })
            })?;
        }
        Ok(allocation.storage.bytes().slice(offset, length))
    }

    /// Part of a bulk store, at an address aligned to 16.
    pub fn write_global(&mut self, lane: usize, address: u64, data: [u8; 16]) -> Outcome {
        let access = Access::Write;
        let (allocation, offset) = self.global_range(lane, address, data.len(), access)?;
        let bytes = allocation.storage.bytes();
        let store = || bytes.replace(offset, data);
        self.block.global_writes += 1;
        let (Some(shadow), Some(_)) = (&allocation.shadow, &self.block.sanitizer) else {
            if self.grid.memory.is_rehearsing() {
                allocation.preserve();
            }
            store();
            return Ok(());
        };
        let party = self.party(access).lane(lane);
        self.check_lanes(1 << lane, access, "global", |checks, _| {
            shadow.write(
                &checks.clocks,
                party,
                allocation.in_shadow(offset),
                data.len(),
                store,
            )
        })
    }

    pub fn count_bulk(&mut self, address: u64, length: usize) {
        if let Some(counters) = self.block.counters.get_mut(self.actor.site as usize) {
            counters.count_bulk(address, length as u64);
        }
    }
}

/// The offsets and widths of a range's 16-byte pieces.
fn chunks(length: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..length)
        .step_by(16)
        .map(move |at| (at, (length - at).min(16)))
}
