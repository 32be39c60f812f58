//! What the driver's handles stand for, as plain data.

use std::{collections::HashMap, ffi::c_void, sync::Arc, time::Instant};

use crate::handles::{Handle, Ordinal};

/// A piece of work's place in the order of issue.
pub type Ticket = u64;

#[derive(Clone)]
pub enum Work<L> {
    Launch(L),
    /// Each address is the device's or the host's.
    Copy {
        to: u64,
        from: u64,
        bytes: u64,
    },
    /// A copy from pageable memory, which the driver has staged.
    Write {
        to: u64,
        data: Vec<u8>,
    },
    Fill {
        to: u64,
        pattern: Vec<u8>,
        count: u64,
    },
    Record {
        event: Handle,
    },
    /// It only joins what it comes after.
    Wait,
    /// The same, at the end of a graph's launch.
    Release(Vec<Arc<UserObject>>),
}

pub struct Allocation {
    pub id: u64,
    pub bytes: u64,
    pub kind: MemoryKind,
    pub context: Ordinal,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MemoryKind {
    Device,
    Managed,
    Registered,
}

pub(crate) struct Stream {
    pub id: u64,
    pub context: Ordinal,
    pub kind: StreamKind,
    pub last: Option<Ticket>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum StreamKind {
    /// It waits for the blocking streams, and they for it.
    Legacy,
    Blocking,
    NonBlocking,
}

pub(crate) struct Event {
    pub context: Ordinal,
    pub is_timed: bool,
    pub recorded: Option<Ticket>,
    pub reached: Option<Instant>,
    /// If it was last recorded in a capture: the id of that, and the nodes before the record.
    pub captured: Option<(u64, Vec<usize>)>,
}

#[derive(Clone)]
pub struct Graph<L> {
    /// Its instances have the same.
    pub id: u64,
    /// Each comes after earlier ones only.
    pub nodes: Vec<GraphNode<L>>,
    pub objects: Vec<Arc<UserObject>>,
}

#[derive(Clone)]
pub struct GraphNode<L> {
    pub context: Ordinal,
    pub after: Vec<usize>,
    pub work: Work<L>,
    /// For a copy, the ids of the allocations at its ends when it was given them.
    pub allocations: [Option<u64>; 2],
}

/// A graph that can be launched.
pub struct Instance<L> {
    pub graph: Graph<L>,
    /// The handle of the graph that it was made from.
    pub source: Handle,
    /// The end of its latest launch, which the next comes after.
    pub last: Option<Ticket>,
}

pub(crate) struct Capture {
    pub graph: Handle,
    pub context: Ordinal,
    pub mode: CaptureMode,
    pub thread: u64,
    /// The id of the stream where it began.
    pub origin: u64,
    /// By the id of each of its streams, the nodes that the next one there comes after.
    pub ends: HashMap<u64, Vec<usize>>,
    pub has_blocking_stream: bool,
    pub is_invalid: bool,
}

/// `CUstreamCaptureMode` and `hipStreamCaptureMode`.
#[repr(u32)]
#[derive(Clone, Copy, Default, PartialEq)]
pub enum CaptureMode {
    #[default]
    Global,
    ThreadLocal,
    Relaxed,
}

pub struct UserObject {
    pub(crate) data: usize,
    pub(crate) destroy: unsafe extern "C" fn(*mut c_void),
}

impl Drop for UserObject {
    fn drop(&mut self) {
        // SAFETY: whoever made the object vouched for both.
        unsafe { (self.destroy)(std::ptr::with_exposed_provenance_mut(self.data)) }
    }
}
