//! The stage that replaces the types that a target lacks, bit for bit.
//!
//! Expansion has left narrow types in nothing but constants and conversions, so there is little to
//! do for them. `i64` needs its arithmetic too.

mod drivers;
mod half_floats;
mod narrow_integers;
mod wide_integers;

use drykiln_ir::{FloatKind, Module, Operation, Result, Type};

use crate::{
    function,
    rewrite::{Outcome, Site, rewrite},
    words,
};

/// Vulkan has no `bf16`, so that goes on every target.
pub fn emulate(module: &mut Module<'_>, all_widths: bool) -> Result<()> {
    let context = module.context();
    let is_missing = |ty: Type| match ty.float_kind() {
        Some(FloatKind::BF16) => true,
        Some(FloatKind::F16) => !all_widths,
        _ => false,
    };
    replace(
        function(module),
        is_missing,
        Type::int(context, 16),
        half_floats::lower,
    )?;
    if all_widths {
        return rewrite(function(module), |ty| ty, drivers::lower);
    }

    let is_narrow = |ty: Type| matches!(ty.int_width(), Some(8 | 16));
    replace(
        function(module),
        is_narrow,
        Type::int(context, 32),
        narrow_integers::lower,
    )?;
    // A loop's counter may be an `i64`, so the counting has to be plain arithmetic.
    module.run_pipeline("scf-for-to-while")?;
    let is_wide = |ty: Type| ty.int_width() == Some(64);
    replace(
        function(module),
        is_wide,
        words::ty(context, 2),
        wide_integers::lower,
    )
}

/// Carries missing types in `carrier`. `lower` sees the ops that compute with them.
fn replace<'c>(
    function: Operation<'c>,
    is_missing: impl Fn(Type<'c>) -> bool + Copy,
    carrier: Type<'c>,
    lower: fn(&Site<'c>) -> Result<Outcome<'c>>,
) -> Result<()> {
    let new_type = |ty| if is_missing(ty) { carrier } else { ty };
    rewrite(function, new_type, |site| {
        if site.is_control_flow() || !site.types().any(is_missing) {
            Ok(Outcome::Keep)
        } else {
            lower(site)
        }
    })
}
