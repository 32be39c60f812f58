//! f32 operations, written without branches so that a loop over a warp becomes vector code.

use super::Rounding;

const SIGN: u32 = 1 << 31;
const INFINITY: u32 = 0x7f80_0000;

/// A GPU's f32 arithmetic makes only this NaN, whatever went in.
#[inline(always)]
pub fn canonical(value: f32) -> f32 {
    if value.is_nan() {
        f32::from_bits(!SIGN)
    } else {
        value
    }
}

#[inline(always)]
pub fn flush_subnormal(value: f32) -> f32 {
    let bits = value.to_bits();
    f32::from_bits(if bits & INFINITY == 0 {
        bits & SIGN
    } else {
        bits
    })
}

/// LLVM would drop a [`canonical`] that came straight after `sqrt`.
#[inline(always)]
pub fn square_root(value: f32) -> f32 {
    if value < 0.0 {
        f32::NAN
    } else {
        value.abs().sqrt().copysign(value)
    }
}

/// Clamps to [0, 1]; NaN becomes 0.
#[inline(always)]
pub fn saturate(value: f32) -> f32 {
    if value > 0.0 { value.min(1.0) } else { 0.0 }
}

/// Rounds in a direction or to odd. `value` is exact, or itself rounded to odd.
#[inline(always)]
pub fn narrow(value: f64, rounding: Rounding) -> f32 {
    let nearest = value as f32;
    let error = f64::from(nearest).abs() - value.abs();
    let truncated = nearest.to_bits().wrapping_sub((error > 0.0).into());
    let inexact = error.abs() > 0.0;
    let step = inexact & rounding.grows(nearest.is_sign_negative());
    let sticky = inexact & (rounding == Rounding::Odd);
    canonical(f32::from_bits(
        truncated.wrapping_add(step.into()) | u32::from(sticky),
    ))
}

/// `a * b + c`, rounded once, in a direction or to odd.
#[inline(always)]
pub fn fused(a: f32, b: f32, c: f32, rounding: Rounding) -> f32 {
    let (product, addend) = (f64::from(a) * f64::from(b), f64::from(c));
    let sum = product + addend;
    // Knuth's two-sum: exactly what the addition lost.
    let share = sum - product;
    let lost = (product - (sum - share)) + (addend - share);
    let inexact = lost.abs() > 0.0;
    let too_large = inexact & ((lost < 0.0) != (sum < 0.0));
    let odd = sum.to_bits().wrapping_sub(too_large.into()) | u64::from(inexact);
    // Rounding down makes x - x negative.
    let negative_zero = (rounding == Rounding::Down) & (sum == 0.0);
    let signs = (product.to_bits() | addend.to_bits()) & 1 << 63;
    narrow(
        f64::from_bits(if negative_zero { signs } else { odd }),
        rounding,
    )
}

/// Reads the low 16 bits.
#[inline(always)]
pub fn from_f16(bits: u32) -> f32 {
    const SMALLEST_NORMAL: f32 = 1.0 / 16384.0;
    let shifted = (bits & 0x7fff) << 13;
    let normal = shifted + ((127 - 15) << 23);
    let subnormal = f32::from_bits(normal + (1 << 23)) - SMALLEST_NORMAL;
    let magnitude = if shifted < 1 << 23 {
        subnormal.to_bits()
    } else {
        normal
    };
    let special = if shifted >= 31 << 23 { INFINITY } else { 0 };
    f32::from_bits(magnitude | special | (bits << 16 & SIGN))
}

#[inline(always)]
pub fn to_f16(value: f32) -> u32 {
    let bits = value.to_bits() & !SIGN;
    // Adding a half leaves units of 2^-24, a subnormal f16's, in the low bits, duly rounded.
    let subnormal = (value.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let rounded = (bits + 0xfff + (bits >> 13 & 1)) >> 13;
    let normal = rounded.wrapping_sub((127 - 15) << 10).min(0x7c00);
    let magnitude = if bits < (127 - 14) << 23 {
        subnormal
    } else {
        normal
    };
    let result = magnitude | (value.to_bits() & SIGN) >> 16;
    if value.is_nan() { 0x7fff } else { result }
}

/// Reads the low 16 bits.
#[inline(always)]
pub fn from_bf16(bits: u32) -> f32 {
    f32::from_bits(bits << 16)
}

#[inline(always)]
pub fn to_bf16(value: f32) -> u32 {
    let bits = value.to_bits();
    let rounded = bits.wrapping_add(0x7fff + (bits >> 16 & 1)) >> 16;
    if value.is_nan() { 0x7fff } else { rounded }
}

/// 2^x within one unit in the last place. The host's own would be called a lane at a time.
#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    /// Adding this rounds to an integer, and leaves that in the low bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    /// The Taylor series, from the highest power down: ln(2)^n / n!.
    const SERIES: [f32; 7] = [
        1.540_353e-4,
        1.333_355_8e-3,
        9.618_129e-3,
        5.550_411e-2,
        2.402_265e-1,
        std::f32::consts::LN_2,
        1.0,
    ];
    let clamped = x.clamp(-160.0, 130.0);
    let shifted = clamped + ROUNDER;
    let fraction = clamped - (shifted - ROUNDER);
    let mut power = 1.525_273_4e-5_f32;
    for coefficient in SERIES {
        power = power.mul_add(fraction, coefficient);
    }
    // Two steps, because the whole scale may not be a normal number.
    let whole = shifted.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32;
    let scale = |exponent: i32| f32::from_bits((exponent.wrapping_add(127) as u32) << 23);
    canonical(power * scale(whole >> 1) * scale(whole - (whole >> 1)))
}
