//! Ordinary arithmetic as a unit: each thread adds outer products to a small tile of its own.

use drykiln_target::Target;

use super::{Feed, Unit};
use crate::{
    algebra::{Expr, Index, Scalar},
    emit::{
        code::Code,
        product::{add_outer_product, amdgcn, cross},
    },
    program::Side,
};

pub struct Fma {
    pub target: Target,
    pub ty: Scalar,
    /// The thread's rows and columns.
    pub lines: [Vec<Index>; 2],
    /// Its steps of K in each tile.
    pub ks: Vec<Index>,
}

impl Unit for Fma {
    fn operand_places(&self, side: Side) -> Vec<[Index; 2]> {
        let places = cross(&self.ks, &self.lines[side as usize]);
        places.map(|[k, line]| [line, k]).collect()
    }

    fn result_places(&self) -> Vec<[Index; 2]> {
        cross(&self.lines[0], &self.lines[1]).collect()
    }

    fn seeds(&self, _: &mut Code) -> Vec<Expr> {
        vec![Expr::zero(self.ty); self.lines[0].len() * self.lines[1].len()]
    }

    fn multiply(
        &self,
        code: &mut Code,
        feeds: &[Feed; 2],
        sums: &[Expr],
        meanwhile: &mut dyn FnMut(&mut Code),
    ) -> Vec<Expr> {
        meanwhile(code);
        let places = Side::BOTH.map(|side| self.operand_places(side));
        let sums = (0..self.ks.len()).fold(sums.to_vec(), |sums, step| {
            let [left, right] = [0, 1].map(|side| {
                let count = self.lines[side].len();
                let own = step * count..(step + 1) * count;
                match &feeds[side] {
                    Feed::Shared(tile) => tile.read(code, &places[side][own]),
                    Feed::Registers(elements) => elements[own].to_vec(),
                }
            });
            add_outer_product(code, &sums, &left, &right)
        });
        amdgcn::settle(code, &self.target, &sums);
        sums
    }
}
