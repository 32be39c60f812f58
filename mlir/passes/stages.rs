//! The stages of `drykiln compile`, one at a time and all together.

use drykiln_backends::{Dump, Options, Snapshot};
use drykiln_compiler::{Compilation, File, Platform, Portability, Source};
use drykiln_ir::{Builder, Error, Module, Result};
use drykiln_manifest::Manifest;
use drykiln_pass::{Kind, Pass, PassOption, Settings};
use drykiln_target::Target;

use crate::binaries;

const TARGET: PassOption = PassOption {
    name: "target",
    kind: Kind::Text("sm_80"),
    help: "A target that `drykiln targets` lists; sm_80 by default",
};
const EMULATE: PassOption = PassOption {
    name: "emulate-narrow-types",
    kind: Kind::Flag(true),
    help: "Emulate the types that a Vulkan target lacks, or else refuse them; on by default",
};
const STOP_AFTER: PassOption = PassOption {
    name: "stop-after",
    kind: Kind::Text(""),
    help: "Give the MLIR that this stage leaves; the names are those of --dump-stages",
};

pub(crate) fn passes() -> Vec<Pass> {
    let for_device = |name, summary, stage: fn(&mut Module<'_>, &Target) -> Result<()>| {
        Pass::on_module(name, summary, &[TARGET], move |module, settings| {
            stage(
                module,
                &platform(settings)?.target().ok_or_else(not_for_cpu)?,
            )
        })
    };
    vec![
        Pass::on_module(
            "drykiln-normalize",
            "Inline calls, and turn the ops of a tensor program into linalg.generic",
            &[],
            |module, _| drykiln_gpu_transforms::normalize(module),
        ),
        for_device(
            "drykiln-lower-tensors",
            "Fuse and schedule a normalized tensor program into kernels and their launches",
            drykiln_gpu_transforms::lower_tensors,
        ),
        for_device(
            "drykiln-map-loops",
            "Turn affine nests, parallel loops and linalg ops on memrefs into gpu.launch",
            drykiln_loops::map_loops,
        ),
        for_device(
            "drykiln-lower-launches",
            "Gather hand-written kernels into one gpu.module, with flat buffers as parameters",
            drykiln_launches::lower_launches,
        ),
        Pass::on_module(
            "drykiln-lower-to-cpu",
            "Lower a program to plain loops on the host, as the cpu device does",
            &[],
            |module, _| drykiln_host::lower_to_cpu(module, &mut Dump::default()),
        ),
        Pass::on_module(
            "drykiln-compile-kernels",
            "Replace the gpu.module that the stages before leave with a gpu.binary",
            &[TARGET, EMULATE, STOP_AFTER],
            compile_kernels,
        ),
        Pass::on_module(
            "drykiln-pipeline",
            "All of `drykiln compile`, up to host code in the LLVM dialect and a gpu.binary",
            &[TARGET, EMULATE, STOP_AFTER],
            pipeline,
        ),
    ]
}

fn platform(settings: &Settings) -> Result<Platform> {
    let platform = settings.text(TARGET).parse::<Platform>();
    platform.map_err(|error| Error::unlocated(error.to_string()))
}

fn not_for_cpu() -> Error {
    Error::unlocated("this stage is for devices, and `cpu` is none")
}

fn compile_kernels(module: &mut Module<'_>, settings: &Settings) -> Result<()> {
    let (target, backend) = platform(settings)?.device().ok_or_else(not_for_cpu)?;
    let options = Options {
        emulate_narrow_types: settings.flag(EMULATE),
        ..Options::default()
    };
    let mut stop = Stop::after(settings.text(STOP_AFTER));
    drykiln_cir::preserve(module.operation())?;
    let outcome = binaries::gpu_modules(module.operation()).try_for_each(|kernels| {
        let mut see = |it: Snapshot<'_>| stop.see(it.stage, it.extension, it.text);
        let compiled = backend.compile(kernels, &target, &options, &mut Dump::to(&mut see))?;
        let name = kernels.symbol_name().unwrap_or_default();
        binaries::insert(Builder::before(kernels), name, &target, &compiled.binaries)?;
        kernels.erase();
        Ok(())
    });
    match stop.stage {
        "" => outcome,
        _ => stop.replace(module, outcome),
    }
}

/// Goes through the compiler's front door, so it cannot differ from `drykiln compile`.
fn pipeline(module: &mut Module<'_>, settings: &Settings) -> Result<()> {
    const LAST_IN_MLIR: &str = "host-llvm-dialect";
    let (context, location, platform) = (
        module.context(),
        module.operation().location(),
        platform(settings)?,
    );
    let name = location.position().map(|at| at.file).unwrap_or_default();
    let wanted = settings.text(STOP_AFTER);
    let mut stop = Stop::after(if wanted.is_empty() {
        LAST_IN_MLIR
    } else {
        wanted
    });
    let library = Compilation {
        allows_tf32: false,
        source: &Source::new(name, module.to_bytecode()),
        platforms: &[platform],
        emulate_narrow_types: settings.flag(EMULATE),
        portability: Portability::default(),
        report: &mut |diagnostic| context.report(diagnostic.clone()),
        dump: Some(&mut |File { name, bytes }| {
            if let [.., stage, extension] = name.split('.').collect::<Vec<_>>()[..] {
                stop.see(stage, extension, &String::from_utf8_lossy(&bytes));
            }
        }),
    }
    .library();
    if !wanted.is_empty() {
        return stop.replace(module, library.map(drop));
    }
    let manifest =
        Manifest::from_library(&library?).map_err(|why| Error::unlocated(why.to_string()))?;
    stop.replace(module, Ok(()))?;
    let code = &manifest.variants[0].binaries;
    match platform.target().filter(|_| !code.is_empty()) {
        Some(target) => binaries::insert(
            Builder::at_start(module.body(), location),
            "kernels",
            &target,
            code,
        ),
        None => Ok(()),
    }
}

/// Watches stages go by, and keeps the MLIR of one.
struct Stop<'s> {
    stage: &'s str,
    kept: String,
    seen: Vec<String>,
}

impl<'s> Stop<'s> {
    fn after(stage: &'s str) -> Self {
        Self {
            stage,
            kept: String::new(),
            seen: Vec::new(),
        }
    }

    fn see(&mut self, stage: &str, extension: &str, text: &str) {
        if extension == "mlir" {
            self.seen.push(stage.to_owned());
            if stage == self.stage {
                self.kept += text;
            }
        }
    }

    /// The `outcome` of all the stages matters only if they did not come as far as this one.
    fn replace(self, module: &mut Module<'_>, outcome: Result<()>) -> Result<()> {
        if self.kept.is_empty() {
            outcome?;
            let message = format!("no stage that gives MLIR is named `{}`", self.stage);
            let seen = format!(
                "for this program and target, there are: {}",
                self.seen.join(", ")
            );
            return Err(Error::unlocated(message).with_help(seen));
        }
        *module = Module::parse(module.context(), self.kept, self.stage)?;
        Ok(())
    }
}
