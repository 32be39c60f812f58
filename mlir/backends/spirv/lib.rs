//! The Vulkan backend: each kernel of a `gpu.module` becomes a SPIR-V module of its own.
//!
//! Upstream converts structured control flow and the basic arithmetic, and serialises. The stages
//! before that supply what its conversions lack, or get wrong:
//!
//! | Stage | What it removes |
//! |---|---|
//! | [`interface`] | parameters, memrefs, vectors, `index`, gpu ops and asserts |
//! | [`expand`] | math functions, arithmetic on narrow types, and ops that Vulkan defines loosely |
//! | [`emulate`] | the types that the target lacks |
//! | [`convert`] | every dialect but spirv |
//!
//! This crate must not know of LLVM IR, of other backends, or of any Vulkan driver.

mod convert;
mod emulate;
mod expand;
mod interface;
mod math;
mod rewrite;
mod term;
#[cfg(test)]
mod tests;
mod types;
mod words;

use drykiln_backends::{Backend, Compiled, Dump, GpuFunc, Options, check_limits};
use drykiln_ir::{Module, Operation, Result};
use drykiln_manifest::{Binary, Format, Kernel, VulkanNeeds};
use drykiln_target::Target;

#[derive(Clone, Copy, Debug, Default)]
pub struct Spirv;

const STAGES: [&str; 4] = ["interface", "expand", "emulate", "spirv"];

impl Backend for Spirv {
    fn stages(&self) -> &'static [&'static str] {
        &STAGES
    }

    fn compile(
        &self,
        gpu_module: Operation<'_>,
        target: &Target,
        options: &Options,
        dump: &mut Dump<'_>,
    ) -> Result<Compiled> {
        drykiln_bridge_spirv::register(gpu_module.context());
        let start = |kernel| Shader::new(kernel, target, options);
        let kernels = GpuFunc::all_in(gpu_module).into_iter();
        let mut shaders = kernels.map(start).collect::<Result<Vec<_>>>()?;

        let steps = [
            Shader::bind,
            Shader::expand,
            Shader::emulate,
            Shader::convert,
        ];
        for (stage, step) in STAGES.into_iter().zip(steps) {
            shaders.iter_mut().try_for_each(step)?;
            let text = |shader: &Shader| shader.module.to_string();
            dump.after(stage, "mlir", || shaders.iter().map(text).collect());
        }
        Ok(Compiled {
            binaries: shaders
                .iter()
                .map(Shader::serialize)
                .collect::<Result<_>>()?,
            kernels: shaders.into_iter().map(|shader| shader.record).collect(),
            llvm_ir: None,
        })
    }
}

/// A kernel on its way through the stages.
struct Shader<'c> {
    source: GpuFunc<'c>,
    block: [u32; 3],
    all_scalar_widths: bool,
    module: Module<'c>,
    record: Kernel,
}

impl<'c> Shader<'c> {
    fn new(source: GpuFunc<'c>, target: &Target, options: &Options) -> Result<Self> {
        let mut record = source.record(source.name())?;
        check_limits(source, &record, target)?;
        let block = record.block.ok_or_else(|| {
            let message = format!(
                "on Vulkan, kernel `{}` needs a constant block size",
                record.name
            );
            source.0.error(message)
        })?;
        record.vulkan = Some(VulkanNeeds {
            emulated_types: types::check(source, target, options)?,
            ..VulkanNeeds::default()
        });
        Ok(Self {
            source,
            block,
            all_scalar_widths: target.all_scalar_widths,
            module: Module::new(source.0.location()),
            record,
        })
    }

    fn bind(&mut self) -> Result<()> {
        let bound = interface::bind(self.source, self.all_scalar_widths)?;
        self.module = bound.module;
        self.needs().min_subgroup_size = bound.min_subgroup_size;
        Ok(())
    }

    fn expand(&mut self) -> Result<()> {
        expand::expand(function(&self.module))
    }

    fn emulate(&mut self) -> Result<()> {
        emulate::emulate(&mut self.module, self.all_scalar_widths)
    }

    fn convert(&mut self) -> Result<()> {
        self.needs().capabilities = convert::convert(&mut self.module, self.block)?;
        Ok(())
    }

    fn serialize(&self) -> Result<Binary> {
        let words = drykiln_bridge_spirv::serialize(self.module.body().operations()[0])?;
        Ok(Binary {
            module: self.record.module.clone(),
            format: Format::Spirv,
            data: words.into_iter().flat_map(u32::to_le_bytes).collect(),
        })
    }

    fn needs(&mut self) -> &mut VulkanNeeds {
        self.record.vulkan.get_or_insert_default()
    }
}

/// The one function of a shader's module, which follows its variables.
fn function<'c>(module: &Module<'c>) -> Operation<'c> {
    let last = module.body().operations().pop();
    last.expect("a shader's module holds its function")
}
