//! Shorthand for the ops that host lowering builds most.

use drykiln_ir::{Attribute, Block, Builder, Operation, Type, Value};

/// The function through which host IR states a condition that a call must meet.
pub(crate) const REQUIRE: &str = "drykiln_require";

/// The cases of `arith.cmpi`, with upstream's numbers.
#[derive(Clone, Copy)]
pub(crate) enum Is {
    Equal = 0,
    NotEqual = 1,
    AtLeast = 5,
    /// Unsigned, so a negative number is below nothing.
    Below = 6,
}

pub(crate) trait Ops<'c> {
    fn index(self, value: i64) -> Value<'c>;
    fn word(self, value: u64) -> Value<'c>;
    fn unary(self, name: &str, operand: Value<'c>, result: Type<'c>) -> Value<'c>;
    fn binary(self, name: &str, left: Value<'c>, right: Value<'c>) -> Value<'c>;
    fn compare(self, left: Value<'c>, is: Is, right: Value<'c>) -> Value<'c>;
    /// Every size of a ranked memref.
    fn sizes(self, memref: Value<'c>) -> Vec<Value<'c>>;
    fn product(self, factors: &[Value<'c>]) -> Value<'c>;
    /// Changes a type in a way that vanishes in the LLVM dialect, such as `ui8` to `i8`.
    fn relabel(self, value: Value<'c>, ty: Type<'c>) -> Value<'c>;
    fn call(self, callee: &str, arguments: &[Value<'c>], results: &[Type<'c>]) -> Operation<'c>;
    /// A function, or without a body a declaration.
    fn function(self, name: &str, ty: Type<'c>, body: Option<Block<'c>>) -> Operation<'c>;
    /// Fails the call unless `ok`. Each `{}` in `message` takes the next of two index values.
    fn require(self, ok: Value<'c>, message: &str, values: &[Value<'c>]);
}

impl<'c> Ops<'c> for Builder<'c> {
    fn index(self, value: i64) -> Value<'c> {
        self.int(Type::index(self.context()), value)
    }

    fn word(self, value: u64) -> Value<'c> {
        self.int(Type::int(self.context(), 64), value.cast_signed())
    }

    fn unary(self, name: &str, operand: Value<'c>, result: Type<'c>) -> Value<'c> {
        self.op(name).operand(operand).result(result).value()
    }

    fn binary(self, name: &str, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        let op = self.op(name).operands([left, right]);
        op.result(left.ty()).value()
    }

    fn compare(self, left: Value<'c>, is: Is, right: Value<'c>) -> Value<'c> {
        let context = self.context();
        self.op("arith.cmpi")
            .attribute("predicate", Attribute::i64(context, is as i64))
            .operands([left, right])
            .result(Type::int(context, 1))
            .value()
    }

    fn sizes(self, memref: Value<'c>) -> Vec<Value<'c>> {
        let size = |(size, dimension)| match size {
            Some(size) => self.index(size),
            None => {
                let dimension = self.index(dimension);
                let dim = self.op("memref.dim").operands([memref, dimension]);
                dim.result(dimension.ty()).value()
            }
        };
        let shape = memref.ty().shape().unwrap_or_default();
        shape.into_iter().zip(0..).map(size).collect()
    }

    fn product(self, factors: &[Value<'c>]) -> Value<'c> {
        let multiply = |product, &factor| self.binary("arith.muli", product, factor);
        factors.iter().fold(self.index(1), multiply)
    }

    fn relabel(self, value: Value<'c>, ty: Type<'c>) -> Value<'c> {
        if value.ty() == ty {
            return value;
        }
        self.unary("builtin.unrealized_conversion_cast", value, ty)
    }

    fn call(self, callee: &str, arguments: &[Value<'c>], results: &[Type<'c>]) -> Operation<'c> {
        self.op("func.call")
            .attribute("callee", Attribute::symbol(self.context(), callee))
            .operands(arguments.iter().copied())
            .results(results.iter().copied())
            .build()
    }

    fn function(self, name: &str, ty: Type<'c>, body: Option<Block<'c>>) -> Operation<'c> {
        let text = |text| Attribute::string(self.context(), text);
        self.op("func.func")
            .attribute("sym_name", text(name))
            .attribute("function_type", Attribute::of_type(ty))
            .attributes(body.is_none().then(|| ("sym_visibility", text("private"))))
            .region_of(body)
            .build()
    }

    fn require(self, ok: Value<'c>, message: &str, values: &[Value<'c>]) {
        let value = |position| values.get(position).copied();
        let [first, second] = [0, 1].map(|at| value(at).unwrap_or_else(|| self.index(0)));
        let call = self.call(REQUIRE, &[ok, first, second], &[]);
        call.set_attribute("message", Attribute::string(self.context(), message));
    }
}

/// Declares a function in `module`, unless it is there.
pub(crate) fn declare<'c>(
    module: Operation<'c>,
    name: &str,
    inputs: &[Type<'c>],
    results: &[Type<'c>],
) {
    if module.lookup(name).is_none() {
        let builder = Builder::at_start(module.body(), module.location());
        builder.function(
            name,
            Type::function(module.context(), inputs, results),
            None,
        );
    }
}

pub(crate) fn declare_require(module: Operation<'_>) {
    let (flag, index) = (
        Type::int(module.context(), 1),
        Type::index(module.context()),
    );
    declare(module, REQUIRE, &[flag, index, index], &[]);
}

pub(crate) fn callee(op: Operation<'_>) -> Option<&str> {
    op.attribute("callee")?.as_symbol()
}

/// The inputs and results of a `func.func`.
pub(crate) fn signature(function: Operation<'_>) -> (Vec<Type<'_>>, Vec<Type<'_>>) {
    let ty = function.attribute("function_type");
    let signature = ty.and_then(Attribute::as_type).and_then(Type::signature);
    signature.unwrap_or_default()
}

/// The numbers of an attribute such as `static_sizes`, with `dynamic` filling its gaps.
pub(crate) fn mixed<'c>(op: Operation<'c>, name: &str, dynamic: &[Value<'c>]) -> Vec<Value<'c>> {
    let numbers = op.attribute(name).and_then(Attribute::as_ints);
    let mut dynamic = dynamic.iter().copied();
    let value = |number| match number {
        i64::MIN => dynamic.next(),
        _ => Some(Builder::before(op).index(number)),
    };
    numbers.into_iter().flatten().filter_map(value).collect()
}
