//! The state of a driver and its devices.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ffi::c_int,
    sync::Arc,
};

use crate::{
    handles::{Handles, Ordinal},
    machine::Machine,
    objects::{
        Allocation, Capture, CaptureMode, Event, Graph, Instance, Stream, Ticket, UserObject,
    },
    pending::Pending,
    status::Status,
};

pub struct Gpu<M: Machine> {
    /// All devices are this one, and `allocations` says whose memory is whose.
    pub machine: M,
    pub(crate) contexts: Vec<Context>,
    /// The context of the function that is being served.
    pub current: Ordinal,
    pub(crate) pending: Pending<M::Launch>,
    /// The work that a query has found pending.
    pub(crate) queried: HashSet<Ticket>,
    /// By address.
    pub(crate) allocations: BTreeMap<u64, Allocation>,
    pub(crate) streams: Handles<Stream>,
    pub(crate) events: Handles<Event>,
    pub graphs: Handles<Graph<M::Launch>>,
    pub instances: Handles<Instance<M::Launch>>,
    pub(crate) objects: Handles<Arc<UserObject>>,
    /// Those under way, by id.
    pub(crate) captures: BTreeMap<u64, Capture>,
    /// By thread.
    pub(crate) capture_modes: HashMap<u64, CaptureMode>,
    ids: u64,
}

#[derive(Default)]
pub(crate) struct Context {
    /// Each thread's, and under `None` the legacy one.
    pub default_streams: HashMap<Option<u64>, Stream>,
    /// What the next work on the legacy stream comes after, by the id of its stream.
    pub last_on_blocking: HashMap<u64, Ticket>,
    /// A fault of its work, which every later use of the context returns.
    pub fault: Option<Status>,
}

impl<M: Machine> Gpu<M> {
    /// The machine may number its own kinds of handle 3 and 4.
    pub fn new(machine: M, devices: usize) -> Self {
        Self {
            machine,
            contexts: (0..devices).map(|_| Context::default()).collect(),
            current: 0,
            pending: Pending::default(),
            queried: HashSet::new(),
            allocations: BTreeMap::new(),
            streams: Handles::new(1),
            events: Handles::new(2),
            graphs: Handles::new(5),
            instances: Handles::new(6),
            objects: Handles::new(7),
            captures: BTreeMap::new(),
            capture_modes: HashMap::new(),
            ids: 0,
        }
    }

    pub fn count_devices(&self, count: &mut c_int) -> Result<(), Status> {
        *count = self.contexts.len() as c_int;
        Ok(())
    }

    pub fn ordinal(&self, device: c_int) -> Result<Ordinal, Status> {
        let ordinal = usize::try_from(device).ok();
        let known = ordinal.filter(|&ordinal| ordinal < self.contexts.len());
        known.ok_or(Status::InvalidDevice)
    }

    /// Begins a function that works in a context.
    pub fn enter(&mut self, context: Ordinal) -> Result<(), Status> {
        self.current = context;
        self.contexts[context].fault.map_or(Ok(()), Err)
    }

    /// Unlike a handle, it is never given twice.
    pub fn new_id(&mut self) -> u64 {
        self.ids += 1;
        self.ids
    }
}
