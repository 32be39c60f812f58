//! Kernels for the tests of each backend that goes through LLVM.

use drykiln_backends::{Assemble, Backend, Compiled, Dump, Options};
use drykiln_ir::{Context, Module, Result};

pub const FLOATS: [&str; 4] = ["f16", "bf16", "f32", "f64"];

/// A scheduled kernel `@k` of 128 threads, in which `%i` is the thread. `body` starts on line 3.
pub fn kernel(signature: &str, body: &str) -> String {
    format!(
        "gpu.module @kernels {{ gpu.func @k{signature} kernel attributes {{\
         known_block_size = array<i32: 128, 1, 1>, drykiln.schedule = \"test\"}} {{
         %i = gpu.thread_id x
         {body}
         gpu.return }} }}"
    )
}

/// A kernel that stores the result of each of `ops`, given as its text and its type. They may use
/// the inputs `%a`, `%b` and `%c`, of type `ty`, and the i32 `%n`.
pub fn computing(ty: &str, ops: &[(String, &str)]) -> String {
    let mut signature = format!("(%n: i32, %in: memref<?x{ty}>");
    let mut body = String::new();
    for (offset, name) in ["a", "b", "c"].into_iter().enumerate() {
        body += &format!("%{name} = memref.load %in[%{name}_at] : memref<?x{ty}> ");
        body =
            format!("%{name}_at = affine.apply affine_map<(i) -> (3 * i + {offset})>(%i) {body}");
    }
    for (index, (op, result)) in ops.iter().enumerate() {
        signature += &format!(", %out{index}: memref<?x{result}>");
        body += &format!("\n%r{index} = {op} ");
        body += &format!("memref.store %r{index}, %out{index}[%i] : memref<?x{result}>");
    }
    kernel(&(signature + ")"), &body)
}

/// Each of the ops in `names`, on `operands`, with a result of their type.
pub fn each<'t>(names: &str, operands: &str, ty: &'t str) -> Vec<(String, &'t str)> {
    let op = |name| (format!("{name} {operands} : {ty}"), ty);
    names.split_whitespace().map(op).collect()
}

/// One kernel for each type, with every op on that type that needs no library.
pub fn library_free_kernels() -> Vec<String> {
    let floats = FLOATS.map(|ty| {
        let unary = "arith.negf math.absf math.ceil math.floor math.round math.roundeven \
                     math.sqrt math.trunc";
        let binary = "arith.addf arith.subf arith.mulf arith.divf arith.maximumf arith.minimumf \
                      arith.maxnumf arith.minnumf math.copysign";
        let mut ops = [each(unary, "%a", ty), each(binary, "%a, %b", ty)].concat();
        ops.extend(each("math.fma", "%a, %b, %c", ty));
        ops.push((format!("math.fpowi %a, %n : {ty}, i32"), ty));
        ops.push((format!("arith.cmpf ult, %a, %b : {ty}"), "i1"));
        ops.push((format!("arith.sitofp %n : i32 to {ty}"), ty));
        for class in ["isnan", "isinf", "isfinite", "isnormal"] {
            ops.push((format!("math.{class} %a : {ty}"), "i1"));
        }
        for (cast, to) in [("fptosi", "i8"), ("fptoui", "i32"), ("fptosi", "i64")] {
            ops.push((format!("arith.{cast} %a : {ty} to {to}"), to));
        }
        let (cast, others) = match ty {
            "f64" => ("truncf", &FLOATS[..3]),
            "f32" => ("truncf", &FLOATS[..2]),
            _ => ("extf", &FLOATS[2..]),
        };
        ops.extend(
            others
                .iter()
                .map(|&to| (format!("arith.{cast} %a : {ty} to {to}"), to)),
        );
        if ty != "f64" {
            ops.extend(each("math.rsqrt", "%a", ty));
        }
        computing(ty, &ops)
    });
    let integers = ["i1", "i8", "i16", "i32", "i64"].map(|ty| {
        let unary = "math.absi math.ctlz math.cttz math.ctpop";
        let binary = "arith.muli arith.divsi arith.divui arith.remsi arith.remui arith.ceildivsi \
                      arith.ceildivui arith.floordivsi arith.maxsi arith.minui arith.shrsi \
                      math.ipowi";
        let mut ops = [each(unary, "%a", ty), each(binary, "%a, %b", ty)].concat();
        for cast in ["sitofp", "uitofp"] {
            ops.extend(FLOATS.map(|to| (format!("arith.{cast} %a : {ty} to {to}"), to)));
        }
        computing(ty, &ops)
    });
    floats.into_iter().chain(integers).collect()
}

/// One kernel for each float type, with every op that needs the vendor's math library.
pub fn library_kernels() -> Vec<String> {
    let unary = "math.acos math.acosh math.asin math.asinh math.atan math.atanh math.cbrt \
                 math.cos math.cosh math.erf math.erfc math.exp math.exp2 math.expm1 math.log \
                 math.log10 math.log1p math.log2 math.rsqrt math.sin math.sinh math.tan math.tanh";
    let binary = "arith.remf math.atan2 math.powf";
    let ops = |ty| [each(unary, "%a", ty), each(binary, "%a, %b", ty)].concat();
    FLOATS.map(|ty| computing(ty, &ops(ty))).into()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

/// Moves 16 bytes for each thread through shared memory, an element at a time in between.
pub fn staged_copy(ty: &str, lanes: usize) -> String {
    let (global, vector) = (format!("memref<?x{ty}>"), format!("vector<{lanes}x{ty}>"));
    let shared = format!("memref<2048x{ty}, #gpu.address_space<workgroup>>");
    let extract = |lane| format!("%e{lane} = vector.extract %v[{lane}] : {ty} from {vector} ");
    let reversed: Vec<_> = (0..lanes).rev().map(|lane| format!("%e{lane}")).collect();
    kernel(
        &format!("(%x: {global}, %y: {global}) workgroup(%s: {shared})"),
        &format!(
            "%at = affine.apply affine_map<(i) -> (i * {lanes})>(%i)
             %v = vector.load %x[%at] : {global}, {vector}
             {}
             %w = vector.from_elements {} : {vector}
             vector.store %w, %s[%at] : {shared}, {vector}
             gpu.barrier
             %from = affine.apply affine_map<(i) -> ((127 - i) * {lanes})>(%i)
             %u = vector.load %s[%from] : {shared}, {vector}
             vector.store %u, %y[%at] : {global}, {vector}",
            (0..lanes).map(extract).collect::<String>(),
            reversed.join(", ")
        ),
    )
}

pub fn compile(
    backend: impl Backend,
    source: &str,
    chip: &str,
    assemble: Assemble,
) -> Result<Compiled> {
    let context = Context::new();
    let module = Module::parse(&context, source, "in.mlir")?;
    let options = Options {
        assemble,
        ..Options::default()
    };
    let (kernels, target) = (module.lookup("kernels").unwrap(), chip.parse().unwrap());
    let compiled = backend.compile(kernels, &target, &options, &mut Dump::default());
    assert_eq!(context.take_diagnostics(), []);
    compiled
}
