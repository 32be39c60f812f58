//! The ops that only host lowering builds.

use drykiln_ir::{Builder, Type, Value};
use drykiln_ops::checks;
pub(crate) use drykiln_ops::checks::{REQUIRE, declare_require};

pub(crate) trait Ops<'c> {
    fn word(self, value: u64) -> Value<'c>;
    /// See [`checks::require`].
    fn require(self, ok: Value<'c>, message: &str, values: &[Value<'c>]);
}

impl<'c> Ops<'c> for Builder<'c> {
    fn word(self, value: u64) -> Value<'c> {
        self.int(Type::int(self.context(), 64), value.cast_signed())
    }

    fn require(self, ok: Value<'c>, message: &str, values: &[Value<'c>]) {
        checks::require(self, ok, message, values);
    }
}
