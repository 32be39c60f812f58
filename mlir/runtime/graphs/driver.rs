//! What a driver that has graphs adds.

use std::{
    ffi::c_void,
    sync::{Arc, Weak},
};

use super::batch::Batch;
use crate::{
    error::Result,
    handles::{Event, Stream},
};

pub type GraphId = usize;

/// Which batches a graph of the runtime's may serve.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Reuse {
    Never,
    /// Only the one that it was made of.
    Repeats,
    /// Any of the same structure, after an update.
    #[default]
    Updates,
}

pub trait Graphs {
    /// Queues the commands one by one.
    fn issue(&mut self, stream: Stream, batch: &Batch) -> Result<()>;

    fn reuse(&self) -> Reuse {
        Reuse::Updates
    }

    /// A graph that runs the commands in order.
    fn instantiate(&mut self, batch: &Batch) -> Result<GraphId>;

    /// Readies the graph for a launch of `batch`, which differs from its last at `changed`, and only
    /// in sizes and arguments. Launches that are queued stay as they were.
    fn update(&mut self, graph: GraphId, batch: &Batch, changed: &[usize]) -> Result<()>;

    fn launch_graph(&mut self, stream: Stream, graph: GraphId) -> Result<()>;

    /// Launches that are queued go on.
    fn destroy_graph(&mut self, graph: GraphId);

    /// If the caller is capturing the stream, a number that no other capture gets.
    fn capture_of(&mut self, stream: Stream) -> Result<Option<u64>>;

    /// The life of the graph that the stream is being captured into.
    fn watch_capture(&mut self, stream: Stream) -> Result<GraphLife>;

    /// Has each replay of that graph record the event at this point.
    fn record_in_replays(&mut self, stream: Stream, event: Event) -> Result<()>;
}

/// Lasts while a graph of the caller's, or a copy or an instance of it, exists or is running.
#[derive(Clone)]
pub struct GraphLife(Weak<()>);

impl GraphLife {
    /// It ends when the function is called on the pointer, as a driver does for a user object.
    pub fn begin() -> (Self, *mut c_void, unsafe extern "C" fn(*mut c_void)) {
        /// It runs on a thread of the driver's, and so may not call the driver.
        unsafe extern "C" fn end(owner: *mut c_void) {
            // SAFETY: the pointer is from `into_raw`, and the driver calls this once.
            drop(unsafe { Arc::<()>::from_raw(owner.cast()) });
        }
        let owner = Arc::new(());
        let life = Self(Arc::downgrade(&owner));
        (life, Arc::into_raw(owner).cast_mut().cast(), end)
    }

    pub fn is_over(&self) -> bool {
        self.0.strong_count() == 0
    }

    pub fn is(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}
