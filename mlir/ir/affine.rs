//! Affine maps, as plain data.

use mlir_sys::{MlirAffineExpr, MlirAffineMap};

/// `(d0, d1)[s0] -> (results...)`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffineMap {
    pub dimensions: usize,
    pub symbols: usize,
    pub results: Vec<AffineExpr>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AffineExpr {
    Dimension(usize),
    Symbol(usize),
    Constant(i64),
    Binary(AffineOperator, Box<AffineExpr>, Box<AffineExpr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineOperator {
    Add,
    Mul,
    /// Never negative.
    Mod,
    FloorDiv,
    CeilDiv,
}

impl AffineMap {
    pub(crate) fn copy_of(raw: MlirAffineMap) -> Self {
        Self {
            dimensions: call!(mlirAffineMapGetNumDims(raw)) as usize,
            symbols: call!(mlirAffineMapGetNumSymbols(raw)) as usize,
            results: (0..call!(mlirAffineMapGetNumResults(raw)))
                .map(|index| AffineExpr::copy_of(call!(mlirAffineMapGetResult(raw, index))))
                .collect(),
        }
    }
}

impl AffineExpr {
    pub fn as_dimension(&self) -> Option<usize> {
        match *self {
            Self::Dimension(position) => Some(position),
            _ => None,
        }
    }

    fn copy_of(raw: MlirAffineExpr) -> Self {
        let operator = if call!(mlirAffineExprIsADim(raw)) {
            return Self::Dimension(call!(mlirAffineDimExprGetPosition(raw)) as usize);
        } else if call!(mlirAffineExprIsASymbol(raw)) {
            return Self::Symbol(call!(mlirAffineSymbolExprGetPosition(raw)) as usize);
        } else if call!(mlirAffineExprIsAConstant(raw)) {
            return Self::Constant(call!(mlirAffineConstantExprGetValue(raw)));
        } else if call!(mlirAffineExprIsAAdd(raw)) {
            AffineOperator::Add
        } else if call!(mlirAffineExprIsAMul(raw)) {
            AffineOperator::Mul
        } else if call!(mlirAffineExprIsAMod(raw)) {
            AffineOperator::Mod
        } else if call!(mlirAffineExprIsAFloorDiv(raw)) {
            AffineOperator::FloorDiv
        } else {
            AffineOperator::CeilDiv
        };
        let left = Self::copy_of(call!(mlirAffineBinaryOpExprGetLHS(raw)));
        let right = Self::copy_of(call!(mlirAffineBinaryOpExprGetRHS(raw)));
        Self::Binary(operator, Box::new(left), Box::new(right))
    }
}
