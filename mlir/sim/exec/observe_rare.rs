//! The sanitizer's view of the memory that few kernels use: their stacks, and other blocks' memory.

use super::{Context, Mask, Outcome, Region, Span, each_lane, has_lane};
use crate::{
    memory::POISON,
    sanitize::{Effect, Hazard},
};

impl Context<'_> {
    /// Only a read of nothing but unwritten bytes is a fault: compilers copy padding.
    #[inline(never)]
    pub fn check_local_read(&mut self, span: &Span) -> Outcome {
        let shadow = self.local.skip(self.grid.stacks_bytes());
        self.check_lanes(span.lanes, span.access, "local", |_, lane| {
            let mut bytes = span.offset(lane)..span.offset(lane) + span.width as usize;
            match bytes.all(|at| shadow.read::<u8>(at) == POISON) {
                true => Err(Hazard::Uninitialised),
                false => Ok(()),
            }
        })
    }

    #[inline(never)]
    pub fn note_local_write(&self, span: &Span) {
        if matches!(span.region, Region::Local) && self.block.sanitizer.is_some() {
            let shadow = self.local.skip(self.grid.stacks_bytes());
            for lane in each_lane(span.lanes) {
                shadow.slice(span.offset(lane), span.width as usize).fill(0);
            }
        }
    }

    /// For a kernel that can name other blocks' memory. `changing` has the lanes of a write whose
    /// values differ from what is there.
    #[inline(never)]
    pub fn check_in_cluster(&mut self, span: &Span, changing: Mask) -> Outcome {
        let (Some(shadow), Region::Shared | Region::Peer(_)) =
            (self.peers.memory.shadow(), span.region)
        else {
            return Ok(());
        };
        let (owner, party) = (self.owner(span)?, self.party(span.access));
        let (width, is_own) = (span.width as usize, owner == self.peers.rank);
        for lane in each_lane(span.lanes) {
            let effect = match (span.access.is_write(), has_lane(changing, lane)) {
                (false, _) => Effect::Reads,
                (true, true) => Effect::Changes,
                (true, false) => Effect::Confirms,
            };
            let (party, offset) = (party.lane(lane), span.offset(lane));
            let mut outcome = match party.is_strong {
                true => Ok(()),
                false => shadow
                    .borrow_mut()
                    .access(party, (owner, is_own), offset, width, effect),
            };
            let peer = self.peers.get_mut(owner);
            if let Some(checks) = peer.and_then(|peer| peer.sanitizer.as_mut()) {
                let is_write = span.access.is_write();
                outcome = outcome.and(checks.shared.visit(offset, width, is_write));
            }
            outcome.or_else(|hazard| self.report(hazard, lane, span.access, "shared"))?;
        }
        Ok(())
    }
}
