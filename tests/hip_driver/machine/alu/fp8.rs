//! The 8-bit floats. CDNA 3 has the FNUZ formats, and later chips those of OCP.

use super::value::scaled;
use crate::target::Architecture;

#[derive(Clone, Copy)]
pub struct Fp8 {
    fraction_bits: u32,
    /// Of the least normal number.
    least_exponent: i32,
    /// The bits of the greatest finite number. The next are what an overflow gives.
    greatest: u32,
    has_infinity: bool,
}

/// In an FNUZ format, this alone is the NaN.
const SIGN: u32 = 0x80;

impl Fp8 {
    pub fn named(name: &str, architecture: Architecture) -> Option<Self> {
        let (fraction_bits, least_exponent, greatest, has_infinity) = match (name, architecture) {
            ("fp8", Architecture::Cdna3) => (3, -7, 0x7f, false),
            ("bf8", Architecture::Cdna3) => (2, -15, 0x7f, false),
            ("fp8", _) => (3, -6, 0x7e, false),
            ("bf8", _) => (2, -14, 0x7b, true),
            _ => return None,
        };
        Some(Self {
            fraction_bits,
            least_exponent,
            greatest,
            has_infinity,
        })
    }

    fn is_fnuz(self) -> bool {
        self.greatest + 1 == SIGN
    }

    /// Reads the lowest byte.
    pub fn decode(self, bits: u32) -> f32 {
        let (magnitude, is_negative) = (bits % SIGN, bits & SIGN != 0);
        let binade = (magnitude >> self.fraction_bits).saturating_sub(1);
        let significand = f64::from(magnitude - (binade << self.fraction_bits));
        let exponent = self.least_exponent + binade as i32 - self.fraction_bits as i32;
        let value = match magnitude {
            0 if is_negative && self.is_fnuz() => f32::NAN,
            _ if magnitude <= self.greatest => scaled(significand, exponent) as f32,
            _ if magnitude == self.greatest + 1 && self.has_infinity => f32::INFINITY,
            _ => f32::NAN,
        };
        if is_negative { -value } else { value }
    }

    pub fn encode(self, value: f32) -> u32 {
        let exponent = ((value.abs().to_bits() >> 23) as i32 - 127).max(self.least_exponent);
        let significand = scaled(value.abs().into(), self.fraction_bits as i32 - exponent);
        let binade = ((exponent - self.least_exponent) as u32) << self.fraction_bits;
        let rounded = binade.saturating_add(significand.round_ties_even() as u32);
        match rounded.min(self.greatest + 1) {
            _ if value.is_nan() => (self.greatest + 1).max(0x7f),
            0 if self.is_fnuz() => 0,
            magnitude => magnitude | if value.is_sign_negative() { SIGN } else { 0 },
        }
    }
}
