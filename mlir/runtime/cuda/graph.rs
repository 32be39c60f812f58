//! A batch as a CUDA graph, whose nodes form one chain.
//!
//! Everything here needs the device's context to be current. The driver copies a node's parameters,
//! and the values that they point to, before it returns.

use std::{ffi::c_void, ptr};

use cudarc::driver::sys::{
    CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, CUDA_KERNEL_NODE_PARAMS, CUDA_MEMCPY3D, CUcontext,
    CUgraph, CUgraphDependencyType::CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC, CUgraphEdgeData,
    CUgraphExec, CUgraphNode, CUmemorytype::CU_MEMORYTYPE_DEVICE, CUpointer_attribute, CUresult,
};
use slab::Slab;

use super::{
    api::{self, Doing},
    module::Module,
};
use crate::{
    error::{Error, Result},
    graphs::{Batch, Command},
    handles::{Address, Stream, raw},
    launch::point_to,
};

/// What capture makes of a programmatic launch.
const PROGRAMMATIC: CUgraphEdgeData = CUgraphEdgeData {
    from_port: CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC as u8,
    to_port: 0,
    type_: CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC as u8,
    reserved: [0; 5],
};

pub(super) struct Graph {
    context: CUcontext,
    /// An instance's nodes are named by those of its source, which must therefore stay.
    source: CUgraph,
    instance: CUgraphExec,
    nodes: Vec<CUgraphNode>,
    /// The position of each copy, and the allocations at its ends.
    copies: Vec<(usize, [u64; 2])>,
    /// Reused by every node.
    pointers: Vec<*mut c_void>,
}

enum Parameters {
    Kernel(CUDA_KERNEL_NODE_PARAMS),
    Copy(CUDA_MEMCPY3D),
}

impl Graph {
    pub fn build(context: CUcontext, modules: &mut Slab<Module>, batch: &Batch) -> Result<Self> {
        let check = |result: CUresult| match result {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Err(Error::OutOfMemory { bytes: 0 }),
            _ => result.doing("build a graph"),
        };
        let mut source = ptr::null_mut();
        // SAFETY: 0 is the only valid flag.
        check(unsafe { api::cuGraphCreate(&mut source, 0) })?;
        let mut graph = Self {
            context,
            source,
            instance: ptr::null_mut(),
            nodes: Vec::with_capacity(batch.len()),
            copies: Vec::new(),
            pointers: Vec::new(),
        };
        for position in 0..batch.len() {
            let parameters = graph.parameters(modules, batch.command(position))?;
            let overlaps = overlaps(modules, batch, position);
            let previous = graph.nodes.last().filter(|_| !overlaps);
            let (after, count) = previous.map_or((ptr::null(), 0), |it| (ptr::from_ref(it), 1));
            let mut node = ptr::null_mut();
            // SAFETY: the previous node is of this graph, and the batch holds the arguments.
            check(unsafe {
                match &parameters {
                    Parameters::Kernel(kernel) => {
                        api::cuGraphAddKernelNode_v2(&mut node, source, after, count, kernel)
                    }
                    Parameters::Copy(copy) => {
                        graph.copies.push((position, allocations(copy)));
                        api::cuGraphAddMemcpyNode(&mut node, source, after, count, copy, context)
                    }
                }
            })?;
            if overlaps {
                let last = &graph.nodes[position - 1];
                // SAFETY: both are kernels of this graph. No function is programmatic unless the
                // driver has such edges.
                check(unsafe {
                    api::cuGraphAddDependencies_v2(source, last, &node, &PROGRAMMATIC, 1)
                })?;
            }
            graph.nodes.push(node);
        }
        // SAFETY: the graph is whole.
        check(unsafe { api::cuGraphInstantiateWithFlags(&mut graph.instance, source, 0) })?;
        Ok(graph)
    }

    /// `changed` is in order.
    pub fn update(
        &mut self,
        modules: &mut Slab<Module>,
        batch: &Batch,
        changed: &[usize],
    ) -> Result<()> {
        let (instance, action) = (self.instance, "update a graph");
        for &position in changed {
            if let Parameters::Kernel(kernel) = self.parameters(modules, batch.command(position))? {
                let node = self.nodes[position];
                // SAFETY: the node is a kernel's, and the batch holds the arguments.
                unsafe { api::cuGraphExecKernelNodeSetParams_v2(instance, node, &kernel) }
                    .doing(action)?;
            }
        }
        // A copy's node refers to allocations, and one may since have given way to another at the
        // same address.
        for (position, known) in &mut self.copies {
            let Command::Copy { to, from, bytes } = batch.command(*position) else {
                continue;
            };
            let (node, copy) = (self.nodes[*position], linear_copy(to, from, bytes));
            let present = allocations(&copy);
            if present != *known || changed.binary_search(position).is_ok() {
                // SAFETY: the node is a copy's.
                unsafe { api::cuGraphExecMemcpyNodeSetParams(instance, node, &copy, self.context) }
                    .doing(action)?;
                *known = present;
            }
        }
        Ok(())
    }

    pub fn launch(&self, stream: Stream) -> Result<()> {
        // SAFETY: both are live.
        unsafe { api::cuGraphLaunch(self.instance, raw(stream.0)) }.doing("launch a graph")
    }

    /// A kernel's are good until the next call.
    fn parameters(
        &mut self,
        modules: &mut Slab<Module>,
        command: Command<'_>,
    ) -> Result<Parameters> {
        match command {
            Command::Copy { to, from, bytes } => Ok(Parameters::Copy(linear_copy(to, from, bytes))),
            Command::Launch(launch) => {
                let function = &mut modules[launch.module].functions[launch.index];
                let shape = launch.shape;
                function.allow_shared(shape.dynamic_shared_bytes)?;
                Ok(Parameters::Kernel(CUDA_KERNEL_NODE_PARAMS {
                    func: function.handle,
                    gridDimX: shape.grid[0],
                    gridDimY: shape.grid[1],
                    gridDimZ: shape.grid[2],
                    blockDimX: shape.block[0],
                    blockDimY: shape.block[1],
                    blockDimZ: shape.block[2],
                    sharedMemBytes: shape.dynamic_shared_bytes,
                    kernelParams: point_to(launch.arguments, &mut self.pointers),
                    extra: ptr::null_mut(),
                    kern: ptr::null_mut(),
                    ctx: ptr::null_mut(),
                }))
            }
        }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: both are ours. The driver keeps an instance until its launches have run.
        unsafe {
            if !self.instance.is_null() {
                api::cuGraphExecDestroy(self.instance);
            }
            api::cuGraphDestroy(self.source);
        }
    }
}

/// Whether the command at `position` may start before the last has ended. Both must be kernels.
fn overlaps(modules: &Slab<Module>, batch: &Batch, position: usize) -> bool {
    let last = position.checked_sub(1).map(|last| batch.command(last));
    match (last, batch.command(position)) {
        (Some(Command::Launch(_)), Command::Launch(launch)) => {
            modules[launch.module].functions[launch.index].is_programmatic
        }
        _ => false,
    }
}

fn linear_copy(to: Address, from: Address, bytes: usize) -> CUDA_MEMCPY3D {
    CUDA_MEMCPY3D {
        srcXInBytes: 0,
        srcY: 0,
        srcZ: 0,
        srcLOD: 0,
        srcMemoryType: CU_MEMORYTYPE_DEVICE,
        srcHost: ptr::null(),
        srcDevice: from,
        srcArray: ptr::null_mut(),
        reserved0: ptr::null_mut(),
        srcPitch: 0,
        srcHeight: 0,
        dstXInBytes: 0,
        dstY: 0,
        dstZ: 0,
        dstLOD: 0,
        dstMemoryType: CU_MEMORYTYPE_DEVICE,
        dstHost: ptr::null_mut(),
        dstDevice: to,
        dstArray: ptr::null_mut(),
        reserved1: ptr::null_mut(),
        dstPitch: 0,
        dstHeight: 0,
        WidthInBytes: bytes,
        Height: 1,
        Depth: 1,
    }
}

/// Numbers that the driver gives to no other allocations; 0 where it knows of none.
fn allocations(copy: &CUDA_MEMCPY3D) -> [u64; 2] {
    [copy.dstDevice, copy.srcDevice].map(|address| {
        let (mut attribute, mut id) = (CUpointer_attribute::CU_POINTER_ATTRIBUTE_BUFFER_ID, 0u64);
        let mut place = ptr::from_mut(&mut id).cast();
        // SAFETY: the attribute fits its place.
        unsafe { api::cuPointerGetAttributes(1, &mut attribute, &mut place, address) };
        id
    })
}
