//! The matrix product for a CPU, straight from memory into registers.

use drykiln_target::Target;

use super::{Tile, add_outer_product, cross};
use crate::{
    algebra::{Expr, Index, volume},
    emit::{code::Code, kernel::Launch},
    fuse::Group,
    program::{Contraction, Side},
    schedule::RegisterTile,
};

pub fn emit(
    code: &mut Code,
    (group, product): (&Group, &Contraction),
    schedule: &RegisterTile,
    target: &Target,
) -> Launch {
    let &RegisterTile {
        threads,
        thread_tile: [height, width],
        depth,
    } = schedule;
    let (tile, launch) = Tile::begin(
        code,
        (group, product),
        target,
        [height, width * threads],
        threads,
    );
    let rows: Vec<Index> = (0..height).map(Index::from).collect();
    let columns: Vec<Index> = (0..width).map(|j| &launch.thread * width + j).collect();

    let rounds = volume(&product.depth).div_ceil(depth);
    let sums = code.repeat(&rounds, &tile.seeds(height * width), |code, round, sums| {
        let mut fetch = |side: Side, lines: &[Index]| -> Vec<Expr> {
            let depths: Vec<Index> = (0..depth).map(|step| &round * depth + step).collect();
            let elements = cross(&depths, lines).map(|[k, line]| tile.operand(side, &line, &k));
            code.compute(&elements.collect::<Vec<_>>())
        };
        let (left, right) = (fetch(Side::Left, &rows), fetch(Side::Right, &columns));
        let steps = left.chunks(rows.len()).zip(right.chunks(columns.len()));
        steps.fold(sums.to_vec(), |sums, (a, b)| {
            add_outer_product(code, &sums, a, b)
        })
    });
    tile.finish(code, cross(&rows, &columns).zip(sums));
    launch
}
