//! The state of one wave.

use std::{array, iter};

use crate::loader::Descriptor;
use crate::waits::{SCALARS, Waits};

/// One vector register. A wave of 32 leaves the upper half unused.
pub type Row = [u32; 64];

// Scalar registers that have names.
pub const FLAT_SCRATCH: usize = 102;
pub const VCC: usize = 106;
pub const TTMP: usize = 108;
pub const M0: usize = 124;
pub const EXEC: usize = 126;

/// Where flat addresses find LDS and scratch. No host address is as high.
pub const LDS_APERTURE: u64 = 1 << 48;
pub const SCRATCH_APERTURE: u64 = 2 << 48;

/// The buffer through which CDNA 2 reaches scratch: swizzled, of any size, and indexed by lane.
pub const SCRATCH_RESOURCE: [u32; 4] = [0, 1 << 31, u32::MAX, 0x00e0_0000];

/// What a register holds at first: a NaN of every float type.
const UNWRITTEN: u32 = 0x7ff5_7ff5;

/// Where an operand is. One of 64 bits is in the next register too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Scalar(usize),
    Vector(usize),
    /// What is written to it is dropped.
    Constant(u64),
    Scc,
    LaneId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    Sleeping,
    AtBarrier,
    Ended,
}

pub struct Wave {
    pub lanes: usize,
    pub state: State,
    pub pc: u64,
    pub scc: bool,
    pub scalars: [u32; SCALARS],
    pub vectors: Vec<Row>,
    /// That of each lane in turn.
    pub scratch: Vec<u8>,
    pub waits: Waits,
}

impl Wave {
    pub fn new(descriptor: &Descriptor) -> Self {
        Self {
            lanes: descriptor.lanes,
            state: State::Running,
            pc: descriptor.entry,
            scc: false,
            scalars: [UNWRITTEN; SCALARS],
            vectors: vec![[UNWRITTEN; 64]; descriptor.vector_registers],
            scratch: vec![0xff; descriptor.scratch as usize * descriptor.lanes],
            waits: Waits::new(descriptor.vector_registers),
        }
    }

    #[inline]
    pub fn all_lanes(&self) -> u64 {
        u64::MAX >> (64 - self.lanes)
    }

    #[inline]
    pub fn exec(&self) -> u64 {
        self.mask(Place::Scalar(EXEC))
    }

    /// A bit for each lane.
    #[inline]
    pub fn mask(&self, place: Place) -> u64 {
        self.get(place, self.lanes as u32, 0) & self.all_lanes()
    }

    /// What one lane sees at `place`.
    #[inline]
    pub fn get(&self, place: Place, bits: u32, lane: usize) -> u64 {
        let word = |at: usize| match place {
            Place::Scalar(first) => self.scalars[first + at],
            Place::Vector(first) => self.vectors[first + at][lane],
            Place::Constant(value) => (value >> (32 * at)) as u32,
            Place::Scc => self.scc.into(),
            Place::LaneId => lane as u32,
        };
        u64::from(word(0))
            | if bits == 64 {
                u64::from(word(1)) << 32
            } else {
                0
            }
    }

    #[inline]
    pub fn set(&mut self, place: Place, bits: u32, lane: usize, value: u64) {
        for at in 0..bits.div_ceil(32) as usize {
            let word = (value >> (32 * at)) as u32;
            match place {
                Place::Scalar(first) => self.scalars[first + at] = word,
                Place::Vector(first) => self.vectors[first + at][lane] = word,
                Place::Scc => self.scc = word != 0,
                Place::Constant(_) | Place::LaneId => {}
            }
        }
    }

    /// The word `at` of what each lane sees at `place`.
    #[inline]
    pub fn row(&self, place: Place, at: usize) -> Row {
        match place {
            Place::Vector(first) => self.vectors[first + at],
            Place::LaneId => array::from_fn(|lane| lane as u32),
            Place::Scalar(first) => [self.scalars[first + at]; 64],
            Place::Constant(_) | Place::Scc => [(self.get(place, 64, 0) >> (32 * at)) as u32; 64],
        }
    }
}

#[inline]
pub fn each_lane(mut mask: u64) -> impl Iterator<Item = usize> {
    iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % 64);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// 1 in the lanes of `mask`, and 0 in the others.
#[inline]
pub fn spread(mask: u64) -> Row {
    let mut row = [0; 64];
    for (half, bits) in row
        .as_chunks_mut::<32>()
        .0
        .iter_mut()
        .zip([mask, mask >> 32])
    {
        (0..32).for_each(|lane| half[lane] = bits as u32 >> lane & 1);
    }
    row
}

/// The inverse of [`spread`].
#[inline]
pub fn gather(row: &Row) -> u64 {
    let half = |first: usize| (0..32).fold(0, |bits, lane| bits | (row[first + lane] & 1) << lane);
    u64::from(half(0)) | u64::from(half(32)) << 32
}
