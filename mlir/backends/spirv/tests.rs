//! What the backend records, declares and refuses. The values that its modules compute are tested
//! on a device, by tests/ops and tests/cases.

use drykiln_backends::Snapshot;
use drykiln_ir::{Context, Error};

use super::*;

/// The line of the first op of a kernel's body.
const BODY_LINE: u32 = 5;

struct Output {
    needs: VulkanNeeds,
    /// The `spirv.module`.
    text: String,
}

/// Compiles a kernel of buffers `%x` and `%y`, whose body has `%i`. `T` stands for `element`.
fn compile_with(options: &Options, target: &str, element: &str, body: &str) -> Result<Output> {
    let source = format!(
        "gpu.module @kernels {{
           gpu.func @kernel(%x: memref<?xT>, %y: memref<?xT>) kernel
               attributes {{known_block_size = array<i32: 64, 1, 1>}} {{
             %i = gpu.thread_id x
             {body}
             gpu.return
         }} }}"
    );
    let context = Context::new();
    let module = Module::parse(&context, source.replace('T', element), "kernel.mlir").unwrap();
    let mut text = String::new();
    let mut keep_last = |snapshot: Snapshot<'_>| text = snapshot.text.to_owned();
    let (kernels, target) = (module.lookup("kernels").unwrap(), target.parse().unwrap());
    let compiled = Spirv.compile(kernels, &target, options, &mut Dump::to(&mut keep_last))?;
    let needs = compiled.kernels[0].vulkan.clone().unwrap();
    Ok(Output { needs, text })
}

fn compile(target: &str, element: &str, body: &str) -> Result<Output> {
    compile_with(&Options::default(), target, element, body)
}

#[track_caller]
fn refusal(result: Result<Output>, line: u32) -> Error {
    let error = result.err().expect("the kernel is refused");
    assert_eq!(
        error.position.as_ref().map(|at| at.line),
        Some(line),
        "{error}"
    );
    error
}

const COPY: &str = "%v = memref.load %x[%i] : memref<?xT>
                    memref.store %v, %y[%i] : memref<?xT>";

#[test]
fn declares_only_the_capabilities_that_it_uses() {
    for (element, expected) in [
        ("i8", &["Shader", "Int8", "StorageBuffer8BitAccess"][..]),
        ("bf16", &["Shader", "Int16", "StorageBuffer16BitAccess"]),
        ("i32", &["Shader"]),
    ] {
        assert_eq!(
            compile("vulkan", element, COPY).unwrap().needs.capabilities,
            expected
        );
    }
}

#[test]
fn a_minimal_target_records_what_it_emulates() {
    for element in ["i8", "i16", "i64", "f16", "bf16"] {
        let needs = compile("vulkan-minimal", element, COPY).unwrap().needs;
        assert_eq!(needs.capabilities, ["Shader"]);
        assert_eq!(needs.emulated_types, [element]);
    }
}

#[test]
fn without_emulation_an_error_names_the_missing_capability() {
    let off = Options {
        emulate_narrow_types: false,
        ..Options::default()
    };
    for (element, capability) in [
        ("i8", "Int8"),
        ("i16", "Int16"),
        ("i64", "Int64"),
        ("f16", "Float16"),
    ] {
        let error = refusal(
            compile_with(&off, "vulkan-minimal", element, COPY),
            BODY_LINE,
        );
        let expected = format!(
            "`{element}` needs the SPIR-V capability {capability}, which vulkan-minimal lacks"
        );
        assert_eq!(error.message, expected);
        assert!(compile_with(&off, "vulkan", element, COPY).is_ok());
    }
    assert!(compile_with(&off, "vulkan-minimal", "f32", COPY).is_ok());
}

#[test]
fn f64_is_not_emulated() {
    let error = refusal(compile("vulkan-minimal", "f64", COPY), BODY_LINE);
    assert!(error.message.contains("Float64"), "{error}");
}

#[test]
fn float_arithmetic_is_protected_from_the_driver() {
    let body = "%v = memref.load %x[%i] : memref<?xT>
                %w = arith.mulf %v, %v : T
                memref.store %w, %y[%i] : memref<?xT>";
    let text = compile("vulkan", "f16", body).unwrap().text;
    for width in [16, 32] {
        for mode in ["SignedZeroInfNanPreserve", "RoundingModeRTE"] {
            assert!(text.contains(&format!("\"{mode}\", {width}")), "{text}");
        }
    }
    // The product, the conversion before it, and an addition in the rounding after it.
    assert_eq!(text.matches("no_contraction").count(), 3, "{text}");
    assert_eq!(text.matches("spirv.FConvert").count(), 1, "{text}");
}

#[test]
fn views_of_a_written_binding_are_aliased() {
    let body = "%v = vector.load %x[%i] : memref<?xT>, vector<8xT>
                %e = vector.extract %v[7] : T from vector<8xT>
                vector.store %v, %y[%i] : memref<?xT>, vector<8xT>
                memref.store %e, %y[%i] : memref<?xT>";
    let text = compile("vulkan", "f16", body).unwrap().text;
    for declaration in [
        "@$buffer0.by16 bind(0, 0) {non_writable, restrict}",
        "@$buffer1.by16 bind(0, 1) {aliased}",
        "@$buffer1.by2 bind(0, 1) {aliased}",
    ] {
        assert!(text.replace('"', "").contains(declaration), "{text}");
    }
}

#[test]
fn a_shuffle_records_its_width() {
    let shuffle = |mode| {
        let body = format!(
            "%v = memref.load %x[%i] : memref<?xT>
             %offset = arith.constant 4 : i32
             %width = arith.constant 16 : i32
             %w, %valid = gpu.shuffle {mode} %v, %offset, %width : T
             memref.store %w, %y[%i] : memref<?xT>"
        );
        compile("vulkan", "i32", &body)
    };
    assert_eq!(shuffle("xor").unwrap().needs.min_subgroup_size, 16);
    assert!(
        refusal(shuffle("down"), BODY_LINE + 3)
            .message
            .contains("gpu.shuffle")
    );
}

#[test]
fn what_cannot_be_done_is_a_located_error() {
    for (op, message) in [
        ("arith.truncf %v : f32 to f8E4M3FN", "type `f8E4M3FN`"),
        ("arith.fptosi %v : f32 to i4", "type `i4`"),
        ("arith.truncf %v toward_zero : f32 to f16", "`arith.truncf`"),
        (
            "memref.atomic_rmw addf %v, %y[%i] : (T, memref<?xT>) -> T",
            "`memref.atomic_rmw`",
        ),
        (
            "gpu.subgroup_reduce add %v : (T) -> T",
            "`gpu.subgroup_reduce`",
        ),
    ] {
        let body = format!("%v = memref.load %x[%i] : memref<?xT>\n%r = {op}");
        let error = refusal(compile("vulkan", "f32", &body), BODY_LINE + 1);
        assert!(error.message.contains(message), "{error}");
    }
}
