//! Streams and events: what each new piece of work comes after.

use std::{ffi::c_uint, mem};

use crate::{
    gpu::Gpu,
    handles::{Handle, Ordinal},
    machine::Machine,
    objects::{Event, Stream, StreamKind as Kind, Ticket, Work},
    pending::Node,
    process::this_thread,
    status::Status,
};

pub const LEGACY: Handle = 1;
const PER_THREAD: Handle = 2;

impl<M: Machine> Gpu<M> {
    pub(crate) fn stream(&mut self, handle: Handle) -> Result<&mut Stream, Status> {
        let (thread, kind) = match handle {
            0 | LEGACY => (None, Kind::Legacy),
            PER_THREAD => (Some(this_thread()), Kind::Blocking),
            _ => return self.streams.get(handle),
        };
        let fresh = self.new_stream(kind);
        let defaults = &mut self.contexts[self.current].default_streams;
        Ok(defaults.entry(thread).or_insert(fresh))
    }

    fn new_stream(&mut self, kind: Kind) -> Stream {
        Stream {
            id: self.new_id(),
            context: self.current,
            kind,
            last: None,
        }
    }

    pub fn enqueue(&mut self, stream: Handle, work: Work<M::Launch>) -> Result<(), Status> {
        match self.capture_of(stream)? {
            Some(capture) => self.capture_work(capture, stream, work),
            None => self.enqueue_after(stream, None, work).map(drop),
        }
    }

    /// For a stream that is not being captured.
    pub(crate) fn enqueue_after(
        &mut self,
        stream: Handle,
        others: impl IntoIterator<Item = Ticket>,
        work: Work<M::Launch>,
    ) -> Result<Ticket, Status> {
        self.require_no_implicit_capture(stream)?;
        let &mut Stream {
            id,
            context,
            kind,
            last,
        } = self.stream(stream)?;
        let shared = &mut self.contexts[context];
        let mut after = Vec::from_iter(last.into_iter().chain(others));
        match kind {
            Kind::Legacy => after.extend(mem::take(&mut shared.last_on_blocking).into_values()),
            Kind::Blocking => after.extend(shared.default_streams.get(&None).and_then(|s| s.last)),
            Kind::NonBlocking => {}
        }
        let ticket = self.pending.push(Node {
            context,
            after,
            work,
        });
        if kind == Kind::Blocking {
            shared.last_on_blocking.insert(id, ticket);
        }
        self.stream(stream)?.last = Some(ticket);
        Ok(ticket)
    }

    /// What a wait for the stream waits for.
    fn end_of(&mut self, stream: Handle) -> Result<Option<Ticket>, Status> {
        self.require_uncaptured(stream)?;
        self.require_no_implicit_capture(stream)?;
        self.require_safe()?;
        if self.stream(stream)?.kind == Kind::Legacy {
            let blocking = self.contexts[self.current].last_on_blocking.values();
            if blocking
                .copied()
                .any(|ticket| self.pending.contains(ticket))
            {
                self.enqueue(stream, Work::Wait)?;
            }
        }
        Ok(self.stream(stream)?.last)
    }

    pub fn finish_stream(&mut self, stream: Handle) -> Result<(), Status> {
        self.end_of(stream).and_then(|end| self.finish(end))
    }

    /// What a wait for the event waits for.
    fn record_of(&mut self, event: Handle) -> Result<Option<Ticket>, Status> {
        self.require_uncaptured_event(event)?;
        self.require_safe()?;
        Ok(self.events.get(event)?.recorded)
    }

    pub(crate) fn note_record(&mut self, event: Handle, ticket: Ticket) -> Result<(), Status> {
        let event = self.events.get(event)?;
        (event.recorded, event.reached, event.captured) = (Some(ticket), None, None);
        Ok(())
    }

    /// Pending work is not ready when it is first asked about. A host that polls must get on.
    fn query(&mut self, goal: Option<Ticket>) -> Result<(), Status> {
        match goal.filter(|&ticket| self.pending.contains(ticket)) {
            Some(ticket) if self.queried.insert(ticket) => Err(Status::NotReady),
            _ => self.finish(goal),
        }
    }

    pub fn create_stream(&mut self, stream: &mut Handle, flags: c_uint) -> Result<(), Status> {
        let new = self.new_stream(match flags {
            0 => Kind::Blocking,
            1 => Kind::NonBlocking,
            _ => return Err(Status::InvalidValue),
        });
        *stream = self.streams.insert(new);
        Ok(())
    }

    /// The stream's work stays pending, unless it `waits`.
    pub fn destroy_stream(&mut self, stream: Handle, waits: bool) -> Result<(), Status> {
        let last = self.streams.remove(stream)?.last;
        self.finish(last.filter(|_| waits))
    }

    pub fn stream_id(&mut self, stream: Handle) -> Result<u64, Status> {
        self.require_uncaptured(stream)?;
        Ok(self.stream(stream)?.id)
    }

    pub fn context_of(&mut self, stream: Handle) -> Result<Ordinal, Status> {
        Ok(self.stream(stream)?.context)
    }

    pub fn query_stream(&mut self, stream: Handle) -> Result<(), Status> {
        self.end_of(stream).and_then(|end| self.query(end))
    }

    pub fn queue_wait(&mut self, stream: Handle, event: Handle) -> Result<(), Status> {
        if self.capture_of(stream)?.is_some() || self.events.get(event)?.captured.is_some() {
            return self.capture_wait(stream, event);
        }
        let recorded = self.events.get(event)?.recorded;
        self.enqueue_after(stream, recorded, Work::Wait).map(drop)
    }

    pub fn create_event(&mut self, event: &mut Handle, flags: c_uint) -> Result<(), Status> {
        const DISABLE_TIMING: c_uint = 2;
        *event = self.events.insert(Event {
            context: self.current,
            is_timed: flags & DISABLE_TIMING == 0,
            recorded: None,
            reached: None,
            captured: None,
        });
        Ok(())
    }

    pub fn destroy_event(&mut self, event: Handle) -> Result<(), Status> {
        self.events.remove(event).map(drop)
    }

    /// In a capture, a plain record only names a place in the graph. An external one is a node.
    pub fn record(&mut self, event: Handle, stream: Handle, flags: c_uint) -> Result<(), Status> {
        const EXTERNAL: c_uint = 1;
        if self.stream(stream)?.context != self.events.get(event)?.context {
            return Err(Status::InvalidHandle);
        }
        match (self.capture_of(stream)?, flags) {
            (None, 0) => {
                let ticket = self.enqueue_after(stream, None, Work::Record { event })?;
                self.note_record(event, ticket)
            }
            (Some(capture), 0) => {
                let nodes = self.captured_ends(capture, stream)?.clone();
                self.events.get(event)?.captured = Some((capture, nodes));
                Ok(())
            }
            (Some(_), EXTERNAL) => self.enqueue(stream, Work::Record { event }),
            _ => Err(Status::InvalidValue),
        }
    }

    pub fn finish_event(&mut self, event: Handle) -> Result<(), Status> {
        self.record_of(event).and_then(|record| self.finish(record))
    }

    pub fn query_event(&mut self, event: Handle) -> Result<(), Status> {
        self.record_of(event).and_then(|record| self.query(record))
    }

    /// In milliseconds.
    pub fn elapsed(&mut self, start: Handle, end: Handle) -> Result<f32, Status> {
        let mut reached = |event| match self.events.get(event)? {
            event if event.is_timed && event.recorded.is_some() => {
                event.reached.ok_or(Status::NotReady)
            }
            _ => Err(Status::InvalidHandle),
        };
        Ok((reached(end)? - reached(start)?).as_secs_f32() * 1e3)
    }
}
