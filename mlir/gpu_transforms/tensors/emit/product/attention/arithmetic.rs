//! Attention on the ordinary arithmetic units.
//!
//! The values arrive while the keys are multiplied, and the next keys while the values are.

use super::{
    block::Block,
    scores::{Scores, Share},
    weights::Weights,
};
use crate::{
    algebra::{Expr, Index, Scalar, Tensor},
    emit::{
        code::{Code, Write},
        kernel::{Launch, barrier},
        product::{RUN, add_outer_product, amdgcn, cross, staged_elements},
    },
    program::Side,
};

/// How many elements a thread may read before it uses them, on AMD's chips.
const MOST_READS_AHEAD: i64 = 96;

/// A row-major matrix in shared memory.
struct Matrix<'a> {
    shared: &'a Tensor,
    start: i64,
    rows: i64,
    columns: i64,
    pitch: i64,
}

impl Matrix<'_> {
    fn place(&self, row: &Index, column: &Index) -> Index {
        row * self.pitch + column + self.start
    }

    /// Loads this thread's share of the matrix, and gives the stores that put it in place.
    fn fetch(
        &self,
        code: &mut Code,
        launch: &Launch,
        element: impl Fn(&Index, &Index) -> Expr,
    ) -> Vec<Write> {
        let fill = |(place, is_own): (Index, Expr)| {
            let (row, column) = place.div_rem(self.columns);
            Write::new(
                self.shared,
                self.place(&row, &column),
                &element(&row, &column),
            )
            .guarded(&is_own)
        };
        let elements = staged_elements(&launch.thread, launch.threads, self.rows * self.columns);
        let fills: Vec<Write> = elements.map(fill).collect();
        code.prefetch(&fills);
        fills
    }

    /// For each of the columns in one run, the elements of `rows`.
    fn read_columns(&self, code: &mut Code, rows: &[Index], first: i64) -> Vec<Vec<Expr>> {
        let columns: Vec<Index> = (first..first + RUN).map(Index::from).collect();
        let places: Vec<Index> = cross(&columns, rows)
            .map(|[column, row]| self.place(&row, &column))
            .collect();
        code.read(self.shared, &places)
            .chunks(rows.len())
            .map(<[Expr]>::to_vec)
            .collect()
    }
}

pub fn emit(code: &mut Code, block: &Block, launch: &mut Launch, lanes: i64) {
    let (config, attention) = (block.kernel.config, block.kernel.attention);
    let (regions, [head, width]) = (block.kernel.facts.regions(config, lanes), config.head);
    let shared = launch.shared(code, Scalar::F32, regions.iter().flatten().sum());
    let mut end = 0;
    let mut matrices = |region: usize, rows: i64, columns: i64| {
        let matrix = |&elements: &i64| {
            end += elements;
            Matrix {
                shared: &shared,
                start: end - elements,
                pitch: elements / rows,
                rows,
                columns,
            }
        };
        Vec::from_iter(regions[region].iter().map(matrix))
    };
    let queries = matrices(0, config.queries, head);
    let keys = matrices(1, config.keys, head);
    let values = matrices(2, config.keys, width);
    let weights = matrices(3, config.queries, config.keys);

    let (team, lane) = launch.thread.div_rem(lanes);
    let teams = config.threads / lanes;
    let own_rows: Vec<Index> = (0..config.queries / teams)
        .map(|i| &team + i * teams)
        .collect();
    let own_keys: Vec<Index> = (0..config.keys / lanes)
        .map(|j| &lane + j * lanes)
        .collect();
    let own_columns = (0..width / lanes).map(|j| (&lane + j / RUN * lanes) * RUN + j % RUN);
    let own_columns: Vec<Index> = own_columns.collect();
    let share = Share {
        scores: cross(&own_rows, &own_keys).collect(),
        results: cross(&own_rows, &own_columns).collect(),
        lane_bits: lanes - 1,
    };

    // After the run of K from `first` on. It bounds the reads that wait in registers.
    let settle = |code: &mut Code, sums: &[Expr], [first, k]: [i64; 2], reads_at_each: usize| {
        let runs = (MOST_READS_AHEAD / RUN / reads_at_each as i64).max(1);
        if (first + RUN) % (runs * RUN) == 0 || first + RUN == k {
            amdgcn::settle(code, block.kernel.target, sums);
        }
    };
    let fetch_scored = |code: &mut Code, side: Side, round: &Index| {
        let matrices = [&queries, &keys][side as usize].iter().zip(&attention.dots);
        Vec::from_iter(matrices.flat_map(|(matrix, dot)| {
            let tile = block.score_tile(&dot.product, round);
            matrix.fetch(code, launch, |line, k| tile.operand(side, line, k))
        }))
    };
    code.when(&block.walk.is_empty().not(), |code| {
        for side in Side::BOTH {
            let fills = fetch_scored(code, side, &0.into());
            code.write_all(&fills);
        }
    });
    barrier(code);

    let multiply_keys = |code: &mut Code, round: &Index| {
        let (tile, first) = (
            block.value_tile(&attention.values, round),
            block.walk.first_key(round),
        );
        let fills = values
            .iter()
            .zip(attention.values.rights())
            .flat_map(|(matrix, factor)| {
                matrix.fetch(code, launch, |key, column| {
                    tile.element(factor, Side::Right, column, &(&first + key))
                })
            });
        let fills = Vec::from_iter(fills);
        let dots = queries.iter().zip(&keys).map(|(queries, keys)| {
            let mut dots = block.tile.seeds(share.scores.len() as i64);
            for k in (0..head).step_by(RUN as usize) {
                let left = queries.read_columns(code, &own_rows, k);
                for (left, right) in left.iter().zip(keys.read_columns(code, &own_keys, k)) {
                    dots = add_outer_product(code, &dots, left, &right);
                }
                settle(code, &dots, [k, head], own_rows.len() + own_keys.len());
            }
            dots
        });
        let dots = dots.collect();
        code.write_all(&fills);
        dots
    };
    let add_product = |code: &mut Code, [weights, values]: [&Matrix; 2], mut sums: Vec<Expr>| {
        for first in (0..config.keys).step_by(RUN as usize) {
            for (key, left) in (first..).zip(weights.read_columns(code, &own_rows, first)) {
                let places = own_columns
                    .iter()
                    .map(|column| values.place(&key.into(), column));
                let right = code.read(&shared, &Vec::from_iter(places));
                sums = add_outer_product(code, &sums, &left, &right);
            }
            settle(
                code,
                &sums,
                [first, config.keys],
                own_rows.len() + own_columns.len(),
            );
        }
        sums
    };
    let multiply_values = |code: &mut Code, round: &Index, own_weights: &[Expr], sums: &[Expr]| {
        let places = (weights.iter())
            .flat_map(|it| share.scores.iter().map(|[row, key]| it.place(row, key)));
        let writes = places
            .zip(own_weights)
            .map(|(place, it)| Write::new(&shared, place, it));
        code.write_all(&Vec::from_iter(writes));
        barrier(code);
        let fills = fetch_scored(code, Side::Right, &block.walk.next(round));
        let each = weights
            .iter()
            .zip(&values)
            .zip(sums.chunks(share.results.len()));
        let sums =
            each.flat_map(|((left, right), sums)| add_product(code, [left, right], sums.to_vec()));
        let sums = sums.collect();
        code.write_all(&fills);
        barrier(code);
        sums
    };
    let scores = Scores::new(code, block, &share);
    let weigher = Weights::new(&scores);
    let last = weigher.run(code, multiply_keys, multiply_values);
    weigher.finish(code, &last);
}
