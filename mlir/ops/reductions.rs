//! The reductions that the gpu dialect names.

use drykiln_ir::{Attribute, Builder, Value};

use crate::Build;

/// One step of the reduction `kind`, such as `#gpu<all_reduce_op add>`.
pub fn combine<'c>(
    builder: Builder<'c>,
    kind: Attribute<'c>,
    left: Value<'c>,
    right: Value<'c>,
) -> Value<'c> {
    let text = kind.to_string();
    let name = text
        .trim_end_matches('>')
        .rsplit(' ')
        .next()
        .unwrap_or_default();
    let suffix = match name {
        "add" | "mul" if left.ty().element().int_width().is_none() => "f",
        "add" | "mul" | "and" | "or" | "xor" => "i",
        _ => "",
    };
    builder.binary(&format!("arith.{name}{suffix}"), left, right)
}
