//! Checks that turn what would be a signal, or a read of someone else's memory, into an error.

use drykiln_ir::{Attribute, Builder, Operation, Type, Value};
use drykiln_ops::{
    Build, Is,
    checks::{require_equal, sizes_to_compare},
    mixed,
};

use crate::ops::Ops;

/// Guards every integer division. x86 traps on a zero divisor, and on the least number over -1.
pub(crate) fn guard_divisions(module: Operation<'_>) {
    for op in module.walk() {
        let signed = match op.name().split_once('.') {
            Some(("arith", "divsi" | "remsi" | "ceildivsi" | "floordivsi")) => true,
            Some(("arith", "divui" | "remui" | "ceildivui")) => false,
            Some(("index", "divs" | "rems" | "ceildivs" | "floordivs")) => true,
            Some(("index", "divu" | "remu" | "ceildivu")) => false,
            _ => continue,
        };
        let constant = op.operand(1).as_constant().and_then(Attribute::as_int);
        if constant.is_none_or(|divisor| divisor == 0 || divisor == -1) {
            guard_division(op, signed);
        }
    }
}

fn guard_division(op: Operation<'_>, signed: bool) {
    let builder = Builder::before(op);
    let (dividend, divisor) = (op.operand(0), op.operand(1));
    let ty = divisor.ty();
    if ty.is_vector() {
        return;
    }
    let nonzero = builder.compare(divisor, Is::NotEqual, builder.int(ty, 0));
    builder.require(nonzero, "integer division by zero", &[]);
    if signed {
        // The quotient wraps to the dividend, and the remainder is 0: just as for a divisor of 1.
        let one = builder.int(ty, 1);
        let top_bit = builder.int(ty, i64::from(ty.int_width().unwrap_or(64)) - 1);
        let least = builder.binary("arith.shli", one, top_bit);
        let overflows = builder.binary(
            "arith.andi",
            builder.compare(dividend, Is::Equal, least),
            builder.compare(divisor, Is::Equal, builder.int(ty, -1)),
        );
        let safe = builder
            .op("arith.select")
            .operands([overflows, one, divisor]);
        op.set_operand(1, safe.result(ty).value());
    }
}

/// Guards the indices of every load and store. LLVM removes the checks that loop bounds imply.
pub(crate) fn guard_accesses(module: Operation<'_>) {
    for op in module.walk() {
        let memref = match op.name() {
            "memref.load" => 0,
            "memref.store" | "memref.atomic_rmw" => 1,
            _ => continue,
        };
        let (builder, operands) = (Builder::before(op), op.operands());
        let sizes = builder.sizes(operands[memref]);
        for (&index, size) in operands[memref + 1..].iter().zip(sizes) {
            let within = builder.compare(index, Is::Below, size);
            let message = "index {} is out of range for a dimension of size {}";
            builder.require(within, message, &[index, size]);
        }
    }
}

/// Checks what the verifier cannot where sizes are dynamic.
pub(crate) fn guard_shapes(module: Operation<'_>) {
    for op in module.walk() {
        match op.name() {
            "linalg.generic" | "linalg.map" => guard_loops(op),
            "memref.copy" | "gpu.memcpy" => guard_same_shape(op),
            "memref.cast" => guard_cast(op),
            "memref.subview" => guard_slice(op),
            "memref.expand_shape" => guard_expansion(op),
            "memref.reshape" => guard_reshape(op),
            _ => {}
        }
    }
}

fn guard_loops(op: Operation<'_>) {
    for [left, right] in sizes_to_compare(op) {
        require_equal(Builder::before(op), left, right);
    }
}

fn guard_same_shape(op: Operation<'_>) {
    let builder = Builder::before(op);
    let shapes: Vec<_> = op
        .operands()
        .into_iter()
        .map(|memref| builder.sizes(memref))
        .collect();
    for pair in shapes.windows(2) {
        for (&left, &right) in pair[0].iter().zip(&pair[1]) {
            require_equal(builder, left, right);
        }
    }
}

fn guard_cast(op: Operation<'_>) {
    let builder = Builder::before(op);
    let promised = op.result(0).ty().shape().unwrap_or_default();
    for (size, promised) in builder.sizes(op.operand(0)).into_iter().zip(promised) {
        if let Some(promised) = promised {
            require_equal(builder, size, builder.index(promised));
        }
    }
}

fn guard_slice(op: Operation<'_>) {
    let (builder, segments) = (Builder::before(op), op.operand_segments());
    let offsets = mixed(op, "static_offsets", &segments[1]);
    let counts = mixed(op, "static_sizes", &segments[2]);
    let strides = mixed(op, "static_strides", &segments[3]);
    let (zero, one) = (builder.index(0), builder.index(1));
    for (at, size) in builder.sizes(op.operand(0)).into_iter().enumerate() {
        let (first, count, stride) = (offsets[at], counts[at], strides[at]);
        let signed = builder.compare(count, Is::AtLeast, zero);
        builder.require(signed, "a size is negative: {}", &[count]);
        let steps = builder.binary("arith.subi", count, one);
        let (span, exact) = signed_product(builder, steps, stride);
        let empty = builder.compare(count, Is::Equal, zero);
        for index in [first, builder.binary("arith.addi", first, span)] {
            let within = builder.compare(index, Is::Below, size);
            let within = builder.binary("arith.andi", within, exact);
            let message = "a slice reaches index {} of a dimension of size {}";
            builder.require(
                builder.binary("arith.ori", within, empty),
                message,
                &[index, size],
            );
        }
    }
}

/// A product of indices, and whether it did not wrap.
fn signed_product<'c>(builder: Builder<'c>, a: Value<'c>, b: Value<'c>) -> (Value<'c>, Value<'c>) {
    // On `index` itself, upstream's canonicalizer turns this op into invalid IR.
    let word = Type::int(builder.context(), 64);
    let factors = [a, b].map(|factor| builder.unary("arith.index_cast", factor, word));
    let wide = builder.op("arith.mulsi_extended").operands(factors);
    let wide = wide.results([word; 2]).build();
    let sign = builder.binary("arith.shrsi", wide.result(0), builder.word(63));
    let exact = builder.compare(wide.result(1), Is::Equal, sign);
    (builder.binary("arith.muli", a, b), exact)
}

/// The result's dimensions, grouped by the source's dimension that they split.
pub(crate) fn expanded_groups(op: Operation<'_>) -> Vec<Vec<Value<'_>>> {
    let sizes = mixed(op, "static_output_shape", &op.operands()[1..]);
    let groups = op.attribute("reassociation").and_then(Attribute::as_array);
    let groups = groups.into_iter().flatten().filter_map(Attribute::as_ints);
    let sizes_of = |group: Vec<i64>| group.into_iter().map(|at| sizes[at as usize]).collect();
    groups.map(sizes_of).collect()
}

fn guard_expansion(op: Operation<'_>) {
    let builder = Builder::before(op);
    for (size, group) in builder
        .sizes(op.operand(0))
        .into_iter()
        .zip(expanded_groups(op))
    {
        require_split(builder, size, &group);
    }
}

fn guard_reshape(op: Operation<'_>) {
    let builder = Builder::after(op);
    let count = builder.product(&builder.sizes(op.operand(0)));
    require_split(builder, count, &builder.sizes(op.result(0)));
}

fn require_split<'c>(builder: Builder<'c>, count: Value<'c>, factors: &[Value<'c>]) {
    let zero = builder.index(0);
    let mut product = builder.index(1);
    for &factor in factors {
        let wide = builder
            .op("arith.mului_extended")
            .operands([product, factor]);
        let wide = wide.results([zero.ty(); 2]).build();
        let sound = builder.binary(
            "arith.andi",
            builder.compare(factor, Is::AtLeast, zero),
            builder.compare(wide.result(1), Is::Equal, zero),
        );
        builder.require(
            sound,
            "{} elements cannot be reshaped with a size of {}",
            &[count, factor],
        );
        product = wide.result(0);
    }
    let equal = builder.compare(count, Is::Equal, product);
    builder.require(
        equal,
        "{} elements cannot be reshaped into {}",
        &[count, product],
    );
}
