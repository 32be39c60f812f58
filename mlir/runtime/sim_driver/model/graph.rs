//! Graphs, their instances and their user objects.

use std::{
    ffi::{c_uint, c_void},
    sync::Arc,
};

use crate::{
    gpu::Gpu,
    handles::{Handle, Ordinal},
    machine::Machine,
    objects::{Graph, GraphNode, Instance, UserObject, Work},
    pending::Node,
    status::{Status, explain},
};

/// A node's handle has the id of its graph above this many bits, and its position below.
const NODE_BITS: u32 = 32;

impl<L> Graph<L> {
    pub(crate) fn handle(&self, position: usize) -> Handle {
        (self.id as usize) << NODE_BITS | position
    }

    pub(crate) fn positions(&self, nodes: &[Handle]) -> Result<Vec<usize>, Status> {
        nodes.iter().map(|&node| self.position(node)).collect()
    }

    pub fn position(&self, node: Handle) -> Result<usize, Status> {
        let position = node % (1 << NODE_BITS);
        let is_own = (node >> NODE_BITS) as u64 == self.id && position < self.nodes.len();
        is_own.then_some(position).ok_or(Status::InvalidValue)
    }
}

impl<M: Machine> Gpu<M> {
    pub(crate) fn new_graph(&mut self) -> Handle {
        let id = self.new_id();
        self.graphs.insert(Graph {
            id,
            nodes: Vec::new(),
            objects: Vec::new(),
        })
    }

    /// Gives the node's position.
    pub(crate) fn add_node(
        &mut self,
        graph: Handle,
        context: Ordinal,
        after: Vec<usize>,
        work: Work<M::Launch>,
    ) -> Result<usize, Status> {
        let allocations = self.allocations_of(&work);
        let nodes = &mut self.graphs.get(graph)?.nodes;
        nodes.push(GraphNode {
            context,
            after,
            work,
            allocations,
        });
        Ok(nodes.len() - 1)
    }

    pub fn allocations_of(&self, work: &Work<M::Launch>) -> [Option<u64>; 2] {
        let id = |address| self.allocation_around(address).map(|(_, it)| it.id);
        match *work {
            Work::Copy { to, from, .. } if M::COPIES_HOLD_ALLOCATIONS => [to, from].map(id),
            _ => [None; 2],
        }
    }

    /// # Safety
    ///
    /// `after` holds `count` handles.
    pub unsafe fn add_node_by_handles(
        &mut self,
        node: &mut Handle,
        graph: Handle,
        (after, count): (*const Handle, usize),
        work: Work<M::Launch>,
    ) -> Result<(), Status> {
        // SAFETY: the caller vouches for the handles.
        let after = Vec::from_iter((0..count).map(|i| unsafe { after.add(i).read() }));
        let after = self.graphs.get(graph)?.positions(&after)?;
        let position = self.add_node(graph, self.current, after, work)?;
        self.graphs.get(graph).map(|it| *node = it.handle(position))
    }

    /// What a node does that copies within the device.
    pub fn copy_node(&self, to: u64, from: u64, bytes: u64) -> Result<Work<M::Launch>, Status> {
        self.require_known(to, bytes)?;
        self.require_known(from, bytes)?;
        let work = (bytes > 0).then_some(Work::Copy { to, from, bytes });
        work.ok_or(Status::InvalidValue)
    }

    pub fn create_graph(&mut self, graph: &mut Handle, flags: c_uint) -> Result<(), Status> {
        let is_valid = (flags == 0).then_some(()).ok_or(Status::InvalidValue);
        is_valid.map(|()| *graph = self.new_graph())
    }

    pub fn instantiate(&mut self, instance: &mut Handle, source: Handle) -> Result<(), Status> {
        let (graph, last) = (self.graphs.get(source)?.clone(), None);
        *instance = self.instances.insert(Instance {
            graph,
            source,
            last,
        });
        Ok(())
    }

    /// Its launches stay pending, and keep its user objects until they have run.
    pub fn destroy_instance(&mut self, instance: Handle) -> Result<(), Status> {
        self.require_safe()?;
        self.instances.remove(instance).map(drop)
    }

    pub fn launch_graph(&mut self, instance: Handle, stream: Handle) -> Result<(), Status> {
        self.require_uncaptured(stream)?;
        let Instance { graph, last, .. } = self.instances.get(instance)?;
        let (Graph { nodes, objects, .. }, previous) = (graph.clone(), *last);
        let context = self.stream(stream)?.context;
        for node in &nodes {
            if node.context != context {
                let why = "the graph and the stream are of different contexts";
                return Err(explain(why, Status::InvalidValue));
            } else if node.allocations != self.allocations_of(&node.work) {
                let why = "the memory of a copy in the graph has been freed";
                return Err(explain(why, Status::InvalidValue));
            }
        }
        let start = self.enqueue_after(stream, previous, Work::Wait)?;
        let mut tickets = Vec::with_capacity(nodes.len());
        for GraphNode { after, work, .. } in nodes {
            let after = after.iter().map(|&node| tickets[node]).chain([start]);
            let event = match work {
                Work::Record { event } => Some(event),
                _ => None,
            };
            let ticket = self.pending.push(Node {
                context,
                after: after.collect(),
                work,
            });
            event.map_or(Ok(()), |event| self.note_record(event, ticket))?;
            tickets.push(ticket);
        }
        let end = self.enqueue_after(stream, tickets, Work::Release(objects))?;
        self.instances.get(instance)?.last = Some(end);
        Ok(())
    }

    pub fn create_user_object(
        &mut self,
        object: &mut Handle,
        (data, destroy): (*mut c_void, Option<unsafe extern "C" fn(*mut c_void)>),
        references: c_uint,
        flags: c_uint,
    ) -> Result<(), Status> {
        const NO_DESTRUCTOR_SYNC: c_uint = 1;
        let destroy = destroy.filter(|_| references == 1 && flags == NO_DESTRUCTOR_SYNC);
        *object = self.objects.insert(Arc::new(UserObject {
            data: data.expose_provenance(),
            destroy: destroy.ok_or(Status::InvalidValue)?,
        }));
        Ok(())
    }

    /// It only moves the caller's one reference.
    pub fn retain_user_object(
        &mut self,
        graph: Handle,
        object: Handle,
        count: c_uint,
        flags: c_uint,
    ) -> Result<(), Status> {
        const MOVE: c_uint = 1;
        if (count, flags) != (1, MOVE) {
            return Err(Status::InvalidValue);
        }
        let objects = &mut self.graphs.get(graph)?.objects;
        self.objects.remove(object).map(|it| objects.push(it))
    }
}
