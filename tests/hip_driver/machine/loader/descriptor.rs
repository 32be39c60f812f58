//! The 64 bytes from which the hardware starts a kernel.

use std::ops::Range;

use crate::target::Architecture;

/// What a kernel may ask for in its first scalar registers.
#[derive(Clone, Copy)]
pub enum UserRegisters {
    PrivateSegmentBuffer,
    DispatchPointer,
    QueuePointer,
    KernargPointer,
    DispatchId,
    FlatScratchInit,
    PrivateSegmentSize,
}

/// In the order of their bits, which is that of their registers.
const USER_REGISTERS: [UserRegisters; 7] = [
    UserRegisters::PrivateSegmentBuffer,
    UserRegisters::DispatchPointer,
    UserRegisters::QueuePointer,
    UserRegisters::KernargPointer,
    UserRegisters::DispatchId,
    UserRegisters::FlatScratchInit,
    UserRegisters::PrivateSegmentSize,
];

/// What HIP gives each thread of a kernel whose stack has no known bound.
const DYNAMIC_STACK: u32 = 1024;

/// Firmware that preloads arguments skips the code that would load them.
const PRELOAD_PROLOGUE: u64 = 256;

pub struct Descriptor {
    pub architecture: Architecture,
    pub entry: u64,
    pub lanes: usize,
    pub static_lds: u32,
    /// In bytes, for each thread.
    pub scratch: u32,
    /// With the accumulation registers, which start at `first_accumulator`.
    pub vector_registers: usize,
    pub first_accumulator: usize,
    pub user_registers: Vec<UserRegisters>,
    /// The words of the arguments that follow those.
    pub preloaded: Range<usize>,
    /// Where the block's ids start.
    pub first_system_register: usize,
    pub has_block_id: [bool; 3],
    pub has_scratch_offset: bool,
    /// How many of a thread's ids it gets.
    pub thread_ids: usize,
    /// Whether floats round to the nearest, and keep subnormals.
    pub has_ieee_floats: bool,
}

impl Descriptor {
    pub fn read(bytes: &[u8; 64], address: u64, architecture: Architecture) -> Self {
        let word = |at: usize| u32::from_le_bytes(bytes.as_chunks().0[at / 4]);
        let field =
            |at, first: usize, count: u32| (word(at) >> first & ((1 << count) - 1)) as usize;
        let is_set = |at, bit| field(at, bit, 1) == 1;
        let (rsrc3, rsrc1, rsrc2, properties) = (44, 48, 52, 56);

        let lanes = if is_set(properties, 10) { 32 } else { 64 };
        let granule = if architecture.is_cdna() || lanes == 32 {
            8
        } else {
            4
        };
        let (preloaded, first_preloaded) = (field(properties, 16, 7), field(properties, 23, 9));
        let entry = address.wrapping_add(u64::from_le_bytes(bytes.as_chunks().0[2]));
        let wanted = (0..7).filter(|&bit| is_set(properties, bit));
        Self {
            architecture,
            entry: entry.wrapping_add(if preloaded > 0 { PRELOAD_PROLOGUE } else { 0 }),
            lanes,
            static_lds: word(0),
            scratch: word(4).max(if is_set(properties, 11) {
                DYNAMIC_STACK
            } else {
                0
            }),
            vector_registers: (field(rsrc1, 0, 6) + 1) * granule,
            first_accumulator: (field(rsrc3, 0, 6) + 1) * 4,
            user_registers: wanted.map(|bit| USER_REGISTERS[bit]).collect(),
            preloaded: first_preloaded..first_preloaded + preloaded,
            first_system_register: field(rsrc2, 1, 5),
            has_block_id: [7, 8, 9].map(|bit| is_set(rsrc2, bit)),
            has_scratch_offset: is_set(rsrc2, 0) && architecture == Architecture::Cdna2,
            thread_ids: field(rsrc2, 11, 2) + 1,
            has_ieee_floats: field(rsrc1, 12, 8) == 0xf0,
        }
    }
}
