//! One function of `alu` over a wave, with all that the encodings do to its operands.
//!
//! Every vector ALU instruction is one step, or two that both read before either writes: the halves
//! of a packed or a dual instruction, or a value and its flag.

use half::f16;

use super::context::{Routine, routine};
use super::dpp::Dpp;
use super::operand::{Field, Operand};
use crate::alu::{Function, Type, Value, Wide};
use crate::wave::{Place, Wave, gather, spread};

pub struct Step {
    function: Function,
    pub sources: Vec<Source>,
    destination: Destination,
    pub dpp: Option<Dpp>,
    pub clamp: Option<Function>,
}

pub struct Source {
    place: Place,
    bits: u32,
    operand: Operand,
    /// Whether it is an f16 that stands for an f32.
    widens: bool,
}

struct Destination {
    place: Place,
    bits: u32,
    /// The bits of the register that get the result, and those that stay. The others are cleared.
    written: Field,
    kept: u32,
}

impl Step {
    /// `preserves` says whether a result that is shorter than its register leaves the rest alone.
    pub fn new(function: Function, to: Operand, preserves: bool, from: &[Operand]) -> Option<Self> {
        let (types, bits) = (function.sources(), function.result().bits);
        let written = to.field.unwrap_or(Field {
            shift: 0,
            bits: bits.min(32),
        });
        let kept = if preserves {
            !(ones(written.bits) << written.shift)
        } else {
            0
        };
        (types.len() == from.len()).then(|| Self {
            sources: from
                .iter()
                .zip(types)
                .map(|(&each, &ty)| Source::new(each, ty))
                .collect(),
            destination: Destination {
                place: to.word(),
                bits,
                written,
                kept,
            },
            function,
            dpp: None,
            clamp: None,
        })
    }

    /// Returns the lanes that have a result.
    fn evaluate(&self, wave: &Wave, sources: &mut [Wide; 4], result: &mut Wide) -> u64 {
        for (source, values) in self.sources.iter().zip(sources.iter_mut()) {
            source.read(wave, values);
        }
        let active = match &self.dpp {
            Some(dpp) => dpp.permute(&mut sources[0][0], wave.exec()),
            None => wave.exec(),
        };
        let count = (64 - active.leading_zeros() as usize).next_multiple_of(8);
        self.function.to_lanes(sources, result, count);
        if let Some(clamp) = &self.clamp {
            sources[0] = *result;
            clamp.to_lanes(sources, result, count);
        }
        active
    }
}

pub fn together(mut steps: Vec<Step>) -> Option<Routine> {
    steps.retain(|step| !matches!(step.destination.place, Place::Constant(_)));
    routine(move |cx| {
        let (sources, results) = (&mut cx.temporaries.sources, &mut cx.temporaries.results);
        let mut active = [0; 2];
        for (at, step) in steps.iter().enumerate() {
            active[at] = step.evaluate(cx.wave, sources, &mut results[at]);
        }
        for (at, step) in steps.iter().enumerate() {
            step.destination.write(cx.wave, &results[at], active[at]);
        }
        Ok(())
    })
}

impl Source {
    fn new(operand: Operand, ty: Type) -> Self {
        Self {
            place: operand.place(ty),
            bits: ty.bits,
            operand,
            widens: false,
        }
    }

    pub fn widen_from_f16(&mut self) {
        (self.place, self.widens) = (self.operand.place(f16::TYPE), true);
    }

    #[inline]
    fn read(&self, wave: &Wave, [low, high]: &mut Wide) {
        let Operand {
            field,
            sign_extends,
            abs,
            neg,
            ..
        } = self.operand;
        if self.bits == 1 {
            *low = spread(wave.mask(self.place));
            return;
        }
        *low = wave.row(self.place, 0);
        if let Some(Field { shift, bits }) = field {
            let extension = if sign_extends { u32::MAX } else { ones(bits) };
            for word in low.iter_mut() {
                *word = ((*word << (32 - shift - bits)) as i32 >> (32 - bits)) as u32 & extension;
            }
        }
        if self.widens {
            low.iter_mut()
                .for_each(|word| *word = f16::from_bits(*word as u16).to_f32().to_bits());
        }
        if self.bits == 64 {
            *high = wave.row(self.place, 1);
        }
        if abs || neg {
            let [cleared, flipped] = [abs, neg].map(|is| u32::from(is) << ((self.bits - 1) % 32));
            let top = if self.bits == 64 { high } else { low };
            top.iter_mut()
                .for_each(|word| *word = *word & !cleared ^ flipped);
        }
    }
}

impl Destination {
    #[inline]
    fn write(&self, wave: &mut Wave, result: &Wide, active: u64) {
        let Place::Vector(first) = self.place else {
            return wave.set(
                self.place,
                wave.lanes as u32,
                0,
                gather(&result[0]) & active,
            );
        };
        let is_whole = active == wave.all_lanes() && self.written.bits == 32;
        let rows = wave.vectors[first..].iter_mut().zip(result);
        for (row, result) in rows.take(self.bits.div_ceil(32) as usize) {
            if is_whole {
                *row = *result;
                continue;
            }
            let (active, mask) = (spread(active), ones(self.written.bits));
            for lane in 0..64 {
                let new = (result[lane] & mask) << self.written.shift | row[lane] & self.kept;
                row[lane] = if active[lane] != 0 { new } else { row[lane] };
            }
        }
    }
}

fn ones(count: u32) -> u32 {
    u32::MAX >> (32 - count)
}
