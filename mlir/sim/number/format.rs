//! Conversions between f64 and any shorter binary format, one value at a time.

use super::Rounding;
use crate::ptx::Type;

#[derive(Clone, Copy)]
pub struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
    /// E4M3 spends the top exponent on finite numbers.
    has_infinity: bool,
}

impl Format {
    /// TF32 is its 19 bits here; a register holds them at the top.
    pub fn of(ty: Type) -> Option<Self> {
        let (exponent_bits, fraction_bits) = match ty {
            Type::F32 => (8, 23),
            Type::Tf32 => (8, 10),
            Type::Bf16 => (8, 7),
            Type::F16 => (5, 10),
            Type::E5m2 => (5, 2),
            Type::E4m3 => (4, 3),
            _ => return None,
        };
        Some(Self {
            exponent_bits,
            fraction_bits,
            has_infinity: ty != Type::E4m3,
        })
    }

    fn sign(self) -> u32 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    /// The one NaN that a GPU makes.
    fn nan(self) -> u32 {
        self.sign() - 1
    }

    fn largest(self) -> u32 {
        match self.has_infinity {
            true => self.sign() - (1 << self.fraction_bits) - 1,
            false => self.nan() - 1,
        }
    }

    /// The exponent of the smallest normal number.
    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1))
    }

    /// Bits above the format's own are ignored.
    pub fn decode(self, bits: u32) -> f64 {
        let magnitude = bits & self.nan();
        let value = if magnitude <= self.largest() {
            let binade = (magnitude >> self.fraction_bits).saturating_sub(1);
            let significand = magnitude - (binade << self.fraction_bits);
            let exponent = self.least_exponent() + binade as i32 - self.fraction_bits as i32;
            f64::from(significand) * power_of_two(exponent)
        } else if self.has_infinity && magnitude == self.largest() + 1 {
            f64::INFINITY
        } else {
            f64::NAN
        };
        if bits & self.sign() == 0 {
            value
        } else {
            -value
        }
    }

    /// The NaN with the sign and the leading payload of an f64's.
    pub fn nan_like(self, bits: u64) -> u32 {
        let payload = (bits >> (52 - self.fraction_bits)) as u32 | 1 << (self.fraction_bits - 1);
        let sign = (bits >> 63) as u32 * self.sign();
        sign | (self.largest() + 1) | payload & self.nan()
    }

    /// With `saturate`, what would be infinite is the largest finite number.
    pub fn encode(self, value: f64, rounding: Rounding, saturate: bool) -> u32 {
        if value.is_nan() {
            return self.nan();
        }
        let negative = value.is_sign_negative();
        let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).max(self.least_exponent());
        let scaled = value * power_of_two(self.fraction_bits as i32 - exponent);
        // A significand that rounds up to a power of two carries into the exponent.
        let binade = (exponent - self.least_exponent()) as u64;
        let significand = rounding.to_integer(scaled).abs() as u32;
        let magnitude = (binade << self.fraction_bits) + u64::from(significand);
        let overflows = value.is_infinite()
            || rounding.grows(negative)
            || matches!(rounding, Rounding::Nearest | Rounding::NearestAway);
        let limit = self.largest() + u32::from(overflows && !saturate);
        magnitude.min(limit.into()) as u32 | if negative { self.sign() } else { 0 }
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023).max(1) as u64) << 52)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::number::single;

    #[test]
    fn the_branch_free_conversions_agree_with_the_general_ones() {
        let [f16, bf16, f32] = [Type::F16, Type::Bf16, Type::F32].map(|ty| Format::of(ty).unwrap());
        for bits in 0..1 << 16 {
            let expected = single::canonical(f16.decode(bits) as f32).to_bits();
            assert_eq!(
                single::canonical(single::from_f16(bits)).to_bits(),
                expected
            );
        }
        // The step is odd, and the second pattern of each pair is a tie for one of the formats.
        for bits in (0..=u32::MAX).step_by(9973).flat_map(|b| [b, b & !0xfff]) {
            let value = f32::from_bits(bits);
            let general = |to: Format| to.encode(value.into(), Rounding::Nearest, false);
            assert_eq!(single::to_f16(value), general(f16), "{value}");
            assert_eq!(single::to_bf16(value), general(bf16), "{value}");
            let wide = f64::from(value) * 1.000_000_123;
            for rounding in [Rounding::Zero, Rounding::Down, Rounding::Up, Rounding::Odd] {
                let narrow = single::narrow(wide, rounding).to_bits();
                assert_eq!(narrow, f32.encode(wide, rounding, false), "{wide}");
            }
        }
    }
}
