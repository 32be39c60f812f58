//! Inline PTX, for the instructions that drive the tensor cores and TMA.

use drykiln_ir::{Attribute, Type};

use crate::{
    algebra::{Expr, Index, Opcode, Scalar, Tensor},
    emit::code::Code,
    schedule::Input,
};

/// Of the caches.
pub const LINE_BYTES: i64 = 128;

/// Runs `text`, which names its results and then its operands `$0`, `$1` and so on.
pub fn call(code: &mut Code, text: &str, results: &[Scalar], operands: &[Expr]) -> Vec<Expr> {
    let outputs = results.iter().map(|&ty| format!("={}", register_class(ty)));
    let inputs = operands.iter().map(|e| register_class(e.ty()).to_owned());
    inline(
        code,
        text,
        results,
        operands,
        outputs.chain(inputs).collect(),
    )
}

pub fn run(code: &mut Code, text: &str, operands: &[Expr]) {
    call(code, text, &[], operands);
}

/// The word that `text` makes of `operands`, with no other effect.
pub fn compute(code: &mut Code, text: &str, operands: &[Expr]) -> Expr {
    let context = code.context();
    let constraints = format!("=r{}", ",r".repeat(operands.len()));
    let operands = code.values(operands);
    let op = code
        .builder()
        .op("llvm.inline_asm")
        .operands(operands)
        .attributes([
            ("asm_string", Attribute::string(context, text)),
            ("constraints", Attribute::string(context, &constraints)),
        ]);
    code.name(op.result(code.ty(Scalar::I32)).value(), Scalar::I32)
}

/// Runs `text`, which changes `state` in place. It names `state` first, and then `operands`.
pub fn update(code: &mut Code, text: &str, state: &[Expr], operands: &[Expr]) -> Vec<Expr> {
    let results: Vec<Scalar> = state.iter().map(Expr::ty).collect();
    let outputs = results.iter().map(|&ty| format!("={}", register_class(ty)));
    let inputs = operands.iter().map(|e| register_class(e.ty()).to_owned());
    let ties = (0..state.len()).map(|place| place.to_string());
    let constraints = outputs.chain(inputs).chain(ties).collect();
    inline(
        code,
        text,
        &results,
        &[operands, state].concat(),
        constraints,
    )
}

pub fn sync_warp(code: &mut Code) {
    run(code, "bar.warp.sync -1;", &[]);
}

/// A thread's number, in a form that tells ptxas that all of a warp have the same high part. What
/// depends on that alone can then stay in uniform registers, where `wgmma` and TMA want it.
pub fn with_uniform_warp(code: &mut Code, thread: &Index, threads: i64) -> Index {
    let (warp, lane) = thread.div_rem(32);
    let text = "shfl.sync.idx.b32 $0, $1, 0, 31, -1;";
    let warp = call(code, text, &[Scalar::I32], &[warp.to_word()]);
    Index::of_word(&warp[0], &(threads / 32).into()) * 32 + lane
}

/// Orders this thread's accesses to shared memory before those of TMA and `wgmma`.
pub fn fence_async_proxy(code: &mut Code) {
    run(code, "fence.proxy.async.shared::cta;", &[]);
}

/// `{$4, $5, $6}`
pub fn list(places: std::ops::Range<usize>) -> String {
    let names: Vec<String> = places.map(|place| format!("${place}")).collect();
    format!("{{{}}}", names.join(", "))
}

pub fn type_name(input: Input) -> &'static str {
    match input {
        Input::F16 => "f16",
        Input::BF16 => "bf16",
        Input::Signed8 => "s8",
        Input::Unsigned8 => "u8",
        Input::E4M3 => "e4m3",
        Input::E5M2 => "e5m2",
        Input::Tf32 => "tf32",
        Input::F32 => "f32",
    }
}

pub fn sum_type_name(input: Input) -> &'static str {
    if input.sum().is_float() { "f32" } else { "s32" }
}

/// Asks L2 for the line of the element at `offset`.
pub fn prefetch(code: &mut Code, tensor: &Tensor, offset: &Index) {
    let address = global_address(code, tensor, &offset.into());
    run(code, "prefetch.global.L2 [$0];", &[address]);
}

/// The address of the element at `offset`.
pub fn global_address(code: &mut Code, tensor: &Tensor, offset: &Expr) -> Expr {
    let buffer = code.buffer(tensor);
    let builder = code.builder();
    let address = builder
        .op("memref.extract_aligned_pointer_as_index")
        .operand(buffer);
    let address = address.result(Type::index(code.context())).value();
    let address = builder
        .op("arith.index_cast")
        .operand(address)
        .result(code.ty(Scalar::I64));
    let size = Expr::constant(Scalar::I64, tensor.element.bytes() as u64);
    let base = code.name(address.value(), Scalar::I64);
    Expr::op(
        Opcode::AddI,
        [&base, &Expr::op(Opcode::MulI, [offset, &size])],
    )
}

fn register_class(ty: Scalar) -> &'static str {
    match ty {
        Scalar::F32 => "f",
        Scalar::I64 => "l",
        _ => "r",
    }
}

fn inline(
    code: &mut Code,
    text: &str,
    results: &[Scalar],
    operands: &[Expr],
    constraints: Vec<String>,
) -> Vec<Expr> {
    let (context, operands) = (code.context(), code.values(operands));
    let types: Vec<Type> = results.iter().map(|&ty| code.ty(ty)).collect();
    let returned = match types[..] {
        [] | [_] => types.first().copied(),
        _ => {
            let fields: Vec<String> = types.iter().map(Type::to_string).collect();
            Type::parse(context, &format!("!llvm.struct<({})>", fields.join(", "))).ok()
        }
    };
    let constraints = [&constraints[..], &["~{memory}".to_owned()]]
        .concat()
        .join(",");
    let builder = code.builder();
    let op = builder
        .op("llvm.inline_asm")
        .operands(operands)
        .results(returned)
        .attributes([
            ("asm_string", Attribute::string(context, text)),
            ("constraints", Attribute::string(context, &constraints)),
            ("has_side_effects", Attribute::unit(context)),
        ]);
    let op = op.build();
    let field = |(place, &ty): (usize, &Scalar)| {
        let mut value = op.result(0);
        if results.len() > 1 {
            let extract = builder
                .op("llvm.extractvalue")
                .operand(value)
                .result(types[place]);
            value = extract
                .attribute("position", Attribute::i64_array(context, &[place as i64]))
                .value();
        }
        code.name(value, ty)
    };
    results.iter().enumerate().map(field).collect()
}
