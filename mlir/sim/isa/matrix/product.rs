//! Multiplies tiles.
//!
//! Float products are summed in f32, in order of K within each word, and rounded to nearest. The
//! ISA leaves the order and the rounding open, and a GPU's last bits differ.

use crate::{
    decode::{Decoded, Decoder, Reject},
    exec::{Row, per_lane},
    number::single,
    ptx::Type,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Element {
    F16,
    Bf16,
    Tf32,
    E4m3,
    E5m2,
    Integer { bits: u32, is_signed: bool },
}

impl Element {
    pub fn take(d: &mut Decoder) -> Decoded<Self> {
        let integer = |bits, is_signed| Some(Self::Integer { bits, is_signed });
        let element = d.take_with(|name| match name {
            "f16" => Some(Self::F16),
            "bf16" => Some(Self::Bf16),
            "tf32" => Some(Self::Tf32),
            "e4m3" => Some(Self::E4m3),
            "e5m2" => Some(Self::E5m2),
            "s8" => integer(8, true),
            "u8" => integer(8, false),
            "s4" => integer(4, true),
            "u4" => integer(4, false),
            _ => None,
        });
        element.ok_or(Reject::Unsupported)
    }

    #[inline(always)]
    pub fn bits(self) -> u32 {
        match self {
            Self::Tf32 => 32,
            Self::F16 | Self::Bf16 => 16,
            Self::E4m3 | Self::E5m2 => 8,
            Self::Integer { bits, .. } => bits,
        }
    }

    /// How far along K one tile reaches.
    pub fn tile_depth(self) -> usize {
        128 / self.bits() as usize
    }

    /// The element that starts at bit `start` of each word.
    #[inline(always)]
    fn unpack(self, tile: &Row, start: u32) -> Lanes {
        match self {
            Self::F16 => per_lane(|l| single::from_f16(tile[l] >> start)),
            Self::Bf16 => per_lane(|l| single::from_bf16(tile[l] >> start)),
            Self::Tf32 => per_lane(|l| f32::from_bits(tile[l] & !0x1fff)),
            Self::E5m2 => per_lane(|l| single::from_f16(tile[l] >> start << 8)),
            Self::E4m3 => per_lane(|l| {
                let bits = tile[l] >> start;
                let value = single::from_f16((bits & 0x80) << 8 | (bits & 0x7f) << 7) * 256.0;
                if bits & 0x7f == 0x7f { f32::NAN } else { value }
            }),
            Self::Integer { bits, is_signed } => {
                let sign = u32::from(is_signed) << (bits - 1);
                let field = |word: u32| (word >> start & ((1 << bits) - 1) ^ sign) as i32;
                per_lane(|l| (field(tile[l]) - sign as i32) as f32)
            }
        }
    }
}

/// A number for each lane.
type Lanes = [f32; 32];
/// 16 by 8 sums: the upper tile's even and odd columns, then the lower tile's.
type Sums = [Lanes; 4];

/// D = A B + C, for a 16-row A.
#[derive(Clone, Copy)]
pub struct Product {
    pub a: Element,
    pub b: Element,
    pub c: Type,
    pub d: Type,
    /// Integer sums clamp, and do not wrap.
    pub saturates: bool,
    pub negates: bool,
}

impl Product {
    pub fn check(self) -> Decoded<Self> {
        let is_integer = |element| matches!(element, Element::Integer { .. });
        let sums: &[Type] = match is_integer(self.a) {
            true => &[Type::S(32)],
            false => &[Type::F32, Type::F16],
        };
        let factors_agree =
            self.a.bits() == self.b.bits() && is_integer(self.a) == is_integer(self.b);
        match factors_agree && sums.contains(&self.c) && sums.contains(&self.d) {
            true => Ok(self),
            false => Err(Reject::Unsupported),
        }
    }

    /// How many registers hold 16 by 8 sums of this type.
    pub fn registers(ty: Type) -> usize {
        ty.bytes() as usize
    }

    /// `tiles` gives, for each step along K, the upper and lower tiles of A and the tile of B.
    /// `sums` holds C on entry and D on exit, in its first rows.
    #[inline(always)]
    pub fn run<'a>(self, tiles: impl Iterator<Item = [&'a Row; 3]>, sums: &mut [Row; 4]) {
        let mut totals: Sums = [[0.0; 32]; 4];
        for (index, total) in totals.iter_mut().enumerate() {
            match self.c {
                Type::F32 => *total = per_lane(|l| f32::from_bits(sums[index][l])),
                Type::F16 => *total = Element::F16.unpack(&sums[index / 2], index as u32 % 2 * 16),
                // One instruction's integer products sum to under 2^22, which f32 holds exactly.
                _ => {}
            }
        }
        for [upper, lower, b] in tiles {
            for start in (0..32).step_by(self.a.bits() as usize) {
                let a = [self.a.unpack(upper, start), self.a.unpack(lower, start)];
                let mut b = self.b.unpack(b, start);
                if self.negates {
                    b = per_lane(|l| -b[l]);
                }
                accumulate::<0>(&mut totals, &a, &b);
                accumulate::<1>(&mut totals, &a, &b);
                accumulate::<2>(&mut totals, &a, &b);
                accumulate::<3>(&mut totals, &a, &b);
            }
        }
        self.store(&totals, sums);
    }

    #[inline(always)]
    fn store(self, totals: &Sums, sums: &mut [Row; 4]) {
        /// Adding this to an integer below 2^22 leaves it in the low bits.
        const ROUNDER: f32 = (3 << 22) as f32;
        for (index, sum) in sums.iter_mut().enumerate().take(Self::registers(self.d)) {
            let total = &totals[index];
            *sum = match self.d {
                Type::F32 => Row::from_fn(|l| single::canonical(total[l]).to_bits()),
                Type::F16 => Row::from_fn(
                    #[inline(always)]
                    |l| {
                        single::to_f16(totals[2 * index % 4][l])
                            | single::to_f16(totals[(2 * index + 1) % 4][l]) << 16
                    },
                ),
                _ => Row::from_fn(|l| {
                    let products = (total[l] + ROUNDER)
                        .to_bits()
                        .wrapping_sub(ROUNDER.to_bits()) as i32;
                    let c = sum[l] as i32;
                    (if self.saturates {
                        c.saturating_add(products)
                    } else {
                        c.wrapping_add(products)
                    }) as u32
                }),
            };
        }
    }
}

/// Adds the outer product of the column of A and the row of B that word `WORD` of the tiles holds.
#[inline(always)]
fn accumulate<const WORD: usize>(totals: &mut Sums, a: &[Lanes; 2], b: &Lanes) {
    let even: Lanes = per_lane(|l| b[l % 4 * 8 + WORD]);
    let odd: Lanes = per_lane(|l| b[l % 4 * 8 + 4 + WORD]);
    for half in 0..2 {
        let a: Lanes = per_lane(|l| a[half][l / 4 * 4 + WORD]);
        totals[2 * half] = per_lane(|l| a[l].mul_add(even[l], totals[2 * half][l]));
        totals[2 * half + 1] = per_lane(|l| a[l].mul_add(odd[l], totals[2 * half + 1][l]));
    }
}
