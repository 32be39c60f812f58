//! Finds the matrix product in a reduction, whichever op it was written as.

use super::Combiner;
use crate::algebra::{Expr, Parts, Var, rename_fields, volume};

/// Below this many rows, columns or steps of K, a tile would reuse too little to pay.
const LEAST_EXTENT: i64 = 4;

/// Fewer rows than that still repay a tile if it saves reading a matrix of this K and width again.
const LEAST_MATRIX: [i64; 2] = [128, 32];

/// The most right factors of a product. More would leave each too narrow a part of a tile.
pub const MOST_SIBLINGS: usize = 4;

/// The sum over `k` of `lhs(batch, rows, k) * rhs(batch, k, columns)`.
///
/// A convolution is one too: its `lhs` reads the image at a sum of a row and a K variable.
#[derive(Clone, Hash)]
pub struct Contraction {
    pub batch: Vec<Var>,
    pub rows: Vec<Var>,
    /// Holds the innermost axis of the result, unless that is a batch axis.
    pub columns: Vec<Var>,
    pub k: Vec<Var>,
    pub lhs: Expr,
    pub rhs: Expr,
    /// Further right factors, each with a sum of its own: the up projection beside the gate.
    pub siblings: Vec<Expr>,
}

rename_fields!(Contraction {
    batch,
    rows,
    columns,
    k,
    lhs,
    rhs,
    siblings
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Left, Self::Right];

    pub fn other(self) -> Self {
        Self::BOTH[1 - self as usize]
    }
}

impl Contraction {
    pub fn factor(&self, side: Side) -> &Expr {
        [&self.lhs, &self.rhs][side as usize]
    }

    /// `rhs` and its siblings.
    pub fn rights(&self) -> impl Iterator<Item = &Expr> {
        [&self.rhs].into_iter().chain(&self.siblings)
    }

    /// The product with each of those alone.
    pub fn members(&self) -> impl Iterator<Item = Self> {
        self.rights().map(|rhs| Self {
            rhs: rhs.clone(),
            siblings: Vec::new(),
            ..self.clone()
        })
    }

    /// The variables that only this side reads.
    pub fn free(&self, side: Side) -> &[Var] {
        [&self.rows, &self.columns][side as usize]
    }

    /// Whether this side is made from weights of 8 bits or fewer.
    pub fn dequantises(&self, side: Side) -> bool {
        Parts::of([self.factor(side)]).dequantises()
    }

    /// Whether this side is better read along K than along its own variables.
    pub fn is_k_major(&self, side: Side) -> bool {
        let parts = Parts::of([self.factor(side)]);
        let innermost = self.free(side).iter().rfind(|var| !var.extent.is(1));
        !parts
            .loads()
            .any(|(_, offset)| offset.unit_stride_vars().any(|var| Some(var) == innermost))
    }

    pub fn find(axes: &[Var], terms: &[Expr], k: &[Var], combiner: &Combiner) -> Option<Self> {
        let (lhs, rights) = common_factor(terms)?;
        if !combiner.is_sums() || lhs.ty().bits() == 1 || rights.len() > MOST_SIBLINGS {
            return None;
        }
        let (in_lhs, in_rhs) = (Parts::of([lhs]).vars, Parts::of(&rights).vars);
        let read_by = |left: bool, right: bool| -> Vec<Var> {
            let wanted = |v: &&Var| in_lhs.contains(v) == left && in_rhs.contains(v) == right;
            axes.iter().filter(wanted).cloned().collect()
        };
        let mut found = Self {
            batch: [read_by(false, false), read_by(true, true)].concat(),
            rows: read_by(true, false),
            columns: read_by(false, true),
            k: k.to_vec(),
            lhs: lhs.clone(),
            rhs: rights[0].clone(),
            siblings: rights[1..].to_vec(),
        };
        let innermost = |vars: &[Var]| axes.iter().rposition(|axis| vars.contains(axis));
        if found.siblings.is_empty() && innermost(&found.rows) > innermost(&found.columns) {
            std::mem::swap(&mut found.rows, &mut found.columns);
            std::mem::swap(&mut found.lhs, &mut found.rhs);
        }
        let has_reuse = !is_thin(&found.columns) && !is_thin(&found.k);
        (has_reuse || found.is_skinny(Side::Right)).then_some(found)
    }

    /// Whether a kernel that is made of tiles suits it.
    pub(super) fn repays_tiles(&self) -> bool {
        !self.has_few_rows() || self.is_skinny(Side::Left)
    }

    /// Whether a matrix is worth streaming past the lines of `side`, however few they are. For one
    /// line a plain reduction does that, unless it would spend its time on conversions.
    fn is_skinny(&self, side: Side) -> bool {
        let may_reach = |vars: &[Var], least| !volume(vars).is_always_below(least);
        may_reach(&self.k, LEAST_MATRIX[0])
            && may_reach(self.free(side.other()), LEAST_MATRIX[1])
            && (may_reach(self.free(side), 2) || self.dequantises(side.other()))
    }

    /// Whether its right factor is reused too little for a plain product's tiles.
    pub fn has_few_rows(&self) -> bool {
        is_thin(&self.rows)
    }
}

fn is_thin(vars: &[Var]) -> bool {
    volume(vars).is_always_below(LEAST_EXTENT)
}

/// The factor that all of `terms` have, and what each multiplies it by.
fn common_factor(terms: &[Expr]) -> Option<(&Expr, Vec<Expr>)> {
    terms[0].as_factors()?.1.into_iter().find_map(|common| {
        let other = |term: &Expr| {
            let (_, factors) = term.as_factors()?;
            Some(factors[1 - factors.iter().position(|&it| it == common)?].clone())
        };
        Some((common, terms.iter().map(other).collect::<Option<_>>()?))
    })
}
