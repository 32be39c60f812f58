//! Matrix products on Hopper's tensor cores, with `wgmma`.
//!
//! If copies alone bring the factors, the pipeline is warp-specialised. A factor that has to be
//! computed needs all the threads, and so the multistage one.

use drykiln_target::Target;
use serde::{Deserialize, Serialize};

use super::{
    cost::{FMA_RATE, Time, WGMMA_RATE},
    factor::{Factor, Factors, Loader},
    kind::{Block, Kind, Refusal, at_most, fits_shared},
    operand::{Input, TILE_K_BYTES},
    product::{MOST_REGISTERS, SPARE_BYTES, Work, describe_loaders},
    sizes::div_ceil,
    strided::Strided,
    tile_layout::TileLayout,
    tma_store,
};
use crate::{
    algebra::{Expr, Opcode, Parts, volume},
    fuse::Group,
    program::Side,
};

/// The threads that multiply together.
pub const WARPGROUP: i64 = 128;
/// The rows of one instruction.
pub const ROWS: i64 = 64;

pub struct Facts {
    pub inputs: [Input; 2],
    pub factors: Factors,
    /// For each of the group's stores, how TMA would see its 16-bit result. A thread's part of a
    /// wider one fills whole sectors as it is.
    pub results: Vec<Option<Strided>>,
    /// The rows, if they are static.
    rows: Option<i64>,
    work: Work,
    /// Roughly, the instructions for each result.
    epilogue_ops: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// Rows, and the columns of each sibling.
    pub tile: [i64; 2],
    pub stages: i64,
    /// Whether blocks come in clusters of two, one below the other, of which each fetches half of
    /// their right tile for both.
    pub multicast: bool,
    pub tma_stores: bool,
    /// Whether two warpgroups take whole tiles in turn, so that each hides the other's epilogue.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ping_pong: bool,
}

impl Config {
    /// The warpgroups that divide a tile's rows.
    pub fn warpgroups(&self) -> i64 {
        self.consumers() - i64::from(self.ping_pong)
    }

    /// The warpgroups that multiply.
    pub fn consumers(&self) -> i64 {
        1 + i64::from(self.ping_pong || self.tile[0] > ROWS)
    }

    pub fn stored_tile(&self) -> TileLayout {
        tma_store::stored_tile(self.tile[1])
    }
}

impl Facts {
    /// The shared tile of each side's first factor.
    pub fn layouts(&self, config: &Config) -> [TileLayout; 2] {
        Side::BOTH.map(|side| {
            let (factor, bytes) = (self.factors.on(side), self.factors.bytes());
            let size = [config.tile[side as usize], TILE_K_BYTES / bytes];
            // `wgmma` transposes only 16-bit types.
            TileLayout::swizzled(factor.element.ty(), size, factor.is_k_major || bytes != 2)
        })
    }

    pub fn loader(&self, factor: &Factor, config: &Config) -> Loader {
        let best = [Loader::CpAsync, Loader::Tma][usize::from(self.is_specialised(config))];
        factor.loader(&self.layouts(config)[factor.side as usize], best)
    }

    pub fn is_specialised(&self, config: &Config) -> bool {
        let layouts = self.layouts(config);
        let best = |factor: &Factor| factor.loader(&layouts[factor.side as usize], Loader::Tma);
        self.factors
            .all
            .iter()
            .all(|it| best(it) >= Loader::CpAsync)
    }

    /// How TMA sees each of the stores that it can make.
    pub fn tma_stores(&self, config: &Config) -> Vec<Option<&Strided>> {
        tma_store::in_boxes(&self.results, config.stored_tile())
    }

    fn loaders(&self, config: &Config) -> impl Iterator<Item = Loader> {
        let factors = self.factors.all.iter();
        factors.map(|factor| self.loader(factor, config))
    }

    /// With whichever of multicast and TMA stores apply.
    fn with_options(&self, plain: Config) -> Config {
        let right = self.layouts(&plain)[1];
        let is_halved = |factor: &Factor| {
            let half = [right.pitch, right.rows() / 2];
            self.loader(factor, &plain) == Loader::Tma
                && (factor.strided.iter()).all(|it| it.box_extents(half).is_some())
        };
        let is_paired = |rows: i64| div_ceil(rows, plain.tile[0]) % 2 == 0;
        Config {
            multicast: self.rows.is_some_and(is_paired)
                && self.factors.all[1..].iter().all(is_halved),
            tma_stores: self.is_specialised(&plain)
                && self.tma_stores(&plain).iter().any(Option::is_some),
            ..plain
        }
    }
}

fn epilogue_ops(group: &Group) -> f64 {
    /// For a store, and for a math function or a division.
    const STORE: usize = 8;
    const FUNCTION: usize = 16;
    let parts = Parts::of(group.stores.iter().map(|store| &store.value));
    let ops = parts.exprs.iter().filter_map(Expr::as_op);
    let ops = ops.map(
        |(opcode, _)| match opcode.is_math() || opcode == Opcode::DivF {
            true => FUNCTION,
            false => 1,
        },
    );
    (ops.sum::<usize>() + STORE * group.stores.len()) as f64
}

impl Kind for Facts {
    type Config = Config;

    fn of(group: &Group, target: &Target) -> Option<Self> {
        let (work, product) = Work::of(group).filter(|_| target.has_wgmma())?;
        let factors = Factors::for_matrix_units(product, target)?;
        Some(Self {
            inputs: factors.inputs.filter(|inputs| inputs[0] != Input::F32)?,
            results: tma_store::stored_by_tma(group, product),
            rows: volume(&product.rows).as_constant(),
            epilogue_ops: epilogue_ops(group),
            factors,
            work,
        })
    }

    fn candidates(&self, _: &Target) -> Vec<Config> {
        let shared = [
            [128, 256],
            [256, 128],
            [128, 192],
            [128, 128],
            [128, 64],
            [64, 128],
            [64, 64],
        ];
        let in_turn = [[128, 128], [64, 256], [128, 64], [64, 128]];
        let halvings = (2 * self.factors.count(Side::Right) - 1).ilog2();
        let configs = |([rows, columns], ping_pong): ([i64; 2], bool)| {
            let plain = [6, 4].map(|stages| Config {
                tile: [rows, columns >> halvings],
                stages,
                multicast: false,
                tma_stores: false,
                ping_pong,
            });
            plain.into_iter().flat_map(|plain| {
                let all = self.with_options(plain);
                let multicast = false;
                [Config { multicast, ..all }, all]
            })
        };
        let tiles = shared.map(|tile| (tile, false)).into_iter();
        let tiles = tiles.chain(in_turn.map(|tile| (tile, true)));
        // The columns are one box of a swizzled tile, or several whole ones.
        let is_whole = |columns: i64| {
            columns.count_ones() == 1 || columns * self.factors.bytes() % TILE_K_BYTES == 0
        };
        let is_written =
            |it: &Config| is_whole(it.tile[1]) && (!it.ping_pong || self.is_specialised(it));
        tiles.flat_map(configs).filter(is_written).collect()
    }

    fn validate(&self, config: &Config, target: &Target) -> Result<(), Refusal> {
        let (threads, layouts) = (WARPGROUP * config.warpgroups(), self.layouts(config));
        let copies = 1 + i64::from(self.inputs[0].sums_coarsely());
        let columns = config.tile[1] * self.factors.count(Side::Right);
        let held = self.factors.all.iter().map(|factor| {
            let is_held = self.loader(factor, config) == Loader::Registers;
            i64::from(is_held)
                * factor.registers(layouts[factor.side as usize].elements() / threads)
        });
        let registers = copies * config.tile[0] * columns / threads + held.sum::<i64>();
        at_most(registers, MOST_REGISTERS, "registers in a thread")?;

        let stored = 2 * config.consumers() * WARPGROUP / 32 * config.stored_tile().bytes();
        let stages = config.stages * self.factors.stage_bytes(&layouts);
        let bytes = stages + i64::from(config.tma_stores) * stored + SPARE_BYTES;
        fits_shared(bytes, target)
    }

    fn cost(&self, config: &Config, target: &Target) -> Time {
        let share = match self.loaders(config).min() {
            Some(Loader::Tma) => 1.0,
            Some(Loader::CpAsync) => 0.85,
            _ => 0.55,
        };
        // A pair waits for each other, which repays only where the L2 cache is busy.
        let is_busy = self.work.sizes.tiles(config.tile) > 0.75 * f64::from(target.multiprocessors);
        let gain = if config.multicast && is_busy {
            1.02
        } else {
            1.0
        };
        let rate = share * gain * WGMMA_RATE;
        let products = (self.work).tile_seconds(config.tile, self.factors.bytes(), rate);
        let epilogue = (config.tile[0] * config.tile[1]) as f64 * self.epilogue_ops / FMA_RATE;
        // No other kernel counts its epilogue, so ping-pong takes off what it hides of one.
        let hidden = f64::from(config.ping_pong) * epilogue.min(products / 2.0);
        let waves = self.work.sizes.waves(config.tile, target);
        Time::computing(
            self.work.bytes,
            waves * products - (waves - 1.0) * hidden,
            target,
        )
    }

    fn block(&self, config: &Config, _: &Target) -> Option<Block> {
        let is_persistent = self.is_specialised(config);
        Some(Block {
            cluster: 1 + i64::from(config.multicast),
            is_persistent,
            ..Block::of(WARPGROUP * (config.consumers() + i64::from(is_persistent)))
        })
    }

    fn name(&self, _: &Config) -> &'static str {
        "contraction"
    }

    fn describe(&self, config: &Config) -> String {
        let tile_k = TILE_K_BYTES / self.factors.bytes();
        let options = [
            (self.is_specialised(config), ", persistent"),
            (config.ping_pong, ", ping-pong"),
            (config.multicast, ", multicast"),
            (config.tma_stores, ", TMA stores"),
        ];
        format!(
            "{}, wgmma{}, {}{}",
            self.work.describe_tiles(config.tile, tile_k),
            self.inputs[0].remark(),
            describe_loaders(self.loaders(config), config.stages),
            String::from_iter(options.iter().filter(|it| it.0).map(|it| it.1)),
        )
    }
}
