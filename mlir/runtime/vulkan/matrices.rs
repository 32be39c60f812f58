//! The cooperative matrices that a device has, and the subgroups that it can spread them over.

use std::ops::RangeInclusive;

use ash::vk::{self, ComponentTypeKHR as Component};
use drykiln_manifest::{CooperativeMatrix, MatrixRole, VulkanNeeds};
use drykiln_target::Target;

use super::instance::Instance;
use crate::error::{Error, Result};

pub(super) struct Matrices {
    /// The factors and the sum of each product.
    products: Vec<[CooperativeMatrix; 3]>,
    /// The sizes that a kernel may ask its subgroups to have.
    subgroup_sizes: RangeInclusive<u32>,
}

impl Matrices {
    /// `None` unless the device, which is of Vulkan 1.3, has all that kernels with matrices need.
    pub fn find(instance: &Instance, physical: vk::PhysicalDevice) -> Option<Self> {
        let api = &instance.handle;
        if !instance.has_extension(physical, ash::khr::cooperative_matrix::NAME) {
            return None;
        }
        let mut matrix = vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default();
        let mut model = vk::PhysicalDeviceVulkanMemoryModelFeatures::default();
        let features = vk::PhysicalDeviceFeatures2::default();
        let mut features = features.push_next(&mut matrix).push_next(&mut model);
        let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut sizes);
        let extension = ash::khr::cooperative_matrix::Instance::new(&instance.entry, api);
        // SAFETY: the device has the extension, and knows the structures of Vulkan 1.3.
        let products = unsafe {
            api.get_physical_device_features2(physical, &mut features);
            api.get_physical_device_properties2(physical, &mut properties);
            extension.get_physical_device_cooperative_matrix_properties(physical)
        };
        let can_pin = (sizes.required_subgroup_size_stages).contains(vk::ShaderStageFlags::COMPUTE);
        let features = [
            matrix.cooperative_matrix,
            model.vulkan_memory_model,
            model.vulkan_memory_model_device_scope,
        ];
        (can_pin && features == [vk::TRUE; 3]).then_some(Self {
            products: products.ok()?.iter().filter_map(product).collect(),
            subgroup_sizes: sizes.min_subgroup_size..=sizes.max_subgroup_size,
        })
    }

    /// Whether the matrices that the schedules of `target` use are here.
    pub fn suit(&self, target: &Target) -> bool {
        let is_theirs = |product: &[CooperativeMatrix; 3]| {
            let is_square = |it: &CooperativeMatrix| {
                it.rows == it.columns && Some(it.rows) == target.cooperative_matrix()
            };
            let elements = product.iter().map(|matrix| matrix.element.as_str());
            product.iter().all(is_square) && elements.eq(["f16", "f16", "f32"])
        };
        self.subgroup_sizes.contains(&target.subgroup_size) && self.products.iter().any(is_theirs)
    }

    pub fn check(&self, subject: &str, needs: &VulkanNeeds) -> Result<()> {
        let lacks = |what: String| {
            Err(Error::Limit(format!(
                "{subject} needs {what}, which the device lacks; \
                 compile for the device's own target, or use another device"
            )))
        };
        for group in &needs.matrices {
            let has_all = |product: &[_; 3]| group.iter().all(|matrix| product.contains(matrix));
            if !self.products.iter().any(has_all) {
                let names: Vec<_> = group.iter().map(ToString::to_string).collect();
                return lacks(format!("cooperative matrices of {}", names.join(" with ")));
            }
        }
        match needs.subgroup_size {
            Some(size) if !self.subgroup_sizes.contains(&size) => {
                lacks(format!("subgroups of {size} threads"))
            }
            _ => Ok(()),
        }
    }
}

/// Leaves out the kinds of product that no kernel has.
fn product(offered: &vk::CooperativeMatrixPropertiesKHR<'_>) -> Option<[CooperativeMatrix; 3]> {
    let is_plain = offered.scope == vk::ScopeKHR::SUBGROUP
        && offered.saturating_accumulation == vk::FALSE
        && offered.c_type == offered.result_type;
    let matrix = |role, rows, columns, component| {
        let element = match component {
            Component::FLOAT16 => "f16",
            Component::FLOAT32 => "f32",
            Component::SINT8 => "si8",
            Component::UINT8 => "ui8",
            Component::SINT32 => "si32",
            _ => return None,
        };
        is_plain.then(|| CooperativeMatrix {
            role,
            rows,
            columns,
            element: element.into(),
        })
    };
    let (m, n, k) = (offered.m_size, offered.n_size, offered.k_size);
    Some([
        matrix(MatrixRole::A, m, k, offered.a_type)?,
        matrix(MatrixRole::B, k, n, offered.b_type)?,
        matrix(MatrixRole::Accumulator, m, n, offered.c_type)?,
    ])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_runs_only_the_shapes_and_subgroups_that_it_has() {
        let of_side = |side| {
            let offered = vk::CooperativeMatrixPropertiesKHR::default()
                .m_size(side)
                .n_size(side)
                .k_size(side)
                .a_type(Component::FLOAT16)
                .b_type(Component::FLOAT16)
                .c_type(Component::FLOAT32)
                .result_type(Component::FLOAT32);
            product(&offered.scope(vk::ScopeKHR::SUBGROUP)).unwrap()
        };
        let device = Matrices {
            products: vec![of_side(16)],
            subgroup_sizes: 32..=64,
        };
        let suited = Target::all().filter(|target| device.suit(target));
        assert!(suited.map(|target| target.name()).eq(["vulkan-matrix"]));

        let check = |side, size| {
            let needs = VulkanNeeds {
                matrices: vec![of_side(side).into()],
                subgroup_size: Some(size),
                ..VulkanNeeds::default()
            };
            device.check("it", &needs).map_err(|why| why.to_string())
        };
        assert_eq!(check(16, 32), Ok(()));
        assert!(
            check(8, 32)
                .unwrap_err()
                .contains("8x8xf16 as A with 8x8xf16 as B")
        );
        assert!(check(16, 8).unwrap_err().contains("subgroups of 8 threads"));
    }
}
