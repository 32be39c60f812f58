//! Integer powers, by squaring. LLVM unrolls the loop when the exponent is a constant.

use drykiln_ir::{Attribute, Block, Builder, Operation, Result, Type, Value};

use crate::{arithmetic, in_f32};

/// Cases of `arith.cmpi`.
#[derive(Clone, Copy)]
enum Predicate {
    NotEqual = 1,
    SignedLess = 2,
}

/// Replaces a `math.ipowi` or a `math.fpowi`.
pub(crate) fn lower(op: Operation<'_>) -> Result<()> {
    let (base, exponent) = (op.operand(0), op.operand(1));
    if base.ty().is_vector() {
        return Err(op.error(format!("`{}` in a kernel must be on scalars", op.name())));
    }
    let builder = Builder::before(op);
    let is_negative = compare(builder, exponent, Predicate::SignedLess, 0);
    let select = |condition, yes, no| arithmetic(builder, "arith.select", &[condition, yes, no]);
    let zero = builder.int(exponent.ty(), 0);
    let negated = arithmetic(builder, "arith.subi", &[zero, exponent]);
    let mut magnitude = select(is_negative, negated, exponent);
    if exponent.ty().int_width() == Some(1) {
        // Shifting an `i1` by one gives poison.
        let widen = builder.op("arith.extui").operand(magnitude);
        magnitude = widen.result(Type::int(op.context(), 32)).value();
    }

    let result = if op.is("math.fpowi") {
        in_f32(builder, base, |base| {
            let power = unsigned_power(builder, "arith.mulf", base, magnitude);
            let inverse = arithmetic(builder, "arith.divf", &[builder.int(base.ty(), 1), power]);
            select(is_negative, inverse, power)
        })
    } else {
        // The inverse of a power truncates to 0, unless the base is 1 or -1.
        let [not_one, not_minus_one] =
            [1, -1].map(|unit| compare(builder, base, Predicate::NotEqual, unit));
        let is_not_unit = arithmetic(builder, "arith.andi", &[not_one, not_minus_one]);
        let vanishes = arithmetic(builder, "arith.andi", &[is_negative, is_not_unit]);
        let power = unsigned_power(builder, "arith.muli", base, magnitude);
        select(vanishes, zero, power)
    };
    op.replace_with(&[result]);
    Ok(())
}

fn unsigned_power<'c>(
    builder: Builder<'c>,
    multiply: &str,
    base: Value<'c>,
    exponent: Value<'c>,
) -> Value<'c> {
    let initial = [builder.int(base.ty(), 1), base, exponent];
    let (types, location) = (initial.map(Value::ty), builder.location());
    let [test, step] = [(); 2].map(|()| Builder::at_end(Block::new(location, &types), location));

    let goes_on = compare(test, test.block().argument(2), Predicate::NotEqual, 0);
    let condition = test.op("scf.condition").operand(goes_on);
    condition.operands(test.block().arguments()).build();

    let [product, square, bits] = [0, 1, 2].map(|index| step.block().argument(index));
    let one = step.int(bits.ty(), 1);
    let low_bit = arithmetic(step, "arith.andi", &[bits, one]);
    let is_odd = compare(step, low_bit, Predicate::NotEqual, 0);
    let multiplied = arithmetic(step, multiply, &[product, square]);
    let next = [
        arithmetic(step, "arith.select", &[is_odd, multiplied, product]),
        arithmetic(step, multiply, &[square, square]),
        arithmetic(step, "arith.shrui", &[bits, one]),
    ];
    step.op("scf.yield").operands(next).build();

    let repeat = builder.op("scf.while").operands(initial).results(types);
    repeat.region(test.block()).region(step.block()).value()
}

fn compare<'c>(builder: Builder<'c>, x: Value<'c>, predicate: Predicate, with: i64) -> Value<'c> {
    let context = builder.context();
    builder
        .op("arith.cmpi")
        .attribute("predicate", Attribute::i64(context, predicate as i64))
        .operands([x, builder.int(x.ty(), with)])
        .result(Type::int(context, 1))
        .value()
}
