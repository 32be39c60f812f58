//! Compiles the kernels for `linked`, with the compiler that `$DRYKILN` names or the one on the path.

use std::{env, process::Command};

const SOURCE: &str = "../distance.mlir";

fn main() {
    let out = env::var("OUT_DIR").expect("Cargo sets it");
    let status = Command::new(env::var_os("DRYKILN").unwrap_or("drykiln".into()))
        .args(["compile", SOURCE, "--target=sm_80", "--target=vulkan"])
        .args(["--emit=object,rust", "-o", &out])
        .status();
    assert!(status.expect("cannot run drykiln").success());
    println!("cargo::rerun-if-changed={SOURCE}");
    println!("cargo::rerun-if-env-changed=DRYKILN");
    println!("cargo::rustc-link-arg-bin=linked={out}/distance.o");
}
