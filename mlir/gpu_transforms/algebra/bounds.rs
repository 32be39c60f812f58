//! Proofs that an index lies in a range.

use super::{Atom, AtomKind, Index, Known};

/// Both ends are included. Arithmetic on them saturates.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Range {
    pub least: i128,
    pub greatest: i128,
}

impl Range {
    const ANY: Self = Self::new(i64::MIN as i128, i64::MAX as i128);

    const fn new(least: i128, greatest: i128) -> Self {
        Self { least, greatest }
    }

    fn below(extent: &Index) -> Self {
        Self::new(0, extent.range().greatest.max(1) - 1)
    }

    pub fn of_atom(kind: &AtomKind) -> Self {
        match kind {
            AtomKind::Var(var) => Self::below(&var.extent),
            AtomKind::Remainder(_, extent)
            | AtomKind::Confined(_, extent)
            | AtomKind::Value(_, Known::Within(extent)) => Self::below(extent),
            AtomKind::Quotient(dividend, divisor) => {
                let (range, divisor) = (dividend.range(), divisor.range().least.max(1));
                let least = range.least.div_euclid(divisor).min(0);
                Self::new(least, range.greatest.div_euclid(divisor).max(0))
            }
            AtomKind::Value(_, Known::NonNegative) => Self::new(0, Self::ANY.greatest),
            AtomKind::Value(_, Known::Nothing) => Self::ANY,
        }
    }

    fn plus(self, other: Self) -> Self {
        Self::new(
            self.least.saturating_add(other.least),
            self.greatest.saturating_add(other.greatest),
        )
    }

    fn times(self, other: Self) -> Self {
        let mut corners = [
            self.least.saturating_mul(other.least),
            self.least.saturating_mul(other.greatest),
            self.greatest.saturating_mul(other.least),
            self.greatest.saturating_mul(other.greatest),
        ];
        corners.sort_unstable();
        Self::new(corners[0], corners[3])
    }
}

impl Index {
    pub(super) fn range(&self) -> Range {
        let terms = self.terms().iter().map(|term| {
            let coefficient = Range::new(term.coefficient.into(), term.coefficient.into());
            let factors = term.factors.iter().map(|factor| factor.range);
            factors.fold(coefficient, Range::times)
        });
        terms.fold(Range::new(0, 0), Range::plus)
    }

    /// False means that no proof was found, here and in the other `is_always` and `is_never`.
    pub fn is_always_below(&self, bound: impl Into<Index>) -> bool {
        let excess = self - bound;
        let is_negative = |index: &Index| index.range().greatest < 0;
        is_negative(&excess) || excess.greatest().is_some_and(|most| is_negative(&most))
    }

    pub fn is_never_negative(&self) -> bool {
        Index::from(-1).is_always_below(self)
    }

    pub fn is_always_within(&self, extent: &Index) -> bool {
        self.is_never_negative() && self.is_always_below(extent)
    }

    /// An upper bound in terms of dynamic sizes, which can then cancel.
    fn greatest(&self) -> Option<Index> {
        let bounds = self.terms().iter().map(|term| {
            if term.factors.iter().all(|factor| factor.is_uniform) {
                Some(Index::from_terms([term.clone()]))
            } else if term.factors.iter().any(|factor| factor.range.least < 0) {
                None
            } else {
                let factors: Option<Index> = term.factors.iter().map(greatest_of_atom).product();
                Some(factors? * term.coefficient.max(0))
            }
        });
        bounds.sum()
    }
}

fn greatest_of_atom(atom: &Atom) -> Option<Index> {
    match &atom.kind {
        _ if atom.is_uniform => Some(atom.into()),
        AtomKind::Var(var) => Some(&var.extent - 1),
        AtomKind::Remainder(_, extent)
        | AtomKind::Confined(_, extent)
        | AtomKind::Value(_, Known::Within(extent)) => Some(extent - 1),
        AtomKind::Quotient(dividend, divisor) => {
            let (quotient, rest) = (dividend.greatest()? + 1).divide_terms(divisor);
            rest.is(0).then(|| quotient - 1)
        }
        AtomKind::Value(..) => None,
    }
}
