//! Compiles targets, and the kernels of one target, on several threads.
//!
//! A context stays on its thread, so each part crosses as text. Where a module is cut depends
//! on the module alone: the output is the same on any number of cores.

use std::{
    collections::HashMap,
    sync::atomic::{AtomicUsize, Ordering},
};

use drykiln_backends::{Compiled, Dump, Options};
use drykiln_ir::{
    Attribute, Block, Builder, Context, Diagnostic, Error, Module, Operation, Result,
};
use drykiln_ops::{is_declaration, is_kernel};
use drykiln_process::progress;
use rayon::prelude::*;

use crate::Platform;

/// Fewer ops than this compile in about the time that starting another part takes.
const LEAST_OPS: usize = 1500;
const MOST_PARTS: usize = 16;
/// Enough for a program within the limits on nesting.
const STACK_BYTES: usize = 64 << 20;

/// Kernels that become one binary.
pub(crate) struct Part<'c> {
    pub platform: Platform,
    /// A `gpu.module`.
    pub kernels: Operation<'c>,
}

impl<'c> Part<'c> {
    /// Each part gets all the declarations. A module that defines more than kernels stays whole,
    /// as they may share that.
    pub fn cut(platform: Platform, kernels: Operation<'c>) -> Vec<Self> {
        let (declarations, definitions): (Vec<_>, Vec<_>) =
            kernels.children().partition(|&op| is_declaration(op));
        let runs = runs(&definitions);
        if runs.len() < 2 || !definitions.into_iter().all(is_kernel) {
            return vec![Self { platform, kernels }];
        }
        let (context, location) = (kernels.context(), kernels.location());
        let part = |(number, run): (usize, Vec<Operation<'c>>)| {
            let (module, body) = (Module::new(location), Block::new(location, &[]));
            for &op in declarations.iter().chain(&run) {
                Builder::at_end(body, location).clone_op(op, &mut HashMap::new());
            }
            let name = format!("{}_{number}", kernels.symbol_name().unwrap_or_default());
            let copy = Builder::at_end(module.body(), location).op("gpu.module");
            let copy = copy.attributes(kernels.attributes()).region(body).build();
            copy.set_attribute("sym_name", Attribute::string(context, &name));
            Self {
                platform,
                kernels: copy,
            }
        };
        runs.into_iter().enumerate().map(part).collect()
    }

    pub fn compile(&self, options: &Options, dump: &mut Dump<'_>) -> Result<Compiled> {
        match self.platform.device() {
            Some((target, backend)) => backend.compile(self.kernels, &target, options, dump),
            None => Ok(Compiled::default()),
        }
    }

    /// Not bytecode or the generic form, where upstream reads `#llvm.fastmath` as `#arith.fastmath`.
    fn to_text(&self) -> String {
        let (module, _) = drykiln_backends::isolate(self.kernels);
        module.operation().to_string_with_locations()
    }
}

/// Cuts `kernels`, in order, into runs of about equal size.
fn runs<'c>(kernels: &[Operation<'c>]) -> Vec<Vec<Operation<'c>>> {
    let sizes: Vec<usize> = kernels.iter().map(|kernel| kernel.walk().len()).collect();
    let enough = sizes
        .iter()
        .sum::<usize>()
        .div_ceil(MOST_PARTS)
        .max(LEAST_OPS);
    let (mut runs, mut filled) = (Vec::<Vec<_>>::new(), 0);
    for (&kernel, size) in kernels.iter().zip(sizes) {
        match runs.last_mut() {
            Some(run) if filled < enough => run.push(kernel),
            _ => {
                runs.push(vec![kernel]);
                filled = 0;
            }
        }
        filled += size;
    }
    runs
}

/// Warnings reach `context`, and the first error is returned, as if the parts went one by one.
pub(crate) fn compile_in_parallel(
    context: &Context,
    parts: &[Part<'_>],
    options: &Options,
) -> Result<Vec<Compiled>> {
    // The pass registry is the process's, and must be complete before threads read it.
    for (_, backend) in parts.iter().filter_map(|part| part.platform.device()) {
        backend.register(context);
    }
    let done = AtomicUsize::new(0);
    let count = parts.len();
    let compile = |(platform, text): (Platform, String)| -> (Result<Compiled>, Vec<Diagnostic>) {
        let context = Context::new();
        if let Some((_, backend)) = platform.device() {
            backend.register(&context);
        }
        let compiled = Module::parse(&context, text, "part").and_then(|module| {
            let kernels = module.body().operations()[0];
            Part { platform, kernels }.compile(options, &mut Dump::default())
        });
        let done = done.fetch_add(1, Ordering::Relaxed) + 1;
        progress::now(format!(
            "generating device code: {done} of {count} parts are done"
        ));
        (compiled, context.take_diagnostics())
    };
    let jobs: Vec<_> = parts
        .iter()
        .map(|part| (part.platform, part.to_text()))
        .collect();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(cores.min(jobs.len()))
        .stack_size(STACK_BYTES);
    let pool = pool
        .build()
        .map_err(|error| Error::unlocated(format!("cannot start threads: {error}")))?;
    let outcomes: Vec<_> =
        pool.install(|| jobs.into_par_iter().with_max_len(1).map(compile).collect());
    let relay = |(compiled, diagnostics): (_, Vec<Diagnostic>)| {
        diagnostics
            .into_iter()
            .for_each(|diagnostic| context.report(diagnostic));
        compiled
    };
    outcomes.into_iter().map(relay).collect()
}
