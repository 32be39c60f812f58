//! Attention on `wgmma`, under the warp-specialised pipeline, as in FlashAttention-3.
//!
//! One warp has TMA fill a ring for each matrix. Each consumer has 64 queries. It starts a tile's dot
//! products and the last tile's sums together, and computes the new weights while the sums are made.
//! Two consumers take turns to start theirs, so that the tensor cores serve one while the other weighs.

use super::{
    block::{Block, Kernel},
    scores::{Scores, Share},
    tiles::Tiles,
    weights::{Weighed, Weights},
};
use crate::{
    algebra::{Expr, Index, Known, Scalar, volume},
    emit::{
        code::Code,
        kernel::Launch,
        product::{
            Team,
            epilogue::TmaStores,
            loader::{TensorMap, cp_async},
            pipeline::{ring::Ring, rota::Rota, specialised, turns::Turns},
            ptx,
            shared_tile::SharedMemory,
            unit::{Feed, Part, Unit, Wgmma},
        },
    },
    program::Side,
    schedule::{
        Loader,
        attention::Role,
        warpgroup_tile::{ROWS, WARPGROUP},
    },
};

/// Those of a producer's thread.
const REGISTERS: i64 = 24;

pub fn emit(
    code: &mut Code,
    kernel: &Kernel,
    stages: i64,
    [overlaps, tma_stores]: [bool; 2],
) -> Launch {
    let (config, count) = (kernel.config, kernel.tiling.count());
    let blocks = count.min(i64::from(kernel.target.multiprocessors));
    let mut launch = Launch::begin(code, kernel.target, &blocks, WARPGROUP + config.threads);
    launch.thread = ptx::with_uniform_warp(code, &launch.thread, launch.threads);
    launch.owns_multiprocessor = true;
    let mut shared = SharedMemory::for_wgmma(code, &mut launch);
    let tiles = Tiles::new(kernel, stages, |layout, count| {
        shared.tiles(code, &mut launch, layout, count)
    });
    let stores = tma_stores.then(|| {
        let (matrices, team) = (
            kernel.facts.tma_stores(config),
            specialised::consumers(&launch),
        );
        TmaStores::new(
            code,
            (&mut launch, &mut shared),
            &matrices,
            config.stored_tile(),
            team,
        )
    });
    let supply = Supply::new(code, (&mut launch, &mut shared), &tiles);
    let mut turns = Turns::new(code, &mut launch, &count);
    turns.alternates = kernel.mask.has_bounds();
    let consumer = Consumer::new(kernel, &supply, specialised::consumers(&launch), overlaps);

    specialised::begin(code, &launch, |code| {
        for (_, ring) in supply.routes.iter().flatten() {
            ring.initialise(code, 1, config.threads / 32);
        }
    });
    let produce = |code: &mut Code| {
        code.when(&launch.thread.below(32), |code| {
            let lane = &launch.thread % 32;
            supply.create_maps(code, kernel, &lane);
            each_block(code, kernel, &turns, &lane, |code, block, before| {
                supply.produce(code, block, before, &lane)
            });
        });
    };
    let consume = |code: &mut Code| {
        stores.iter().for_each(|stores| stores.begin(code));
        consumer.rota.begin(code);
        each_block(
            code,
            kernel,
            &turns,
            &consumer.team.thread,
            |code, block, before| {
                let scores = Scores::new(code, block, &consumer.share);
                let weights = Weights::new(&scores);
                let last = consumer.run(code, &weights, before);
                let (tile, results) = weights.results(code, &last);
                match &stores {
                    Some(stores) => stores.finish(code, &tile, results),
                    None => tile.finish(code, results),
                }
            },
        );
        consumer.rota.end(code, &0.into());
        stores.iter().for_each(|stores| stores.end(code));
    };
    specialised::divide_roles(code, &launch, REGISTERS, produce, consume);
    launch
}

/// How many tiles of queries, and of keys, have gone through the rings before a block's.
struct Before {
    queries: Index,
    keys: Index,
}

fn each_block(
    code: &mut Code,
    kernel: &Kernel,
    turns: &Turns,
    thread: &Index,
    body: impl FnOnce(&mut Code, &Block, &Before),
) {
    /// A whole number of double laps of any ring, after which its barriers are as they began.
    const PERIOD: i64 = 24;
    turns.fold(
        code,
        &[Expr::zero(Scalar::I32)],
        |code, queries, number, carried| {
            let block = kernel.block(code, &number, thread);
            let keys = Index::of_word(&carried[0], &PERIOD.into());
            let after = (&keys + &block.walk.rounds) % PERIOD;
            body(code, &block, &Before { queries, keys });
            vec![after.to_word()]
        },
    );
}

/// What passes the tiles from the producer to the consumers.
struct Supply<'a> {
    tiles: &'a Tiles<'a>,
    /// For each matrix but the queries that TMA cannot fetch, which the consumers load themselves.
    routes: Vec<Option<(TensorMap<'a>, Ring)>>,
}

impl<'a> Supply<'a> {
    fn new(
        code: &mut Code,
        (launch, shared): (&mut Launch, &mut SharedMemory),
        tiles: &'a Tiles,
    ) -> Self {
        let maps = tiles
            .operands
            .all
            .iter()
            .enumerate()
            .map(|(matrix, source)| {
                let strided = source
                    .factor
                    .strided
                    .as_ref()
                    .filter(|_| tiles.loader(matrix) == Loader::Tma)?;
                let map = TensorMap::new(
                    code,
                    (launch, shared),
                    strided,
                    &tiles.stage(matrix, &0.into()),
                    1,
                );
                Some((
                    map,
                    if source.role == Role::Queries {
                        1
                    } else {
                        tiles.stages
                    },
                ))
            });
        // The maps need the more alignment.
        let maps = Vec::from_iter(maps).into_iter();
        let routes =
            maps.map(|it| it.map(|(map, stages)| (map, Ring::new(launch, shared, stages))));
        Self {
            routes: routes.collect(),
            tiles,
        }
    }

    fn rings(&self, matrices: &[usize]) -> Vec<&Ring> {
        let routes = matrices.iter().filter_map(|&it| self.routes[it].as_ref());
        routes.map(|(_, ring)| ring).collect()
    }

    /// A map cannot describe a matrix with no keys.
    fn create_maps(&self, code: &mut Code, kernel: &Kernel, lane: &Index) {
        let keys = volume(&kernel.attention.values.k) * volume(&kernel.attention.passes);
        for (source, route) in self.tiles.operands.all.iter().zip(&self.routes) {
            let exists =
                Expr::boolean(source.role == Role::Queries).or(&Index::from(0).below(&keys));
            for (map, _) in route.iter() {
                code.when(&exists, |code| {
                    map.create(code, lane);
                    map.acquire(code);
                });
            }
        }
    }

    fn produce(&self, code: &mut Code, block: &Block, before: &Before, lane: &Index) {
        let fetch = |code: &mut Code, matrices: &[usize], round: &Index, used: &Index| {
            for &matrix in matrices {
                let Some((map, ring)) = &self.routes[matrix] else {
                    continue;
                };
                let to = self.tiles.stage(matrix, used);
                ring.await_emptied(code, used);
                ring.expect(code, used, to.layout.bytes());
                (self.tiles).with_window(block, matrix, round, |from| {
                    map.fetch(code, from, &to, [&ring.filled(used), &0.into()])
                });
            }
        };
        let streamed = [Role::Keys, Role::Values]
            .map(|role| self.tiles.of_role(role))
            .concat();
        code.when(&lane.below(1), |code| {
            fetch(
                code,
                &self.tiles.of_role(Role::Queries),
                &0.into(),
                &before.queries,
            );
            block.walk.repeat(code, 0, [], |code, round, []| {
                fetch(code, &streamed, round, &(&before.keys + round));
                []
            });
        });
        ptx::sync_warp(code);
    }
}

struct Consumer<'a> {
    supply: &'a Supply<'a>,
    team: Team,
    /// One for each dot product.
    scorers: Vec<Wgmma>,
    weigher: Wgmma,
    share: Share,
    overlaps: bool,
    rota: Rota,
}

impl<'a> Consumer<'a> {
    fn new(kernel: &Kernel, supply: &'a Supply, team: Team, overlaps: bool) -> Self {
        let (config, operands) = (kernel.config, kernel.operands());
        let (warpgroup, thread) = team.thread.div_rem(WARPGROUP);

        let unit = |columns, k| Wgmma {
            inputs: operands.instruction.inputs,
            part: Part {
                firsts: [vec![&warpgroup * ROWS], vec![0.into()]],
                lines: [ROWS, columns],
                first_k: 0.into(),
                k,
            },
            thread: thread.clone(),
        };
        let scorers = operands
            .dots
            .iter()
            .map(|it| unit(config.keys, operands.all[it[0]].head));
        let (scorers, weigher) = (Vec::from_iter(scorers), unit(config.head[1], config.keys));
        Self {
            share: Share {
                scores: scorers[0].result_places(),
                results: weigher.result_places(),
                lane_bits: 0b11,
            },
            rota: Rota((overlaps && team.threads == 2 * WARPGROUP).then_some(warpgroup)),
            supply,
            team,
            scorers,
            weigher,
            overlaps,
        }
    }

    /// Goes through a block's keys, and gives the sums and the state.
    fn run(&self, code: &mut Code, weights: &Weights, before: &Before) -> [Vec<Expr>; 2] {
        let (block, queries) = (
            weights.scores.block,
            self.supply.tiles.of_role(Role::Queries),
        );
        self.load_queries(code, block, &queries);
        self.acquire(code, &queries, &before.queries);
        if self.overlaps {
            return self.run_overlapped(code, weights, before);
        }
        let last = block
            .walk
            .repeat(code, 0, weights.start(), |code, round, [sums, state]| {
                let used = &before.keys + round;
                let dots = self.start_dots(code, &used);
                let weighed = self.weigh(code, weights, [round, &used], (&dots, 0), state);
                let words = self.pack(code, &weighed.weights);
                let sums =
                    self.start_sums(code, &used, &words, &weights.decayed(sums, &weighed.decays));
                [self.await_sums(code, &used, &sums), weighed.state]
            });
        self.release(code, &queries, &before.queries);
        last
    }

    /// The sums lag one round behind the dot products.
    fn run_overlapped(
        &self,
        code: &mut Code,
        weights: &Weights,
        before: &Before,
    ) -> [Vec<Expr>; 2] {
        let (walk, [zeros, start]) = (&weights.scores.block.walk, weights.start());
        let (has_keys, no_words) = (
            walk.is_empty().not(),
            vec![Expr::zero(Scalar::I32); self.share.scores.len() / 2],
        );
        let [sums, state, words] = code.amend_each(
            &has_keys,
            [zeros.clone(), start.clone(), no_words],
            |code| {
                let dots = self.start_dots(code, &before.keys);
                let first =
                    self.weigh(code, weights, [&0.into(), &before.keys], (&dots, 0), &start);
                let first = [zeros, first.state, self.pack(code, &first.weights)];
                walk.repeat(code, 1, first, |code, round, [sums, state, words]| {
                    let used = &before.keys + round;
                    self.rota.wait(code);
                    let dots = self.start_dots(code, &used);
                    let sums = self.start_sums(code, &(&used - 1), words, sums);
                    self.rota.pass(code);
                    let weighed = self.weigh(code, weights, [round, &used], (&dots, 1), state);
                    self.hold_back(code, &self.supply.tiles.operands.values, &(&used - 1));
                    // The new weights may take the registers of the old only after the wait.
                    let all = self.await_sums(
                        code,
                        &(&used - 1),
                        &[&sums[..], &weighed.weights].concat(),
                    );
                    let (sums, new) = all.split_at(sums.len());
                    [
                        weights.decayed(sums, &weighed.decays),
                        weighed.state,
                        self.pack(code, new),
                    ]
                })
            },
        );
        self.release(
            code,
            &self.supply.tiles.of_role(Role::Queries),
            &before.queries,
        );
        let sums = code.amend(&has_keys, &sums, |code| {
            let last = Index::opaque(
                (&(&before.keys + &walk.rounds - 1)).into(),
                Known::NonNegative,
            );
            let sums = self.start_sums(code, &last, &words, &sums);
            self.await_sums(code, &last, &sums)
        });
        [sums, state]
    }

    /// Those of `queries` that TMA does not bring.
    fn load_queries(&self, code: &mut Code, block: &Block, queries: &[usize]) {
        if self.supply.rings(queries).len() == queries.len() {
            return;
        }
        specialised::consumer_barrier(code, &self.team);
        code.when(&block.walk.is_empty().not(), |code| {
            self.supply.tiles.fill(code, (block, &self.team), queries)
        });
        cp_async::commit(code);
        cp_async::wait(code, 0);
        self.weigher.publish(code);
        specialised::consumer_barrier(code, &self.team);
    }

    fn start_dots(&self, code: &mut Code, used: &Index) -> Vec<Vec<Expr>> {
        let tiles = self.supply.tiles;
        let dots = self.scorers.iter().enumerate().map(|(dot, unit)| {
            self.acquire(code, &tiles.operands.dots[dot][1..], used);
            unit.issue(code, &tiles.feeds(dot, used), None)
        });
        dots.collect()
    }

    /// Waits for each of `dots` when it is needed. So many `later` products were started after them.
    fn weigh(
        &self,
        code: &mut Code,
        weights: &Weights,
        [round, used]: [&Index; 2],
        (dots, later): (&[Vec<Expr>], usize),
        state: &[Expr],
    ) -> Weighed {
        weights.weigh(code, round, state, |code, number| {
            if number > 0 {
                self.hold_back(code, &self.supply.tiles.operands.dots[number][1..], used);
            }
            let dot = Wgmma::wait(
                code,
                (dots.len() - 1 - number + later) as i64,
                &dots[number],
            );
            if number + 1 == dots.len() {
                self.release(code, &self.supply.tiles.of_role(Role::Keys), used);
            }
            dot
        })
    }

    /// The rounded weights, two in a register.
    fn pack(&self, code: &mut Code, weights: &[Expr]) -> Vec<Expr> {
        let (places, wanted) = (&self.share.scores, self.weigher.operand_places(Side::Left));
        let rounded = weights
            .chunks(places.len())
            .flat_map(|it| self.supply.tiles.rounded(it, places, &wanted));
        Vec::from_iter(rounded)
            .chunks(2)
            .map(|pair| code.word(pair))
            .collect()
    }

    fn start_sums(
        &self,
        code: &mut Code,
        used: &Index,
        words: &[Expr],
        sums: &[Expr],
    ) -> Vec<Expr> {
        let (tiles, values) = (self.supply.tiles, &self.supply.tiles.operands.values);
        let each = words
            .chunks(words.len() / values.len())
            .zip(sums.chunks(sums.len() / values.len()));
        let sums = values
            .iter()
            .zip(each)
            .flat_map(|(&matrix, (words, sums))| {
                if tiles.operands.dots.iter().all(|dot| dot[1] != matrix) {
                    self.acquire(code, &[matrix], used);
                }
                let halves = words.iter().flat_map(|word| code.split(word, Scalar::I16));
                let feeds = [
                    Feed::Registers(halves.collect()),
                    Feed::Shared(tiles.stage(matrix, used)),
                ];
                self.weigher.issue(code, &feeds, Some(sums))
            });
        sums.collect()
    }

    fn await_sums(&self, code: &mut Code, used: &Index, sums: &[Expr]) -> Vec<Expr> {
        let sums = Wgmma::wait(code, 0, sums);
        self.release(code, &self.supply.tiles.operands.values, used);
        sums
    }

    fn acquire(&self, code: &mut Code, matrices: &[usize], used: &Index) {
        for ring in self.supply.rings(matrices) {
            ring.await_filled(code, used);
        }
    }

    /// Keeps the next wait after the work that is to hide it, which the assembler would move it ahead of.
    /// It moves nothing past the loop that waits for tiles, here some that are already held.
    fn hold_back(&self, code: &mut Code, held: &[usize], used: &Index) {
        self.acquire(code, held, used);
    }

    fn release(&self, code: &mut Code, matrices: &[usize], used: &Index) {
        for ring in self.supply.rings(matrices) {
            ring.release(code, used, &(&self.team.thread % 32), &Expr::boolean(true));
        }
    }
}
