//! Attention. A block keeps its queries, and goes through the keys a tile at a time.

mod matrix_units;
mod operands;

use drykiln_target::{Processor, Target};
use serde::{Deserialize, Serialize};

pub use self::operands::{Operands, Role};
use super::{
    cost::{FMA_RATE, MMA_RATE, STAGED_RATE, Time, WGMMA_RATE, least_bytes},
    factor::Loader,
    kind::{Kind, Refusal, fits_shared},
    product::{Sizes, describe_loaders},
    sizes::{div_ceil, estimate, next_power_of_two},
    strided::Strided,
    tma_store::stored_by_tma,
};
use crate::{
    algebra::{Scalar, Var, volume},
    fuse::Group,
    program::Attention,
};

pub struct Facts {
    /// Set if the target's matrix units can take them.
    pub operands: Option<Operands>,
    /// For each of the group's stores, how TMA would see its result.
    results: Vec<Option<Strided>>,
    /// The sizes of the longest query, and of a value.
    head: [i64; 2],
    /// How many dot products there are for a query and a key, and how many sums.
    counts: [i64; 2],
    has_softmax: bool,
    /// Of the product with the values.
    sizes: Sizes,
    /// Into how many parts the keys are divided between blocks, and how often a block passes them.
    pieces: i64,
    passes: i64,
    bytes: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// Those that compute.
    pub threads: i64,
    pub queries: i64,
    pub keys: i64,
    /// The sizes of the longest query and of a value, padded.
    pub head: [i64; 2],
    pub units: Units,
}

/// Shared memory holds so many `stages` of the keys and the values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Units {
    /// This many threads share each query.
    Arithmetic { lanes: i64 },
    /// The matrix instructions of subgroups. So many of those share each query, and divide its keys.
    Subgroups { stages: i64, slices: i64 },
    /// `wgmma`, in persistent blocks that have a producer.
    Warpgroups {
        stages: i64,
        /// Whether a tile's weights are computed while the last tile's are multiplied.
        overlaps: bool,
        tma_stores: bool,
    },
    /// A CPU's, with no shared memory.
    Registers,
}

impl Units {
    pub fn is_wgmma(self) -> bool {
        matches!(self, Self::Warpgroups { .. })
    }

    /// Whether the weights are rounded to 16 bits.
    pub fn are_for_matrices(self) -> bool {
        matches!(self, Self::Subgroups { .. } | Self::Warpgroups { .. })
    }
}

/// Whether one kernel can compute `attention`.
pub fn fits(attention: &Attention, target: &Target) -> bool {
    Facts::new(attention, target).is_some_and(|facts| {
        let mut candidates = facts.candidates(target).into_iter();
        candidates.any(|config| facts.validate(&config, target).is_ok())
    })
}

impl Facts {
    fn new(attention: &Attention, target: &Target) -> Option<Self> {
        let Attention {
            dots,
            scores,
            values,
            ..
        } = attention;
        let size =
            |vars: &[Var]| (volume(vars).as_constant()).filter(|&it| it <= Attention::WIDEST_HEAD);
        let heads = dots
            .iter()
            .map(|dot| &dot.product.k)
            .chain([&values.columns]);
        let heads: Vec<i64> = heads.map(|vars| size(vars)).collect::<Option<_>>()?;
        let mut factors = dots.iter().map(|dot| &dot.product.lhs).chain([&values.rhs]);
        // A CPU would take longer to compute the scores again than to store them.
        let suits = factors.all(|factor| factor.ty() == Scalar::F32)
            && scores[0].ty().bits() <= 32
            && (attention.has_softmax() || target.processor == Processor::Gpu);
        suits.then_some(())?;
        Some(Self {
            operands: Operands::of(attention, &heads, target),
            results: Vec::new(),
            head: [*heads[..dots.len()].iter().max()?, heads[dots.len()]],
            counts: [dots.len() as i64, scores.len() as i64],
            has_softmax: attention.has_softmax(),
            sizes: Sizes::of(values),
            pieces: estimate(attention.piece.as_slice()),
            passes: estimate(&attention.passes),
            bytes: 0.0,
        })
    }

    /// For how many batches the last-level cache holds all keys and values, with room to spare.
    pub fn batches_in_cache(&self) -> i64 {
        const ELEMENTS: i64 = 12 << 20;
        let each =
            (self.sizes.k).saturating_mul(self.passes.saturating_mul(self.head[0] + self.head[1]));
        (ELEMENTS / each.max(1)).clamp(1, 64)
    }

    /// On arithmetic units, the elements of each tile of queries, keys, values and weights. All rows but
    /// the values' are padded, which keeps the rows that a subgroup uses in different banks.
    pub fn regions(&self, config: &Config, lanes: i64) -> [Vec<i64>; 4] {
        let ([query, value], [dots, sums]) = (config.head, self.counts.map(|it| it as usize));
        [
            vec![config.queries * (query + 4); dots],
            vec![config.keys * (query + 4); dots],
            vec![config.keys * value; sums],
            // An odd multiple of the lanes.
            vec![config.queries * (config.keys | lanes); sums],
        ]
    }

    fn in_registers(&self, target: &Target) -> Vec<Config> {
        let threads = target.subgroup_size.into();
        // Several rows share each load of a key. The code grows with them, and with the head.
        let most_rows = Attention::WIDEST_HEAD / self.head[0].max(self.head[1]).max(64);
        let config = |keys| Config {
            threads,
            queries: threads * div_ceil(self.sizes.rows, threads).clamp(1, most_rows),
            keys,
            head: self.head,
            units: Units::Registers,
        };
        [2, 1, 4].map(config).into()
    }

    fn on_arithmetic_units(&self, target: &Target) -> Vec<Config> {
        let [query, value] = self.head;
        let value = next_power_of_two(value).max(16);
        let lanes = (value / 4).min(16).min(target.subgroup_size.into());
        let config = |[queries, keys]: [i64; 2]| Config {
            threads: 16 * lanes,
            queries,
            keys: keys.min(4 * lanes),
            head: [div_ceil(query, 8) * 8, value],
            units: Units::Arithmetic { lanes },
        };
        let tiles = [[64, 64], [48, 64], [32, 64], [32, 32], [16, 16]];
        tiles.map(config).into()
    }
}

impl Kind for Facts {
    type Config = Config;

    fn of(group: &Group, target: &Target) -> Option<Self> {
        let attention = group.attention.as_ref()?;
        Some(Self {
            bytes: least_bytes(group),
            results: stored_by_tma(group, &attention.values),
            ..Self::new(attention, target)?
        })
    }

    fn candidates(&self, target: &Target) -> Vec<Config> {
        if target.processor == Processor::Cpu {
            return self.in_registers(target);
        }
        let on_matrix_units = self
            .operands
            .iter()
            .flat_map(|it| self.on_matrix_units(it, target));
        on_matrix_units
            .chain(self.on_arithmetic_units(target))
            .collect()
    }

    fn validate(&self, config: &Config, target: &Target) -> Result<(), Refusal> {
        const ALIGNMENT: i64 = 1024;
        match (config.units, &self.operands) {
            (Units::Arithmetic { lanes }, _) => {
                let elements: i64 = self.regions(config, lanes).iter().flatten().sum();
                fits_shared(4 * elements + ALIGNMENT, target)
            }
            (Units::Registers, _) | (_, None) => Ok(()),
            (_, Some(operands)) => self.fits_matrix_units(operands, config, target),
        }
    }

    fn cost(&self, config: &Config, target: &Target) -> Time {
        let is_staged = self.operands.iter().any(|operands| {
            (operands.streamed()).any(|(_, it)| operands.loader(it, config) == Loader::Registers)
        });
        // The softmax takes about as long as the products, unless it runs beside them.
        let rate = match config.units {
            Units::Warpgroups { overlaps: true, .. } => 0.6 * WGMMA_RATE,
            Units::Warpgroups { .. } => 0.5 * WGMMA_RATE,
            Units::Subgroups { .. } if is_staged => 0.5 * STAGED_RATE,
            // One stage hides less of the copies.
            Units::Subgroups { stages: 1, .. } => 0.4 * MMA_RATE,
            Units::Subgroups { .. } => 0.5 * MMA_RATE,
            Units::Arithmetic { .. } | Units::Registers => 0.5 * FMA_RATE,
        };
        let [query, value] = self.head;
        // A tile of few queries reads the keys for little.
        let waves = self.sizes.waves([config.queries, value], target);
        let queries = waves * (config.queries + 24) as f64;
        // A producer first writes its tensor maps, in the time of a tile of keys.
        let start = if config.units.is_wgmma() {
            128.0 / waves.max(1.0)
        } else {
            0.0
        };
        let keys = self.passes as f64 * self.sizes.k as f64 / self.pieces.max(1) as f64 + start;
        let products = queries * keys * (self.counts[0] * query + self.counts[1] * value) as f64;
        Time::computing(self.bytes, products / rate, target)
    }

    fn name(&self, _: &Config) -> &'static str {
        "attention"
    }

    fn describe(&self, config: &Config) -> String {
        let mut words = vec![format!("{} queries x {} keys", config.queries, config.keys)];
        words.push(match self.counts {
            _ if self.has_softmax => "online softmax".into(),
            [dots, sums] => format!("{sums} of {} products summed", dots + sums),
        });
        let loaders = |operands: &Operands, stages| {
            describe_loaders(
                operands
                    .streamed()
                    .map(|(_, it)| operands.loader(it, config)),
                stages,
            )
        };
        match (config.units, &self.operands) {
            (Units::Subgroups { stages, slices }, Some(operands)) => {
                words.extend([operands.instruction.describe(), loaders(operands, stages)]);
                words.extend((slices > 1).then(|| format!("{slices} slices")));
            }
            (
                Units::Warpgroups {
                    stages, tma_stores, ..
                },
                Some(operands),
            ) => {
                words.extend([
                    "wgmma".into(),
                    loaders(operands, stages),
                    "persistent".into(),
                ]);
                words.extend(tma_stores.then(|| "TMA stores".into()));
            }
            (Units::Registers, _) => words.push("in registers".into()),
            _ => {}
        }
        words.join(", ")
    }
}
