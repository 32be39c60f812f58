//! A tensor map as the CUDA driver takes it, on its way to a GPU's driver or to the simulator.

use crate::{Error, Swizzle, TensorElement, TensorMap, tensor_map::MAX_RANK};

/// By `CUtensorMapDataType`.
const ELEMENT_BYTES: [u32; 13] = [1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4];

fn invalid(rule: &str) -> Error {
    Error::invalid_value(format!("invalid tensor map: {rule}"))
}

/// The arguments of `cuTensorMapEncodeTiled`, with the driver's own numbers for its enumerations.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DriverTensorMap {
    pub element: u32,
    pub address: u64,
    pub sizes: Vec<u64>,
    pub strides: Vec<u64>,
    pub box_sizes: Vec<u32>,
    pub element_strides: Vec<u32>,
    pub interleave: u32,
    pub swizzle: u32,
    pub l2_promotion: u32,
    pub fill: u32,
}

impl DriverTensorMap {
    pub fn element_bytes(&self) -> Result<u32, Error> {
        let bytes = ELEMENT_BYTES.get(self.element as usize).copied();
        bytes.ok_or_else(|| invalid("there is no such element type"))
    }

    /// This map, over a strided array. The lists count elements, and have the outermost axis first.
    pub fn of_array(
        self,
        address: u64,
        sizes: &[i64],
        strides: &[i64],
        box_sizes: &[i64],
    ) -> Result<Self, Error> {
        let Some((1, outer)) = strides.split_last() else {
            return Err(invalid("the innermost dimension must have a stride of 1"));
        };
        let element_bytes = u64::from(self.element_bytes()?);
        let narrow = |&size: &i64| u32::try_from(size).unwrap_or(u32::MAX);
        Ok(Self {
            address,
            sizes: sizes.iter().rev().map(|&size| size as u64).collect(),
            strides: outer
                .iter()
                .rev()
                .map(|&stride| element_bytes.saturating_mul(stride as u64))
                .collect(),
            box_sizes: box_sizes.iter().rev().map(narrow).collect(),
            element_strides: vec![1; sizes.len()],
            ..self
        })
    }

    /// Checks what a driver takes on trust: the lengths of the lists, and the enumerations.
    pub fn check_for_driver(&self) -> Result<(), Error> {
        let rank = self.sizes.len();
        let lengths = [
            self.strides.len() + 1,
            self.box_sizes.len(),
            self.element_strides.len(),
        ];
        if rank > MAX_RANK || lengths != [rank; 3] {
            Err(invalid("the rank must be from 1 to 5"))
        } else if self.interleave > 2 || self.swizzle > 3 || self.l2_promotion > 3 || self.fill > 1
        {
            Err(invalid(
                "there is no such interleaving, swizzle, promotion or fill",
            ))
        } else {
            self.element_bytes().map(drop)
        }
    }

    /// See [`TensorMap::encode`].
    pub fn encode(&self) -> Result<[u8; 128], Error> {
        use {
            Swizzle::{Bytes32, Bytes64, Bytes128},
            TensorElement::*,
        };
        let elements = [U8, U16, U32, I32, U64, I64, F16, F32, F64, Bf16];
        let swizzles = [Swizzle::None, Bytes32, Bytes64, Bytes128];
        let lacks = |what| {
            Error::invalid_value(format!(
                "the simulator does not support this tensor map's {what}"
            ))
        };
        self.check_for_driver()?;
        if self.interleave != 0 {
            return Err(lacks("interleaving"));
        }
        let map = TensorMap {
            element: *elements
                .get(self.element as usize)
                .ok_or(lacks("element type"))?,
            address: self.address,
            sizes: self.sizes.clone(),
            strides: self.strides.clone(),
            box_sizes: self.box_sizes.clone(),
            element_strides: self.element_strides.clone(),
            swizzle: swizzles[self.swizzle as usize],
            fill_with_nan: self.fill == 1,
        };
        map.encode()
    }
}
