//! The `drykiln-translate` program: mlir-translate, with the `cir.*` attributes.

#![forbid(unsafe_code)]

use std::process::ExitCode;

const TITLE: &str = "mlir-translate, with the cir.* attributes\n";

fn main() -> ExitCode {
    drykiln_cir::define();
    drykiln_driver::main(|arguments| drykiln_bridge_translate::main(arguments, TITLE))
}
