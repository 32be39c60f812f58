//! MFMA and WMMA. The layouts are those of AMD's matrix instruction calculator.
//!
//! On every chip, a lane has one row of A, one column of B, and one column of the sums: the one
//! whose number is the lane's, modulo the size.

use half::f16;

use super::context::{Routine, routine};
use super::decoder::Decoder;
use super::operand::Operand;
use crate::alu::Fp8;
use crate::error::{FaultKind, Outcome, fail};
use crate::target::Architecture::{self, Rdna3, Rdna4};
use crate::wave::{Row, Wave};

#[derive(Clone, Copy)]
enum Element {
    F32,
    /// An f32, of whose fraction only ten bits count.
    Xf32,
    F16,
    Bf16,
    Fp8(Fp8),
    I8,
    U8,
}

impl Element {
    fn bits(self) -> usize {
        match self {
            Self::F32 | Self::Xf32 => 32,
            Self::F16 | Self::Bf16 => 16,
            Self::Fp8(_) | Self::I8 | Self::U8 => 8,
        }
    }

    /// Each lane's element number `at`. Sums of bytes' products stay exact in f32.
    fn read(self, rows: &[Row], at: usize) -> [f32; 64] {
        let words = rows[at * self.bits() / 32].map(|word| word >> (at * self.bits() % 32));
        match self {
            Self::F32 => words.map(f32::from_bits),
            Self::Xf32 => words.map(|word| f32::from_bits(word & !0x1fff)),
            Self::F16 => words.map(|word| f16::from_bits(word as u16).to_f32()),
            Self::Bf16 => words.map(|word| f32::from_bits(word << 16)),
            Self::Fp8(format) => words.map(|word| format.decode(word)),
            Self::I8 => words.map(|word| f32::from(word as i8)),
            Self::U8 => words.map(|word| f32::from(word as u8)),
        }
    }
}

/// A product of `N` by `k` and `k` by `N`.
struct Product<const N: usize> {
    architecture: Architecture,
    k: usize,
    factors: [(Element, usize); 2],
    is_integer: bool,
    saturates: bool,
    addend: Operand,
    result: usize,
}

const MOST_K: usize = 64;

pub fn decode(d: &mut Decoder<'_>, name: &str) -> Option<Routine> {
    // As in `mfma_f32_16x16x16_f16`, which CDNA 2 spells `mfma_f32_16x16x16f16`.
    let (sums, rest) = name.split_once('_')?.1.split_once('_')?;
    let (size, rest) = rest.split_once('x')?;
    let rest = rest.strip_prefix(size)?.strip_prefix('x')?;
    let (k, types) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    let (k, types) = (
        k.parse().ok()?,
        types.trim_start_matches('_').trim_end_matches("_1k"),
    );
    match (sums, size) {
        ("f32" | "i32", "16") => Product::<16>::decode(d, k, types),
        ("f32" | "i32", "32") => Product::<32>::decode(d, k, types),
        _ => None,
    }
}

impl<const N: usize> Product<N> {
    fn decode(d: &mut Decoder<'_>, k: usize, types: &str) -> Option<Routine> {
        let (architecture, lanes) = (d.architecture(), d.descriptor.lanes);
        let elements = match types {
            "f32" => [Element::F32; 2],
            "xf32" => [Element::Xf32; 2],
            "f16" => [Element::F16; 2],
            "bf16" => [Element::Bf16; 2],
            "i8" => [Element::I8; 2],
            "iu8" => {
                let is_signed = d.list("neg_lo").unwrap_or(vec![0; 3]);
                [0, 1].map(|at| {
                    if is_signed[at] == 1 {
                        Element::I8
                    } else {
                        Element::U8
                    }
                })
            }
            _ => {
                let (a, b) = types.split_once('_')?;
                [Fp8::named(a, architecture)?, Fp8::named(b, architecture)?].map(Element::Fp8)
            }
        };
        let (result, a, b, addend) = (d.operand()?, d.operand()?, d.operand()?, d.operand()?);
        let product = Self {
            architecture,
            k,
            factors: [(elements[0], a.vector()?), (elements[1], b.vector()?)],
            is_integer: matches!(types, "i8" | "iu8"),
            saturates: types == "iu8" && d.modifier("clamp").is_some(),
            addend,
            result: result.vector()?,
        };
        // Instructions with several blocks, and WMMA in waves of 64, have other counts.
        let fills =
            |factor: Operand| 32 * factor.count == product.per_lane(lanes) * elements[0].bits();
        let is_known = fills(a) && fills(b) && result.count * lanes == N * N && k <= MOST_K;
        (is_known && (lanes == 64) == architecture.is_cdna()).then_some(())?;
        routine(move |cx| product.run(cx.wave))
    }

    /// How many elements of a factor a lane has.
    fn per_lane(&self, lanes: usize) -> usize {
        if self.architecture == Rdna3 {
            self.k
        } else {
            self.k * N / lanes
        }
    }

    /// Where along K the element number `at` lies, in the lanes from `N * group` on.
    fn k_of(&self, element: Element, group: usize, at: usize, per_lane: usize) -> usize {
        match self.architecture {
            Rdna3 => at,
            Rdna4 if element.bits() == 16 => at / 4 * 8 + group * 4 + at % 4,
            _ => group * per_lane + at,
        }
    }

    /// The row of the sums that those lanes have in their register number `at`.
    fn row_of(&self, group: usize, at: usize) -> usize {
        match self.architecture {
            Rdna3 => 2 * at + group,
            Rdna4 => 8 * group + at,
            _ => (at / 4 * (64 / N) + group) * 4 + at % 4,
        }
    }

    /// A factor, by K and then by its row or column.
    fn factor(&self, wave: &Wave, which: usize) -> Outcome<Vec<[f32; N]>> {
        let ((element, first), per_lane) = (self.factors[which], self.per_lane(wave.lanes));
        let rows = &wave.vectors[first..][..per_lane * element.bits() / 32];
        if self.architecture == Rdna3 && rows.iter().any(|row| row[..16] != row[16..32]) {
            return fail(
                FaultKind::Undefined,
                None,
                "the halves of the wave hold different factors",
            );
        }
        let mut matrix = vec![[0.0; N]; self.k];
        for at in 0..per_lane {
            let values = element.read(rows, at);
            for (group, line) in values[..wave.lanes].as_chunks().0.iter().enumerate() {
                matrix[self.k_of(element, group, at, per_lane)] = *line;
            }
        }
        Ok(matrix)
    }

    fn run(&self, wave: &mut Wave) -> Outcome {
        // MFMA ignores EXEC.
        if !self.architecture.is_cdna() && wave.exec() != wave.all_lanes() {
            return fail(
                FaultKind::Undefined,
                None,
                "WMMA needs all lanes to be active",
            );
        }
        let (a, b) = (self.factor(wave, 0)?, self.factor(wave, 1)?);
        // The result may overlap the addend only in part, so all of that is read first.
        let addend = |at| {
            wave.row(
                self.addend.word(),
                if self.addend.count > 1 { at } else { 0 },
            )
        };
        let mut registers: Vec<Row> = (0..N * N / wave.lanes).map(addend).collect();
        for (at, register) in registers.iter_mut().enumerate() {
            for (group, words) in register[..wave.lanes]
                .as_chunks_mut::<N>()
                .0
                .iter_mut()
                .enumerate()
            {
                let row = self.row_of(group, at);
                let mut sums = if self.is_integer {
                    [0.0; N]
                } else {
                    words.map(f32::from_bits)
                };
                for (a, b) in a.iter().zip(&b) {
                    (0..N)
                        .for_each(|column| sums[column] = a[row].mul_add(b[column], sums[column]));
                }
                for (word, sum) in words.iter_mut().zip(sums) {
                    *word = match (self.is_integer, self.saturates) {
                        (false, _) => sum.to_bits(),
                        (true, false) => word.wrapping_add_signed(sum as i32),
                        (true, true) => word.cast_signed().saturating_add(sum as i32) as u32,
                    };
                }
            }
        }
        wave.vectors[self.result..][..registers.len()].copy_from_slice(&registers);
        Ok(())
    }
}
