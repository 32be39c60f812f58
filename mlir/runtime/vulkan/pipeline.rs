//! A kernel, compiled by the driver.

use std::{ffi::CString, io::Cursor, sync::Arc};

use ash::vk;
use drykiln_manifest::{Kernel, Parameter, abi::Geometry};

use super::{Doing, adapter::Adapter, queue::MAX_DESCRIPTORS};
use crate::error::{Error, Result, within_limit};

pub(super) struct Pipeline {
    adapter: Arc<Adapter>,
    pub handle: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub set_layout: vk::DescriptorSetLayout,
}

impl Pipeline {
    pub fn new(adapter: &Arc<Adapter>, kernel: &Kernel, spirv: &[u8]) -> Result<Self> {
        let (buffers, constant_bytes) = interface(kernel);
        check(adapter, kernel, buffers, constant_bytes)?;
        let damaged = || Error::Library(format!("kernel `{}` is damaged", kernel.name));
        let words = ash::util::read_spv(&mut Cursor::new(spirv)).map_err(|_| damaged())?;
        let name = CString::new(kernel.name.as_str()).map_err(|_| damaged())?;

        let (device, stage) = (&adapter.device, vk::ShaderStageFlags::COMPUTE);
        let action = format!("compile kernel `{}`", kernel.name);
        let mut pipeline = Self {
            adapter: adapter.clone(),
            handle: vk::Pipeline::null(),
            layout: vk::PipelineLayout::null(),
            set_layout: vk::DescriptorSetLayout::null(),
        };

        let binding = |number| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(number)
                .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
                .descriptor_count(1)
                .stage_flags(stage)
        };
        let bindings: Vec<_> = (0..buffers).map(binding).collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: `info` is complete, and within the device's limits.
        pipeline.set_layout =
            unsafe { device.create_descriptor_set_layout(&info, None) }.doing(&action)?;

        let sets = [pipeline.set_layout];
        let range = vk::PushConstantRange::default()
            .stage_flags(stage)
            .size(constant_bytes);
        let ranges = (constant_bytes > 0).then_some(range);
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&sets)
            .push_constant_ranges(ranges.as_slice());
        // SAFETY: as above.
        pipeline.layout = unsafe { device.create_pipeline_layout(&info, None) }.doing(&action)?;

        let info = vk::ShaderModuleCreateInfo::default().code(&words);
        // SAFETY: the compiler wrote valid SPIR-V for this layout, and the device has the
        // capabilities that it needs. A pipeline outlives the module that it was made from.
        pipeline.handle = unsafe {
            let module = device.create_shader_module(&info, None).doing(&action)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .flags(subgroup_flags(adapter, kernel))
                .stage(stage)
                .module(module)
                .name(&name);
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(stage)
                .layout(pipeline.layout);
            let created = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            device.destroy_shader_module(module, None);
            created.map_err(|(_, error)| error).doing(&action)?[0]
        };
        Ok(pipeline)
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        let device = &self.adapter.device;
        // SAFETY: a pipeline is dropped only when the queue is idle. Null handles are ignored.
        unsafe {
            device.destroy_pipeline(self.handle, None);
            device.destroy_pipeline_layout(self.layout, None);
            device.destroy_descriptor_set_layout(self.set_layout, None);
        }
    }
}

/// Asks that a kernel that shuffles gets no subgroup with idle lanes, where Vulkan lets us.
fn subgroup_flags(adapter: &Adapter, kernel: &Kernel) -> vk::PipelineShaderStageCreateFlags {
    let shuffles = kernel
        .vulkan
        .as_ref()
        .is_some_and(|needs| needs.min_subgroup_size > 1);
    let size = adapter.capabilities.subgroup_size;
    let divides = kernel.block.is_some_and(|[x, ..]| x.is_multiple_of(size));
    if shuffles && divides && adapter.has_full_subgroups {
        vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS
    } else {
        vk::PipelineShaderStageCreateFlags::empty()
    }
}

/// Appends a scalar to a kernel's push constants, at its natural alignment.
pub(super) fn push_constant(constants: &mut Vec<u8>, parameter: Parameter, word: u64) {
    let bytes = parameter.bytes();
    constants.resize(constants.len().next_multiple_of(bytes), 0);
    constants.extend(&word.to_le_bytes()[..bytes]);
}

/// How many buffers the kernel binds, and how many bytes of push constants it takes.
fn interface(kernel: &Kernel) -> (u32, u32) {
    let (mut buffers, mut constants) = (u32::from(!kernel.asserts.is_empty()), Vec::new());
    for &parameter in &kernel.parameters {
        match parameter {
            Parameter::Buffer => buffers += 1,
            scalar => push_constant(&mut constants, scalar, 0),
        }
    }
    (buffers, constants.len() as u32)
}

/// A driver may crash on a kernel that is beyond it, so this comes before it sees the code.
fn check(adapter: &Adapter, kernel: &Kernel, buffers: u32, constant_bytes: u32) -> Result<()> {
    adapter.capabilities.check(kernel)?;
    let geometry = Geometry {
        grid: [1; 3],
        block: kernel.block.unwrap_or([1; 3]).map(u64::from),
        dynamic_shared_bytes: 0,
    };
    adapter.launch_limits().check(kernel, &geometry)?;

    let limits = &adapter.limits;
    let max_buffers = (limits.max_per_stage_descriptor_storage_buffers)
        .min(limits.max_descriptor_set_storage_buffers)
        .min(MAX_DESCRIPTORS);
    let check = |need: u32, what, limit: u32| {
        let subject = format_args!("kernel `{}`", kernel.name);
        let way_out = "split the function, or use another device";
        within_limit(subject, need.into(), what, limit.into(), way_out)
    };
    check(buffers, "buffers", max_buffers)?;
    check(
        constant_bytes,
        "bytes of scalar arguments",
        limits.max_push_constants_size,
    )
}
