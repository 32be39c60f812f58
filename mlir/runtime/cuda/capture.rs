//! The graph that the caller is capturing a stream into.
//!
//! Everything here needs the device's context to be current.

use std::ptr;

use cudarc::driver::sys::{
    CUgraph, CUstreamCaptureStatus::*, CUuserObject_flags, CUuserObjectRetain_flags,
};

use super::api::{self, Doing};
use crate::{
    error::{Error, Result},
    graphs::GraphLife,
    handles::{Stream, raw},
};

/// The capture's id and its graph. Almost any other question would end the capture with an error.
pub(super) fn find(stream: Stream) -> Result<Option<(u64, CUgraph)>> {
    let (mut status, mut id, mut graph) = (CU_STREAM_CAPTURE_STATUS_NONE, 0, ptr::null_mut());
    // SAFETY: the stream is live, and the last two outputs are optional.
    unsafe {
        let (stream, nodes, count) = (raw(stream.0), ptr::null_mut(), ptr::null_mut());
        api::cuStreamGetCaptureInfo_v2(stream, &mut status, &mut id, &mut graph, nodes, count)
    }
    .doing("use the stream")?;
    match status {
        CU_STREAM_CAPTURE_STATUS_NONE => Ok(None),
        CU_STREAM_CAPTURE_STATUS_ACTIVE => Ok(Some((id, graph))),
        CU_STREAM_CAPTURE_STATUS_INVALIDATED => Err(Error::broken_capture()),
    }
}

/// Gives the graph a user object, which its copies and instances then hold too.
pub(super) fn watch(stream: Stream) -> Result<GraphLife> {
    let (_, graph) = find(stream)?.ok_or_else(Error::ended_capture)?;
    let ((life, owner, end), mut object) = (GraphLife::begin(), ptr::null_mut());
    let never_awaited = CUuserObject_flags::CU_USER_OBJECT_NO_DESTRUCTOR_SYNC as u32;
    let moves = CUuserObjectRetain_flags::CU_GRAPH_USER_OBJECT_MOVE as u32;
    let action = "tie memory to the captured graph";
    // SAFETY: the graph is live while it is captured, and takes the object's one reference.
    unsafe {
        api::cuUserObjectCreate(&mut object, owner, Some(end), 1, never_awaited).doing(action)?;
        api::cuGraphRetainUserObject(graph, object, 1, moves).doing(action)?;
    }
    Ok(life)
}
