//! Attention on the matrix instructions of subgroups, where every thread both loads and multiplies.
//!
//! A subgroup has whole rows. `mma.sync`, MFMA and WMMA leave the scores laid out as they want their
//! left operand, so the weights go from one product to the next without leaving their registers.

use std::cell::RefCell;

use super::{
    block::Block,
    scores::{Scores, Share},
    tiles::{Staged, Tiles, land},
    weights::Weights,
};
use crate::{
    algebra::{Expr, Index, Scalar},
    emit::{
        code::Code,
        kernel::{Launch, barrier},
        product::{
            Team,
            loader::cp_async,
            shared_tile::{SharedMemory, SharedTile},
            unit::{Cooperative, Feed, Fragments, Part, Unit, add},
        },
    },
    program::Side,
    schedule::{ACCESS_BYTES, Family, Loader, TileLayout, attention::Role, fma_tile::RUN},
};

/// The columns of the values that WMMA multiplies at a time, which bounds the fragments in registers.
const WMMA_BAND: i64 = 64;

pub fn emit(code: &mut Code, block: &Block, launch: &mut Launch, [stages, slices]: [i64; 2]) {
    let (kernel, team) = (block.kernel, Team::of(launch));
    let has_addresses = kernel.operands().instruction.family == Family::Mma;
    let mut shared = has_addresses.then(|| SharedMemory::new(code, launch));
    let tiles = Tiles::new(kernel, stages, |layout, count| {
        SharedTile::allocate(code, (launch, shared.as_mut()), layout, count)
    });
    let units = Units::new(code, launch, block, slices);
    let pipeline = Pipeline::new(block, &team, &tiles);
    code.when(&block.walk.is_empty().not(), |code| pipeline.begin(code));

    let scores = Scores::new(code, block, &units.share);
    let weights = Weights::new(&scores);
    let multiply_keys = |code: &mut Code, round: &Index| {
        pipeline.before_keys(code, round);
        let dots = units.scorers.iter().enumerate().map(|(dot, unit)| {
            let seeds = unit.seeds(code);
            let state = unit.multiply(code, &tiles.feeds(dot, round), &seeds, &mut |_| {});
            unit.sums(code, &state)
        });
        dots.collect()
    };
    let multiply_values = |code: &mut Code, round: &Index, weights: &[Expr], sums: &[Expr]| {
        let lefts = units.publish(code, &tiles, weights);
        pipeline.before_values(code, round);
        let each = (lefts.into_iter().zip(&tiles.operands.values))
            .zip(sums.chunks(units.share.results.len()));
        let sums = each.flat_map(|((left, &values), sums)| {
            units.add(
                code,
                &[left, Feed::Shared(tiles.stage(values, round))],
                sums,
            )
        });
        let sums = sums.collect();
        land(code, pipeline.staged.take());
        sums
    };
    let mut last = weights.run(code, multiply_keys, multiply_values);
    if let (2.., Some(softmax), Some(shared)) = (slices, &weights.softmax, &shared) {
        let room = (last[0].len() + last[1].len()) as i64 + RUN;
        let scratch = shared.reused(code, launch, Scalar::F32, room * team.threads / 2);
        last = softmax.merge(code, (&team, slices), &scratch, [&last[0], &last[1]]);
    }
    code.when(&team.thread.below(team.threads / slices), |code| {
        weights.finish(code, &last)
    });
}

struct Units {
    /// One for each dot product.
    scorers: Vec<Box<dyn Unit>>,
    weigher: Weigher,
    share: Share,
}

enum Weigher {
    /// One for each band of the values' columns.
    Fragments(Vec<Fragments>),
    /// Its weights go through these tiles, one for each sum.
    Cooperative(Box<Cooperative>, SharedTile),
}

impl Units {
    fn new(code: &mut Code, launch: &mut Launch, block: &Block, slices: i64) -> Self {
        let (config, operands) = (block.kernel.config, block.kernel.operands());
        let (instruction, lanes) = (
            operands.instruction,
            i64::from(block.kernel.target.subgroup_size),
        );
        let (each, keys) = (config.threads / lanes / slices, config.keys / slices);
        // A dot product has a slice's keys as its columns, and a sum has them as its K.
        let part = |subgroup: &Index, head: i64, is_dot: bool| {
            let (slice, rank) = subgroup.div_rem(each);
            let mut ranges = [(slice * keys, keys), (0.into(), head)];
            ranges.rotate_left(usize::from(!is_dot));
            let ([(first_column, columns), (first_k, k)], rows) = (ranges, config.queries / each);
            Part {
                firsts: [vec![rank * rows], vec![first_column]],
                lines: [rows, columns],
                first_k,
                k,
            }
        };
        let heads = operands
            .dots
            .iter()
            .map(|&[queries, _]| operands.all[queries].head);
        let (subgroup, lane) = launch.thread.div_rem(lanes);
        let (scorers, weigher, lane_bits): (Vec<Box<dyn Unit>>, _, _) = match instruction.family {
            Family::Cooperative => {
                let mut unit = |head, is_dot| {
                    Cooperative::new(code, launch, instruction.k, lanes, |it| {
                        part(it, head, is_dot)
                    })
                };
                let scorers = heads.map(|head| Box::new(unit(head, true)) as _).collect();
                let weigher = unit(config.head[1], false);
                let layout = TileLayout::padded(
                    Scalar::F16,
                    [config.queries, config.keys],
                    true,
                    ACCESS_BYTES / 2,
                );
                let weights = SharedTile::allocate(
                    code,
                    (launch, None),
                    layout,
                    operands.values.len() as i64,
                );
                (
                    scorers,
                    Weigher::Cooperative(Box::new(weigher), weights),
                    lanes / instruction.k - 1,
                )
            }
            family => {
                let unit =
                    |part| Fragments::new(instruction, part, lane.clone()).short_of_registers();
                let width = if instruction.is_wmma() {
                    WMMA_BAND
                } else {
                    config.head[1]
                };
                let band = |first: i64| {
                    let mut part = part(&subgroup, width.min(config.head[1] - first), false);
                    part.firsts[Side::Right as usize] = vec![first.into()];
                    unit(part)
                };
                let bands = Vec::from_iter((0..config.head[1]).step_by(width as usize).map(band));
                // With no `ldmatrix`, a thread reads a whole access of a row at a time.
                let run = match family {
                    Family::Mma => instruction.register_elements(),
                    _ => ACCESS_BYTES / 2,
                };
                let lane_bits = bands[0].sharer_bits();
                let scorers = heads
                    .map(|head| Box::new(unit(part(&subgroup, head, true)).with_run(run)) as _);
                (scorers.collect(), Weigher::Fragments(bands), lane_bits)
            }
        };
        let share = Share {
            scores: scorers[0].result_places(),
            results: match &weigher {
                Weigher::Fragments(bands) => bands.iter().flat_map(Unit::result_places).collect(),
                Weigher::Cooperative(unit, _) => unit.result_places(),
            },
            lane_bits,
        };
        Self {
            scorers,
            weigher,
            share,
        }
    }

    /// Puts the weights of each sum where the unit can take them.
    fn publish(&self, code: &mut Code, tiles: &Tiles, weights: &[Expr]) -> Vec<Feed> {
        let places = &self.share.scores;
        let feeds = (0..)
            .zip(weights.chunks(places.len()))
            .map(|(sum, weights)| match &self.weigher {
                Weigher::Fragments(bands) => Feed::Registers(tiles.rounded(
                    weights,
                    places,
                    &bands[0].operand_places(Side::Left),
                )),
                Weigher::Cooperative(_, first) => {
                    let (tile, weights) = (
                        first.stage(&Index::from(sum)),
                        tiles.rounded(weights, places, places),
                    );
                    let writes = places
                        .iter()
                        .zip(&weights)
                        .map(|(place, it)| tile.write(place, it));
                    code.write_all(&Vec::from_iter(writes));
                    barrier(code);
                    Feed::Shared(tile)
                }
            });
        feeds.collect()
    }

    fn add(&self, code: &mut Code, feeds: &[Feed; 2], sums: &[Expr]) -> Vec<Expr> {
        match &self.weigher {
            Weigher::Fragments(bands) => {
                let each = bands
                    .iter()
                    .zip(sums.chunks(bands[0].result_places().len()));
                let band = |(unit, sums): (&Fragments, _)| {
                    let state = unit.hold(code, sums);
                    let state = unit.multiply(code, feeds, &state, &mut |_| {});
                    unit.sums(code, &state)
                };
                each.flat_map(band).collect()
            }
            // No thread can scale its own rows of a cooperative matrix, so each round starts afresh.
            Weigher::Cooperative(unit, _) => {
                let seeds = unit.seeds(code);
                let state = unit.multiply(code, feeds, &seeds, &mut |_| {});
                let product = unit.sums(code, &state);
                add(code, sums, &product)
            }
        }
    }
}

/// With several stages, a round fetches all of a later one. With one, the values arrive while the keys
/// are multiplied, and the next keys while the values are.
struct Pipeline<'a> {
    workers: (&'a Block<'a>, &'a Team),
    tiles: &'a Tiles<'a>,
    /// The matrices that are fetched a round or more before they are used.
    early: Vec<usize>,
    has_copies: bool,
    staged: RefCell<Vec<Staged>>,
}

impl<'a> Pipeline<'a> {
    fn new(block: &'a Block, team: &'a Team, tiles: &'a Tiles) -> Self {
        let mut early = tiles.of_role(Role::Keys);
        early.extend(
            tiles
                .of_role(Role::Values)
                .into_iter()
                .filter(|_| tiles.stages > 1),
        );
        Self {
            workers: (block, team),
            has_copies: (0..tiles.operands.all.len()).any(|it| tiles.loader(it) == Loader::CpAsync),
            staged: RefCell::default(),
            tiles,
            early,
        }
    }

    fn begin(&self, code: &mut Code) {
        let first = [self.tiles.of_role(Role::Queries), self.early.clone()].concat();
        self.tiles.fill(code, self.workers, &first);
        self.commit(code);
        for round in 1..self.tiles.stages - 1 {
            self.copy_early(code, &round.into());
        }
    }

    fn before_keys(&self, code: &mut Code, round: &Index) {
        self.synchronise(code);
        if self.tiles.stages > 1 {
            return self.fetch_ahead(code, round);
        }
        let values = &self.tiles.operands.values;
        self.tiles.copy(code, self.workers, values, round);
        self.commit(code);
        (self.staged).replace(self.tiles.load(code, self.workers, values, [round; 2]));
    }

    fn before_values(&self, code: &mut Code, round: &Index) {
        if self.tiles.stages == 1 {
            land(code, self.staged.take());
            self.synchronise(code);
            self.fetch_ahead(code, round);
        }
    }

    /// The last round loads its own tiles again, so that it needs no branch.
    fn fetch_ahead(&self, code: &mut Code, round: &Index) {
        self.copy_early(code, &(round + (self.tiles.stages - 1).max(1)));
        let next = self.workers.0.walk.next(round);
        let staged = self
            .tiles
            .load(code, self.workers, &self.early, [&next, &(round + 1)]);
        self.staged.replace(staged);
    }

    fn copy_early(&self, code: &mut Code, round: &Index) {
        if self.has_copies {
            let is_real = round.below(&self.workers.0.walk.rounds);
            code.when(&is_real, |code| {
                self.tiles.copy(code, self.workers, &self.early, round)
            });
        }
        self.commit(code);
    }

    fn commit(&self, code: &mut Code) {
        if self.has_copies {
            cp_async::commit(code);
        }
    }

    /// After this the tiles to be used next are whole, and those used last are free.
    fn synchronise(&self, code: &mut Code) {
        if self.has_copies {
            cp_async::wait(code, (self.tiles.stages - 2).max(0));
        }
        barrier(code);
    }
}
