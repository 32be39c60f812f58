//! The command-line options of `run` and `bench`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use drykiln_runtime::DeviceId;

#[derive(Args, Clone, Debug)]
#[command(group = ArgGroup::new("comparison").multiple(true))]
pub struct Options {
    /// Where to run: auto, cuda, hip, vulkan, sim or cpu, or one GPU of several, as cuda:1. A
    /// named device never falls back [default: $DRYKILN_DEVICE, else auto]
    #[arg(long, value_name = "D")]
    pub device: Option<DeviceId>,

    /// The target whose code is run [default: the device's own]
    #[arg(long, value_name = "T")]
    pub target: Option<String>,

    /// The function to call
    #[arg(long, value_name = "NAME", default_value = "main")]
    pub entry: String,

    /// Safetensors files with the weights; also folders, or indices of sharded checkpoints
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub weights: Vec<PathBuf>,

    /// The next argument; with none, arguments of static shape are random
    #[arg(long, value_name = "X.npy")]
    pub input: Vec<PathBuf>,

    /// Where the next result goes; with none, results are printed in brief
    #[arg(long, value_name = "Y.npy")]
    pub output: Vec<PathBuf>,

    /// Compare the results and the state with those of the cpu device
    #[arg(long, group = "comparison")]
    pub check: bool,

    /// Compare the next result with this array
    #[arg(long, value_name = "Y.npy", group = "comparison")]
    pub expect: Vec<PathBuf>,

    /// The relative error that --check and --expect allow in floats [default: by the
    /// narrowest type that a result is computed in]
    #[arg(long, value_name = "E", requires = "comparison", value_parser = non_negative)]
    pub tolerance: Option<f64>,

    /// The seed of random arguments
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,

    /// Write the simulator's counters as JSON, and show them by source line
    #[arg(long, value_name = "FILE")]
    pub profile: Option<PathBuf>,

    /// Do not look for faults in the simulator, which is faster
    #[arg(long)]
    pub no_sanitize: bool,
}

impl Options {
    /// Every file that a run writes.
    pub fn outputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.output.iter().chain(&self.profile)
    }
}

#[derive(Args, Clone, Debug)]
pub struct BenchOptions {
    #[command(flatten)]
    pub run: Options,

    /// Print the timings as JSON
    #[arg(long)]
    pub json: bool,

    /// About how long to measure
    #[arg(long, value_name = "S", default_value_t = 1.0, value_parser = non_negative)]
    pub seconds: f64,

    /// Also give each kernel's time on the device, with its bandwidth and its FLOP/s
    #[arg(long)]
    pub kernels: bool,

    /// Write the launches of one call as a trace, which Perfetto opens
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
}

impl BenchOptions {
    /// Every file that a benchmark writes.
    pub fn outputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.run.outputs().chain(&self.trace)
    }
}

pub fn non_negative(text: &str) -> Result<f64, &'static str> {
    let number = text.parse::<f64>().ok();
    number
        .filter(|number| number.is_finite() && *number >= 0.0)
        .ok_or("expected a number that is not negative")
}
