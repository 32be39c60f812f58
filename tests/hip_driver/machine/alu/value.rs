//! The types of operands.

use half::f16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type {
    /// 1 for a flag, which is SCC or a lane's bit of a mask.
    pub bits: u32,
    pub kind: Kind,
}

pub trait Value: Copy + PartialOrd + 'static {
    const TYPE: Type;
    /// Ignores the bits above its own.
    fn from_word(word: u64) -> Self;
    /// Has no bits above its own.
    fn word(self) -> u64;
}

macro_rules! values {
    ($($type:ty: $bits:literal $kind:ident, $from:expr, $to:expr;)*) => {$(
        impl Value for $type {
            const TYPE: Type = Type { bits: $bits, kind: Kind::$kind };

            #[inline(always)]
            fn from_word(word: u64) -> Self {
                $from(word as _)
            }

            #[inline(always)]
            fn word(self) -> u64 {
                $to(self).into()
            }
        }
    )*};
}

values! {
    bool: 1 Unsigned, |word: u32| word != 0, u32::from;
    u16: 16 Unsigned, |word| word, u32::from;
    u32: 32 Unsigned, |word| word, |word| word;
    u64: 64 Unsigned, |word| word, |word| word;
    i16: 16 Signed, u16::cast_signed, i16::cast_unsigned;
    i32: 32 Signed, u32::cast_signed, i32::cast_unsigned;
    i64: 64 Signed, u64::cast_signed, i64::cast_unsigned;
    f16: 16 Float, f16::from_bits, f16::to_bits;
    f32: 32 Float, f32::from_bits, f32::to_bits;
    f64: 64 Float, f64::from_bits, f64::to_bits;
}

/// Floats compute in f64. For one operation but an FMA, rounding that again is rounding once.
pub trait Float: Value {
    const FRACTION_BITS: u32;
    const BIAS: i32 = (1 << (Self::TYPE.bits - Self::FRACTION_BITS - 2)) - 1;

    fn wide(self) -> f64;
    fn round(wide: f64) -> Self;
    fn fma(self, factor: Self, term: Self) -> Self;

    /// The field, with its bias.
    fn exponent(self) -> i32 {
        (self.word() >> Self::FRACTION_BITS) as i32 & (2 * Self::BIAS + 1)
    }

    fn is_signalling(self) -> bool {
        self.wide().is_nan() && self.word() >> (Self::FRACTION_BITS - 1) & 1 == 0
    }
}

impl Float for f64 {
    const FRACTION_BITS: u32 = 52;

    fn wide(self) -> f64 {
        self
    }

    fn round(wide: f64) -> Self {
        wide
    }

    fn fma(self, factor: Self, term: Self) -> Self {
        self.mul_add(factor, term)
    }
}

impl Float for f32 {
    const FRACTION_BITS: u32 = 23;

    fn wide(self) -> f64 {
        self.into()
    }

    fn round(wide: f64) -> Self {
        wide as f32
    }

    fn fma(self, factor: Self, term: Self) -> Self {
        self.mul_add(factor, term)
    }
}

impl Float for f16 {
    const FRACTION_BITS: u32 = 10;

    fn wide(self) -> f64 {
        self.to_f32().into()
    }

    /// By way of an f32 that is rounded to odd, which keeps what a tie depends on.
    fn round(wide: f64) -> Self {
        let near = wide as f32;
        let truncated = near.to_bits() - u32::from(near.wide().abs() > wide.abs());
        f16::from_f32(f32::from_bits(truncated | u32::from(near.wide() != wide)))
    }

    fn fma(self, factor: Self, term: Self) -> Self {
        Self::round(self.wide() * factor.wide() + term.wide())
    }
}

/// `x` times two to the `exponent`, rounded once.
pub fn scaled(x: f64, exponent: i32) -> f64 {
    unsafe extern "C" {
        safe fn ldexp(x: f64, exponent: i32) -> f64;
    }
    match exponent {
        -1022..=1023 => x * f64::from_bits(((exponent + 1023) as u64) << 52),
        _ => ldexp(x, exponent),
    }
}
