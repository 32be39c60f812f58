//! The kernel for few rows or few columns: direct loads, any unit whose threads hold their own
//! operands, and the streaming pipeline. Each warp has the whole tile, and a slice of K.

use drykiln_target::{Backend, Target};

use super::{
    Tile, Tiling,
    pipeline::streaming,
    unit::{Fma, Fragments, Part, Unit, add},
};
use crate::{
    algebra::{Expr, Index},
    emit::{
        code::{Code, Write},
        kernel::{Launch, barrier, exchange},
    },
    fuse::Group,
    program::Side,
    schedule::{
        Instruction, div_ceil,
        skinny::{Config, Facts},
    },
};

pub fn emit(
    code: &mut Code,
    group: &Group,
    facts: &Facts,
    config: &Config,
    target: &Target,
) -> Launch {
    let (tile, mut launch) =
        Tiling::new(group, config.tile).one_tile_each(code, target, facts.threads(config));
    // Told nothing, the assembler spills to make room for one more block.
    launch.owns_multiprocessor = true;
    let (slice, lane) = launch.thread.div_rem(facts.lanes());
    let warp = Warp {
        tile: &tile,
        facts,
        config,
        sides: facts.sides(config),
        slice,
        lane,
    };
    let unit = warp.unit(target);
    let operands = |round: &Index| Side::BOTH.map(|side| warp.operand(&*unit, side, round));
    let is_ahead = warp.sides.map(|side| facts.is_loaded_ahead(config, side));
    let mut sums = streaming::run(
        code,
        target,
        (&tile, facts.tile_k(config)),
        &*unit,
        operands,
        is_ahead,
    );

    let mut gives = Expr::boolean(true);
    if facts.instruction.is_none() {
        for mask in (0..facts.sharers().ilog2()).map(|bit| 1 << bit) {
            let theirs = Vec::from_iter(sums.iter().map(|sum| exchange(code, target, sum, mask)));
            sums = add(code, &sums, &theirs);
        }
        gives = (&warp.lane % facts.sharers()).below(1);
    }
    let places = unit
        .result_places()
        .into_iter()
        .map(|place| warp.result_place(place));
    warp.finish(code, (&mut launch, target), places.zip(sums), &gives);
    launch
}

struct Warp<'a> {
    tile: &'a Tile<'a>,
    facts: &'a Facts,
    config: &'a Config,
    /// The product's side that is the unit's left, and the one that is its right.
    sides: [Side; 2],
    slice: Index,
    lane: Index,
}

impl Warp<'_> {
    fn unit(&self, target: &Target) -> Box<dyn Unit> {
        let &Config {
            tile, run, runs, ..
        } = self.config;
        let sharers = self.facts.sharers();
        let k = sharers * runs * run;
        let first_k = &self.slice * k;
        let Some(instruction) = self.facts.instruction else {
            let (team, sharer) = self.lane.div_rem(sharers);
            let lines = |side: Side| {
                let line = |i: i64| match side == self.facts.matrix {
                    true => &team + i * self.facts.teams(),
                    false => i.into(),
                };
                (self.tile)
                    .in_each_factor(side, (0..self.facts.own_lines(self.config, side)).map(line))
            };
            let k = |i: i64| &first_k + (&sharer + i / run * sharers) * run + i % run;
            return Box::new(Fma {
                target: *target,
                ty: self.tile.product.lhs.ty(),
                lines: self.sides.map(lines),
                ks: (0..runs * run).map(k).collect(),
            });
        };
        let instruction = Instruction {
            inputs: self.sides.map(|side| instruction.inputs[side as usize]),
            ..instruction
        };
        let part = Part {
            firsts: self
                .sides
                .map(|side| self.tile.in_each_factor(side, [0.into()])),
            lines: self.sides.map(|side| tile[side as usize]),
            first_k,
            k,
        };
        let unit = Fragments::new(instruction, part, self.lane.clone());
        Box::new(unit.with_run(run).short_of_registers())
    }

    /// The sibling and the line of the tile that stand at a unit's `line`. A unit deals lines out
    /// in turn, but where they are contiguous a thread should have neighbours.
    fn line(&self, side: Side, line: &Index) -> (i64, Index) {
        let (sibling, mut line) = line.div_rem(self.config.tile[side as usize]);
        if side == self.facts.matrix && !self.facts.is_k_major {
            let (turn, team) = line.div_rem(self.facts.teams());
            line = team * self.facts.own_lines(self.config, side) + turn;
        }
        (sibling.constant_term(), line)
    }

    /// What this thread gives one side of the unit in `round`.
    fn operand(&self, unit: &dyn Unit, of_unit: Side, round: &Index) -> Vec<Expr> {
        let side = self.sides[of_unit as usize];
        let element = |[line, k]: [Index; 2]| {
            let (sibling, line) = self.line(side, &line);
            let factor = &self.facts.factors.all[side as usize + sibling as usize];
            (self.tile).element(
                &factor.element,
                side,
                &line,
                &(round * self.facts.tile_k(self.config) + k),
            )
        };
        unit.operand_places(of_unit)
            .into_iter()
            .map(element)
            .collect()
    }

    /// The row and the column of the tile, with siblings side by side, of a unit's result.
    fn result_place(&self, place: [Index; 2]) -> [Index; 2] {
        Side::BOTH.map(|side| {
            let (sibling, line) = self.line(side, &place[usize::from(side != self.sides[0])]);
            line + sibling * self.config.tile[1]
        })
    }

    /// The warps leave their sums in shared memory. Each thread then adds up a few results, and stores them.
    fn finish(
        &self,
        code: &mut Code,
        (launch, target): (&mut Launch, &Target),
        sums: impl Iterator<Item = ([Index; 2], Expr)>,
        gives: &Expr,
    ) {
        let (
            Config {
                tile: [rows, columns],
                slices,
                ..
            },
            pitch,
        ) = (*self.config, self.facts.pitch(self.config));
        let (ty, count) = (self.tile.product.lhs.ty(), slices * rows * pitch);
        // Products that share a launch then share this memory too.
        let shared = match target.backend() {
            Backend::Spirv => launch.shared(code, ty, count),
            _ => launch.sized_at_launch(code, ty, &count.into()),
        };
        let offset =
            |slice: &Index, [row, column]: &[Index; 2]| (slice * rows + row) * pitch + column;
        let give =
            |(place, sum)| Write::new(&shared, offset(&self.slice, &place), &sum).guarded(gives);
        code.write_all(&Vec::from_iter(sums.map(give)));
        barrier(code);

        for turn in 0..div_ceil(rows * columns, launch.threads) {
            let result = &launch.thread + turn * launch.threads;
            let (row, column) = result.confined(&(rows * columns).into()).div_rem(columns);
            let places = self.tile.in_each_factor(Side::Right, [column]).into_iter();
            let places = Vec::from_iter(places.map(|column| [row.clone(), column]));
            code.when(&result.below(rows * columns), |code| {
                let share = |code: &mut Code, slice: i64| {
                    let offsets = places.iter().map(|place| offset(&slice.into(), place));
                    code.read(&shared, &Vec::from_iter(offsets))
                };
                let totals = (1..slices).fold(share(code, 0), |totals, slice| {
                    let share = share(code, slice);
                    add(code, &totals, &share)
                });
                self.tile.finish(code, places.iter().cloned().zip(totals));
            });
        }
    }
}
