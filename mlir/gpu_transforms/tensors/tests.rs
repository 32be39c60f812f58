//! What lowering refuses, says and chooses. The values that it computes are checked end to end.

use drykiln_ir::{Context, Module, Operation, Result};

fn lower<'c>(context: &'c Context, source: &str, target: &str) -> Result<Module<'c>> {
    let mut module = Module::parse(context, source, "in.mlir")?;
    crate::normalize(&mut module)?;
    crate::lower_tensors(
        &mut module,
        &target.parse().unwrap(),
        Default::default(),
        &mut Default::default(),
    )?;
    Ok(module)
}

/// The line and the message of the error.
fn refusal(source: &str, target: &str) -> (u32, String) {
    let error = lower(&Context::new(), source, target).unwrap_err();
    (error.position.unwrap().line, error.message)
}

fn ops<'c>(module: &Module<'c>, name: &str) -> Vec<Operation<'c>> {
    let mut ops = module.operation().walk();
    ops.retain(|op| op.is(name));
    ops
}

fn schedules(source: &str, target: &str) -> Vec<String> {
    let context = Context::new();
    let module = lower(&context, source, target).unwrap();
    let schedule = |kernel: Operation| {
        kernel
            .attribute("drykiln.schedule")?
            .as_str()
            .map(str::to_owned)
    };
    ops(&module, "gpu.func")
        .into_iter()
        .filter_map(schedule)
        .collect()
}

fn exponential(ty: &str) -> String {
    format!(
        "func.func @main(%x: {ty}) -> {ty} {{
           %r = math.exp %x : {ty}
           return %r : {ty}
         }}"
    )
}

pub fn matmul([m, n, k]: [u32; 3], input: &str) -> String {
    let (a, b, c) = (
        format!("tensor<{m}x{k}x{input}>"),
        format!("tensor<{k}x{n}x{input}>"),
        format!("tensor<{m}x{n}xf32>"),
    );
    format!(
        "func.func @main(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
           %r = linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
           return %r : {c}
         }}"
    )
}

fn reduction(step: &str) -> String {
    format!(
        "func.func @main(%x: tensor<1000000xf32>, %init: tensor<f32>) -> tensor<f32> {{
           %r = linalg.reduce ins(%x : tensor<1000000xf32>) outs(%init : tensor<f32>) dimensions = [0]
             (%in: f32, %out: f32) {{
               %next = {step} : f32
               linalg.yield %next : f32
             }}
           return %r : tensor<f32>
         }}"
    )
}

#[test]
fn a_size_from_a_tensors_contents_is_refused() {
    let source = "func.func @main(%n: tensor<index>, %x: f32) -> tensor<?xf32> {
        %size = tensor.extract %n[] : tensor<index>
        %r = tensor.splat %x[%size] : tensor<?xf32>
        return %r : tensor<?xf32>
    }";
    let message = "a size must not depend on the contents of a tensor";
    assert_eq!(refusal(source, "sm_80"), (3, message.into()));
}

#[test]
fn control_flow_on_tensors_is_refused() {
    let source = "func.func @main(%x: tensor<4xf32>, %from: index, %to: index) -> tensor<4xf32> {
        %r = scf.for %i = %from to %to step %from iter_args(%t = %x) -> tensor<4xf32> {
          %e = math.exp %t : tensor<4xf32>
          scf.yield %e : tensor<4xf32>
        }
        return %r : tensor<4xf32>
    }";
    let message = "`scf.for` is not supported in a function on tensors";
    assert_eq!(refusal(source, "sm_80"), (2, message.into()));
}

#[test]
fn an_unknown_element_type_is_refused() {
    let message = "the type `tensor<4xf128>` is not supported";
    assert_eq!(
        refusal(&exponential("tensor<4xf128>"), "sm_80"),
        (1, message.into())
    );
}

#[test]
fn a_tensor_that_no_memory_holds_is_refused() {
    let (line, message) = refusal(&exponential("tensor<4294967296x?x4294967296xf32>"), "sm_80");
    assert!(
        line == 1 && message.contains("over the limit of 2^48"),
        "{message}"
    );
}

#[test]
fn offsets_widen_where_the_target_allows_and_are_refused_elsewhere() {
    let source = exponential("tensor<3000000000xf32>");
    let context = Context::new();
    let module = lower(&context, &source, "sm_80").unwrap();
    let kernel = ops(&module, "gpu.func")[0].to_string();
    assert!(
        kernel.contains("i64") && !kernel.contains("to i32"),
        "{kernel}"
    );
    let message =
        "3000000000 elements are over the limit of 1073741823 on `vulkan`; pass them in parts";
    assert_eq!(refusal(&source, "vulkan"), (2, message.into()));
}

#[test]
fn odd_and_dynamic_sizes_get_128_bit_accesses() {
    for (ty, vector) in [
        ("tensor<37x211xf32>", "vector<4xf32>"),
        ("tensor<?x?xf16>", "vector<8xf16>"),
    ] {
        let context = Context::new();
        let module = lower(&context, &exponential(ty), "sm_80").unwrap();
        assert_eq!(
            ops(&module, "vector.load")[0].result(0).ty().to_string(),
            vector
        );
        assert_eq!(
            ops(&module, "vector.store")[0].operand(0).ty().to_string(),
            vector
        );
    }
}

#[test]
fn a_kernel_records_the_dynamic_shared_memory_of_its_launch() {
    let context = Context::new();
    let module = lower(&context, &matmul([512; 3], "f16"), "sm_90a").unwrap();
    let recorded = ops(&module, "gpu.func")[0].attribute("drykiln.dynamic_shared_bytes");
    let launched = ops(&module, "gpu.launch_func")[0].operand_segments()[10][0].as_constant();
    assert!(recorded == launched && recorded.unwrap().as_int() > Some(0));
}

#[test]
fn a_long_sum_is_split_and_its_pieces_are_freed() {
    let context = Context::new();
    let module = lower(&context, &reduction("arith.addf %in, %out"), "sm_80").unwrap();
    let counts = ["gpu.launch_func", "gpu.alloc", "gpu.dealloc"].map(|op| ops(&module, op).len());
    assert_eq!(counts, [2, 2, 1]);
    assert_eq!(context.take_diagnostics(), []);
}

#[test]
fn a_reduction_that_must_run_in_order_says_so() {
    let context = Context::new();
    lower(&context, &reduction("arith.subf %in, %out"), "sm_80").unwrap();
    let remarks = context.take_diagnostics();
    assert!(remarks[0].message.ends_with("is computed by one thread"));
    assert_eq!(
        (remarks.len(), remarks[0].position.as_ref().unwrap().line),
        (1, 2)
    );
}

#[test]
fn a_product_takes_the_best_units_that_its_type_and_target_allow() {
    let aligned = [512, 512, 512];
    for (sizes, input, target, wanted) in [
        (aligned, "f16", "sm_90a", &["wgmma"][..]),
        (aligned, "bf16", "sm_80", &["mma.sync"]),
        (
            [511, 513, 517],
            "f16",
            "sm_90a",
            &["elementwise", "elementwise", "wgmma"],
        ),
        (aligned, "f16", "sm_75", &["mma.sync, staged"]),
        (aligned, "bf16", "sm_75", &["a thread"]),
        (aligned, "f32", "gfx942", &["mfma"]),
        (aligned, "f16", "gfx1100", &["wmma"]),
        (aligned, "bf16", "gfx1201", &["wmma"]),
        (aligned, "f32", "gfx1201", &["a thread"]),
        (aligned, "f16", "vulkan-matrix", &["cooperative"]),
        (aligned, "f32", "sm_90a", &["a thread"]),
        (aligned, "f32", "lavapipe", &["in registers"]),
        ([512, 1, 512], "f32", "sm_80", &["rows"]),
        ([32, 32, 65536], "f32", "sm_80", &["contraction", "columns"]),
    ] {
        let found = schedules(&matmul(sizes, input), target);
        let matches = found
            .iter()
            .zip(wanted)
            .all(|(found, word)| found.contains(word));
        assert!(
            matches && found.len() == wanted.len(),
            "{input} on {target}: {found:?}"
        );
    }
}
