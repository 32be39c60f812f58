//! The tiles with which attention can use the matrix units, and whether each fits.

use drykiln_target::Target;

use super::{Config, Facts, Operands, Role, Units};
use crate::schedule::{
    Family, Loader, Strided, TileLayout,
    kind::{Refusal, at_most, fits_shared},
    product::SPARE_BYTES,
    tma_store,
    warpgroup_tile::{ROWS, WARPGROUP},
};

/// The rows of a subgroup's instruction, at most.
const FRAGMENT: i64 = 16;
/// Those that a thread's sums, scores and loads may take. Addresses and the softmax need the rest.
const MOST_REGISTERS: i64 = 192;
/// The same for WMMA, with its fragments. It has no accumulation registers to overflow into.
const MOST_WMMA_REGISTERS: i64 = 184;

impl Config {
    pub fn stored_tile(&self) -> TileLayout {
        tma_store::stored_tile(self.head[1])
    }
}

impl Facts {
    /// How TMA sees each of the stores that it can make.
    pub fn tma_stores(&self, config: &Config) -> Vec<Option<&Strided>> {
        tma_store::in_boxes(&self.results, config.stored_tile())
    }

    /// Of those that cost the same, the best comes first.
    pub(super) fn on_matrix_units(&self, operands: &Operands, target: &Target) -> Vec<Config> {
        let longest = |is_value: bool| {
            let own = operands
                .all
                .iter()
                .filter(|it| (it.role == Role::Values) == is_value);
            own.map(|it| it.head).max().unwrap_or(0)
        };
        let config = |threads, [queries, keys]: [i64; 2], units| Config {
            head: [false, true].map(longest),
            threads,
            queries,
            keys,
            units,
        };
        let mut configs = self.on_warpgroups(operands, config);
        configs.retain(|config| {
            let mut loaders = operands
                .streamed()
                .map(|(_, it)| operands.loader(it, config));
            target.has_wgmma() && loaders.all(|loader| loader == Loader::Tma)
        });

        let (lanes, family) = (i64::from(target.subgroup_size), operands.instruction.family);
        let on_subgroups = |subgroups: i64, tile, stages, slices| {
            config(subgroups * lanes, tile, Units::Subgroups { stages, slices })
        };
        if family == Family::Mma && self.has_softmax && self.sizes.rows <= 2 * FRAGMENT {
            let queries = (self.sizes.rows + FRAGMENT - 1) / FRAGMENT * FRAGMENT;
            configs.extend(
                [3, 2, 1].map(|stages| on_subgroups(4, [queries.max(FRAGMENT), 64], stages, 4)),
            );
        }
        let tiles: &[[i64; 2]] = match family {
            Family::Mma => &[[128, 64], [64, 64], [128, 32], [64, 32]],
            Family::Mfma(_) | Family::Wmma { .. } => {
                &[[128, 64], [128, 32], [64, 64], [64, 32], [64, 16]]
            }
            Family::Cooperative => &[[64, 32], [32, 32], [32, 16]],
        };
        for &tile @ [queries, _] in tiles {
            // With twice the rows, a subgroup reads the keys and the values half as often.
            let heights = [2 * FRAGMENT, FRAGMENT].into_iter();
            for rows in heights
                .filter(|&rows| rows == FRAGMENT || queries == 128 && family != Family::Cooperative)
            {
                // A single stage is refilled in halves, the keys while the values are in use.
                let stages = [2, 1]
                    .into_iter()
                    .filter(|&it| it > 1 || !operands.has_shared_tile());
                configs.extend(stages.map(|stages| on_subgroups(queries / rows, tile, stages, 1)));
            }
        }
        configs
    }

    fn on_warpgroups(
        &self,
        operands: &Operands,
        config: impl Fn(i64, [i64; 2], Units) -> Config,
    ) -> Vec<Config> {
        let mut configs = Vec::new();
        for tile @ [queries, _] in [[128, 128], [128, 64], [128, 32], [64, 128], [64, 64]] {
            // A tile that is both keys and values is held for longer.
            let depths: &[i64] = if operands.has_shared_tile() {
                &[4, 3, 2]
            } else {
                &[2]
            };
            for &stages in depths {
                let with = |tma_stores| {
                    let overlaps = self.counts[1] == 1;
                    let units = Units::Warpgroups {
                        stages,
                        overlaps,
                        tma_stores,
                    };
                    config(queries / ROWS * WARPGROUP, tile, units)
                };
                let has_tma_stores = self.tma_stores(&with(true)).iter().any(Option::is_some);
                configs.extend([with(has_tma_stores), with(false)]);
            }
        }
        configs
    }

    pub(super) fn fits_matrix_units(
        &self,
        operands: &Operands,
        config: &Config,
        target: &Target,
    ) -> Result<(), Refusal> {
        let ([dots, sums], subgroups) = (
            self.counts,
            config.threads / i64::from(target.subgroup_size),
        );
        let (mut held, scores) = (
            sums * config.queries * config.head[1],
            config.queries * config.keys,
        );
        let bytes = match (config.units, operands.instruction.family) {
            (
                Units::Warpgroups {
                    stages,
                    overlaps,
                    tma_stores,
                },
                _,
            ) => {
                held += i64::from(overlaps) * scores / 2;
                let stored = i64::from(tma_stores) * 2 * subgroups * config.stored_tile().bytes();
                operands.shared_bytes(config, stages) + stored + SPARE_BYTES
            }
            (Units::Subgroups { stages, slices }, family) => {
                held *= slices;
                // The rounded weights, and the fragments in use, which `wgmma` needs no registers for.
                held += scores / 2;
                let spare = match family {
                    Family::Mma => SPARE_BYTES,
                    Family::Mfma(_) | Family::Wmma { .. } => 0,
                    Family::Cooperative => {
                        let weights = sums * config.queries * (config.keys + 8) * 2;
                        weights + (dots + 1) * subgroups * operands.instruction.k.pow(2) * 4
                    }
                };
                operands.shared_bytes(config, stages) + spare
            }
            _ => 0,
        };
        let own = (held + dots * scores) / config.threads;
        let [keys, values] = [Role::Keys, Role::Values].map(|it| operands.staged(it, config));
        let (registers, limit) = match (config.units, operands.instruction.family) {
            (Units::Subgroups { stages, .. }, Family::Wmma { .. }) => {
                // A single stage has only the keys or the values on their way.
                let staged = if stages > 1 {
                    keys + values
                } else {
                    keys.max(values)
                };
                let groups = (config.queries / subgroups + config.keys) / FRAGMENT;
                let fragments = groups * operands.instruction.operand_elements() / 2;
                (own + staged + fragments, MOST_WMMA_REGISTERS)
            }
            _ => (own + keys + values, MOST_REGISTERS),
        };
        at_most(registers, limit, "registers in a thread")?;
        fits_shared(bytes, target)
    }
}
