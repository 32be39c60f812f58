//! The driver's functions for graphs, their user objects and capture.

use std::{
    ffi::{c_uint, c_void},
    mem,
};

use driver_model::{CaptureMode, Graph, Handle, Instance, Status, export};
use drykiln_sim::Launch as Shape;

use crate::{
    gpu::{Gpu, Work, with_context, with_gpu},
    machine::Launch,
    version,
};

/// The start of `CUDA_KERNEL_NODE_PARAMS`.
#[repr(C)]
pub struct KernelParameters {
    function: Handle,
    grid: [c_uint; 3],
    block: [c_uint; 3],
    shared_bytes: c_uint,
    parameters: *const *const u8,
    extra: *const *const u8,
}

/// `CUDA_MEMCPY3D`.
#[repr(C)]
pub struct CopyParameters {
    from: CopyEnd,
    to: CopyEnd,
    /// The width, in bytes, then the height and the depth.
    extent: [u64; 3],
}

#[repr(C)]
struct CopyEnd {
    origin: [u64; 4],
    memory_type: c_uint,
    host: u64,
    device: u64,
    layout: [u64; 4],
}

/// `CUgraphEdgeData`: the two ports, the type, and five zeros.
type Edge = [u8; 8];

const PROGRAMMATIC: Edge = [1, 0, 1, 0, 0, 0, 0, 0];

/// It takes only an edge that goes forwards, and is ordinary or programmatic.
fn add_edge(graph: &mut Graph<Launch>, from: Handle, to: Handle, edge: Edge) -> Result<(), Status> {
    let (from, to) = (graph.position(from)?, graph.position(to)?);
    if from >= to || graph.nodes[to].after.contains(&from) {
        return Err(Status::InvalidValue);
    }
    let follows_kernel = matches!(graph.nodes[from].work, Work::Launch(_));
    match (edge, &mut graph.nodes[to].work) {
        (PROGRAMMATIC, Work::Launch(launch)) if follows_kernel => {
            launch.shape.is_programmatic = true
        }
        _ if edge == Edge::default() => {}
        _ => return Err(Status::InvalidValue),
    }
    graph.nodes[to].after.push(from);
    Ok(())
}

/// # Safety
///
/// There is a pointer to the value of each parameter.
unsafe fn kernel_node(gpu: &mut Gpu, kernel: &KernelParameters) -> Result<Work, Status> {
    let shape = Shape::new(kernel.grid, kernel.block, kernel.shared_bytes);
    let arguments = (kernel.parameters, kernel.extra);
    // SAFETY: the caller vouches for the arguments.
    unsafe { (gpu.machine).check_launch(gpu.current, kernel.function, &shape, arguments) }
        .map(Work::Launch)
}

/// It takes only a line of bytes on the device.
fn copy_node(gpu: &Gpu, copy: &CopyParameters) -> Result<Work, Status> {
    const DEVICE: c_uint = 2;
    let is_plain = |end: &CopyEnd| end.memory_type == DEVICE && end.origin == [0; 4];
    match copy.extent {
        [bytes, 1, 1] if is_plain(&copy.to) && is_plain(&copy.from) => {
            gpu.copy_node(copy.to.device, copy.from.device, bytes)
        }
        _ => Err(Status::InvalidValue),
    }
}

/// Only later launches see the change.
fn update(gpu: &mut Gpu, instance: Handle, node: Handle, mut work: Work) -> Result<(), Status> {
    let allocations = gpu.allocations_of(&work);
    let Instance { graph, source, .. } = gpu.instances.get(instance)?;
    let source = gpu.graphs.get(*source).map_err(|_| Status::InvalidValue)?;
    let position = source.position(node).and(graph.position(node))?;
    let node = &mut graph.nodes[position];
    if mem::discriminant(&node.work) != mem::discriminant(&work) || node.context != gpu.current {
        return Err(Status::InvalidValue);
    }
    if let (Work::Launch(new), Work::Launch(old)) = (&mut work, &node.work) {
        new.shape.is_programmatic = old.shape.is_programmatic;
    }
    (node.work, node.allocations) = (work, allocations);
    Ok(())
}

export! {
    with_gpu, gpu;
    cuGraphCreate(graph: &mut Handle, flags: c_uint) => gpu.create_graph(graph, flags);
    cuGraphDestroy(graph: Handle) => gpu.graphs.remove(graph).map(drop);
    cuGraphExecDestroy(instance: Handle) => gpu.destroy_instance(instance);
    cuGraphAddDependencies_v2(
        graph: Handle, from: *const Handle, to: *const Handle, edges: *const Edge, count: usize
    ) => {
        version::require_programmatic_edges(gpu.machine.version)?;
        let graph = gpu.graphs.get(graph)?;
        (0..count).try_for_each(|i| {
            let edge = if edges.is_null() { Edge::default() } else { edges.add(i).read() };
            add_edge(graph, from.add(i).read(), to.add(i).read(), edge)
        })
    };
    cuUserObjectCreate(
        object: &mut Handle, data: *mut c_void, destroy: Option<unsafe extern "C" fn(*mut c_void)>,
        references: c_uint, flags: c_uint
    ) => gpu.create_user_object(object, (data, destroy), references, flags);
    cuGraphRetainUserObject(graph: Handle, object: Handle, count: c_uint, flags: c_uint)
        => gpu.retain_user_object(graph, object, count, flags);
    cuThreadExchangeStreamCaptureMode(mode: &mut CaptureMode) => gpu.exchange_capture_mode(mode);
}

export! {
    with_context, gpu;
    cuGraphAddKernelNode_v2(
        node: &mut Handle, graph: Handle, after: *const Handle, count: usize,
        kernel: &KernelParameters
    ) => {
        let work = kernel_node(gpu, kernel)?;
        gpu.add_node_by_handles(node, graph, (after, count), work)
    };
    cuGraphAddMemcpyNode(
        node: &mut Handle, graph: Handle, after: *const Handle, count: usize,
        copy: &CopyParameters, _context: Handle
    ) => gpu.add_node_by_handles(node, graph, (after, count), copy_node(gpu, copy)?);
    cuGraphInstantiateWithFlags(instance: &mut Handle, source: Handle, _flags: u64)
        => gpu.instantiate(instance, source);
    cuGraphExecKernelNodeSetParams_v2(instance: Handle, node: Handle, kernel: &KernelParameters)
        => kernel_node(gpu, kernel).and_then(|work| update(gpu, instance, node, work));
    cuGraphExecMemcpyNodeSetParams(
        instance: Handle, node: Handle, copy: &CopyParameters, _context: Handle
    ) => copy_node(gpu, copy).and_then(|work| update(gpu, instance, node, work));
    cuGraphLaunch(instance: Handle, stream: Handle) => gpu.launch_graph(instance, stream);

    cuStreamBeginCapture_v2(stream: Handle, mode: CaptureMode) => gpu.begin_capture(stream, mode);
    cuStreamEndCapture(stream: Handle, graph: &mut Handle) => gpu.end_capture(stream, graph);
    cuStreamIsCapturing(stream: Handle, status: &mut c_uint)
        => gpu.describe_capture(stream, status, None, None).map(drop);
    // It does not give the nodes that come last.
    cuStreamGetCaptureInfo_v2(
        stream: Handle, status: &mut c_uint, id: Option<&mut u64>, graph: Option<&mut Handle>,
        nodes: Option<&mut usize>, count: Option<&mut usize>
    ) => match nodes.or(count) {
        Some(_) => Err(Status::InvalidValue),
        None => gpu.describe_capture(stream, status, id, graph).map(drop),
    };
}
