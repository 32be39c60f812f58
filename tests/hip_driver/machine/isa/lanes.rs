//! Instructions that move values between lanes.

use super::context::{Routine, on_wave, routine};
use super::decoder::Decoder;
use crate::waits::Queue;
use crate::wave::{Wave, each_lane};

pub fn decode(d: &mut Decoder<'_>, word: &str) -> Option<Routine> {
    match word {
        "bpermute" | "swizzle" => through_lds(d, word),
        "readfirstlane" => {
            let (to, from) = (d.operand()?.word(), d.operand()?.word());
            on_wave(move |wave| {
                let lane = each_lane(wave.exec()).next().unwrap_or(0);
                wave.set(to, 32, 0, wave.get(from, 32, lane));
            })
        }
        // One side of each is scalar, and has no use for the lane.
        "readlane" | "writelane" => {
            let (to, from, lane) = (
                d.operand()?.word(),
                d.operand()?.word(),
                d.operand()?.word(),
            );
            on_wave(move |wave| {
                let lane = wave.get(lane, 32, 0) as usize % wave.lanes;
                wave.set(to, 32, lane, wave.get(from, 32, lane));
            })
        }
        "permlane16" | "permlanex16" => {
            let (to, from) = (d.operand()?.vector()?, d.operand()?.word());
            let selectors = [d.operand()?.word(), d.operand()?.word()];
            let other_row = if word == "permlanex16" { 16 } else { 0 };
            let flags = d.list("op_sel").unwrap_or(vec![0, 0]);
            let (reads_inactive, reads_zero) = (flags[0] == 1, flags[1] == 1);
            on_wave(move |wave| {
                let (old, exec) = (wave.row(from, 0), wave.exec());
                for lane in each_lane(exec) {
                    let selector = wave.get(selectors[lane / 8 % 2], 32, 0) >> (lane % 8 * 4) & 15;
                    let source = (lane & !15 ^ other_row) + selector as usize;
                    if reads_inactive || exec >> source & 1 != 0 {
                        wave.vectors[to][lane] = old[source];
                    } else if reads_zero {
                        wave.vectors[to][lane] = 0;
                    }
                }
            })
        }
        _ => None,
    }
}

/// The lane that a lane reads.
type Source = Box<dyn Fn(&Wave, usize) -> usize + Send>;

/// These use the LDS's wires and its counter, but none of its memory.
fn through_lds(d: &mut Decoder<'_>, word: &str) -> Option<Routine> {
    let to = d.loaded()?;
    let offset = usize::from(u16::from_le_bytes(*d.bytes.first_chunk()?));
    d.modifier("offset");
    let source: Source = match (word, offset >> 12) {
        ("bpermute", _) => {
            let address = d.operand()?.vector()?;
            Box::new(move |wave, lane| (wave.vectors[address][lane] as usize + offset) / 4)
        }
        (_, 0..8) => {
            let [and, or, xor] = [0, 5, 10].map(|at| offset >> at & 31);
            Box::new(move |_, lane| lane & 32 | (lane & and | or) ^ xor)
        }
        (_, 8) => Box::new(move |_, lane| lane & !3 | offset >> (lane % 4 * 2) & 3),
        _ => return None,
    };
    let (first, from) = (to.vector()?, d.operand()?.word());
    routine(move |cx| {
        let wave = &mut *cx.wave;
        let (old, exec) = (wave.row(from, 0), wave.exec());
        for lane in each_lane(exec) {
            let source = source(wave, lane) & (wave.lanes - 1);
            wave.vectors[first][lane] = if exec >> source & 1 != 0 {
                old[source]
            } else {
                0
            };
        }
        wave.waits.issue(Queue::Lds, to.registers())
    })
}
