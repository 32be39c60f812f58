//! The units that multiply one tile of K, and keep the sums in registers.

mod cooperative;
mod fma;
mod fragments;
mod mfma;
mod mma;
mod wgmma;
mod wmma;

pub use cooperative::Cooperative;
pub use fma::Fma;
pub use fragments::Fragments;
pub use wgmma::Wgmma;

use super::shared_tile::SharedTile;
use crate::{
    algebra::{Expr, Index, Opcode},
    emit::code::Code,
    program::Side,
};

/// Where a unit finds the tile of one side.
pub enum Feed {
    Shared(SharedTile),
    /// The elements at the unit's [`Unit::operand_places`].
    Registers(Vec<Expr>),
}

pub trait Unit {
    /// The line and the k of each element of a tile that this thread gives the unit.
    fn operand_places(&self, side: Side) -> Vec<[Index; 2]>;

    /// The row and the column of each sum that this thread ends with.
    fn result_places(&self) -> Vec<[Index; 2]>;

    /// The state that holds sums of zero.
    fn seeds(&self, code: &mut Code) -> Vec<Expr>;

    /// Adds the product of two tiles to `state`. It runs `meanwhile` once it has work to hide that.
    fn multiply(
        &self,
        code: &mut Code,
        feeds: &[Feed; 2],
        state: &[Expr],
        meanwhile: &mut dyn FnMut(&mut Code),
    ) -> Vec<Expr>;

    /// The sums at the [`Self::result_places`], after the last product.
    fn sums(&self, _: &mut Code, state: &[Expr]) -> Vec<Expr> {
        state.to_vec()
    }

    /// How many products may still be reading their tiles when `multiply` returns.
    fn in_flight(&self) -> i64 {
        0
    }

    /// Lets the unit see what this thread has stored in a tile, after the next barrier.
    fn publish(&self, _: &mut Code) {}
}

/// What a subgroup or a warpgroup multiplies, of a block's tiles.
pub struct Part {
    /// On each side, the first of each range of lines: one for each sibling.
    pub firsts: [Vec<Index>; 2],
    /// The lines in each of those.
    pub lines: [i64; 2],
    pub first_k: Index,
    /// The steps of K.
    pub k: i64,
}

impl Part {
    /// The first line of each group of `size` on one side.
    pub fn groups(&self, side: Side, size: i64) -> Vec<Index> {
        let (firsts, lines) = (&self.firsts[side as usize], self.lines[side as usize]);
        let groups = |first| (0..lines / size).map(move |i| Index::from(first) + i * size);
        firsts.iter().flat_map(groups).collect()
    }
}

impl Feed {
    /// The tile, for a unit that is fed no other way.
    pub fn tile(&self) -> &SharedTile {
        match self {
            Self::Shared(tile) => tile,
            Self::Registers(_) => unreachable!("schedules feed this unit from shared memory"),
        }
    }
}

/// Place by place.
pub fn add(code: &mut Code, left: &[Expr], right: &[Expr]) -> Vec<Expr> {
    let add = [Opcode::AddI, Opcode::AddF][usize::from(left[0].ty().is_float())];
    let sums = left.iter().zip(right).map(|(a, b)| Expr::op(add, [a, b]));
    code.compute(&Vec::from_iter(sums))
}
