//! The graph that the caller is capturing a stream into.
//!
//! Everything here needs the device to be current.

use std::{ptr, slice};

use super::{
    loader::Release,
    status::Doing,
    sys::{self, hipGraph_t, hipGraphNode_t},
};
use crate::{
    error::{Error, Result},
    graphs::GraphLife,
    handles::{Event, Stream, raw},
};

/// A place in a capture, as one of its streams has reached it.
pub(super) struct Place {
    pub capture: u64,
    graph: hipGraph_t,
    /// The nodes that the stream's next one comes after.
    ends: Vec<hipGraphNode_t>,
}

impl Place {
    /// `None` unless the stream is being captured.
    pub fn of(stream: Stream) -> Result<Option<Self>> {
        let (mut status, mut capture) = (sys::hipStreamCaptureStatusNone, 0);
        let (mut graph, mut ends, mut count) = (ptr::null_mut(), ptr::null(), 0);
        // SAFETY: the stream is live. HIP's list of nodes is good until the stream is next used.
        let ends = unsafe {
            let (on, status, capture) = (raw(stream.0), &mut status, &mut capture);
            sys::hipStreamGetCaptureInfo_v2(on, status, capture, &mut graph, &mut ends, &mut count)
                .doing("use the stream")?;
            match count {
                0 => Vec::new(),
                _ => slice::from_raw_parts(ends, count).to_vec(),
            }
        };
        match status {
            sys::hipStreamCaptureStatusNone => Ok(None),
            sys::hipStreamCaptureStatusActive => Ok(Some(Self {
                capture,
                graph,
                ends,
            })),
            _ => Err(Error::broken_capture()),
        }
    }

    fn require(stream: Stream) -> Result<Self> {
        Self::of(stream)?.ok_or_else(Error::ended_capture)
    }

    /// Has the stream's next node come after this place too. A wait for an event would say the same,
    /// but if HIP then finds that forked streams have waited for each other, it recurses for ever.
    pub fn precede(&mut self, stream: Stream) -> Result<()> {
        if Self::of(stream)?.is_none_or(|other| other.capture != self.capture) {
            let why = "the library's own stream is being captured, and this stream is not";
            return Err(Error::Argument(why.into()));
        }
        let (nodes, count) = (self.ends.as_mut_ptr(), self.ends.len());
        let adds = sys::hipStreamAddCaptureDependencies;
        // SAFETY: the nodes are of the stream's graph.
        unsafe { sys::hipStreamUpdateCaptureDependencies(raw(stream.0), nodes, count, adds) }
            .doing("order the captured calls")
    }
}

/// Gives the graph a user object, which its copies and instances then hold too.
pub(super) fn watch(stream: Stream, release: Release) -> Result<GraphLife> {
    if release < (6, 2) {
        return Err(Error::Argument(
            "a call can be captured only from ROCm 6.2, since no earlier one says when the \
             graph's memory may be freed"
                .into(),
        ));
    }
    let graph = Place::require(stream)?.graph;
    let ((life, owner, end), mut object) = (GraphLife::begin(), ptr::null_mut());
    let (never_awaited, moves) = (
        sys::hipUserObjectNoDestructorSync,
        sys::hipGraphUserObjectMove,
    );
    let action = "tie memory to the captured graph";
    // SAFETY: the graph is live while it is captured, and takes the object's one reference.
    unsafe {
        sys::hipUserObjectCreate(&mut object, owner, end, 1, never_awaited).doing(action)?;
        sys::hipGraphRetainUserObject(graph, object, 1, moves).doing(action)?;
    }
    Ok(life)
}

/// It adds the node itself, since HIP has CUDA's flag for this only from 6.4.
pub(super) fn record_in_replays(stream: Stream, event: Event) -> Result<()> {
    let (Place { graph, ends, .. }, mut node) = (Place::require(stream)?, ptr::null_mut());
    let (action, replaces) = ("record an event", sys::hipStreamSetCaptureDependencies);
    // SAFETY: the event is live, and the nodes are of the stream's graph.
    unsafe {
        sys::hipGraphAddEventRecordNode(&mut node, graph, ends.as_ptr(), ends.len(), raw(event.0))
            .doing(action)?;
        sys::hipStreamUpdateCaptureDependencies(raw(stream.0), &mut node, 1, replaces).doing(action)
    }
}
