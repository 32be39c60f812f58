//! Runs pending work on the machine.

use std::{env, time::Instant};

use crate::{
    gpu::Gpu,
    handles::Ordinal,
    machine::Machine,
    objects::{MemoryKind, Ticket, Work},
    status::{Status, explain},
};

impl<M: Machine> Gpu<M> {
    /// Blocks the host until `goals` have run, and reports a fault of the current context.
    pub(crate) fn finish(&mut self, goals: impl IntoIterator<Item = Ticket>) -> Result<(), Status> {
        for (ticket, node) in self.pending.take(Vec::from_iter(goals)) {
            if self.contexts[node.context].fault.is_none() {
                self.contexts[node.context].fault = self.run(ticket, node.context, node.work).err();
            }
        }
        self.contexts[self.current].fault.map_or(Ok(()), Err)
    }

    /// The same for all work of the current context.
    pub fn finish_context(&mut self) -> Result<(), Status> {
        self.require_context_uncaptured()?;
        self.finish(self.pending.of_context(self.current))
    }

    fn run(
        &mut self,
        ticket: Ticket,
        context: Ordinal,
        work: Work<M::Launch>,
    ) -> Result<(), Status> {
        let copied = match work {
            Work::Launch(launch) => {
                let words = M::arguments(&launch).filter_map(|it| it.try_into().ok());
                (words.map(u64::from_le_bytes)).try_for_each(|it| self.require_own(context, it))?;
                return match env::var_os("DRYKILN_SIM_LOST") {
                    Some(_) => Err(Status::EccUncorrectable),
                    None => self.machine.run(&launch),
                };
            }
            // SAFETY: whoever queued the copy vouched for the host's memory until it has run.
            Work::Copy { to, from, bytes } => unsafe { self.machine.copy(to, from, bytes) },
            Work::Write { to, data } => self.machine.write(to, &data),
            Work::Fill { to, pattern, count } => {
                self.require_own(context, to)?;
                self.machine.fill(to, &pattern, count)
            }
            Work::Record { event } => {
                let event = self.events.get(event).ok();
                if let Some(event) = event.filter(|event| event.recorded == Some(ticket)) {
                    event.reached = Some(Instant::now());
                }
                Ok(())
            }
            Work::Wait => Ok(()),
            Work::Release(objects) => {
                drop(objects);
                Ok(())
            }
        };
        // The addresses were good when the copy was queued.
        copied.map_err(|error| explain(error, Status::IllegalAddress))
    }

    /// No device has access to its peers, so only a copy may cross between them.
    fn require_own(&self, context: Ordinal, address: u64) -> Result<(), Status> {
        match self.allocation_around(address) {
            Some((_, it)) if it.kind == MemoryKind::Device && it.context != context => {
                let why = format!("device {context} uses memory of device {}", it.context);
                Err(explain(why, Status::IllegalAddress))
            }
            _ => Ok(()),
        }
    }
}
