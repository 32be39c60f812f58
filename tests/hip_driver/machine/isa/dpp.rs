//! DPP, by which an instruction takes its first source from another lane.

use super::decoder::Decoder;
use crate::wave::{Row, each_lane};

pub struct Dpp {
    /// The lane that each lane reads.
    from: [Option<u8>; 64],
    /// The lanes in the rows and banks that take part.
    enabled: u64,
    /// Whether a lane with no source reads 0. Otherwise it does nothing.
    reads_zero: bool,
    reads_inactive: bool,
}

/// The lane that a lane reads, given the modifier's number. A row is 16 lanes.
type Pattern = fn(usize, usize) -> Option<usize>;

const PATTERNS: [(&str, Pattern); 9] = [
    ("row_shl", |lane, by| {
        (lane % 16 + by < 16).then_some(lane + by)
    }),
    ("row_shr", |lane, by| (lane % 16 >= by).then(|| lane - by)),
    ("row_ror", |lane, by| {
        Some(lane & !15 | (lane + 16 - by) & 15)
    }),
    ("row_xmask", |lane, mask| Some(lane ^ mask)),
    ("row_share", |lane, from| Some(lane & !15 | from)),
    ("row_newbcast", |lane, from| Some(lane & !15 | from)),
    ("row_mirror", |lane, _| Some(lane ^ 15)),
    ("row_half_mirror", |lane, _| Some(lane ^ 7)),
    ("row_bcast", |lane, last| (lane & !last).checked_sub(1)),
];

impl Dpp {
    pub fn decode(d: &mut Decoder<'_>) -> Option<Self> {
        let from = match d.list("quad_perm") {
            Some(quad) => std::array::from_fn(|lane| Some(lane & !3 | quad[lane % 4])),
            None => PATTERNS.iter().find_map(|(name, pattern)| {
                let number = d.modifier(name)?.parse().unwrap_or(0);
                Some(std::array::from_fn(|lane| pattern(lane, number)))
            })?,
        };
        let (rows, banks) = (d.number("row_mask")?, d.number("bank_mask")?);
        let is_enabled = |lane: &usize| rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1 != 0;
        Some(Self {
            from: from.map(|lane| lane.map(|lane| lane as u8)),
            enabled: (0..64).filter(is_enabled).map(|lane| 1 << lane).sum(),
            reads_zero: d.modifier("bound_ctrl").is_some(),
            reads_inactive: d.modifier("fi").is_some(),
        })
    }

    /// Returns the lanes that go on.
    pub fn permute(&self, row: &mut Row, exec: u64) -> u64 {
        let (old, mut active) = (*row, exec & self.enabled);
        for lane in each_lane(active) {
            match self.from[lane].filter(|from| self.reads_inactive || exec >> from & 1 != 0) {
                Some(from) => row[lane] = old[usize::from(from)],
                None if self.reads_zero => row[lane] = 0,
                None => active &= !(1 << lane),
            }
        }
        active
    }
}
