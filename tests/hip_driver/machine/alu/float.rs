//! Arithmetic on floats, rounded to the nearest and with subnormals.

use std::f64::consts::TAU;

use half::f16;

use super::division;
use super::function::{Function, of};
use super::value::{Float, scaled};

pub fn named<F: Float>(stem: &str) -> Option<Function> {
    match stem {
        "add" => of(|a: F, b: F| F::round(a.wide() + b.wide())),
        "sub" => of(|a: F, b: F| F::round(a.wide() - b.wide())),
        "mul" => of(|a: F, b: F| F::round(a.wide() * b.wide())),
        "fma" | "fmaak" | "fmamk" | "fma_legacy" => of(F::fma),
        // It rounds twice, and has no subnormals.
        "mad" | "madak" | "madmk" => of(|a: F, b: F, c: F| {
            let product = F::round(flushed(a) * flushed(b));
            F::round(flushed(F::round(flushed(product) + flushed(c))))
        }),
        "fma_mixlo" | "fma_mixhi" => of(|a: f32, b: f32, c: f32| F::round(a.fma(b, c).wide())),
        "clamp" => of(|a: F| {
            F::round(if a.wide() > 0.0 {
                a.wide().min(1.0)
            } else {
                0.0
            })
        }),
        "pack_b32" => of(|a: f16, b: f16| u32::from(a.to_bits()) | u32::from(b.to_bits()) << 16),

        "floor" => of(|a: F| F::round(a.wide().floor())),
        "ceil" => of(|a: F| F::round(a.wide().ceil())),
        "trunc" => of(|a: F| F::round(a.wide().trunc())),
        "rndne" => of(|a: F| F::round(a.wide().round_ties_even())),
        "fract" => of(|a: F| match F::round(a.wide() - a.wide().floor()) {
            one if one.wide() == 1.0 => F::from_word(one.word() - 1),
            fraction => fraction,
        }),
        "ldexp" if F::TYPE.bits == 16 => of(|a: F, by: i16| F::round(scaled(a.wide(), by.into()))),
        "ldexp" => of(|a: F, by: i32| F::round(scaled(a.wide(), by))),
        "frexp_mant" => of(|a: F| F::round(scaled(a.wide(), -binade(a.wide())))),
        "frexp_exp_i32" => of(|a: F| binade(a.wide())),
        "frexp_exp_i16" => of(|a: F| binade(a.wide()) as i16),

        "rcp" | "rcp_iflag" => approximation::<F>(f64::recip),
        "sqrt" => approximation::<F>(f64::sqrt),
        "rsq" => approximation::<F>(|x| x.sqrt().recip()),
        "exp" => approximation::<F>(f64::exp2),
        "log" => approximation::<F>(f64::log2),
        "sin" => approximation::<F>(|turns| (turns.fract() * TAU).sin()),
        "cos" => approximation::<F>(|turns| (turns.fract() * TAU).cos()),
        "trig_preop" => of(part_of_two_over_pi),
        "div_fmas" => of(division::fma_and_scale::<F>),
        "div_fixup" | "div_fixup_legacy" => of(division::fix_up::<F>),
        _ => extremum::<F>(stem),
    }
}

fn flushed<F: Float>(x: F) -> f64 {
    if x.exponent() == 0 {
        0f64.copysign(x.wide())
    } else {
        x.wide()
    }
}

/// The hardware may be an ulp off, where this is not. In f32 it has no subnormals.
fn approximation<F: Float>(exact: fn(f64) -> f64) -> Option<Function> {
    let read = |x: F| {
        if F::TYPE.bits == 32 {
            flushed(x)
        } else {
            x.wide()
        }
    };
    of(move |x: F| F::round(read(F::round(exact(read(x))))))
}

/// C's `frexp`, and 0 for what is not finite.
fn binade(x: f64) -> i32 {
    match x.exponent() {
        _ if x == 0.0 || !x.is_finite() => 0,
        0 => binade(scaled(x, 64)) - 64,
        biased => biased - 1022,
    }
}

/// What a minimum or a maximum makes of a NaN.
#[derive(Clone, Copy, PartialEq)]
enum Nan {
    IgnoredIfQuiet,
    Ignored,
    Kept,
}

fn extremum<F: Float>(stem: &str) -> Option<Function> {
    let (stem, nan) = match stem.strip_suffix("_num") {
        Some(stem) => (stem.to_owned(), Nan::Ignored),
        None if stem.contains("imum") => (stem.replace("imum", ""), Nan::Kept),
        None => (stem.to_owned(), Nan::IgnoredIfQuiet),
    };
    let pick = move |wants_max: bool, a: F, b: F| {
        let (x, y) = (a.wide(), b.wide());
        let spoils = |x: F| nan == Nan::Kept || nan == Nan::IgnoredIfQuiet && x.is_signalling();
        match (x.is_nan(), y.is_nan()) {
            (false, false) if x.total_cmp(&y).is_gt() == wants_max => a,
            (false, false) => b,
            (true, false) if !spoils(a) => b,
            (false, true) if !spoils(b) => a,
            _ => F::round(x + y),
        }
    };
    let twice = |first, then| of(move |a: F, b: F, c: F| pick(then, pick(first, a, b), c));
    match stem.as_str() {
        "min" | "max" => {
            let wants_max = stem == "max";
            of(move |a: F, b: F| pick(wants_max, a, b))
        }
        "min3" => twice(false, false),
        "max3" => twice(true, true),
        "minmax" => twice(false, true),
        "maxmin" => twice(true, false),
        "med3" => of(
            move |a: F, b: F, c: F| match [a, b, c].iter().any(|x| x.wide().is_nan()) {
                true => pick(false, pick(false, a, b), c),
                false => pick(true, pick(false, a, b), pick(false, pick(true, a, b), c)),
            },
        ),
        _ => None,
    }
}

/// The 1201 bits after the point.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// 53 bits of 2/π, from where they matter to the remainder of `x`.
fn part_of_two_over_pi(x: f64, part: u32) -> f64 {
    let skipped = (part % 32 * 53) as i32 + (x.exponent() - 1077).max(0);
    let word = |at: i32| u128::from(TWO_OVER_PI.get(at as usize).copied().unwrap_or(0));
    let bits = (word(skipped / 64) << 64 | word(skipped / 64 + 1)) << (skipped % 64) >> (128 - 53);
    scaled(
        bits as f64,
        -53 - skipped + if x.exponent() >= 1968 { 128 } else { 0 },
    )
}
