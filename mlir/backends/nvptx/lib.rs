//! The NVIDIA backend: from a `gpu.module` to PTX and, where the build has the toolkit, a cubin.
//!
//! It must not know of other backends, of a driver, or of where the toolkit lives.

mod assemble;
mod assembly;
mod atomics;
mod chips;
mod comparisons;
mod fp8;
mod instrument;
mod lines;
mod llvm;
mod math;
mod nvvm;
mod roundings;
mod shuffles;
mod threads;
mod truncations;
mod version;

use drykiln_backends::{Backend, Compiled, Dump, Options};
use drykiln_codegen::Codegen;
use drykiln_cubin::Toolkit;
use drykiln_ir::{Context, Module, Operation, Result};
use drykiln_manifest::{Binary, Format};
use drykiln_ops::annotation;
use drykiln_target::Target;

pub use nvvm::FOLD_BRANCHES;

#[derive(Clone, Copy)]
pub struct Nvptx<'t> {
    toolkit: Option<&'t dyn Toolkit>,
}

impl<'t> Nvptx<'t> {
    /// Uses `toolkit` in place of the one that the program was linked with.
    pub fn with_toolkit(toolkit: Option<&'t dyn Toolkit>) -> Self {
        Self { toolkit }
    }

    /// Gives the PTX of `gpu_module`, which is all that `module` holds, and perhaps its LLVM IR.
    fn lower<'c>(
        &self,
        mut module: Module<'c>,
        gpu_module: Operation<'c>,
        target: &Target,
        keep_llvm_ir: bool,
        dump: &mut Dump<'_>,
    ) -> Result<(String, Option<String>)> {
        let alignment = nvvm::shared_alignment(gpu_module);
        nvvm::prepare(gpu_module, target)?;
        dump.after("prepare", "mlir", || module.to_string());

        nvvm::convert(&mut module, target, alignment)?;
        dump.after("nvvm", "mlir", || module.to_string());

        let codegen = Codegen::new(module.context(), llvm::machine(target)?);
        let mut unit = codegen.translate(module.operation())?;
        unit.make_assembly_convergent();
        llvm::link_math(&codegen, &mut unit, &module, self.toolkit)?;
        dump.after("llvm", "ll", || unit.to_string());

        unit.optimize(llvm::PIPELINE)?;
        comparisons::widen(&mut unit)?;
        truncations::split(&mut unit)?;
        roundings::merge(&mut unit, target)?;
        atomics::fence(&mut unit)?;
        dump.after("optimize", "ll", || unit.to_string());
        let llvm_ir = keep_llvm_ir.then(|| unit.to_string());

        let ptx = version::declare(&unit.into_assembly()?, target);
        dump.after("ptx", "ptx", || ptx.clone());
        Ok((ptx, llvm_ir))
    }
}

impl Default for Nvptx<'_> {
    fn default() -> Self {
        Self::with_toolkit(drykiln_cubin::toolkit())
    }
}

impl Backend for Nvptx<'_> {
    fn stages(&self) -> &'static [&'static str] {
        &["prepare", "nvvm", "llvm", "optimize", "ptx"]
    }

    fn register(&self, context: &Context) {
        drykiln_bridge_nvvm::register(context);
    }

    fn compile(
        &self,
        gpu_module: Operation<'_>,
        target: &Target,
        options: &Options,
        dump: &mut Dump<'_>,
    ) -> Result<Compiled> {
        self.register(gpu_module.context());
        let assembler = self.assembler(gpu_module, options.assemble)?;
        let mut kernels = drykiln_llvm_gpu::records(gpu_module, target)?;

        let (module, copy) = drykiln_backends::isolate(gpu_module);
        annotation::strip(copy);
        let (ptx, llvm_ir) = self.lower(module, copy, target, options.keep_llvm_ir, dump)?;

        let cubin = assembler
            .map(|toolkit| assemble::cubin(toolkit, &ptx, gpu_module, target, &mut kernels))
            .transpose()?;
        let binary = |format, data| Binary {
            module: gpu_module.symbol_name().unwrap_or_default().to_owned(),
            format,
            data,
        };
        let mut binaries = vec![binary(Format::Ptx, ptx.into_bytes())];
        binaries.extend(cubin.map(|cubin| binary(Format::Cubin, cubin)));
        if options.add_instrumented_ptx && instrument::is_needed(gpu_module) {
            let (module, copy) = drykiln_backends::isolate(gpu_module);
            instrument::check_annotations(copy);
            let (ptx, _) = self.lower(module, copy, target, false, &mut Dump::default())?;
            binaries.push(binary(Format::InstrumentedPtx, ptx.into_bytes()));
        }
        Ok(Compiled {
            kernels,
            binaries,
            llvm_ir,
        })
    }
}

/// Packs one module, compiled and assembled for each of several chips, into a fatbin.
pub fn fatbin(variants: &[(Target, &Compiled)]) -> Result<Vec<u8>> {
    Nvptx::default().fatbin(variants)
}
