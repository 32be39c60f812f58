//! Launches and copies as graphs: those that the runtime makes of a call, and the caller's own.

mod batch;
mod cache;
mod driver;

pub(crate) use self::{
    batch::{Batch, Command},
    cache::GraphCache,
    driver::{GraphId, GraphLife, Graphs, Reuse},
};
