//! The warp-specialised pipeline.
//!
//! A block stays on its multiprocessor and takes tile after tile. Its first warpgroup is the
//! producer, which has TMA or `cp.async` fill a ring of stages. The others consume them. The producer
//! runs ahead, so the next tile's operands arrive during an epilogue. In ping-pong each consumer has
//! tiles of its own, and multiplies while the other is in its epilogue.

use super::{Supply, ring::Ring, rota::Rota, turns::Turns};
use crate::{
    algebra::{Expr, Index, volume},
    emit::{
        code::Code,
        kernel::{Launch, barrier},
        product::{
            Team, Tile, Tiling,
            loader::TensorMap,
            ptx,
            shared_tile::SharedMemory,
            unit::{Feed, Unit},
        },
    },
    program::Side,
    schedule::{Factor, Loader, warpgroup_tile::WARPGROUP},
};

/// Has one thread `initialise` the barriers, and all of the cluster wait for that.
pub fn begin(code: &mut Code, launch: &Launch, initialise: impl FnOnce(&mut Code)) {
    code.when(&launch.thread.below(1), |code| {
        initialise(code);
        ptx::fence_async_proxy(code);
        if launch.cluster > 1 {
            ptx::run(code, "fence.mbarrier_init.release.cluster;", &[]);
        }
    });
    match launch.cluster {
        1 => barrier(code),
        _ => ptx::run(
            code,
            "barrier.cluster.arrive.relaxed;\n\tbarrier.cluster.wait;",
            &[],
        ),
    }
}

/// The first warpgroup runs `produce`, with so many `registers` a thread. The others get the rest.
pub fn divide_roles(
    code: &mut Code,
    launch: &Launch,
    registers: i64,
    produce: impl FnOnce(&mut Code),
    consume: impl FnOnce(&mut Code),
) {
    const REGISTERS: i64 = 1 << 16;
    let warpgroups = launch.threads / WARPGROUP;
    let all = REGISTERS / launch.threads / 8 * 8 * warpgroups;
    let set_registers = |code: &mut Code, change, count: i64| {
        // A lone consumer has all that a thread can.
        if warpgroups > 2 {
            ptx::run(
                code,
                &format!("setmaxnreg.{change}.sync.aligned.u32 {count};"),
                &[],
            );
        }
    };
    code.either(
        &launch.thread.below(WARPGROUP),
        |code| {
            set_registers(code, "dec", registers);
            produce(code);
        },
        |code| {
            set_registers(code, "inc", (all - registers) / (warpgroups - 1) / 8 * 8);
            consume(code);
        },
    );
}

/// The consumers. The remainder lets the simplifier see the range of a thread's number.
pub fn consumers(launch: &Launch) -> Team {
    let threads = launch.threads - WARPGROUP;
    let (warpgroup, thread) = launch.thread.div_rem(WARPGROUP);
    let thread = (warpgroup - 1) % (threads / WARPGROUP) * WARPGROUP + thread;
    Team { thread, threads }
}

/// Has the [`consumers`] wait for each other.
pub fn consumer_barrier(code: &mut Code, team: &Team) {
    ptx::run(code, &format!("bar.sync 1, {};", team.threads), &[]);
}

/// That of a plain product.
pub struct Pipeline<'a> {
    tiling: &'a Tiling<'a>,
    supply: &'a Supply<'a>,
    maps: Vec<(&'a Factor, TensorMap<'a>)>,
    ring: Ring,
    turns: Turns,
    rota: Rota,
    /// The consumers that share a tile.
    pub team: Team,
    /// For each tile.
    rounds: Index,
}

impl<'a> Pipeline<'a> {
    /// The blocks of a cluster share their right tiles.
    pub fn new(
        code: &mut Code,
        (launch, shared): (&mut Launch, &mut SharedMemory),
        tiling: &'a Tiling,
        supply: &'a Supply,
        ping_pong: bool,
    ) -> Self {
        let maps = supply.brought_by(Loader::Tma).filter_map(|factor| {
            let (matrix, tile) = (
                factor.strided.as_ref()?,
                supply.destination(factor, &0.into()),
            );
            let sharers = if factor.side == Side::Right {
                launch.cluster
            } else {
                1
            };
            Some((
                factor,
                TensorMap::new(code, (launch, shared), matrix, &tile, sharers),
            ))
        });
        let maps = maps.collect();
        let all = consumers(launch);
        let threads = if ping_pong { WARPGROUP } else { all.threads };
        let (number, thread) = all.thread.div_rem(threads);
        Self {
            maps,
            rota: Rota(ping_pong.then_some(number)),
            team: Team { thread, threads },
            ring: Ring::new(launch, shared, supply.stages),
            turns: Turns::new(code, launch, &tiling.count()),
            rounds: volume(&tiling.product.k).div_ceil(supply.tile_k).as_size(),
            tiling,
            supply,
        }
    }

    /// `consume` runs in the consumers, and is to call [`Self::each_product`].
    pub fn run(&self, code: &mut Code, launch: &Launch, consume: impl FnOnce(&mut Code)) {
        let copiers = if self.has_copiers() { WARPGROUP } else { 0 };
        let fillers = copiers + i64::from(!self.maps.is_empty());
        let warps = self.team.threads / 32;
        begin(code, launch, |code| {
            self.ring.initialise(code, fillers, warps)
        });
        let registers = if self.has_copiers() { 88 } else { 40 };
        let produce = |code: &mut Code| {
            let has_rounds = Index::from(0).below(&self.rounds);
            code.when(&has_rounds.and(&launch.thread.below(32)), |code| {
                // Each acquisition waits for all that was written, so they wait only once.
                (self.maps.iter()).for_each(|(_, map)| map.create(code, &launch.thread));
                (self.maps.iter()).for_each(|(_, map)| map.acquire(code));
            });
            code.when(&launch.thread.below(copiers.max(1)), |code| {
                self.produce(code, launch)
            });
        };
        divide_roles(code, launch, registers, produce, consume);
    }

    /// Multiplies each of the block's tiles, and gives it to `finish` with its sums.
    pub fn each_product(
        &self,
        code: &mut Code,
        unit: &dyn Unit,
        finish: impl FnOnce(&mut Code, &Tile, Vec<Expr>),
    ) {
        let (late, lane) = (unit.in_flight(), &(&self.team.thread % 32));
        // Releases the stage of the round that is `late` before this one.
        let release = |code: &mut Code, first: &Index, step: &Index| {
            let round = first + step + (self.ring.stages - late);
            self.ring
                .release(code, &round, lane, &Index::from(late - 1).below(step));
        };
        self.rota.begin(code);
        self.each_tile(code, &self.rota, |code, tile, first| {
            tile.prefetch_epilogue(code, &self.team);
            // The ring tells only two laps apart, so a consumer must not look at it before its turn.
            self.rota.wait(code);
            self.rota.pass_if(code, &self.rounds.below(1));
            let seeds = unit.seeds(code);
            let state = code.repeat(&self.rounds, &seeds, |code, step, state| {
                let round = &first + &step;
                self.ring.await_filled(code, &round);
                // Between the loop and its wait, the barrier would make ptxas serialise the products.
                self.rota.pass_if(code, &(&self.rounds - 2).below(&step));
                if self.has_copiers() {
                    unit.publish(code);
                }
                let feeds = [0, 1].map(|side| Feed::Shared(self.supply.stage(side, &round)));
                let state = unit.multiply(code, &feeds, state, &mut |_| {});
                release(code, &first, &step);
                state
            });
            let sums = unit.sums(code, &state);
            if late > 0 {
                release(code, &first, &self.rounds);
            }
            finish(code, tile, sums);
        });
        self.rota.end(code, &self.turns.count);
    }

    fn has_copiers(&self) -> bool {
        self.supply.brought_by(Loader::CpAsync).next().is_some()
    }

    /// Gives `body` each of the block's tiles that `rota` allots, and the number of its first round.
    fn each_tile(&self, code: &mut Code, rota: &Rota, body: impl FnOnce(&mut Code, &Tile, Index)) {
        self.turns.each(code, |code, turn, number| {
            code.when(&rota.has_turn(&turn), |code| {
                body(code, &self.tiling.tile(&number), turn * &self.rounds)
            });
        });
    }

    fn produce(&self, code: &mut Code, launch: &Launch) {
        let team = Team {
            thread: &launch.thread % WARPGROUP,
            threads: WARPGROUP,
        };
        self.each_tile(code, &Rota(None), |code, tile, first| {
            code.repeat(&self.rounds, &[], |code, step, _| {
                let round = first + &step;
                self.ring.await_emptied(code, &round);
                let is_first = Expr::boolean(!self.has_copiers()).or(&launch.thread.below(1));
                code.when(
                    &is_first.and(&Expr::boolean(!self.maps.is_empty())),
                    |code| self.fetch(code, tile, [&step, &round], &launch.block),
                );
                if self.has_copiers() {
                    self.supply.copy(code, tile, &team, [&step, &round]);
                    self.ring.arrive_after_copies(code, &round);
                }
                Vec::new()
            });
        });
        if self.has_copiers() {
            ptx::run(code, "cp.async.wait_all;", &[]);
        }
        self.ring.drain(code, &(&self.turns.count * &self.rounds));
    }

    /// Has TMA bring one `step` along K into the stage of `round`.
    fn fetch(&self, code: &mut Code, tile: &Tile, [step, round]: [&Index; 2], block: &Index) {
        let Supply { lines, tile_k, .. } = self.supply;
        let bytes = |it: &Factor| lines[it.side as usize] * tile_k * it.element.ty().bytes();
        (self.ring).expect(code, round, self.maps.iter().map(|it| bytes(it.0)).sum());
        for (factor, map) in &self.maps {
            let (from, to) = (
                tile.window(factor.side, step * *tile_k),
                self.supply.destination(factor, round),
            );
            map.fetch(code, &from, &to, [&self.ring.filled(round), block]);
        }
    }
}
