//! The kernels for matrix products.
//!
//! A product is a [`loader`] for each factor, a [`unit`] that multiplies, and a [`pipeline`] that keeps
//! them busy at once. They meet in a [`shared_tile`]. [`kernels`] has the combinations, and
//! [`attention`] makes its own. This module has what all are about: a tile of the result.

pub mod attention;
pub mod kernels;
pub mod ptx;
pub mod skinny;

mod amdgcn;
mod dequantise;
mod epilogue;
mod loader;
mod pipeline;
mod quotients;
mod shared_tile;
mod unit;

use drykiln_target::Target;
use rustc_hash::FxHashMap;

use super::{
    code::{Code, Write},
    kernel::Launch,
    point::Point,
};
use crate::{
    algebra::{Expr, Index, Node, Opcode, Parts, delinearize, volume},
    fuse::Group,
    program::{Contraction, Side},
    schedule::{div_ceil, fma_tile::RUN},
};

/// The threads that share some work.
struct Team {
    /// This one's number among them.
    thread: Index,
    threads: i64,
}

impl Team {
    fn of(launch: &Launch) -> Self {
        Self {
            thread: launch.thread.clone(),
            threads: launch.threads,
        }
    }
}

/// A product's result, cut into tiles.
struct Tiling<'a> {
    group: &'a Group,
    product: &'a Contraction,
    /// Rows, and the columns of each sibling.
    size: [i64; 2],
    /// How many tiles lie along each.
    counts: [Index; 2],
}

impl<'a> Tiling<'a> {
    fn new(group: &'a Group, size: [i64; 2]) -> Self {
        let product = group.contraction.as_ref();
        let product = product.expect("only a product is given a product's schedule");
        let count = |side| volume(product.free(side)).div_ceil(size[side as usize]);
        Self {
            group,
            product,
            size,
            counts: Side::BOTH.map(|side| count(side).as_size()),
        }
    }

    fn count(&self) -> Index {
        volume(&self.product.batch) * &self.counts[0] * &self.counts[1]
    }

    /// Tiles are numbered down short columns, so that those in flight together form a square and
    /// find most of their operands in the cache.
    fn tile(&self, number: &Index) -> Tile<'a> {
        let [down, across] = &self.counts;
        let mut heights = [16, 8, 4, 2].into_iter();
        let height = heights.find(|&h| down.is_multiple_of(h)).unwrap_or(1);
        let grid = [
            volume(&self.product.batch),
            down / height,
            across.clone(),
            height.into(),
        ];
        let place = delinearize(number, &grid);
        self.tile_at(
            &place[0],
            [&place[1] * height + &place[3], place[2].clone()],
        )
    }

    /// The tile of a `batch` that has so many others above it, and to its left.
    fn tile_at(&self, batch: &Index, [down, across]: [Index; 2]) -> Tile<'a> {
        Tile {
            group: self.group,
            product: self.product,
            size: self.size,
            may_fail: Parts::of(self.group.stores.iter().map(|it| &it.value)).may_fail(),
            batch: Point::inside(&self.product.batch, batch),
            corner: [down * self.size[0], across * self.size[1]],
            row_values: Vec::new(),
        }
    }

    /// Begins a kernel that has a block for each tile.
    fn one_tile_each(&self, code: &mut Code, target: &Target, threads: i64) -> (Tile<'a>, Launch) {
        let launch = Launch::begin(code, target, &self.count(), threads);
        (self.tile(&launch.block), launch)
    }
}

/// The part of the result that a block computes.
#[derive(Clone)]
struct Tile<'a> {
    group: &'a Group,
    product: &'a Contraction,
    size: [i64; 2],
    /// Whether the epilogue has a check.
    may_fail: bool,
    batch: Point,
    /// The first row and the first column.
    corner: [Index; 2],
    /// For some rows, placeholders of the epilogue and their values.
    row_values: Vec<(Index, [Vec<Expr>; 2])>,
}

/// Where a loader finds a shared tile of one factor.
struct Window<'a> {
    tile: &'a Tile<'a>,
    side: Side,
    first_line: Index,
    first_k: Index,
}

impl Window<'_> {
    fn corner(&self) -> [Index; 2] {
        [self.first_line.clone(), self.first_k.clone()]
    }
}

impl Tile<'_> {
    fn window(&self, side: Side, first_k: Index) -> Window<'_> {
        Window {
            tile: self,
            side,
            first_line: self.corner[side as usize].clone(),
            first_k,
        }
    }

    /// These lines of each factor of a side. To a unit, the tiles of siblings lie side by side.
    fn in_each_factor(&self, side: Side, lines: impl IntoIterator<Item = Index>) -> Vec<Index> {
        let lines = Vec::from_iter(lines);
        let count = [1, 1 + self.product.siblings.len() as i64][side as usize];
        let shifted = |sibling| lines.iter().map(move |line| line + sibling * self.size[1]);
        (0..count).flat_map(shifted).collect()
    }

    fn line(&self, side: Side, line: &Index) -> Point {
        Point::at(
            self.product.free(side),
            &(&self.corner[side as usize] + line),
        )
    }

    fn point(&self, row: &Index, column: &Index) -> Point {
        let point = self.batch.and(&self.line(Side::Left, row));
        point.and(&self.line(Side::Right, column))
    }

    /// An operand's element in this tile's row or column `line`. Past the end of K it is zero.
    fn operand(&self, side: Side, line: &Index, k: &Index) -> Expr {
        if side == Side::Left || self.product.siblings.is_empty() {
            return self.element(self.product.factor(side), side, line, k);
        }
        let (sibling, line) = line.div_rem(self.size[1]);
        let factor = self.product.rights().nth(sibling.constant_term() as usize);
        self.element(factor.unwrap_or(&self.product.rhs), side, &line, k)
    }

    /// The same, of a `factor` that stands in for the operand.
    fn element(&self, factor: &Expr, side: Side, line: &Index, k: &Index) -> Expr {
        let k = Point::at(&self.product.k, k);
        let point = self.batch.and(&self.line(side, line)).and(&k);
        k.is_real
            .select(&point.expr(factor), &Expr::zero(factor.ty()))
    }

    fn seeds(&self, count: i64) -> Vec<Expr> {
        vec![Expr::zero(self.product.rhs.ty()); count as usize]
    }

    /// Has the `team` ask L2 for what the epilogue reads at every point, such as a residual.
    fn prefetch_epilogue(&self, code: &mut Code, team: &Team) {
        let stored = self.group.stores.iter().map(|store| &store.value);
        let parts = Parts::unconditional(stored.chain(&self.group.reductions[0].inits));
        for (tensor, offset) in parts.loads() {
            let used = Parts::of_index(&offset);
            let is_matrix = Side::BOTH
                .iter()
                .all(|&it| used.uses_any(self.product.free(it)));
            if !is_matrix || used.loads().next().is_some() || used.has_placeholder() {
                continue;
            }
            let step = ptx::LINE_BYTES / tensor.element.bytes();
            let across = div_ceil(self.size[1], step);
            for round in 0..div_ceil(self.size[0] * across, team.threads) {
                let (row, line) = (&team.thread + round * team.threads).div_rem(across);
                let point = self.point(&(row % self.size[0]), &(line * step));
                ptx::prefetch(code, tensor, &point.index(&offset));
            }
        }
    }

    /// Runs the epilogue on the sums at these rows and columns of the tile, and stores the results.
    fn finish(&self, code: &mut Code, sums: impl IntoIterator<Item = ([Index; 2], Expr)>) {
        let inits = &self.group.reductions[0].inits;
        let has_branch = inits
            .iter()
            .any(|init| matches!(init.node(), Node::If { .. }));
        let points = self.points(sums);
        // One branch for all the inits would hold them all in registers at once.
        for points in points.chunks(if has_branch {
            2 * RUN as usize
        } else {
            usize::MAX
        }) {
            let writes = points.iter().flat_map(|(_, point)| self.writes(point));
            code.write_all(&Vec::from_iter(writes));
        }
    }

    /// The places of `sums`, each as a point at which the product and its siblings have their results.
    fn points(
        &self,
        sums: impl IntoIterator<Item = ([Index; 2], Expr)>,
    ) -> Vec<([Index; 2], Point)> {
        let (mut places, mut numbers) =
            (Vec::<([Index; 2], Vec<Expr>)>::new(), FxHashMap::default());
        for (mut place, sum) in sums {
            if self.product.siblings.is_empty() {
                places.push((place, vec![sum]));
                continue;
            }
            place[1] = &place[1] % self.size[1];
            let number = *numbers.entry(place.clone()).or_insert_with(|| {
                places.push((place, Vec::new()));
                places.len() - 1
            });
            places[number].1.push(sum);
        }
        let reduced = &self.group.reductions[0];
        let with_results = |(place, sums): ([Index; 2], Vec<Expr>)| {
            let mut point = self.point(&place[0], &place[1]);
            for (_, [names, values]) in self.row_values.iter().filter(|it| it.0 == place[0]) {
                point = point.with_values(names, values);
            }
            let inits = point.exprs(&reduced.inits);
            let totals = match inits.iter().all(Expr::is_zero) {
                true => sums,
                false => reduced.combiner.combine(&inits, &sums),
            };
            (place, point.with_values(&reduced.results, &totals))
        };
        places.into_iter().map(with_results).collect()
    }

    /// Past the edge TMA gives sums of zero, on which a check must not fail.
    fn writes(&self, point: &Point) -> Vec<Write> {
        match self.may_fail {
            true => point.writes_if_real(&self.group.stores),
            false => point.writes(&self.group.stores),
        }
    }
}

/// Adds the outer product of `left` and `right` to `sums`, which is row-major.
fn add_outer_product(code: &mut Code, sums: &[Expr], left: &[Expr], right: &[Expr]) -> Vec<Expr> {
    let factors = left.iter().flat_map(|a| right.iter().map(move |b| (a, b)));
    let updated = factors
        .zip(sums)
        .map(|((a, b), sum)| match sum.ty().is_float() {
            true => Expr::op(Opcode::Fma, [a, b, sum]),
            false => Expr::op(Opcode::AddI, [&Expr::op(Opcode::MulI, [a, b]), sum]),
        });
    code.compute(&updated.collect::<Vec<_>>())
}

/// A thread's share of `count` elements that a block copies in runs, each with whether it is one.
fn staged_elements(
    thread: &Index,
    threads: i64,
    count: i64,
) -> impl Iterator<Item = (Index, Expr)> {
    let runs = count / RUN;
    (0..div_ceil(runs, threads) * RUN).map(move |i| {
        let run = thread + i / RUN * threads;
        (run.confined(&runs.into()) * RUN + i % RUN, run.below(runs))
    })
}

/// Every pair of a row and a column, in row-major order.
fn cross<'a, T: Clone>(rows: &'a [T], columns: &'a [T]) -> impl Iterator<Item = [T; 2]> + 'a {
    rows.iter()
        .flat_map(|row| columns.iter().map(|column| [row.clone(), column.clone()]))
}
