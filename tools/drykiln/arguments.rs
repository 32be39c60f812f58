//! The command line.

use std::path::PathBuf;

use clap::{
    Args, Parser, ValueEnum,
    builder::{OsStringValueParser, PossibleValuesParser, TypedValueParser},
};
use drykiln_compiler::{Binding, Emit};
use drykiln_run::non_negative;
use drykiln_runtime::DeviceId;

/// Compiles MLIR tensor programs to fused GPU kernels, and runs them.
#[derive(Parser)]
#[command(name = "drykiln", version)]
pub enum Command {
    /// Compile a program to a shared library, an object file with bindings, or device code
    Compile(Compile),
    /// Run a program or a library once
    Run(Execute<drykiln_run::Options>),
    /// Time one warm call of a program or a library
    Bench(Execute<drykiln_run::BenchOptions>),
    /// Time each kernel's schedules on a device, and record the fastest for --tuning
    Tune(Tune),
    /// The worker process of `tune`
    #[command(hide = true)]
    Contest,
    /// List the kernels of a program or a library, with their schedules and resources
    Inspect(Inspect),
    /// List the targets that this build compiles for
    Targets,
    /// Say what this build holds, and try each device
    Doctor,
    /// Print a script that completes this program's arguments in a shell
    Completions(drykiln_run::Completions),
}

#[derive(Args)]
pub struct Compile {
    /// MLIR text or bytecode, or - for standard input
    #[arg(value_name = "IN")]
    pub program: PathBuf,
    /// A target to compile for; repeat it for more. `drykiln targets` lists them
    #[arg(long, value_name = "T", required = true)]
    pub target: Vec<String>,
    /// Write these kinds of file into the folder OUT, in place of a library
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = kind_parser())]
    pub emit: Vec<Kind>,
    /// What the object, header and rust files and their C functions are called [default: as IN]
    #[arg(long, value_name = "NAME", requires = "emit")]
    pub name: Option<String>,
    /// The library, or with --emit the folder
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    #[command(flatten)]
    pub compiler: CompilerOptions,
}

#[derive(Args)]
pub struct Execute<Options: Args> {
    /// MLIR text or bytecode, - for standard input, or a compiled library
    #[arg(value_name = "IN|LIB")]
    pub program: PathBuf,
    #[command(flatten)]
    pub options: Options,
    #[command(flatten)]
    pub compiler: CompilerOptions,
}

#[derive(Args)]
pub struct Tune {
    /// MLIR text or bytecode, or - for standard input
    #[arg(value_name = "IN")]
    pub program: PathBuf,
    /// The target to tune for
    #[arg(long, value_name = "T")]
    pub target: String,
    /// Where to time: auto, cuda, hip or vulkan, or one GPU of several, as cuda:1 [default:
    /// $DRYKILN_DEVICE, else auto]
    #[arg(long, value_name = "D")]
    pub device: Option<DeviceId>,
    /// The record. One that exists keeps its entries, and tuning goes on from them
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// The function that --input is for
    #[arg(long, value_name = "NAME", default_value = "main")]
    pub entry: String,
    /// The next argument of a typical call, or only its sizes, as 4x128
    #[arg(long, value_name = "X.npy|SIZES", value_parser = OsStringValueParser::new().map(PathBuf::from))]
    pub input: Vec<PathBuf>,
    /// About how long to go on
    #[arg(long, value_name = "S", default_value_t = 300.0, value_parser = non_negative)]
    pub seconds: f64,
    /// When to take a candidate for hung: so long after the time of 100 calls of the default
    #[arg(long, value_name = "S", default_value_t = 30.0, value_parser = non_negative)]
    pub timeout: f64,
    #[command(flatten)]
    pub numerics: Numerics,
}

#[derive(Args)]
pub struct Inspect {
    /// MLIR text or bytecode, - for standard input, or a compiled library
    #[arg(value_name = "IN|LIB")]
    pub program: PathBuf,
    /// A target to show; repeat it for more [default: all of a library's, sm_80 for a program]
    #[arg(long, value_name = "T")]
    pub target: Vec<String>,
    /// Print JSON in place of the table
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub compiler: CompilerOptions,
}

// The options that decide which kernels there are.
#[derive(Args, Clone, Copy, Default)]
#[command(next_help_heading = "Compiler options")]
pub struct Numerics {
    /// Emulate the types that a Vulkan target lacks, or refuse them
    #[arg(long, value_name = "SWITCH", default_value = "on")]
    pub emulate_narrow_types: Switch,
    /// Let f32 matrix products round their factors to TF32, where the target has units for that
    #[arg(long)]
    pub tf32: bool,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Compiler options")]
pub struct CompilerOptions {
    #[command(flatten)]
    pub numerics: Numerics,
    /// Take the schedules from this record of `drykiln tune`
    #[arg(long, value_name = "FILE", conflicts_with = "schedule")]
    pub tuning: Option<PathBuf>,
    /// Use this schedule, one of the candidates that --dump-stages lists, for each kernel that has it
    #[arg(long, value_name = "JSON")]
    pub schedule: Option<drykiln_compiler::Config>,
    /// Write the code as each stage leaves it into this folder
    #[arg(long, value_name = "DIR")]
    pub dump_stages: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Switch {
    #[default]
    On,
    Off,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Code(Emit),
    Binding(Binding),
}

fn kind_parser() -> impl TypedValueParser<Value = Kind> {
    let code = Emit::ALL.map(|kind| (kind.name(), Kind::Code(kind)));
    let bindings = Binding::ALL.map(|kind| (kind.name(), Kind::Binding(kind)));
    let kinds = [&code[..], &bindings].concat();
    PossibleValuesParser::new(kinds.iter().map(|(name, _)| name)).try_map(move |given| {
        let named = kinds.iter().find(|(name, _)| *name == given);
        named.map(|(_, kind)| *kind).ok_or("no such kind")
    })
}
