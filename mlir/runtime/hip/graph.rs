//! A batch as a HIP graph, whose nodes form one chain.
//!
//! Everything here needs the device to be current. HIP copies a node's parameters, and the values
//! that they point to, before it returns.

use std::ptr;

use slab::Slab;

use super::{
    loader::Release,
    module::Module,
    status::Doing,
    sys::{self, dim3, hipGraph_t, hipGraphExec_t, hipKernelNodeParams},
};
use crate::{
    error::Result,
    graphs::{Batch, Command, Reuse},
    handles::{Stream, raw},
    launch::point_to,
};

const ACTION: &str = "build a graph";

/// No release may update a graph: each update takes device memory until the graph is destroyed.
/// Before 6.2, destroying one does not wait for its launches. From 7.2, AMD's users report that
/// replays read stale memory.
pub(super) fn reuse(release: Release) -> Reuse {
    match ((6, 2)..(7, 2)).contains(&release) {
        true => Reuse::Repeats,
        false => Reuse::Never,
    }
}

pub(super) struct Graph {
    source: hipGraph_t,
    instance: hipGraphExec_t,
}

impl Graph {
    pub fn build(modules: &Slab<Module>, batch: &Batch) -> Result<Self> {
        let (mut source, instance) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: 0 is the only valid flag.
        unsafe { sys::hipGraphCreate(&mut source, 0) }.allocating(0, ACTION)?;
        let mut graph = Self { source, instance };
        let (mut node, mut pointers) = (ptr::null_mut(), Vec::new());
        for position in 0..batch.len() {
            let (after, count) = (&{ node }, position.min(1));
            // SAFETY: the previous node is of this graph, and the batch holds the arguments.
            let added = unsafe {
                match batch.command(position) {
                    Command::Copy { to, from, bytes } => {
                        let (to, from) = (raw(to as usize), raw(from as usize));
                        let kind = sys::hipMemcpyDeviceToDevice;
                        sys::hipGraphAddMemcpyNode1D(
                            &mut node, source, after, count, to, from, bytes, kind,
                        )
                    }
                    Command::Launch(launch) => {
                        let sizes = |[x, y, z]: [u32; 3]| dim3 { x, y, z };
                        let kernel = hipKernelNodeParams {
                            // The header speaks of a host function, and HIP takes a module's too.
                            func: modules[launch.module].functions[launch.index].handle,
                            gridDim: sizes(launch.shape.grid),
                            blockDim: sizes(launch.shape.block),
                            sharedMemBytes: launch.shape.dynamic_shared_bytes,
                            kernelParams: point_to(launch.arguments, &mut pointers),
                            extra: ptr::null_mut(),
                        };
                        sys::hipGraphAddKernelNode(&mut node, source, after, count, &kernel)
                    }
                }
            };
            added.allocating(0, ACTION)?;
        }
        // After a failure, HIP may have stored anything.
        let mut instance = ptr::null_mut();
        // SAFETY: the graph is whole.
        unsafe { sys::hipGraphInstantiateWithFlags(&mut instance, source, 0) }
            .allocating(0, ACTION)?;
        graph.instance = instance;
        Ok(graph)
    }

    pub fn launch(&self, stream: Stream) -> Result<()> {
        // SAFETY: both are live.
        unsafe { sys::hipGraphLaunch(self.instance, raw(stream.0)) }.doing("launch a graph")
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: both are ours. HIP keeps an instance until its launches have run.
        unsafe {
            if !self.instance.is_null() {
                sys::hipGraphExecDestroy(self.instance);
            }
            sys::hipGraphDestroy(self.source);
        }
    }
}
