//! Work that has been queued and has not run: a graph of plain data, for all streams together.
//!
//! Nothing runs until the host waits for it, or for something that must come after it. Where the
//! order is open, the newest goes first. So a wait that is missing gives the wrong order.

use std::collections::{BTreeMap, HashSet};

use crate::{
    handles::Ordinal,
    objects::{Ticket, Work},
};

pub(crate) struct Node<L> {
    pub context: Ordinal,
    pub after: Vec<Ticket>,
    pub work: Work<L>,
}

pub(crate) struct Pending<L> {
    nodes: BTreeMap<Ticket, Node<L>>,
    issued: Ticket,
}

impl<L> Default for Pending<L> {
    fn default() -> Self {
        let nodes = BTreeMap::new();
        Self { nodes, issued: 0 }
    }
}

impl<L> Pending<L> {
    pub fn push(&mut self, node: Node<L>) -> Ticket {
        self.issued += 1;
        self.nodes.insert(self.issued, node);
        self.issued
    }

    /// One that is no longer pending has run.
    pub fn contains(&self, ticket: Ticket) -> bool {
        self.nodes.contains_key(&ticket)
    }

    pub fn of_context(&self, context: Ordinal) -> Vec<Ticket> {
        let own = (self.nodes.iter()).filter(|(_, node)| node.context == context);
        own.map(|(&ticket, _)| ticket).collect()
    }

    /// Removes `goals` and all that they come after, in the order in which to run them.
    pub fn take(&mut self, mut goals: Vec<Ticket>) -> Vec<(Ticket, Node<L>)> {
        let (mut order, mut expanded) = (Vec::new(), HashSet::new());
        goals.sort_unstable();
        while let Some(&ticket) = goals.last() {
            match self.nodes.get_mut(&ticket) {
                Some(node) if expanded.insert(ticket) => {
                    node.after.sort_unstable();
                    goals.extend(&node.after);
                }
                _ => {
                    goals.pop();
                    order.extend(self.nodes.remove_entry(&ticket));
                }
            }
        }
        order
    }
}
