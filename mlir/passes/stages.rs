//! The stages of `drykiln compile`, one at a time and all together.

use drykiln_compiler::Platform;
use drykiln_ir::{Error, Result};
use drykiln_pass::{Kind, Pass, PassOption, Settings};
use drykiln_target::Target;

const TARGET: PassOption = PassOption {
    name: "target",
    kind: Kind::Text("sm_80"),
    help: "A target that `drykiln targets` lists; sm_80 by default",
};

pub(crate) fn passes() -> Vec<Pass> {
    vec![
        Pass::on_module(
            "drykiln-normalize",
            "Inline calls, and turn the ops of a tensor program into linalg.generic",
            &[],
            |module, _| drykiln_gpu_transforms::normalize(module),
        ),
        Pass::on_module(
            "drykiln-lower-tensors",
            "Fuse and schedule a normalized tensor program into kernels and their launches",
            &[TARGET],
            |module, settings| drykiln_gpu_transforms::lower_tensors(module, &target(settings)?),
        ),
        Pass::on_module(
            "drykiln-lower-launches",
            "Gather hand-written kernels into one gpu.module, with flat buffers as parameters",
            &[TARGET],
            |module, settings| drykiln_launches::lower_launches(module, &target(settings)?),
        ),
    ]
}

fn target(settings: &Settings) -> Result<Target> {
    let platform = settings.text(TARGET).parse::<Platform>();
    let platform = platform.map_err(|error| Error::unlocated(error.to_string()))?;
    let for_devices = || Error::unlocated("this stage is for devices, and `cpu` is none");
    platform.target().ok_or_else(for_devices)
}
