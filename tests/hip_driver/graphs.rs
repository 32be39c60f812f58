//! HIP's functions for graphs, their user objects and capture.

use std::ffi::{c_uint, c_void};

use driver_model::{CaptureMode, Handle, Status, Work, export};

use crate::{
    gpu::{with_device, with_gpu},
    interpreter::Shape,
};

/// `hipKernelNodeParams`.
#[repr(C)]
struct KernelParameters {
    block: [c_uint; 3],
    extra: *const *const c_void,
    function: Handle,
    grid: [c_uint; 3],
    parameters: *const *const c_void,
    shared_bytes: c_uint,
}

const DEVICE_TO_DEVICE: c_uint = 3;

export! {
    with_gpu, gpu;
    hipGraphCreate(graph: &mut Handle, flags: c_uint) => gpu.create_graph(graph, flags);
    hipGraphDestroy(graph: Handle) => gpu.graphs.remove(graph).map(drop);
    hipGraphExecDestroy(instance: Handle) => gpu.destroy_instance(instance);
    hipUserObjectCreate(
        object: &mut Handle, data: *mut c_void, destroy: Option<unsafe extern "C" fn(*mut c_void)>,
        references: c_uint, flags: c_uint
    ) => gpu.create_user_object(object, (data, destroy), references, flags);
    hipGraphRetainUserObject(graph: Handle, object: Handle, count: c_uint, flags: c_uint)
        => gpu.retain_user_object(graph, object, count, flags);
    hipThreadExchangeStreamCaptureMode(mode: &mut CaptureMode) => gpu.exchange_capture_mode(mode);
}

export! {
    with_device, gpu;
    hipGraphAddKernelNode(
        node: &mut Handle, graph: Handle, after: *const Handle, count: usize,
        kernel: &KernelParameters
    ) => {
        let &KernelParameters { grid, block, shared_bytes, .. } = kernel;
        let shape = Shape { grid, block, shared_bytes };
        let arguments = [kernel.parameters, kernel.extra];
        let launch = gpu.machine.check_launch(gpu.current, kernel.function, shape, arguments)?;
        gpu.add_node_by_handles(node, graph, (after, count), Work::Launch(launch))
    };
    hipGraphAddMemcpyNode1D(
        node: &mut Handle, graph: Handle, after: *const Handle, count: usize,
        to: u64, from: u64, bytes: u64, kind: c_uint
    ) => {
        if kind != DEVICE_TO_DEVICE {
            return Err(Status::InvalidValue);
        }
        gpu.add_node_by_handles(node, graph, (after, count), gpu.copy_node(to, from, bytes)?)
    };
    hipGraphAddEventRecordNode(
        node: &mut Handle, graph: Handle, after: *const Handle, count: usize, event: Handle
    ) => gpu.add_node_by_handles(node, graph, (after, count), Work::Record { event });
    hipGraphInstantiateWithFlags(instance: &mut Handle, source: Handle, _flags: u64)
        => gpu.instantiate(instance, source);
    hipGraphLaunch(instance: Handle, stream: Handle) => gpu.launch_graph(instance, stream);

    hipStreamBeginCapture(stream: Handle, mode: CaptureMode) => gpu.begin_capture(stream, mode);
    hipStreamEndCapture(stream: Handle, graph: &mut Handle) => gpu.end_capture(stream, graph);
    hipStreamGetCaptureInfo_v2(
        stream: Handle, status: &mut c_uint, id: Option<&mut u64>, graph: Option<&mut Handle>,
        nodes: Option<&mut *const Handle>, count: Option<&mut usize>
    ) => {
        let ends = gpu.describe_capture(stream, status, id, graph)?;
        if let (Some(nodes), Some(count), false) = (nodes, count, ends.is_empty()) {
            (*nodes, *count) = (ends.as_ptr(), ends.len());
            gpu.machine.capture_ends = ends;
        }
        Ok(())
    };
    hipStreamUpdateCaptureDependencies(
        stream: Handle, nodes: *const Handle, count: usize, replaces: c_uint
    ) => {
        let nodes = Vec::from_iter((0..count).map(|i| nodes.add(i).read()));
        gpu.follow_nodes(stream, &nodes, replaces == 1)
    };
}
