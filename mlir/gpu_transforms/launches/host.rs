//! The host's side of a program: what is refused, and what is reduced to plainer ops.

use drykiln_ir::{Attribute, Block, Builder, Module, Operation, Result, Type, Value};

use crate::build::{Build, set_signature, signature};

fn is_launch(op: Operation<'_>) -> bool {
    op.is("gpu.launch") || op.is("gpu.launch_func")
}

fn is_device_code(op: Operation<'_>) -> bool {
    op.ancestors()
        .any(|outer| outer.is("gpu.launch") || outer.is("gpu.module"))
}

/// Refuses a program that a device would have no part in, and remarks on work left to the host.
pub(crate) fn check(module: &Module<'_>) -> Result<()> {
    let ops = module.operation().walk();
    let has_tensors = |op: &&Operation| {
        op.operands()
            .into_iter()
            .chain(op.results())
            .any(|value| value.ty().is_tensor())
    };
    let takes_tensors = |op: &&Operation| signature(**op).0.iter().any(|ty| ty.is_tensor());
    let first = crate::first_handwritten_op(module).unwrap_or(module.operation());
    if let Some(op) = ops.iter().find(|op| has_tensors(op) || takes_tensors(op)) {
        let note = first.location().note(format!("`{}` is here", first.name()));
        return Err(op
            .error("tensors cannot be in one program with memrefs, gpu ops or printing")
            .with_note(note));
    }
    let is_parallel = |op: &&Operation| {
        let is_loop = matches!(op.name(), "scf.parallel" | "scf.forall" | "affine.parallel");
        is_loop || op.dialect() == "linalg" && op.region_count() > 0
    };
    let mut loops = ops
        .iter()
        .filter(is_parallel)
        .filter(|&&op| !is_device_code(op));
    if !ops.iter().any(|op| op.dialect() == "gpu") {
        return Err(loops
            .next()
            .unwrap_or(&first)
            .error("this program has no kernel, and loops on memrefs are not mapped to a grid")
            .with_help("write it on tensors or with `gpu.launch`, or run it with `--device cpu`"));
    }
    for op in loops.filter(|op| !op.walk().into_iter().any(is_launch)) {
        op.remark(format!(
            "`{}` is outside any kernel, and runs on one host thread",
            op.name()
        ));
    }
    match ops
        .into_iter()
        .find(|&op| is_launch(op) && is_device_code(op))
    {
        Some(nested) => Err(nested.error("a kernel cannot launch another")),
        None => Ok(()),
    }
}

/// Makes every asynchronous op a synchronous one, which is one of the orders that tokens allow.
pub(crate) fn drop_tokens(module: Operation<'_>) -> Result<()> {
    let token = Type::parse(module.context(), "!gpu.async.token")?;
    let is_data = |value: &Value| value.ty() != token;
    for op in module.walk() {
        if op.dialect() != "gpu" || op.operands().iter().chain(&op.results()).all(is_data) {
            continue;
        }
        let builder = Builder::before(op);
        let mut plain = builder.op(op.name());
        let (sizes, others) = op
            .attributes()
            .into_iter()
            .partition::<Vec<_>, _>(|(name, _)| *name == "operandSegmentSizes");
        for segment in op.operand_segments() {
            let data = segment.into_iter().filter(is_data);
            plain = if sizes.is_empty() {
                plain.operands(data)
            } else {
                plain.segment(data)
            };
        }
        plain = op
            .regions()
            .fold(plain, |plain, region| plain.region_of(region.blocks()));
        let types = op.results().into_iter().filter(is_data).map(Value::ty);
        let mut results = plain.attributes(others).results(types).build().results();
        results.resize_with(op.result_count(), || {
            builder.op("ub.poison").result(token).value()
        });
        op.replace_with(&results);
    }
    // What is left of tokens only passes through loops and branches, which take any type.
    let unit = Type::int(module.context(), 1);
    for op in module.walk() {
        let blocks = op.regions().flat_map(|region| region.blocks());
        let values = blocks
            .flat_map(|block| block.arguments())
            .chain(op.results());
        values
            .filter(|value| !is_data(value))
            .for_each(|value| value.set_type(unit));
    }
    Ok(())
}

/// Leaves `gpu.alloc`, `gpu.dealloc`, `gpu.memcpy` and `gpu.launch_func` as the host's gpu ops.
pub(crate) fn simplify(module: Operation<'_>) {
    let functions = || module.children().filter(|op| op.is("func.func"));
    functions().for_each(return_on_device);
    for op in functions().flat_map(Operation::walk) {
        match op.name() {
            // Launches are synchronous, and reach host memory whether or not it is registered.
            "gpu.wait" | "gpu.host_register" | "gpu.host_unregister" => op.erase(),
            "gpu.memset" => fill_through_host(op),
            _ => {}
        }
    }
}

/// An entry gives each scalar result in a device buffer of its own.
fn return_on_device(function: Operation<'_>) {
    let visibility = function
        .attribute("sym_visibility")
        .and_then(Attribute::as_str);
    if visibility.is_some_and(|visibility| visibility != "public") {
        return;
    }
    let buffer = |ty| Type::memref(&[], ty, None);
    for exit in function.children().filter(|op| op.is("func.return")) {
        let builder = Builder::before(exit);
        for (position, value) in exit.operands().into_iter().enumerate() {
            let alloc = builder.op("gpu.alloc").segment([]).segment([]).segment([]);
            let result = alloc.result(buffer(value.ty())).value();
            builder.op("gpu.memset").operands([result, value]).build();
            exit.set_operand(position, result);
        }
    }
    let (inputs, results) = signature(function);
    set_signature(
        function,
        &inputs,
        &results.into_iter().map(buffer).collect::<Vec<_>>(),
    );
}

fn fill_through_host(memset: Operation<'_>) {
    let (builder, memref) = (Builder::before(memset), memset.operand(0));
    let shape = memref.ty().shape().unwrap_or_default();
    let sizes = builder.take_apart(memref).1.sizes;
    let dynamic = sizes
        .iter()
        .zip(&shape)
        .filter_map(|(&size, known)| known.is_none().then_some(size));
    let alloc = builder.op("memref.alloc").segment(dynamic).segment([]);
    let staging = alloc
        .result(Type::memref(&shape, memref.ty().element(), None))
        .value();

    let count = sizes.iter().fold(builder.index(1), |count, &size| {
        builder.binary("arith.muli", count, size)
    });
    let flat = builder.prefix(staging, Some(count));
    let body = Block::new(memset.location(), &[count.ty()]);
    let inside = Builder::at_end(body, memset.location());
    inside
        .op("memref.store")
        .operands([memset.operand(1), flat, body.argument(0)])
        .build();
    inside.op("scf.yield").build();
    builder
        .op("scf.for")
        .operands([builder.index(0), count, builder.index(1)])
        .region(body)
        .build();

    builder.op("gpu.memcpy").operands([memref, staging]).build();
    builder.op("memref.dealloc").operand(staging).build();
    memset.erase();
}
