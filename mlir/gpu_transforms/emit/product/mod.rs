//! The kernels for matrix products, and what they share: a tile's operands and its epilogue.

pub mod register_tile;
pub mod shared_tile;

use drykiln_target::Target;

use super::{code::Code, kernel::Launch, point::Point};
use crate::{
    algebra::{Expr, Index, delinearize, volume},
    fuse::Group,
    program::{Contraction, Side},
};

/// The part of the result that a block computes.
struct Tile<'a> {
    group: &'a Group,
    product: &'a Contraction,
    batch: Point,
    /// The first row and the first column.
    corner: [Index; 2],
}

impl<'a> Tile<'a> {
    /// Begins a kernel with one block for each tile of `size` rows and columns.
    fn begin(
        code: &mut Code,
        (group, product): (&'a Group, &'a Contraction),
        target: &Target,
        size: [i64; 2],
        threads: i64,
    ) -> (Self, Launch) {
        let [rows, columns] = Side::BOTH.map(|side| {
            volume(product.free(side))
                .div_ceil(size[side as usize])
                .as_size()
        });
        let grid = [volume(&product.batch), rows, columns];
        let launch = Launch::begin(code, target, &grid.iter().product(), threads);
        let place = delinearize(&launch.block, &grid);
        let tile = Self {
            group,
            product,
            batch: Point::inside(&product.batch, &place[0]),
            corner: [&place[1] * size[0], &place[2] * size[1]],
        };
        (tile, launch)
    }

    fn line(&self, side: Side, line: &Index) -> Point {
        Point::at(
            self.product.free(side),
            &(&self.corner[side as usize] + line),
        )
    }

    /// An operand's element in this tile's row or column `line`. Past the depth it is zero.
    fn operand(&self, side: Side, line: &Index, depth: &Index) -> Expr {
        let depth = Point::at(&self.product.depth, depth);
        let point = self.batch.and(&self.line(side, line)).and(&depth);
        let element = point.expr(self.product.factor(side));
        depth.is_real.select(&element, &Expr::zero(element.ty()))
    }

    fn seeds(&self, count: i64) -> Vec<Expr> {
        vec![Expr::zero(self.product.lhs.ty()); count as usize]
    }

    /// Runs the epilogue on the sums at these rows and columns of the tile, and stores the results.
    fn finish(&self, code: &mut Code, sums: impl IntoIterator<Item = ([Index; 2], Expr)>) {
        let reduced = &self.group.reductions[0];
        let mut writes = Vec::new();
        for ([row, column], sum) in sums {
            let point = self.batch.and(&self.line(Side::Left, &row));
            let point = point.and(&self.line(Side::Right, &column));
            let init = point.expr(&reduced.inits[0]);
            let total = match init == Expr::zero(init.ty()) {
                true => vec![sum],
                false => reduced.combiner.combine(&[init], &[sum]),
            };
            writes.extend(
                point
                    .with_values(&reduced.results, &total)
                    .writes(&self.group.stores),
            );
        }
        code.write_all(&writes);
    }
}

/// Adds the outer product of `left` and `right` to `sums`, which is row-major.
fn add_outer_product(code: &mut Code, sums: &[Expr], left: &[Expr], right: &[Expr]) -> Vec<Expr> {
    let factors = left.iter().flat_map(|a| right.iter().map(move |b| (a, b)));
    let updated = factors
        .zip(sums)
        .map(|((a, b), sum)| match sum.ty().is_float() {
            true => Expr::op("math.fma", [a, b, sum]),
            false => Expr::op("arith.addi", [&Expr::op("arith.muli", [a, b]), sum]),
        });
    code.compute(&updated.collect::<Vec<_>>())
}

/// Every pair of a row and a column, in row-major order.
fn cross<'a>(rows: &'a [Index], columns: &'a [Index]) -> impl Iterator<Item = [Index; 2]> + 'a {
    rows.iter()
        .flat_map(|row| columns.iter().map(|column| [row.clone(), column.clone()]))
}
