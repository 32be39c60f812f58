//! The backend in a program that links the real toolkit.

extern crate drykiln_serialize_to_cubin as _;

use drykiln_backends::{Assemble, Compiled};
use drykiln_nvptx::Nvptx;
use drykiln_target::{Backend, Target};
use drykiln_test_kernels::*;

fn assemble(source: &str, chip: &str) -> Compiled {
    let compiled = compile(Nvptx::default(), source, chip, Assemble::Always);
    let compiled = compiled.unwrap_or_else(|error| panic!("{error}\n{source}"));
    assert!(compiled.binaries[1].data.starts_with(b"\x7fELF"));
    assert!(compiled.kernels[0].registers > Some(0));
    assert!(!String::from_utf8_lossy(&compiled.binaries[0].data).contains(".extern"));
    compiled
}

#[test]
fn every_chip_assembles_reproducibly_into_one_fatbin() {
    let source = computing("f32", &each("math.exp", "%a", "f32"));
    let chips = Target::all().filter(|target| target.backend() == Backend::Nvptx);
    let all: Vec<_> = chips
        .map(|chip| (chip, assemble(&source, chip.name())))
        .collect();
    assert!(all[0].1 == assemble(&source, all[0].0.name()));

    let variants: Vec<_> = all.iter().map(|(chip, code)| (*chip, code)).collect();
    let fatbin = drykiln_nvptx::fatbin(&variants).unwrap();
    for (chip, compiled) in variants {
        assert_eq!(compiled.kernels[0].spill_bytes, Some(0));
        let cubin = &compiled.binaries[1].data;
        assert!(fatbin.windows(cubin.len()).any(|w| w == cubin), "{chip}");
    }
}

#[test]
fn exact_math_assembles_on_each_generation() {
    for source in library_free_kernels() {
        for chip in ["sm_75", "sm_80", "sm_90", "sm_120"] {
            assemble(&source, chip);
        }
    }
}

#[test]
fn libdevice_resolves_every_function_on_every_float() {
    for source in library_kernels() {
        assemble(&source, "sm_75");
    }
}

#[test]
fn any_file_name_can_be_in_the_line_table() {
    let body = r#"memref.store %v, %x[%i] : memref<?xf32> loc("a \"b\"\\c\n/naïve.py":1:1)"#;
    assemble(&kernel("(%x: memref<?xf32>, %v: f32)", body), "sm_80");
}

#[test]
fn an_instruction_that_the_chip_lacks_is_an_error() {
    let source = kernel(
        "()",
        r#"llvm.inline_asm has_side_effects "wgmma.fence.sync.aligned;", "" : () -> ()"#,
    );
    assemble(&source, "sm_90a");
    let error = compile(Nvptx::default(), &source, "sm_80", Assemble::IfAvailable).unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with("in.mlir:1:23: error: cannot assemble for sm_80")
    );
    assert!(error.message.contains("wgmma"));
}
