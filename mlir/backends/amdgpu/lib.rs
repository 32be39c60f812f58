//! The AMD backend: from a `gpu.module` to a code object, or hsaco.
//!
//! It must not know of other backends or of a driver, and needs no ROCm on the host.

mod assembly;
mod code_object;
mod convergence;
mod fp8;
mod libraries;
mod math;
mod private;
mod settings;
mod shuffles;
#[cfg(test)]
mod tests;
mod threads;
mod truncations;

use drykiln_backends::{Backend, Compiled, Dump, GpuFunc, Options};
use drykiln_codegen::{Codegen, Machine};
use drykiln_ir::{Attribute, Context, Module, Operation, Result};
use drykiln_manifest::{Binary, Format};
use drykiln_target::Target;

#[derive(Clone, Copy, Debug, Default)]
pub struct Amdgpu;

impl Backend for Amdgpu {
    fn stages(&self) -> &'static [&'static str] {
        &["prepare", "rocdl", "llvm", "optimize"]
    }

    fn register(&self, context: &Context) {
        drykiln_bridge_rocdl::register(context);
    }

    fn compile(
        &self,
        gpu_module: Operation<'_>,
        target: &Target,
        options: &Options,
        dump: &mut Dump<'_>,
    ) -> Result<Compiled> {
        self.register(gpu_module.context());
        let mut kernels = drykiln_llvm_gpu::records(gpu_module, target)?;

        let (mut module, copy) = drykiln_backends::isolate(gpu_module);
        let target = &settings::with_modes(target, module.operation())?;
        let version = settings::code_object_version(module.operation())?;
        allow_any_block(copy, target);
        drykiln_ops::fp8::lower(copy, Some(&fp8::Conversions(target)))?;
        GpuFunc::all_in(copy)
            .into_iter()
            .try_for_each(private::place_buffers)?;
        math::prepare(copy);
        drykiln_llvm_gpu::prepare(
            copy,
            target,
            &threads::Amd {
                wave: target.subgroup_size,
            },
        )?;
        for shuffle in copy.walk().into_iter().filter(|op| op.is("gpu.shuffle")) {
            shuffles::lower(shuffle, target)?;
        }
        dump.after("prepare", "mlir", || module.to_string());

        convert_to_rocdl(&mut module, target)?;
        dump.after("rocdl", "mlir", || module.to_string());

        let codegen = Codegen::new(module.context(), machine(target)?);
        let mut unit = codegen.translate(module.operation())?;
        libraries::link(&codegen, &mut unit, target, version)?;
        drykiln_llvm_gpu::check_resolved(&module, unit.undefined_functions())?;
        dump.after("llvm", "ll", || unit.to_string());

        unit.optimize("default<O3>")?;
        truncations::keep_apart(&mut unit)?;
        convergence::pin_in_place(&mut unit)?;
        dump.after("optimize", "ll", || unit.to_string());
        let llvm_ir = options.keep_llvm_ir.then(|| unit.to_string());

        let hsaco = code_object::link(&unit.into_object()?)?;
        code_object::read_usage(&hsaco, &mut kernels)?;
        Ok(Compiled {
            kernels,
            binaries: vec![Binary {
                module: gpu_module.symbol_name().unwrap_or_default().to_owned(),
                format: Format::Hsaco,
                data: hsaco,
            }],
            llvm_ir,
        })
    }
}

/// Upstream would compile a kernel whose block is not known for at most 256 threads.
fn allow_any_block(gpu_module: Operation<'_>, target: &Target) {
    let most = Attribute::i64(gpu_module.context(), target.limits.threads_per_block.into());
    for kernel in GpuFunc::all_in(gpu_module) {
        if kernel.block().is_none() {
            kernel
                .0
                .set_attribute("rocdl.max_flat_work_group_size", most);
        }
    }
}

fn convert_to_rocdl(module: &mut Module<'_>, target: &Target) -> Result<()> {
    drykiln_llvm_gpu::unroll_vectors(module)?;
    module.run_pipeline(&format!(
        "gpu.module(\
         lower-affine,\
         drykiln-scf-to-cf,\
         convert-gpu-to-rocdl{{chipset={} runtime=HIP use-bare-ptr-memref-call-conv}},\
         reconcile-unrealized-casts)",
        target.chip()
    ))?;
    drykiln_llvm_gpu::finish(module, target, "rocdl")?;
    private::place_allocas(module.operation())?;
    module
        .operation()
        .children()
        .for_each(settings::keep_block_range);
    Ok(())
}

/// Features with which LLVM 21 gives wrong answers.
const UNSOUND_FEATURES: [&str; 2] = [
    // Looking for a dot product of bytes, it takes any op on a product for one more addition.
    "dot7-insts",
    // It uses one half of a register while a load into the other, which may write both, is under way.
    "real-true16",
];

/// A mode that the target leaves out gives code that runs with it on or off.
fn machine(target: &Target) -> Result<Machine> {
    let sign = |is_on| if is_on { '+' } else { '-' };
    let modes = target
        .modes()
        .map(|(mode, is_on)| format!("{}{mode}", sign(is_on)));
    let mut features = vec![format!("+wavefrontsize{}", target.subgroup_size)];
    features.extend(modes);
    features.extend(UNSOUND_FEATURES.map(|feature| format!("-{feature}")));
    Machine::new("amdgcn-amd-amdhsa", target.chip(), &features.join(","))
}
