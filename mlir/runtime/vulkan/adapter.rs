//! Learns what a Vulkan device offers, and opens it.

use ash::vk;

use super::{
    capabilities::Capabilities,
    doing::Doing,
    float_controls::FloatControls,
    instance::{Choice, Hardware, Instance},
    matrices::Matrices,
};
use crate::{error::Result, launch::LaunchLimits};

/// An open device. Every object made from it holds it, so it is destroyed last.
pub(super) struct Adapter {
    pub device: ash::Device,
    pub queue_family: u32,
    pub name: String,
    pub is_lavapipe: bool,
    /// Whether hand-written kernels are kept inside their buffers. A driver on the CPU would let
    /// a stray store overwrite this process.
    pub confines_kernels: bool,
    pub has_full_subgroups: bool,
    pub capabilities: Capabilities,
    pub float_controls: FloatControls,
    pub limits: vk::PhysicalDeviceLimits,
    pub max_allocation_bytes: u64,
    pub physical: vk::PhysicalDevice,
    pub instance: Instance,
}

impl Adapter {
    pub fn open(hardware: Hardware, ordinal: u32) -> Result<Self> {
        let Choice {
            instance,
            physical,
            queue_family,
        } = Choice::find(hardware, ordinal)?;
        let api = &instance.handle;

        let mut properties_11 = vk::PhysicalDeviceVulkan11Properties::default();
        let mut properties_12 = vk::PhysicalDeviceVulkan12Properties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default()
            .push_next(&mut properties_11)
            .push_next(&mut properties_12);
        let mut offered_11 = vk::PhysicalDeviceVulkan11Features::default();
        let mut offered_12 = vk::PhysicalDeviceVulkan12Features::default();
        let mut offered = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut offered_11)
            .push_next(&mut offered_12);
        // SAFETY: the device is of this instance, and knows the structures of Vulkan 1.2.
        unsafe {
            api.get_physical_device_properties2(physical, &mut properties);
            api.get_physical_device_features2(physical, &mut offered);
        }
        let (properties, offered) = (properties.properties, offered.features);

        let mut capabilities = Capabilities::from_properties(&properties_11, &properties_12);
        let (features, mut features_11, features_12) =
            capabilities.enable(&offered, &offered_11, &offered_12);
        // Every device of Vulkan 1.3 can control its subgroups.
        let has_full_subgroups = properties.api_version >= vk::API_VERSION_1_3;
        let matrices = has_full_subgroups.then(|| Matrices::find(&instance, physical));
        capabilities.matrices = matrices.flatten();
        let has_matrices = capabilities.matrices.is_some();
        let mut features_12 = features_12
            .vulkan_memory_model(has_matrices)
            // Once the model is on, modules that do not use it need this for their atomics.
            .vulkan_memory_model_device_scope(has_matrices);
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(queue_family)
            .queue_priorities(&[1.0])];
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_features(&features)
            .push_next(&mut features_11)
            .push_next(&mut features_12);
        let mut features_13 = vk::PhysicalDeviceVulkan13Features::default()
            .compute_full_subgroups(true)
            .subgroup_size_control(true);
        if has_full_subgroups {
            info = info.push_next(&mut features_13);
        }
        let mut extensions = Vec::new();
        let mut matrix_features =
            vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default().cooperative_matrix(true);
        if has_matrices {
            extensions.push(ash::khr::cooperative_matrix::NAME.as_ptr());
            info = info.push_next(&mut matrix_features);
        }
        let is_lavapipe = properties_12.driver_id == vk::DriverId::MESA_LLVMPIPE;
        let robustness = ash::ext::pipeline_robustness::NAME;
        let confines_kernels = is_lavapipe && instance.has_extension(physical, robustness);
        let mut robustness_features =
            vk::PhysicalDevicePipelineRobustnessFeaturesEXT::default().pipeline_robustness(true);
        if confines_kernels {
            extensions.push(robustness.as_ptr());
            info = info.push_next(&mut robustness_features);
        }
        // A device that has this extension has its one feature.
        let float_controls = ash::khr::shader_float_controls2::NAME;
        let has_strict_fma = instance.has_extension(physical, float_controls);
        let mut float_features = vk::PhysicalDeviceShaderFloatControls2FeaturesKHR::default()
            .shader_float_controls2(true);
        if has_strict_fma {
            extensions.push(float_controls.as_ptr());
            info = info.push_next(&mut float_features);
        }
        let info = info.enabled_extension_names(&extensions);
        // SAFETY: `info` asks only for what the device offers.
        let device =
            unsafe { api.create_device(physical, &info, None) }.doing("open the device")?;
        let name = properties.device_name_as_c_str().unwrap_or_default();
        Ok(Self {
            device,
            queue_family,
            name: name.to_string_lossy().into_owned(),
            is_lavapipe,
            confines_kernels,
            has_full_subgroups,
            capabilities,
            float_controls: FloatControls::new(&properties_12, has_strict_fma),
            limits: properties.limits,
            max_allocation_bytes: properties_11.max_memory_allocation_size,
            physical,
            instance,
        })
    }

    pub fn launch_limits(&self) -> LaunchLimits {
        LaunchLimits {
            grid: self.limits.max_compute_work_group_count,
            grid_threads: u64::MAX,
            block: self.limits.max_compute_work_group_size,
            threads: self.limits.max_compute_work_group_invocations,
            shared_bytes: self.limits.max_compute_shared_memory_size,
        }
    }
}

impl Drop for Adapter {
    fn drop(&mut self) {
        // SAFETY: every object of the device held `self`, and so is gone.
        unsafe { self.device.destroy_device(None) }
    }
}
