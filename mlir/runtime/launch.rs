//! A launch of a library's kernel, and the limits on it.

use std::{ffi::c_void, ptr};

use drykiln_manifest::{Kernel, Parameter, abi::Geometry};

use crate::error::{Result, within_limit};

/// Kernels that are loaded on a device.
pub type ModuleId = usize;

/// A geometry that is within a device's limits.
pub type Shape = drykiln_sim::Launch;

/// One launch of a grid that is not empty.
pub struct Launch<'a> {
    pub module: ModuleId,
    /// The position of `kernel` in its variant.
    pub index: usize,
    pub kernel: &'a Kernel,
    pub geometry: &'a Geometry,
    /// One word for each parameter, then the status word's address if the kernel has asserts.
    pub arguments: &'a [u64],
}

impl Launch<'_> {
    pub fn shape(&self, limits: &LaunchLimits) -> Result<Shape> {
        let geometry = self.geometry;
        limits.check(self.kernel, geometry)?;
        let [grid, block] =
            [geometry.grid, geometry.block].map(|sizes| sizes.map(|size| size as u32));
        Ok(Shape::new(
            grid,
            block,
            geometry.dynamic_shared_bytes as u32,
        ))
    }

    /// The type of each of `arguments`.
    pub fn parameters(&self) -> impl Iterator<Item = Parameter> {
        let status_word = (!self.kernel.asserts.is_empty()).then_some(Parameter::Buffer);
        self.kernel.parameters.iter().copied().chain(status_word)
    }
}

/// The pointers through which a driver reads a launch's arguments. It reads each one's size from
/// the start of its little-endian word.
pub(crate) fn point_to(words: &[u64], pointers: &mut Vec<*mut c_void>) -> *mut *mut c_void {
    pointers.clear();
    pointers.extend(
        words
            .iter()
            .map(|word| ptr::from_ref(word).cast_mut().cast()),
    );
    pointers.as_mut_ptr()
}

/// What a device allows of one launch.
#[derive(Clone, Copy, Debug)]
pub struct LaunchLimits {
    pub grid: [u32; 3],
    /// Along each axis of the grid, in all its blocks.
    pub grid_threads: u64,
    pub block: [u32; 3],
    pub threads: u32,
    pub shared_bytes: u32,
}

pub(crate) const RECOMPILE: &str = "compile the program for this device's own target";

impl LaunchLimits {
    /// Refuses a geometry that is over a limit. In any other, every number fits in 32 bits.
    pub fn check(&self, kernel: &Kernel, geometry: &Geometry) -> Result<()> {
        const BLOCKS: [&str; 3] = ["blocks along x", "blocks along y", "blocks along z"];
        const THREADS: [&str; 3] = ["threads along x", "threads along y", "threads along z"];
        let check = |need, what, limit: u32, way_out| {
            let subject = format_args!("kernel `{}`", kernel.name);
            within_limit(subject, need, what, limit.into(), way_out)
        };
        let Geometry { grid, block, .. } = geometry;
        for axis in 0..3 {
            check(grid[axis], BLOCKS[axis], self.grid[axis], "split the input")?;
            check(block[axis], THREADS[axis], self.block[axis], RECOMPILE)?;
            let (threads, way_out) = (grid[axis] * block[axis], "split the input");
            let subject = format_args!("the grid of kernel `{}`", kernel.name);
            within_limit(subject, threads, THREADS[axis], self.grid_threads, way_out)?;
        }
        let threads = block.iter().product();
        check(threads, "threads in a block", self.threads, RECOMPILE)?;
        let shared = geometry
            .dynamic_shared_bytes
            .saturating_add(kernel.shared_bytes.into());
        check(
            shared,
            "bytes of shared memory",
            self.shared_bytes,
            RECOMPILE,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_error_gives_the_need_and_the_limit() {
        let limits = LaunchLimits {
            grid: [65535; 3],
            grid_threads: 1 << 24,
            block: [1024, 1024, 64],
            threads: 1024,
            shared_bytes: 1000,
        };
        let kernel = Kernel {
            name: "rows".into(),
            shared_bytes: 600,
            ..Kernel::default()
        };
        let check = |grid, block, dynamic_shared_bytes| {
            let geometry = Geometry {
                grid,
                block,
                dynamic_shared_bytes,
            };
            limits.check(&kernel, &geometry).map_err(|e| e.to_string())
        };
        assert_eq!(check([65535; 3], [32, 32, 1], 400), Ok(()));
        for (refusal, words) in [
            (
                check([1, 1 << 32, 1], [1; 3], 0),
                "4294967296 blocks along y",
            ),
            (check([1; 3], [64, 32, 1], 0), "2048 threads in a block"),
            (check([1; 3], [1; 3], 401), "1001 bytes of shared memory"),
        ] {
            let message = refusal.unwrap_err();
            let start = format!("kernel `rows` needs {words}, and the device allows");
            assert!(message.starts_with(&start), "{message}");
        }
        let message = check([32769, 1, 1], [512, 1, 1], 0).unwrap_err();
        assert!(message.starts_with("the grid of kernel `rows` needs 16777728 threads along x"));
    }
}
