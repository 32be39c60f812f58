//! Gathers commands in one command buffer, and submits them when someone must wait.

use std::sync::Arc;

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};

use super::{Doing, adapter::Adapter, pipeline::Pipeline};
use crate::error::Result;

/// A batch is submitted early once it has this many dispatches, or this many buffers bound.
const MAX_DISPATCHES: u32 = 1024;
pub(super) const MAX_DESCRIPTORS: u32 = 8192;

pub(super) struct Queue {
    adapter: Arc<Adapter>,
    handle: vk::Queue,
    command_pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    descriptor_pool: vk::DescriptorPool,
    fence: vk::Fence,
    /// `None` when nothing is recorded.
    batch: Option<Batch>,
}

/// What the recorded commands have taken from the descriptor pool.
#[derive(Default)]
struct Batch {
    dispatches: u32,
    descriptors: u32,
}

impl Queue {
    pub fn new(adapter: &Arc<Adapter>) -> Result<Self> {
        let (device, family) = (&adapter.device, adapter.queue_family);
        let mut queue = Self {
            adapter: adapter.clone(),
            // SAFETY: the device was opened with one queue of this family.
            handle: unsafe { device.get_device_queue(family, 0) },
            command_pool: vk::CommandPool::null(),
            commands: vk::CommandBuffer::null(),
            descriptor_pool: vk::DescriptorPool::null(),
            fence: vk::Fence::null(),
            batch: None,
        };
        let action = "set up a queue";
        let sizes = [vk::DescriptorPoolSize::default()
            .ty(vk::DescriptorType::STORAGE_BUFFER)
            .descriptor_count(MAX_DESCRIPTORS)];
        // SAFETY: each `info` is complete.
        unsafe {
            let info = vk::CommandPoolCreateInfo::default()
                .flags(vk::CommandPoolCreateFlags::TRANSIENT)
                .queue_family_index(family);
            queue.command_pool = device.create_command_pool(&info, None).doing(action)?;
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(queue.command_pool)
                .command_buffer_count(1);
            queue.commands = device.allocate_command_buffers(&info).doing(action)?[0];
            let info = vk::DescriptorPoolCreateInfo::default()
                .max_sets(MAX_DISPATCHES)
                .pool_sizes(&sizes);
            queue.descriptor_pool = device.create_descriptor_pool(&info, None).doing(action)?;
            queue.fence = device
                .create_fence(&Default::default(), None)
                .doing(action)?;
        }
        Ok(queue)
    }

    /// Records a launch of `code`, which is the pipeline's. `buffers` and `constants` must fit the pipeline's layout.
    pub fn dispatch(
        &mut self,
        pipeline: &Pipeline,
        code: vk::Pipeline,
        buffers: &[vk::DescriptorBufferInfo],
        constants: &[u8],
        [x, y, z]: [u32; 3],
    ) -> Result<()> {
        let count = buffers.len() as u32;
        let is_full = |batch: &Batch| {
            batch.dispatches == MAX_DISPATCHES || batch.descriptors + count > MAX_DESCRIPTORS
        };
        if self.batch.as_ref().is_some_and(is_full) {
            self.finish()?;
        }
        let batch = self.next_command()?;
        batch.dispatches += 1;
        batch.descriptors += count;

        let (device, commands, layout) = (&self.adapter.device, self.commands, pipeline.layout);
        let layouts = [pipeline.set_layout];
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.descriptor_pool)
            .set_layouts(&layouts);
        // SAFETY: the command buffer is recording, and the pool has room. The pipeline and the
        // buffers are not dropped before `finish`.
        unsafe {
            let sets = device
                .allocate_descriptor_sets(&info)
                .doing("bind buffers")?;
            if count > 0 {
                // A write that is longer than its binding carries on into the next ones.
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(sets[0])
                    .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
                    .buffer_info(buffers);
                device.update_descriptor_sets(&[write], &[]);
            }
            let compute = vk::PipelineBindPoint::COMPUTE;
            device.cmd_bind_pipeline(commands, compute, code);
            device.cmd_bind_descriptor_sets(commands, compute, layout, 0, &sets, &[]);
            if !constants.is_empty() {
                let stage = vk::ShaderStageFlags::COMPUTE;
                device.cmd_push_constants(commands, layout, stage, 0, constants);
            }
            device.cmd_dispatch(commands, x, y, z);
        }
        Ok(())
    }

    /// Copies after all earlier commands, and waits until the host can see the result.
    pub fn copy(&mut self, from: vk::Buffer, to: vk::Buffer, region: vk::BufferCopy) -> Result<()> {
        self.next_command()?;
        // SAFETY: the command buffer is recording, and the region lies within both buffers.
        unsafe {
            self.adapter
                .device
                .cmd_copy_buffer(self.commands, from, to, &[region])
        };
        self.barrier(Stage::HOST, Access::HOST_READ);
        self.finish()
    }

    /// Submits what is recorded, and waits for it.
    pub fn finish(&mut self) -> Result<()> {
        if self.batch.take().is_none() {
            return Ok(());
        }
        let (device, fences, commands) = (&self.adapter.device, [self.fence], [self.commands]);
        let submit = vk::SubmitInfo::default().command_buffers(&commands);
        // SAFETY: the command buffer is recording, and no earlier submission holds the fence.
        unsafe {
            device
                .end_command_buffer(self.commands)
                .and_then(|()| device.reset_fences(&fences))
                .and_then(|()| device.queue_submit(self.handle, &[submit], self.fence))
                .and_then(|()| {
                    // The kernels may still run after a failed wait, and their buffers go next.
                    device
                        .wait_for_fences(&fences, true, u64::MAX)
                        .inspect_err(|_| _ = device.device_wait_idle())
                })
        }
        .doing("finish running the kernels")
    }

    /// Starts a batch if there is none, and orders the next command after all earlier ones.
    /// Launches mostly feed each other, and reused buffers order the rest.
    fn next_command(&mut self) -> Result<&mut Batch> {
        if self.batch.is_none() {
            let device = &self.adapter.device;
            let info = vk::CommandBufferBeginInfo::default()
                .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            // SAFETY: with no batch the queue is idle, so nothing from either pool is in use.
            unsafe {
                device
                    .reset_command_pool(self.command_pool, Default::default())
                    .and_then(|()| {
                        device.reset_descriptor_pool(self.descriptor_pool, Default::default())
                    })
                    .and_then(|()| device.begin_command_buffer(self.commands, &info))
            }
            .doing("record commands")?;
        }
        let shader = Access::SHADER_READ | Access::SHADER_WRITE;
        let transfer = Access::TRANSFER_READ | Access::TRANSFER_WRITE;
        self.barrier(Stage::COMPUTE_SHADER | Stage::TRANSFER, shader | transfer);
        Ok(self.batch.get_or_insert_default())
    }

    /// Makes all earlier writes visible to `access` in `stage`.
    fn barrier(&self, stage: Stage, access: Access) {
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(Access::SHADER_WRITE | Access::TRANSFER_WRITE)
            .dst_access_mask(access);
        let (device, earlier) = (
            &self.adapter.device,
            Stage::COMPUTE_SHADER | Stage::TRANSFER,
        );
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the command buffer is recording.
        unsafe {
            device.cmd_pipeline_barrier(self.commands, earlier, stage, flags, &[barrier], &[], &[])
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let device = &self.adapter.device;
        // SAFETY: every submission was waited for. Null handles are ignored.
        unsafe {
            device.destroy_fence(self.fence, None);
            device.destroy_descriptor_pool(self.descriptor_pool, None);
            device.destroy_command_pool(self.command_pool, None);
        }
    }
}
