//! `drykiln-run`: runs and times compiled libraries on a machine that has no compiler.

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use clap::{CommandFactory, Parser, Subcommand};
use drykiln_run::{BenchOptions, Completions, Error, Options, Source};

/// Runs a library from `drykiln compile`
#[derive(Parser)]
#[command(
    name = "drykiln-run",
    version,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    disable_help_subcommand = true
)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,

    /// The compiled library
    #[arg(value_name = "LIB", required = true)]
    library: Option<PathBuf>,

    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// Time one warm call, with its arguments already on the device
    Bench {
        /// The compiled library
        #[arg(value_name = "LIB")]
        library: PathBuf,

        #[command(flatten)]
        options: Box<BenchOptions>,
    },
    /// Print a script that completes this program's arguments in a shell
    Completions(Completions),
}

fn execute(arguments: Arguments) -> Result<(), Error> {
    drykiln_process::supervise()
        .and_then(|()| drykiln_bundle::enter_user_directory())
        .map_err(|why| Error::new(format!("cannot start: {why}")))?;
    match arguments.command {
        Some(Command::Bench { library, options }) => {
            drykiln_run::bench(&options, Source::Library(&library))
        }
        Some(Command::Completions(script)) => script.print(Arguments::command()),
        None => {
            let library = arguments.library.unwrap_or_default();
            drykiln_run::run(&arguments.options, Source::Library(&library))
        }
    }
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    match execute(arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: {error}");
            ExitCode::FAILURE
        }
    }
}
