//! The command line.

use std::path::PathBuf;

use clap::{
    Args, Parser, ValueEnum,
    builder::{PossibleValuesParser, TypedValueParser},
};
use drykiln_compiler::Emit;

/// Compiles MLIR tensor programs to fused GPU kernels, and runs them.
#[derive(Parser)]
#[command(name = "drykiln", version)]
pub enum Command {
    /// Compile a program to a shared library, or to device code
    Compile(Compile),
    /// Run a program or a library once
    Run(Execute<drykiln_run::Options>),
    /// Time one warm call of a program or a library
    Bench(Execute<drykiln_run::BenchOptions>),
    /// List the kernels of a program or a library, with their schedules and resources
    Inspect(Inspect),
    /// List the targets that this build compiles for
    Targets,
    /// Say what this build holds, and try each device
    Doctor,
}

#[derive(Args)]
pub struct Compile {
    /// MLIR text or bytecode, or - for standard input
    #[arg(value_name = "IN")]
    pub program: PathBuf,
    /// A target to compile for; repeat it for more. `drykiln targets` lists them
    #[arg(long, value_name = "T", required = true)]
    pub target: Vec<String>,
    /// Write this kind of code into the folder OUT, in place of a library
    #[arg(long, value_name = "KIND", value_parser = emit_parser())]
    pub emit: Option<Emit>,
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

#[derive(Args, Default)]
#[command(next_help_heading = "Compiler options")]
pub struct CompilerOptions {
    /// Emulate the types that a Vulkan target lacks, or refuse them
    #[arg(long, value_name = "SWITCH", default_value = "on")]
    pub emulate_narrow_types: Switch,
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

fn emit_parser() -> impl TypedValueParser<Value = Emit> {
    PossibleValuesParser::new(Emit::ALL.map(Emit::name)).try_map(|name| {
        let named = Emit::ALL.into_iter().find(|kind| kind.name() == name);
        named.ok_or("no such kind")
    })
}
