//! The ops that only host lowering builds.

use drykiln_ir::{Attribute, Builder, Operation, Type, Value};
use drykiln_ops::{Build, declare};

/// The function through which host IR states a condition that a call must meet.
pub(crate) const REQUIRE: &str = "drykiln_require";

pub(crate) trait Ops<'c> {
    fn word(self, value: u64) -> Value<'c>;
    /// Fails the call unless `ok`. Each `{}` in `message` takes the next of two index values.
    fn require(self, ok: Value<'c>, message: &str, values: &[Value<'c>]);
}

impl<'c> Ops<'c> for Builder<'c> {
    fn word(self, value: u64) -> Value<'c> {
        self.int(Type::int(self.context(), 64), value.cast_signed())
    }

    fn require(self, ok: Value<'c>, message: &str, values: &[Value<'c>]) {
        let value = |position| values.get(position).copied();
        let [first, second] = [0, 1].map(|at| value(at).unwrap_or_else(|| self.index(0)));
        let call = self.call(REQUIRE, &[ok, first, second], &[]);
        call.set_attribute("message", Attribute::string(self.context(), message));
    }
}

pub(crate) fn declare_require(module: Operation<'_>) {
    let context = module.context();
    let (flag, index) = (Type::int(context, 1), Type::index(context));
    declare(module, REQUIRE, &[flag, index, index], &[]);
}
