//! Tensor maps: the 128-byte descriptors that `cp.async.bulk.tensor` reads.
//!
//! Their encoding is opaque on a GPU too, so the simulator has its own.

use crate::Error;

pub(crate) const MAX_RANK: usize = 5;

/// A tiled map, with the fields of `cuTensorMapEncodeTiled`. Dimension 0 is the contiguous one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorMap {
    pub element: TensorElement,
    pub address: u64,
    /// In elements.
    pub sizes: Vec<u64>,
    /// In bytes, for each dimension but the first.
    pub strides: Vec<u64>,
    /// The tile that one copy moves, in elements.
    pub box_sizes: Vec<u32>,
    /// The step between the elements that a copy takes; 1 takes them all.
    pub element_strides: Vec<u32>,
    pub swizzle: Swizzle,
    /// Elements outside the tensor load as NaN, not as zero.
    pub fill_with_nan: bool,
}

/// Numbered as `tensormap.replace.elemtype` numbers them, which `CUtensorMapDataType` does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TensorElement {
    U8 = 0,
    U16 = 1,
    U32 = 2,
    I32 = 3,
    U64 = 4,
    I64 = 5,
    F16 = 6,
    F32 = 7,
    F64 = 9,
    Bf16 = 10,
}

impl TensorElement {
    fn from_code(code: u64) -> Option<Self> {
        use TensorElement::*;
        let all = [U8, U16, U32, I32, U64, I64, F16, F32, F64, Bf16];
        all.into_iter().find(|&element| element as u64 == code)
    }

    pub fn bytes(self) -> u32 {
        match self {
            Self::U8 => 1,
            Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }
}

/// How 16-byte chunks are permuted in shared memory, by the span that is permuted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Swizzle {
    None = 0,
    Bytes32 = 1,
    Bytes64 = 2,
    Bytes128 = 3,
}

impl Swizzle {
    pub(crate) fn span(self) -> u32 {
        16 << self as u32
    }

    /// The pattern is a function of the address, not of the position in a tile.
    #[inline(always)]
    pub(crate) fn apply(self, address: u32) -> u32 {
        address ^ ((address >> 3) & (self.span() - 16))
    }
}

/// A part of the encoded map. An all-zero map with fields replaced one by one is a valid one.
#[derive(Clone, Copy)]
pub(crate) enum Field {
    Address,
    RankLessOne,
    Element,
    Interleave,
    Swizzle,
    Fill,
    Size(usize),
    Stride(usize),
    BoxSize(usize),
    ElementStride(usize),
}

impl Field {
    pub(crate) fn range(self) -> std::ops::Range<usize> {
        let (start, bytes) = match self {
            Self::Address => (0, 8),
            Self::RankLessOne => (8, 1),
            Self::Element => (9, 1),
            Self::Interleave => (10, 1),
            Self::Swizzle => (11, 1),
            Self::Fill => (12, 1),
            Self::Size(axis) => (16 + 8 * axis, 8),
            Self::Stride(axis) => (56 + 8 * axis, 8),
            Self::BoxSize(axis) => (96 + 4 * axis, 4),
            Self::ElementStride(axis) => (116 + 2 * axis, 2),
        };
        start..start + bytes
    }

    fn get(self, map: &[u8; 128]) -> u64 {
        let bytes = map[self.range()].iter().rev();
        bytes.fold(0, |value, &byte| value << 8 | u64::from(byte))
    }

    pub(crate) fn set(self, map: &mut [u8; 128], value: u64) {
        let range = self.range();
        map[range.clone()].copy_from_slice(&value.to_le_bytes()[..range.len()]);
    }
}

impl TensorMap {
    /// Checks the map by the driver's rules. The result is a kernel argument, or can be written
    /// to device memory.
    pub fn encode(&self) -> Result<[u8; 128], Error> {
        let invalid = |rule| Error::invalid_value(format!("invalid tensor map: {rule}"));
        self.check().map_err(invalid)?;
        let mut map = [0; 128];
        Field::Address.set(&mut map, self.address);
        Field::RankLessOne.set(&mut map, self.sizes.len() as u64 - 1);
        Field::Element.set(&mut map, self.element as u64);
        Field::Swizzle.set(&mut map, self.swizzle as u64);
        Field::Fill.set(&mut map, self.fill_with_nan.into());
        for (axis, &size) in self.sizes.iter().enumerate() {
            Field::Size(axis).set(&mut map, size);
            Field::BoxSize(axis).set(&mut map, self.box_sizes[axis].into());
            Field::ElementStride(axis).set(&mut map, self.element_strides[axis].into());
        }
        for (axis, &stride) in self.strides.iter().enumerate() {
            Field::Stride(axis).set(&mut map, stride);
        }
        Ok(map)
    }

    /// The error is the rule that the map breaks.
    pub(crate) fn decode(map: &[u8; 128]) -> Result<Self, &'static str> {
        use Swizzle::{Bytes32, Bytes64, Bytes128};
        let rank = Field::RankLessOne.get(map) as usize + 1;
        if rank > MAX_RANK {
            return Err("the rank must be from 1 to 5");
        }
        if Field::Interleave.get(map) != 0 {
            return Err("the simulator does not support interleaved layouts");
        }
        let each = |count, field: fn(usize) -> Field| (0..count).map(move |i| field(i).get(map));
        let narrow = |field| each(rank, field).map(|value| value as u32).collect();
        let swizzles = [Swizzle::None, Bytes32, Bytes64, Bytes128];
        let decoded = Self {
            element: TensorElement::from_code(Field::Element.get(map))
                .ok_or("the simulator does not support its element type")?,
            address: Field::Address.get(map),
            sizes: each(rank, Field::Size).collect(),
            strides: each(rank - 1, Field::Stride).collect(),
            box_sizes: narrow(Field::BoxSize),
            element_strides: narrow(Field::ElementStride),
            swizzle: *swizzles
                .get(Field::Swizzle.get(map) as usize)
                .ok_or("the simulator does not support its swizzle")?,
            fill_with_nan: Field::Fill.get(map) != 0,
        };
        decoded.check().map(|()| decoded)
    }

    /// The size of one row of the box.
    pub(crate) fn row_bytes(&self) -> u32 {
        self.box_sizes[0] * self.element.bytes()
    }

    /// From one row of the box to the next, in shared memory.
    pub(crate) fn pitch(&self) -> u32 {
        self.row_bytes().max(self.swizzle.span())
    }

    /// How many elements a copy takes along an axis other than the first.
    pub(crate) fn extent(&self, axis: usize) -> u32 {
        self.box_sizes[axis].div_ceil(self.element_strides[axis])
    }

    fn check(&self) -> Result<(), &'static str> {
        let require = |holds: bool, rule| if holds { Ok(()) } else { Err(rule) };
        let rank = self.sizes.len();
        require(
            (1..=MAX_RANK).contains(&rank),
            "the rank must be from 1 to 5",
        )?;
        let lengths = [self.box_sizes.len(), self.element_strides.len()];
        require(
            lengths == [rank; 2] && self.strides.len() == rank - 1,
            "each dimension needs a box size and an element stride, and all but the first a stride",
        )?;
        require(
            self.address.is_multiple_of(16),
            "the address must be a multiple of 16",
        )?;
        require(
            self.sizes.iter().all(|size| (1..=1 << 32).contains(size)),
            "sizes must be from 1 to 2^32",
        )?;
        require(
            self.strides.iter().all(|&s| s % 16 == 0 && s < 1 << 40),
            "strides must be multiples of 16 bytes, below 2^40",
        )?;
        require(
            self.box_sizes.iter().all(|size| (1..=256).contains(size)),
            "box sizes must be from 1 to 256",
        )?;
        require(
            self.element_strides.iter().all(|s| (1..=8).contains(s)),
            "element strides must be from 1 to 8",
        )?;
        let row_bytes = self.row_bytes();
        require(
            row_bytes.is_multiple_of(16),
            "a row of the box must be a multiple of 16 bytes",
        )?;
        require(
            self.swizzle == Swizzle::None || row_bytes <= self.swizzle.span(),
            "a row of the box must fit the swizzle's span",
        )?;
        require(
            !self.fill_with_nan || self.element.is_float(),
            "only floats can be filled with NaN",
        )
    }
}
