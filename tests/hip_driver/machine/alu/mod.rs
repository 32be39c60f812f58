//! What the scalar and vector units compute, by the names of their instructions.
//!
//! A name here has no `s_` or `v_`. Where chips spell one differently, all spellings are listed.

mod compare;
mod convert;
mod division;
mod float;
mod fp8;
mod function;
mod integer;
mod value;

pub use fp8::Fp8;
pub use function::{Function, Wide};
use half::f16;
pub use value::{Kind, Type, Value};

use crate::target::Architecture;

pub fn named(name: &str, architecture: Architecture) -> Option<Function> {
    let (stem, suffix) = name.rsplit_once('_')?;
    if let Some(to) = stem.strip_prefix("cvt_") {
        return convert::named(to, suffix, architecture);
    }
    if let Some(predicate) = stem.strip_prefix("cmp_") {
        return compare::named(predicate, suffix);
    }
    match suffix {
        "f16" => float::named::<f16>(stem),
        "f32" => float::named::<f32>(stem),
        "f64" => float::named::<f64>(stem),
        _ => integer::named(stem, suffix),
    }
}

/// The instructions that give a value and a flag, from the same sources.
pub fn with_flag(name: &str) -> Option<[Function; 2]> {
    match name {
        "div_scale_f32" => division::scale::<f32>(),
        "div_scale_f64" => division::scale::<f64>(),
        _ => integer::with_flag(name),
    }
}
