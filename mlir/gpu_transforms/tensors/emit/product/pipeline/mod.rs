//! The ways to keep a unit fed as it goes along K.

pub mod multistage;
pub mod ring;
pub mod rota;
pub mod specialised;
pub mod streaming;
pub mod turns;

use drykiln_target::Target;

use super::{Team, Tile, loader::cp_async, shared_tile::SharedTile};
use crate::{
    algebra::Index,
    emit::code::Code,
    schedule::{Factor, Loader},
};

/// All that brings a product's factors to its unit.
pub struct Supply<'a> {
    pub factors: Vec<(&'a Factor, Loader)>,
    /// The first stage of each side. Siblings lie side by side.
    pub tiles: [SharedTile; 2],
    /// The lines of each factor of a side.
    pub lines: [i64; 2],
    pub tile_k: i64,
    pub stages: i64,
    pub target: &'a Target,
}

impl Supply<'_> {
    pub fn brought_by(&self, loader: Loader) -> impl Iterator<Item = &Factor> {
        let own = self.factors.iter().filter(move |it| it.1 == loader);
        own.map(|&(factor, _)| factor)
    }

    /// Where a side lies in `round`.
    pub fn stage(&self, side: usize, round: &Index) -> SharedTile {
        self.tiles[side].stage(&(round % self.stages))
    }

    /// Where a loader puts `factor` for `round`.
    pub fn destination(&self, factor: &Factor, round: &Index) -> SharedTile {
        let side = factor.side as usize;
        self.stage(side, round)
            .part(factor.sibling, self.lines[side])
    }

    /// Starts this thread's `cp.async` of one `step` along K, into the stage of `round`.
    pub fn copy(&self, code: &mut Code, tile: &Tile, team: &Team, [step, round]: [&Index; 2]) {
        for factor in self.brought_by(Loader::CpAsync) {
            let (from, to) = (
                tile.window(factor.side, step * self.tile_k),
                self.destination(factor, round),
            );
            for operand in factor.runs.iter() {
                cp_async::fetch(code, operand, &from, &to, team);
            }
        }
    }
}
