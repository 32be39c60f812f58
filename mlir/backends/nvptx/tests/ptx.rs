//! The backend in a program that links the stub.

use drykiln_backends::{Assemble, Backend, Compiled, Dump, Options, Snapshot};
use drykiln_cubin::{Cubin, Image, Toolkit, Usage};
use drykiln_ir::{Context, Module};
use drykiln_manifest::{Format, Parameter};
use drykiln_nvptx::Nvptx;
use drykiln_target::Target;
use drykiln_test_kernels::*;

fn ptx_of(compiled: &Compiled) -> &str {
    str::from_utf8(&compiled.binaries[0].data).unwrap()
}

fn ptx(source: &str) -> String {
    let compiled = compile(Nvptx::default(), source, "sm_80", Assemble::IfAvailable);
    ptx_of(&compiled.unwrap()).to_owned()
}

fn error(source: &str) -> String {
    let compiled = compile(Nvptx::default(), source, "sm_80", Assemble::IfAvailable);
    compiled.unwrap_err().to_string()
}

#[test]
fn vectors_move_128_bits_at_a_time() {
    for (ty, lanes) in [("i8", 16), ("f16", 8), ("bf16", 8), ("f32", 4), ("i64", 2)] {
        let ptx = ptx(&staged_copy(ty, lanes));
        let accesses: Vec<_> = ptx
            .split_whitespace()
            .filter(|word| word.contains(".global.") || word.contains(".shared."))
            .filter(|word| word.starts_with("ld.") || word.starts_with("st."))
            .map(|word| word.replace("v2.b64", "v4.b32"))
            .collect();
        let expected = ["ld.global.nc", "st.shared", "ld.shared", "st.global"];
        assert_eq!(accesses, expected.map(|op| format!("{op}.v4.b32")), "{ptx}");
        assert_has(&ptx, &[".shared .align 16", "bar.sync"]);
    }
}

#[test]
fn fp8_is_converted_in_pairs_from_ada_on() {
    for (ty, pairs) in [("f8E4M3FN", "e4m3x2"), ("f8E5M2", "e5m2x2")] {
        let source = kernel(
            &format!("(%in: memref<?x{ty}>, %out: memref<?x{ty}>)"),
            &format!(
                "%two = vector.load %in[%i] : memref<?x{ty}>, vector<2x{ty}>
                 %a = vector.extract %two[0] : {ty} from vector<2x{ty}>
                 %b = vector.extract %two[1] : {ty} from vector<2x{ty}>
                 %sum = arith.addf %a, %b : {ty}
                 memref.store %sum, %out[%i] : memref<?x{ty}>"
            ),
        );
        for (chip, count) in [("sm_86", 0), ("sm_89", 1), ("sm_120", 1)] {
            let compiled = compile(Nvptx::default(), &source, chip, Assemble::Never).unwrap();
            for name in [format!("f16x2.{pairs}"), format!("satfinite.{pairs}.f32")] {
                let ptx = ptx_of(&compiled);
                assert_eq!(ptx.matches(&name).count(), count, "{ptx}");
            }
        }
    }
}

#[test]
fn a_hand_written_kernel_gets_no_assumptions() {
    let ptx = ptx(&staged_copy("f32", 4).replace("drykiln.schedule", "user.note"));
    assert!(!ptx.contains("ld.global.nc") && !ptx.contains("ld.global.v"));
}

#[test]
fn the_record_matches_the_entry() {
    let source = kernel("(%x: memref<?xi64>, %n: i64, %scale: f32)", "")
        .replace("drykiln.", "drykiln.min_blocks = 3 : i32, drykiln.");
    let compiled = compile(Nvptx::default(), &source, "sm_90a", Assemble::IfAvailable).unwrap();
    let record = &compiled.kernels[0];
    let parameters = [Parameter::Buffer, Parameter::I64, Parameter::F32];
    assert_eq!(record.parameters, parameters);
    assert_eq!((record.block, record.registers), (Some([128, 1, 1]), None));
    assert_eq!(compiled.binaries.len(), 1);
    let ptx = ptx_of(&compiled);
    assert_has(ptx, &[".target sm_90a\n", ".entry k(", ".f32 k_param_2\n"]);
    assert_has(ptx, &[".reqntid 128, 1, 1", ".minnctapersm 3"]);
}

#[test]
fn arithmetic_is_ieee_and_fused_only_on_request() {
    let product = |flags| format!("arith.mulf %a, %b {flags} : f32");
    let sum = |flags| format!("arith.addf %r0, %c {flags} : f32");
    let chain = |flags| {
        let source = computing("f32", &[(product(flags), "f32"), (sum(flags), "f32")]);
        ptx(&source.replace("store %r0", "store %a"))
    };
    assert_has(&chain(""), &["mul.rn.f32", "add.rn.f32"]);
    assert_has(&chain("fastmath<contract>"), &["fma.rn.f32"]);

    let ops = [
        each("arith.divf", "%a, %b", "f32"),
        each("math.sqrt", "%a", "f32"),
    ];
    let ptx = ptx(&computing("f32", &ops.concat()));
    assert_has(&ptx, &["div.rn.f32", "sqrt.rn.f32"]);
    assert!(!ptx.contains(".ftz"));
}

#[test]
fn exact_math_needs_no_library_on_any_type() {
    for source in library_free_kernels() {
        for chip in ["sm_75", "sm_80", "sm_90"] {
            let compiled = compile(Nvptx::default(), &source, chip, Assemble::Never).unwrap();
            let ptx = ptx_of(&compiled);
            assert!(!ptx.contains(".extern") && !ptx.contains("call"), "{ptx}");
        }
    }
}

#[test]
fn signed_comparisons_of_packed_bytes_see_their_signs() {
    let load = |name| format!("%{name}4 = vector.load %{name}s[%i] : memref<?xi8>, vector<4xi8> ");
    let extract = |name| format!("%{name} = vector.extract %{name}4[1] : i8 from vector<4xi8> ");
    let inputs = ["a", "b"].map(|name| load(name) + &extract(name)).concat();
    for comparison in [
        "%c = arith.cmpi sle, %a, %b : i8 %r = arith.extui %c : i1 to i32",
        // The optimiser narrows this one.
        "%x = arith.extsi %a : i8 to i32 %y = arith.extsi %b : i8 to i32
         %c = arith.cmpi sgt, %x, %y : i32 %r = arith.extui %c : i1 to i32",
        "%cs = arith.cmpi slt, %a4, %b4 : vector<4xi8>
         %rs = arith.extui %cs : vector<4xi1> to vector<4xi8>
         %r = llvm.bitcast %rs : vector<4xi8> to i32",
        "%r = llvm.call_intrinsic \"llvm.scmp\"(%a, %b) : (i8, i8) -> i32",
    ] {
        let ptx = ptx(&kernel(
            "(%as: memref<?xi8>, %bs: memref<?xi8>, %out: memref<?xi32>)",
            &format!("{inputs} {comparison} memref.store %r, %out[%i] : memref<?xi32>"),
        ));
        // A selector of 0x777n fills with zeros, and one of 0x9991 with the sign of byte 1.
        assert!(ptx.contains("0x9991") && !ptx.contains("0x777"), "{ptx}");
    }
}

#[test]
fn a_failed_assert_reports_and_exits_only_if_no_thread_waits() {
    let body = "%zero = arith.constant 0 : i32
                %ok = arith.cmpi sgt, %n, %zero : i32
                cf.assert %ok, \"n must be positive\"";
    let source = kernel("(%n: i32)", body);
    let compiled = compile(Nvptx::default(), &source, "sm_80", Assemble::Never).unwrap();
    let record = &compiled.kernels[0];
    assert_eq!(record.parameters, [Parameter::I32]);
    let assert = record.asserts[0].to_string();
    assert_eq!(assert, "in.mlir:5:17: n must be positive");
    let scheduled = ptx_of(&compiled);
    assert_has(scheduled, &["k_param_1", ".cas.b32"]);
    assert!(!scheduled.contains("trap") && !scheduled.contains("exit;"));

    let by_hand = source.replace("drykiln.schedule", "user.note");
    assert_has(&ptx(&by_hand), &["exit;"]);
    let meeting = ptx(&by_hand.replace("gpu.return", "gpu.barrier gpu.return"));
    assert!(!meeting.contains("exit;") && meeting.matches("bar.").count() == 1);
}

#[test]
fn a_chip_gets_an_old_version_unless_an_op_needs_a_newer() {
    let to_fp8 = "%r = nvvm.convert.f32x2.to.f8x2 <e4m3> %v, %v
                      {rnd = #nvvm.fp_rnd_mode<rn>, sat = #nvvm.sat_mode<satfinite>} : i16
                  memref.store %r, %x[%i] : memref<?xi16>";
    for (chip, body, version) in [
        ("sm_89", "", "8.0"),
        ("sm_89", to_fp8, "8.1"),
        ("sm_90", "", "8.0"),
        ("sm_90a", "", "8.5"),
    ] {
        let source = kernel("(%x: memref<?xi16>, %v: f32)", body);
        let compiled = compile(Nvptx::default(), &source, chip, Assemble::Never).unwrap();
        assert_has(ptx_of(&compiled), &[&format!(".version {version}\n")]);
    }
}

#[test]
fn instructions_carry_their_source_lines() {
    let body = r#"%v = memref.load %x[%i] : memref<?xf32> loc(fused["in.mlir":70:3, "in.mlir":9:1])
                  %w = arith.mulf %v, %v : f32 loc("model.py":41:5)
                  memref.store %w, %x[%i] : memref<?xf32>"#;
    let ptx = ptx(&kernel("(%x: memref<?xf32>)", body)).replace('\t', " ");
    assert_has(&ptx, &[".loc 1 70 3", ".loc 2 41 5", ".loc 1 5 19"]);
    assert_has(&ptx, &[".file 1 \"in.mlir\"", ".file 2 \"model.py\""]);
    assert_has(&ptx, &[".target sm_80\n"]);
}

#[test]
fn a_call_site_need_not_name_a_file() {
    let nowhere = r#"loc(callsite("mul" at "jit(f)"))"#;
    for (store, files) in [(nowhere, 0), (r#"loc("model.py":41:5)"#, 1)] {
        let source = format!(
            "gpu.module @kernels {{
               memref.global @seen : memref<f32> = dense<1.0> {nowhere}
               gpu.func @k(%v: f32 {nowhere}) kernel {{
                 %x = memref.get_global @seen : memref<f32> {nowhere}
                 memref.store %v, %x[] : memref<f32> {store}
                 gpu.return {nowhere}
               }} {nowhere}
             }} {nowhere}"
        );
        let ptx = ptx(&source);
        assert_has(&ptx, &["st.global"]);
        assert_eq!(ptx.matches("\"model.py\"").count(), files);
    }
}

#[test]
fn nvvm_ops_and_inline_assembly_pass_through() {
    let body = r#"%lane = nvvm.read.ptx.sreg.laneid : i32
        %v = llvm.inline_asm "brev.b32 $0, $1;", "=r,r" %lane : (i32) -> i32
        nvvm.cp.async.commit.group
        memref.store %v, %x[%i] : memref<?xi32>"#;
    let ptx = ptx(&kernel("(%x: memref<?xi32>)", body));
    assert_has(&ptx, &["%laneid", "brev.b32", "cp.async.commit_group"]);
}

#[test]
fn inline_assembly_is_not_copied_into_divergent_branches() {
    let body = r#"%zero = arith.constant 0 : index
        %first = arith.cmpi eq, %i, %zero : index
        scf.if %first { llvm.inline_asm has_side_effects "membar.cta;", "" : () -> () }
        llvm.inline_asm has_side_effects "bar.warp.sync -1;", "" : () -> ()
        scf.if %first { llvm.inline_asm has_side_effects "membar.gl;", "" : () -> () }"#;
    assert_eq!(ptx(&kernel("()", body)).matches("bar.warp.sync").count(), 1);
}

fn with_dynamic_shared(bytes: u32) -> String {
    let shared = "memref<?xi8, #gpu.address_space<workgroup>>";
    let body = format!(
        "%s = gpu.dynamic_shared_memory : {shared}
         %one = arith.constant 1 : i8
         memref.store %one, %s[%i] : {shared}"
    );
    let attribute = format!("drykiln.dynamic_shared_bytes = {bytes} : i32, drykiln.");
    kernel("()", &body).replace("drykiln.", &attribute)
}

#[test]
fn dynamic_shared_memory_is_recorded() {
    let source = with_dynamic_shared(100_000);
    let compiled = compile(Nvptx::default(), &source, "sm_80", Assemble::Never).unwrap();
    assert_eq!(compiled.kernels[0].dynamic_shared_bytes, 100_000);
    assert_has(ptx_of(&compiled), &[".extern .shared .align 16"]);
}

#[test]
fn limits_give_the_need_the_limit_and_a_way_out() {
    let shared = "() workgroup(%s: memref<20000xf32, #gpu.address_space<workgroup>>)";
    assert_eq!(
        error(&kernel(shared, "")),
        "in.mlir:1:23: error: kernel `k` needs 80000 bytes of static shared memory, and sm_80 \
         allows 49152\nnote: use smaller tiles, or dynamic shared memory"
    );
    let block = |sizes| error(&kernel("()", "").replace("128, 1, 1", sizes));
    assert_has(&block("64, 32, 1"), &["needs 2048 threads", "allows 1024"]);
    assert_has(&block("1, 1, 128"), &["128 threads along z", "allows 64"]);
    let dynamic = error(&with_dynamic_shared(200_000));
    assert_has(&dynamic, &["needs 200000 bytes", "allows 166912"]);
}

#[test]
fn what_cannot_run_is_a_located_error() {
    let on_line_3 = |signature, body, reason| {
        let source = kernel(signature, body).replace("} }", "} func.func private @elsewhere() }");
        assert_has(&error(&source), &["in.mlir:3:", reason]);
    };
    let call = "func.call @elsewhere() : () -> ()";
    on_line_3("()", call, "`elsewhere`, which no device code defines");
    let dim = "%n = memref.dim %x, %i : memref<?xf32>";
    on_line_3("(%x: memref<?xf32>)", dim, "may need a buffer's size");
    let quad = "%q = arith.extf %x : f64 to f128";
    on_line_3("(%x: f64)", quad, "sm_80 cannot compute in `f128`");
    let fill = "linalg.fill ins(%v : f32) outs(%x : memref<4xf32>)";
    on_line_3(
        "(%x: memref<4xf32>, %v: f32)",
        fill,
        "`linalg.fill` cannot run",
    );

    let matrix = error(&kernel("(%x: memref<?x?xf32>)", ""));
    assert_has(
        &matrix,
        &["in.mlir:1:23", "cannot take a `memref<?x?xf32>`"],
    );
    let name = error(&kernel("()", "").replace("@k(", "@\"a.b\"("));
    assert_has(&name, &["`a.b` cannot name a PTX kernel"]);
}

#[test]
fn exponentials_take_one_instruction_and_no_call() {
    let ptx = ptx(&computing("f32", &each("math.exp math.exp2", "%a", "f32")));
    assert_eq!(ptx.matches("ex2.approx").count(), 2, "{ptx}");
    assert!(!ptx.contains(".func"), "{ptx}");
}

#[test]
fn the_stub_refuses_cubins_and_the_rest_of_libdevice_by_naming_the_flag() {
    let body =
        "%y = func.call @__nv_j0f(%v) : (f32) -> f32 memref.store %y, %x[%i] : memref<?xf32>";
    let declared = "{ func.func private @__nv_j0f(f32) -> f32";
    let bessel = error(&kernel("(%x: memref<?xf32>, %v: f32)", body).replacen('{', declared, 1));
    assert_has(&bessel, &["in.mlir:3:", "__nv_j0f", "--config=cuda"]);

    let cubin = compile(
        Nvptx::default(),
        &kernel("()", ""),
        "sm_80",
        Assemble::Always,
    );
    let cubin = cubin.unwrap_err().to_string();
    assert_has(&cubin, &["in.mlir:1:23: error", "--config=cuda"]);
    let fatbin = drykiln_nvptx::fatbin(&[]).unwrap_err();
    assert_has(&fatbin.to_string(), &["--config=cuda", "drykiln[cuda]"]);
}

/// Stands in for ptxas, and refuses every chip but sm_80.
struct FakeToolkit;

impl Toolkit for FakeToolkit {
    fn libdevice(&self) -> Result<Vec<u8>, String> {
        Err("libdevice is lost".to_owned())
    }

    fn assemble(&self, ptx: &str, target: &Target) -> Result<Cubin, String> {
        let usage = Usage {
            kernel: "k".to_owned(),
            registers: 40,
            spill_bytes: 8,
        };
        let cubin = Cubin {
            elf: ptx.to_uppercase().into_bytes(),
            kernels: vec![usage],
            warnings: Vec::new(),
        };
        (target.name() == "sm_80")
            .then_some(cubin)
            .ok_or_else(|| "no such chip".to_owned())
    }

    fn bundle(&self, images: &[Image<'_>]) -> Result<Vec<u8>, String> {
        Ok(images
            .iter()
            .flat_map(|i| [i.cubin, i.ptx])
            .collect::<Vec<_>>()
            .concat())
    }
}

#[test]
fn the_assembler_can_be_swapped_and_its_failure_is_never_hidden() {
    let (backend, source) = (Nvptx::with_toolkit(Some(&FakeToolkit)), kernel("()", ""));
    let compiled = compile(backend, &source, "sm_80", Assemble::IfAvailable).unwrap();
    let (record, cubin) = (&compiled.kernels[0], &compiled.binaries[1]);
    assert_eq!((record.registers, record.spill_bytes), (Some(40), Some(8)));
    assert_eq!(cubin.format, Format::Cubin);
    assert_eq!(cubin.data, ptx_of(&compiled).to_uppercase().as_bytes());
    let fatbin = backend.fatbin(&[("sm_80".parse().unwrap(), &compiled)]);
    assert_eq!(fatbin.unwrap().len(), 2 * cubin.data.len());

    let refused = compile(backend, &source, "sm_90", Assemble::IfAvailable).unwrap_err();
    assert_eq!(refused.message, "cannot assemble for sm_90: no such chip");
    assert!(compile(backend, &source, "sm_90", Assemble::Never).is_ok());
}

#[test]
fn every_stage_is_dumped_and_the_input_is_left_alone() {
    let context = Context::new();
    let module = Module::parse(&context, staged_copy("f32", 4), "in.mlir").unwrap();
    let before = module.to_string();
    let mut seen = Vec::new();
    let mut sink = |snapshot: Snapshot<'_>| seen.push(snapshot.stage.to_owned());
    let (kernels, target) = (module.lookup("kernels").unwrap(), "sm_80".parse().unwrap());
    let backend = Nvptx::default();
    let compile = |dump: &mut Dump| backend.compile(kernels, &target, &Options::default(), dump);
    assert_eq!(
        compile(&mut Dump::to(&mut sink)),
        compile(&mut Dump::default())
    );
    assert_eq!(seen, backend.stages());
    assert_eq!(module.to_string(), before);
}
