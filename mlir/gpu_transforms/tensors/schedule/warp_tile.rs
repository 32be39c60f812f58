//! Matrix products in which each subgroup multiplies fragments: `mma.sync`, MFMA, WMMA and
//! cooperative matrices, under the multistage pipeline.

use drykiln_target::Target;
use serde::{Deserialize, Serialize};

use super::{
    cost::{MMA_RATE, STAGED_RATE, Time},
    factor::{Factor, Factors, Loader},
    instruction::{Family, Instruction},
    kind::{Block, Kind, Refusal, at_most, fits_shared},
    operand::TILE_K_BYTES,
    product::{MOST_REGISTERS, SPARE_BYTES, Work, describe_loaders, turned_patch},
    streams::ACCESS_BYTES,
    tile_layout::TileLayout,
};
use crate::{fuse::Group, program::Side};

pub struct Facts {
    pub instruction: Instruction,
    pub factors: Factors,
    /// Of a subgroup.
    pub lanes: i64,
    work: Work,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// Rows, and the columns of each sibling.
    pub tile: [i64; 2],
    pub tile_k: i64,
    /// The subgroups along the rows and along the columns.
    pub warps: [i64; 2],
    pub stages: i64,
}

impl Facts {
    pub fn threads(&self, config: &Config) -> i64 {
        self.lanes * config.warps[0] * config.warps[1]
    }

    /// How many neighbours along K a thread has of each line. A sum does not care in which order its
    /// terms come, so they may be as many as one access gives.
    pub fn run(&self, config: &Config) -> i64 {
        match self.instruction.family {
            // `ldmatrix` knows only the instruction's own order.
            Family::Mma => self.instruction.register_elements(),
            _ => (ACCESS_BYTES / self.factors.bytes())
                .min(config.tile_k / self.instruction.sharers()),
        }
    }

    /// The shared tile of each side's first factor.
    pub fn layouts(&self, config: &Config) -> [TileLayout; 2] {
        Side::BOTH.map(|side| {
            let factor = self.factors.on(side);
            let (element, size) = (
                factor.element.ty(),
                [config.tile[side as usize], config.tile_k],
            );
            let chunk = ACCESS_BYTES / element.bytes();
            if self.instruction.family == Family::Cooperative {
                return TileLayout::padded(element, size, true, chunk);
            }
            let is_transposable = self.instruction.family == Family::Mma
                && (element.bytes() == 2 || factor.runs.is_some());
            let layout = TileLayout::swizzled(element, size, factor.is_k_major || !is_transposable);
            match layout.is_k_major != factor.is_k_major && layout.pitch_bytes() < TILE_K_BYTES {
                true => layout.skewed(turned_patch(chunk)[0], layout.pitch),
                false => layout,
            }
        })
    }

    pub fn loader(&self, factor: &Factor, config: &Config) -> Loader {
        factor.loader(&self.layouts(config)[factor.side as usize], Loader::CpAsync)
    }

    fn loaders(&self, config: &Config) -> impl Iterator<Item = Loader> {
        let factors = self.factors.all.iter();
        factors.map(|factor| self.loader(factor, config))
    }

    /// The sums of a tile.
    pub fn sums(&self, config: &Config) -> i64 {
        config.tile[0] * config.tile[1] * self.factors.count(Side::Right)
    }

    /// Of `columns` in all.
    fn shared_tiles(&self, [rows, columns]: [i64; 2], k_bytes: i64, stages: i64) -> Config {
        let siblings = self.factors.count(Side::Right);
        // WMMA's fragments are large, and leave no room for 128 sums.
        let is_tall = self.instruction.is_wmma() && rows * columns > 128 * 64;
        Config {
            tile: [rows, (columns >> (2 * siblings - 1).ilog2()).max(32)],
            tile_k: k_bytes / self.factors.bytes(),
            warps: [if is_tall { 4 } else { 2 }, (columns / 64).max(2)],
            stages,
        }
    }
}

impl Kind for Facts {
    type Config = Config;

    fn of(group: &Group, target: &Target) -> Option<Self> {
        let (work, product) = Work::of(group)?;
        let factors = Factors::for_matrix_units(product, target)?;
        Some(Self {
            instruction: Instruction::find(factors.inputs?, target)?,
            lanes: target.subgroup_size.into(),
            factors,
            work,
        })
    }

    fn candidates(&self, _: &Target) -> Vec<Config> {
        let tiles = [
            [128, 256],
            [128, 128],
            [128, 64],
            [64, 128],
            [64, 64],
            [32, 64],
            [64, 32],
            [32, 32],
        ];
        let has_copies = self.factors.all.iter().any(|factor| factor.runs.is_some());
        let configs = |tile @ [rows, columns]: [i64; 2]| {
            let is_large = rows + columns > 128;
            let config = |k_bytes, stages| self.shared_tiles(tile, k_bytes, stages);
            match (has_copies, self.instruction.family) {
                (true, _) if rows + columns <= 64 => Vec::new(),
                // Three stages of a large tile leave room for a second block.
                (true, _) if is_large => vec![config(128, 3), config(128, 4)],
                (true, _) => vec![config(128, 4), config(128, 3)],
                _ if columns > 128 => Vec::new(),
                // Vulkan promises less shared memory, and these tiles are padded.
                (_, Family::Cooperative) if is_large => vec![config(32, 2)],
                _ => vec![config(64, 2)],
            }
        };
        tiles.into_iter().flat_map(configs).collect()
    }

    fn validate(&self, config: &Config, target: &Target) -> Result<(), Refusal> {
        let (threads, layouts) = (self.threads(config), self.layouts(config));
        // Devices with narrow subgroups also give a thread fewer registers.
        let copies = 1 + i64::from(self.instruction.sums_coarsely());
        let sums = copies * self.sums(config) / threads;
        at_most(sums, 4 * self.lanes, "sums in a thread")?;

        let (mut registers, mut bytes) = (sums, 0);
        for factor in &self.factors.all {
            let (side, loader) = (factor.side as usize, self.loader(factor, config));
            let held = factor.registers(config.tile[side] * config.tile_k / threads);
            registers += i64::from(loader == Loader::Registers) * held;
            bytes += config.stages * layouts[side].bytes();
        }
        at_most(registers, MOST_REGISTERS, "registers in a thread")?;
        let spare = match self.instruction.family {
            Family::Mma => SPARE_BYTES,
            Family::Mfma(_) | Family::Wmma { .. } => 0,
            Family::Cooperative => threads / self.lanes * self.instruction.k.pow(2) * 4,
        };
        fits_shared(bytes + spare, target)
    }

    fn cost(&self, config: &Config, target: &Target) -> Time {
        let rate = match self.loaders(config).all(|loader| loader == Loader::CpAsync) {
            true => MMA_RATE,
            false => STAGED_RATE,
        };
        (self.work).on_matrix_units(config.tile, self.factors.bytes(), rate, target)
    }

    /// Only the tiles of `mma.sync` are dynamic shared memory. Declared ones leave no room for more.
    fn block(&self, config: &Config, _: &Target) -> Option<Block> {
        (self.instruction.family == Family::Mma).then(|| Block::of(self.threads(config)))
    }

    fn name(&self, _: &Config) -> &'static str {
        "contraction"
    }

    fn describe(&self, config: &Config) -> String {
        format!(
            "{}, {}, {}",
            self.work.describe_tiles(config.tile, config.tile_k),
            self.instruction.describe(),
            describe_loaders(self.loaders(config), config.stages),
        )
    }
}
