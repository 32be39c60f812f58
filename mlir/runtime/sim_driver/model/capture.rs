//! Stream capture, and the calls that break one.

use std::{
    collections::{HashMap, HashSet},
    ffi::c_uint,
    mem,
};

use crate::{
    gpu::Gpu,
    handles::Handle,
    machine::Machine,
    objects::{Capture, CaptureMode, StreamKind, Work},
    process::this_thread,
    status::{Status, explain},
};

impl<M: Machine> Gpu<M> {
    /// The id of the capture that the stream is in.
    pub fn capture_of(&mut self, stream: Handle) -> Result<Option<u64>, Status> {
        let stream = self.stream(stream)?.id;
        let mut captures = self.captures.iter();
        let found = captures.find(|(_, capture)| capture.ends.contains_key(&stream));
        Ok(found.map(|(&id, _)| id))
    }

    /// Fails with `status` if any capture is affected, and invalidates each that is.
    fn break_captures(
        &mut self,
        is_affected: impl Fn(u64, &Capture) -> bool,
        why: &str,
        status: Status,
    ) -> Result<(), Status> {
        let mut outcome = Ok(());
        for (&id, capture) in &mut self.captures {
            if is_affected(id, capture) {
                (capture.is_invalid, outcome) = (true, Err(status));
            }
        }
        outcome.map_err(|status| explain(why, status))
    }

    /// For an allocation, a wait and the like, which the modes of this thread and of a capture must allow.
    pub fn require_safe(&mut self) -> Result<(), Status> {
        let thread = this_thread();
        let own = self.capture_modes.get(&thread).copied().unwrap_or_default();
        let forbids = |_, capture: &Capture| match (own, capture.mode) {
            (CaptureMode::Relaxed, _) | (_, CaptureMode::Relaxed) => false,
            (CaptureMode::Global, CaptureMode::Global) => true,
            _ => capture.thread == thread,
        };
        let why = "this call is not allowed during a capture, but in the relaxed mode";
        self.break_captures(forbids, why, Status::CaptureUnsupported)
    }

    pub(crate) fn require_uncaptured(&mut self, stream: Handle) -> Result<(), Status> {
        let own = self.capture_of(stream)?;
        let why = "this call is not allowed on a stream that is being captured";
        self.break_captures(|id, _| own == Some(id), why, Status::CaptureUnsupported)
    }

    pub(crate) fn require_context_uncaptured(&mut self) -> Result<(), Status> {
        let (current, why) = (self.current, "a stream of the context is being captured");
        let is_here = |_, capture: &Capture| capture.context == current;
        self.break_captures(is_here, why, Status::CaptureUnsupported)
    }

    /// The legacy stream would come after a blocking one that is being captured.
    pub(crate) fn require_no_implicit_capture(&mut self, stream: Handle) -> Result<(), Status> {
        let implied = self.implied_captures(stream)?;
        let why = "the legacy stream is used while a blocking stream is being captured";
        self.break_captures(|id, _| implied.contains(&id), why, Status::CaptureImplicit)
    }

    fn implied_captures(&mut self, stream: Handle) -> Result<Vec<u64>, Status> {
        let (is_legacy, current) = (
            self.stream(stream)?.kind == StreamKind::Legacy,
            self.current,
        );
        let is_implied =
            |it: &Capture| is_legacy && it.has_blocking_stream && it.context == current;
        let captures = self.captures.iter().filter(|(_, it)| is_implied(it));
        Ok(captures.map(|(&id, _)| id).collect())
    }

    pub(crate) fn require_uncaptured_event(&mut self, event: Handle) -> Result<(), Status> {
        let Some((own, _)) = self.events.get(event)?.captured else {
            return Ok(());
        };
        let why = "the event was last recorded in a capture";
        self.break_captures(|id, _| id == own, why, Status::CapturedEvent)?;
        Err(explain(why, Status::CapturedEvent))
    }

    /// The nodes that the next one on a captured stream comes after.
    pub(crate) fn captured_ends(
        &mut self,
        id: u64,
        stream: Handle,
    ) -> Result<&mut Vec<usize>, Status> {
        let stream = self.stream(stream)?;
        let (key, is_blocking) = (stream.id, stream.kind != StreamKind::NonBlocking);
        let capture = self.captures.get_mut(&id).filter(|it| !it.is_invalid);
        let capture = capture.ok_or(Status::CaptureInvalidated)?;
        capture.has_blocking_stream |= is_blocking;
        Ok(capture.ends.entry(key).or_default())
    }

    pub(crate) fn capture_work(
        &mut self,
        id: u64,
        stream: Handle,
        work: Work<M::Launch>,
    ) -> Result<(), Status> {
        let after = self.captured_ends(id, stream)?.clone();
        let context = self.stream(stream)?.context;
        let node = self.add_node(self.captures[&id].graph, context, after, work)?;
        self.captured_ends(id, stream).map(|it| *it = vec![node])
    }

    /// A wait for an event, where the stream or the event is in a capture. The stream joins that.
    pub(crate) fn capture_wait(&mut self, stream: Handle, event: Handle) -> Result<(), Status> {
        let own = self.capture_of(stream)?;
        let (other, nodes) = self.events.get(event)?.captured.clone().unzip();
        let is_either = |id, _: &_| [own, other].contains(&Some(id));
        match other.filter(|id| self.captures.contains_key(id)) {
            Some(id) if own.is_none_or(|own| own == id) => {
                self.captured_ends(id, stream)?
                    .extend(nodes.into_iter().flatten());
                Ok(())
            }
            Some(_) => self.break_captures(is_either, "two captures meet", Status::CaptureMerge),
            None => {
                let why = "a wait crosses the boundary of a capture";
                self.break_captures(is_either, why, Status::CaptureIsolation)?;
                Err(explain(why, Status::CapturedEvent))
            }
        }
    }

    /// Whether the origin comes after the work on every stream of the capture.
    fn is_joined(&mut self, capture: &Capture) -> Result<bool, Status> {
        let nodes = &self.graphs.get(capture.graph)?.nodes;
        let (mut reached, mut next) = (HashSet::new(), capture.ends[&capture.origin].clone());
        while let Some(node) = next.pop() {
            if reached.insert(node) {
                next.extend(&nodes[node].after);
            }
        }
        Ok((capture.ends.values().flatten()).all(|node| reached.contains(node)))
    }

    pub fn exchange_capture_mode(&mut self, mode: &mut CaptureMode) -> Result<(), Status> {
        mem::swap(mode, self.capture_modes.entry(this_thread()).or_default());
        Ok(())
    }

    pub fn begin_capture(&mut self, handle: Handle, mode: CaptureMode) -> Result<(), Status> {
        if self.capture_of(handle)?.is_some() {
            return Err(Status::IllegalState);
        }
        let stream = self.stream(handle)?;
        if stream.kind == StreamKind::Legacy {
            return Err(Status::CaptureUnsupported);
        }
        let capture = Capture {
            context: stream.context,
            mode,
            thread: this_thread(),
            origin: stream.id,
            ends: HashMap::from([(stream.id, Vec::new())]),
            has_blocking_stream: stream.kind == StreamKind::Blocking,
            is_invalid: false,
            graph: self.new_graph(),
        };
        let id = self.new_id();
        self.captures.insert(id, capture);
        Ok(())
    }

    pub fn end_capture(&mut self, stream: Handle, graph: &mut Handle) -> Result<(), Status> {
        *graph = 0;
        let id = self.capture_of(stream)?.ok_or(Status::IllegalState)?;
        let (stream, capture) = (self.stream(stream)?.id, &self.captures[&id]);
        if stream != capture.origin {
            return Err(Status::CaptureUnmatched);
        } else if capture.thread != this_thread() && capture.mode != CaptureMode::Relaxed {
            return Err(Status::CaptureWrongThread);
        }
        let capture = self.captures.remove(&id).ok_or(Status::IllegalState)?;
        let failure = match (capture.is_invalid, self.is_joined(&capture)?) {
            (true, _) => Status::CaptureInvalidated,
            (false, false) => Status::CaptureUnjoined,
            (false, true) => {
                *graph = capture.graph;
                return Ok(());
            }
        };
        self.graphs.remove(capture.graph).and(Err(failure))
    }

    /// Gives the nodes that the stream's next one comes after.
    pub fn describe_capture(
        &mut self,
        stream: Handle,
        status: &mut c_uint,
        id: Option<&mut u64>,
        graph: Option<&mut Handle>,
    ) -> Result<Vec<Handle>, Status> {
        if !self.implied_captures(stream)?.is_empty() {
            return Err(Status::CaptureImplicit);
        }
        *status = 0;
        let Some(found) = self.capture_of(stream)? else {
            return Ok(Vec::new());
        };
        let (stream, capture) = (self.stream(stream)?.id, &self.captures[&found]);
        *status = 1 + c_uint::from(capture.is_invalid);
        *id.unwrap_or(&mut 0) = found;
        *graph.unwrap_or(&mut 0) = capture.graph;
        let (graph, ends) = (self.graphs.get(capture.graph)?, &capture.ends[&stream]);
        Ok(ends.iter().map(|&node| graph.handle(node)).collect())
    }

    /// Has the stream's next node come after `nodes`, and if it `replaces` after no others.
    pub fn follow_nodes(
        &mut self,
        stream: Handle,
        nodes: &[Handle],
        replaces: bool,
    ) -> Result<(), Status> {
        let id = self.capture_of(stream)?.ok_or(Status::IllegalState)?;
        let graph = self.graphs.get(self.captures[&id].graph)?;
        let positions = graph.positions(nodes)?;
        let ends = self.captured_ends(id, stream)?;
        ends.retain(|end| !replaces && !positions.contains(end));
        ends.extend(positions);
        Ok(())
    }
}
