//! Matrix products with few rows or few columns, whose time is that of reading the other operand.
//!
//! That operand, the matrix, is used once, so it goes from memory straight into registers. A block
//! takes only a few of its lines, which makes many blocks, and each warp takes a slice of K.

use drykiln_target::{Backend, Processor, Target};
use serde::{Deserialize, Serialize};

use super::{
    cost::{FMA_RATE, LATENCY_SECONDS, SECTOR_BYTES, Time},
    factor::Factors,
    instruction::{Family, Instruction},
    kind::{Block, Kind, Refusal, at_most, fits_block, fits_static_shared},
    product::Work,
    sizes::{div_ceil, next_power_of_two},
    streams::{ACCESS_BYTES, run_of},
};
use crate::{
    algebra::Parts,
    fuse::Group,
    program::{Contraction, Side, Window},
};

/// Up to so many rows, one tile has them all.
pub const FEW_ROWS: i64 = 16;

/// What a thread loads of an operand in a round. Eight such warps keep a multiprocessor's share of
/// the memory busy.
const BYTES_IN_FLIGHT: i64 = 128;
const REGISTER_FILE_BYTES: i64 = 256 << 10;
/// Those that one thread may take of them.
const MOST_REGISTER_BYTES: i64 = 896;

pub struct Facts {
    /// The side that is streamed.
    pub matrix: Side,
    pub is_k_major: bool,
    /// With none, threads multiply for themselves.
    pub instruction: Option<Instruction>,
    pub factors: Factors,
    /// Of an element in memory, for each side.
    bits: [i64; 2],
    dequantises: bool,
    is_on_amd: bool,
    sum_bytes: i64,
    work: Work,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// Rows, and the columns of each sibling.
    pub tile: [i64; 2],
    /// The warps, which take turns along K. Their sums are added at the end.
    pub slices: i64,
    /// Neighbours along K that a thread takes.
    pub run: i64,
    /// How many such runs it takes of each line in a round.
    pub runs: i64,
}

impl Facts {
    /// The sets of threads in a warp that have different lines.
    pub fn teams(&self) -> i64 {
        self.instruction.map_or(8, |it| it.shape[1])
    }

    /// The threads of a team, which take turns along K.
    pub fn sharers(&self) -> i64 {
        self.instruction.map_or(4, |it| it.sharers())
    }

    pub fn lanes(&self) -> i64 {
        self.teams() * self.sharers()
    }

    /// The K of a round.
    pub fn tile_k(&self, config: &Config) -> i64 {
        config.slices * self.sharers() * config.runs * config.run
    }

    pub fn threads(&self, config: &Config) -> i64 {
        config.slices * self.lanes()
    }

    /// The side that is the unit's left, and the other. `mma.sync` takes 16 lines on its left and 8
    /// on its right, so a matrix on the left wastes half as much on few rows.
    pub fn sides(&self, config: &Config) -> [Side; 2] {
        let is_wide = |it: Instruction| config.tile[self.matrix as usize] >= it.shape[0];
        let left = match self.instruction.map(is_wide) {
            Some(true) => self.matrix,
            Some(false) => self.matrix.other(),
            None => Side::Left,
        };
        [left, left.other()]
    }

    /// How many of a tile's lines one thread loads, of each factor of a side.
    pub fn own_lines(&self, config: &Config, side: Side) -> i64 {
        match side == self.matrix || self.instruction.is_some() {
            true => config.tile[side as usize] / self.teams(),
            false => config.tile[side as usize],
        }
    }

    /// Whether a side is loaded a round before it is multiplied, and so is in registers twice.
    pub fn is_loaded_ahead(&self, config: &Config, side: Side) -> bool {
        side == self.matrix || self.bytes_loaded(config, side) <= BYTES_IN_FLIGHT
    }

    /// From one row to the next, where the slices leave their sums. A warp then stores to
    /// all the banks, whether its sharers have every second row or every second column.
    pub fn pitch(&self, config: &Config) -> i64 {
        let skew = match (self.instruction, self.sides(config)[0]) {
            (None, _) => 1,
            (Some(_), Side::Right) => 4,
            (Some(_), Side::Left) => 8,
        };
        config.tile[1] * self.work.siblings + skew
    }

    fn shared_bytes(&self, config: &Config) -> i64 {
        config.slices * config.tile[0] * self.pitch(config) * self.sum_bytes
    }

    fn lines(&self, side: Side) -> i64 {
        [self.work.sizes.rows, self.work.sizes.columns][side as usize]
    }

    /// What a thread loads of a side in a round.
    fn bytes_loaded(&self, config: &Config, side: Side) -> i64 {
        let lines = self.own_lines(config, side) * self.factors.count(side);
        div_ceil(
            lines * config.runs * config.run * self.bits_held(config, side),
            8,
        )
    }

    /// What an element takes in registers. On AMD's chips one that is loaded alone takes a whole one.
    fn bits_held(&self, config: &Config, side: Side) -> i64 {
        let (factor, bits) = (self.factors.on(side), self.bits[side as usize]);
        let has_neighbours =
            factor.is_k_major || side == self.matrix && self.own_lines(config, side) * bits >= 32;
        let is_packed = has_neighbours && factor.registers(factor.run) < factor.run;
        if self.is_on_amd && !is_packed {
            bits.max(32)
        } else {
            bits
        }
    }

    fn own_sums(&self, config: &Config) -> i64 {
        let sharers = if self.instruction.is_some() {
            self.lanes()
        } else {
            self.teams()
        };
        config.tile[0] * config.tile[1] * self.work.siblings / sharers
    }

    fn register_bytes(&self, config: &Config) -> i64 {
        /// For addresses, and for what is being converted.
        const OTHER_BYTES: i64 = 96;
        let held =
            |side| self.bytes_loaded(config, side) << u8::from(self.is_loaded_ahead(config, side));
        let is_coarse = self.instruction.is_some_and(|it| it.sums_coarsely());
        let sums = (self.own_sums(config) * self.sum_bytes) << u8::from(is_coarse);
        held(Side::Left) + held(Side::Right) + sums + self.widened_bytes(config) + OTHER_BYTES
    }

    /// If the matrix is widened for WMMA, a whole round is computed at once, at worst into a register
    /// for each element. RDNA has no accumulation registers to overflow into.
    fn widened_bytes(&self, config: &Config) -> i64 {
        let is_widened = self.bits[self.matrix as usize] < 8 * self.factors.bytes();
        let is_wmma = self.instruction.is_some_and(|it| it.is_wmma());
        let lines = Side::BOTH.map(|side| self.own_lines(config, side) * self.factors.count(side));
        i64::from(is_widened && is_wmma) * (lines[0] + lines[1]) * config.runs * config.run * 4
    }

    /// With the longest runs that one access covers, and as many as keep enough bytes in flight.
    fn config(&self, [few, width]: [i64; 2], slices: i64) -> Config {
        /// Bounds the code of a round where each multiply-add is an instruction.
        const MOST_PRODUCTS: i64 = 512;
        let in_an_access = |side: Side| 8 * ACCESS_BYTES / self.bits[side as usize];
        let mut config = Config {
            tile: if self.matrix == Side::Right {
                [few, width]
            } else {
                [width, few]
            },
            slices,
            run: ACCESS_BYTES / self.factors.bytes(),
            runs: 1,
        };
        let has_room = |config: &Config| {
            let is_short = self.own_sums(config) * config.runs * config.run <= MOST_PRODUCTS;
            let is_light = |side| self.bytes_loaded(config, side) <= BYTES_IN_FLIGHT;
            (is_short || self.instruction.is_some())
                && Side::BOTH.into_iter().all(is_light)
                && (config.runs == 1 || self.widened_bytes(config) <= MOST_REGISTER_BYTES / 2)
                && self.tile_k(config) <= self.work.sizes.k
        };
        let whole_run = match self.is_k_major {
            true => in_an_access(self.matrix).max(in_an_access(self.matrix.other())),
            false => in_an_access(self.matrix.other()),
        };
        loop {
            let mut longer = config;
            match config.run < whole_run {
                true => longer.run *= 2,
                false => longer.runs *= 2,
            }
            if !has_room(&longer) {
                return config;
            }
            config = longer;
        }
    }
}

impl Kind for Facts {
    type Config = Config;

    fn of(group: &Group, target: &Target) -> Option<Self> {
        /// With less, a block would do little but add up its slices.
        const LEAST_K: i64 = 128;
        let (work, product) = Work::of(group).filter(|_| target.processor == Processor::Gpu)?;
        let (sizes, few) = (&work.sizes, work.sizes.rows.min(work.sizes.columns));
        (few <= 4 * FEW_ROWS && sizes.k >= LEAST_K).then_some(())?;
        let on_units = Factors::for_matrix_units(product, target).and_then(|factors| {
            let instruction = Instruction::find(factors.inputs?, target)?;
            (instruction.family != Family::Cooperative).then_some((Some(instruction), factors))
        });
        let plain = || (few <= FEW_ROWS).then(|| (None, Factors::plain(product)));
        let (instruction, factors) = on_units.or_else(plain)?;
        let matrix = if sizes.rows == few {
            Side::Right
        } else {
            Side::Left
        };
        // The windows of a convolution share their elements, so those are better staged.
        let parts = Parts::of([product.factor(matrix)]);
        let window = Window::of(&parts, product.free(matrix), &product.k);
        let overlaps = window.is_some_and(|it| it.overlaps) && !parts.has_unpacking();
        (few <= FEW_ROWS || !overlaps).then_some(())?;
        Some(Self {
            matrix,
            is_k_major: product.is_k_major(matrix),
            instruction,
            bits: Side::BOTH.map(|side| bits_in_memory(product, side)),
            dequantises: Parts::of([&factors.on(matrix).element]).dequantises(),
            is_on_amd: target.backend() == Backend::Amdgpu,
            factors,
            sum_bytes: product.lhs.ty().bytes(),
            work,
        })
    }

    fn candidates(&self, _: &Target) -> Vec<Config> {
        let few = self.lines(self.matrix.other());
        let mut configs = Vec::new();
        for width in [128, 64, 32, 16, 8]
            .into_iter()
            .filter(|&it| it >= self.teams())
        {
            let few = self.instruction.map_or(few, |Instruction { shape, .. }| {
                next_power_of_two(few).clamp(shape[usize::from(width >= shape[0])], 2 * FEW_ROWS)
            });
            configs.extend([4, 8, 16].map(|slices| self.config([few, width], slices)));
        }
        configs
    }

    fn validate(&self, config: &Config, target: &Target) -> Result<(), Refusal> {
        let threads = self.threads(config);
        fits_block(threads, target)?;
        at_most(
            self.own_sums(config) * self.sum_bytes,
            256,
            "bytes of sums in a thread",
        )?;
        let limit = (REGISTER_FILE_BYTES / threads).min(MOST_REGISTER_BYTES);
        at_most(
            self.register_bytes(config),
            limit,
            "bytes of a thread's registers",
        )?;
        fits_static_shared(self.shared_bytes(config), target)
    }

    /// Beside the memory's time it counts a part of what may hide behind that: the traffic from the
    /// cache, which has the few lines again for each block, the instructions, and the waits.
    fn cost(&self, config: &Config, target: &Target) -> Time {
        /// From the cache to one multiprocessor.
        const BYTES_A_SECOND: f64 = 8e10;
        let (sizes, few) = (&self.work.sizes, self.matrix.other());
        let blocks = sizes.waves(config.tile, target);
        let rounds = div_ceil(sizes.k, self.tile_k(config)) as f64;
        let steps = blocks * rounds * self.tile_k(config) as f64;

        let line_bytes = |side: Side| {
            let lines = config.tile[side as usize].min(self.lines(side));
            let is_across = side == self.matrix && !self.is_k_major;
            let bits =
                (lines * self.bits[side as usize]).max(i64::from(is_across) * 16 * SECTOR_BYTES);
            (bits * self.factors.count(side)) as f64 / 8.0
        };
        let fetching = steps * (line_bytes(self.matrix) + line_bytes(few)) / BYTES_A_SECOND;

        let few_lines = (config.tile[few as usize] * self.factors.count(few)) as f64;
        let own_lines = self.own_lines(config, self.matrix) * self.factors.count(self.matrix);
        let for_a_weight = if self.instruction.is_some() {
            few_lines / 16.0
        } else {
            few_lines
        } + self.bytes_loaded(config, few) as f64
            / (own_lines * config.runs * config.run) as f64
            + if self.dequantises { 3.0 } else { 0.5 };
        let computing = steps * (own_lines * self.teams()) as f64 * for_a_weight / FMA_RATE;

        let resident =
            (REGISTER_FILE_BYTES / (self.threads(config) * self.register_bytes(config))).max(1);
        let waiting = ((blocks / resident as f64).ceil() * rounds - 1.0) * LATENCY_SECONDS;
        Time::computing(
            self.work.bytes,
            (fetching + computing + waiting / 2.0) / 2.0,
            target,
        )
    }

    fn block(&self, config: &Config, target: &Target) -> Option<Block> {
        let is_declared = target.backend() == Backend::Spirv;
        Some(Block {
            static_bytes: i64::from(is_declared) * self.shared_bytes(config),
            ..Block::of(self.threads(config))
        })
    }

    fn name(&self, _: &Config) -> &'static str {
        "contraction"
    }

    fn describe(&self, config: &Config) -> String {
        let tiles = self.work.describe_tiles(config.tile, self.tile_k(config));
        let unit = self.instruction.map(|it| format!("{}, ", it.describe()));
        format!(
            "{tiles}, {}skinny, {} slices",
            unit.unwrap_or_default(),
            config.slices
        )
    }
}

/// What an element of a side takes in memory, going by how far apart the ends of a run of them are.
fn bits_in_memory(product: &Contraction, side: Side) -> i64 {
    const RUN: i64 = 8;
    let parts = Parts::of([product.factor(side)]);
    if parts.has_unpacking() {
        return 4;
    }
    let along = if product.is_k_major(side) {
        &product.k
    } else {
        product.free(side)
    };
    let mut lanes = run_of(along, RUN);
    let spanned = parts.loads().filter_map(|(tensor, offset)| {
        let [first, last] = [0, lanes.len() - 1].map(|lane| lanes[lane].index(&offset));
        let distance = (last - first)
            .as_constant()
            .filter(|it| (1..RUN).contains(it))?;
        Some(next_power_of_two(
            (distance + 1) * 8 * tensor.element.bytes() / RUN,
        ))
    });
    let narrowest = || {
        parts
            .tensors()
            .map(|tensor| 8 * tensor.element.bytes())
            .min()
    };
    spanned.max().or_else(narrowest).unwrap_or(32)
}
