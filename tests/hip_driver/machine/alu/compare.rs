//! Comparisons.

use half::f16;

use super::function::{Function, of};
use super::value::{Float, Value};

/// The bits of a position say whether it holds for less, equal, greater and unordered.
const PREDICATES: [&str; 16] = [
    "f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt",
    "t",
];

pub fn named(predicate: &str, suffix: &str) -> Option<Function> {
    match (predicate, suffix) {
        ("class", "f16") => of(is_of_class::<f16>),
        ("class", "f32") => of(is_of_class::<f32>),
        ("class", "f64") => of(is_of_class::<f64>),
        ("ne", _) => named("lg", suffix),
        (_, "u16") => comparison::<u16>(predicate),
        (_, "u32") => comparison::<u32>(predicate),
        (_, "u64") => comparison::<u64>(predicate),
        (_, "i16") => comparison::<i16>(predicate),
        (_, "i32") => comparison::<i32>(predicate),
        (_, "i64") => comparison::<i64>(predicate),
        (_, "f16") => comparison::<f16>(predicate),
        (_, "f32") => comparison::<f32>(predicate),
        (_, "f64") => comparison::<f64>(predicate),
        _ => None,
    }
}

fn comparison<T: Value>(predicate: &str) -> Option<Function> {
    let holds = PREDICATES.iter().position(|&each| each == predicate)? as u32;
    of(move |a: T, b: T| {
        let ordered = u32::from(a < b) | u32::from(a == b) << 1 | u32::from(a > b) << 2;
        holds & if ordered == 0 { 8 } else { ordered } != 0
    })
}

/// The bits of `classes` are the two NaNs, and then the classes from -infinity up.
fn is_of_class<F: Float>(x: F, classes: u32) -> bool {
    let wide = x.wide();
    let from_zero = match x.exponent() {
        0 => u32::from(wide != 0.0),
        _ => 2 + u32::from(wide.is_infinite()),
    };
    let class = match wide.is_sign_negative() {
        _ if wide.is_nan() => u32::from(!x.is_signalling()),
        true => 5 - from_zero,
        false => 6 + from_zero,
    };
    classes >> class & 1 != 0
}
