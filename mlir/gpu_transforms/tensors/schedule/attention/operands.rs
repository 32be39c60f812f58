//! The matrices that attention gives the matrix units, and how each lies in shared memory.

use drykiln_target::Target;

use super::Config;
use crate::{
    algebra::{Rewriter, spread},
    program::{Attention, Contraction},
    schedule::{ACCESS_BYTES, Factor, Factors, Family, Input, Instruction, Loader, TileLayout},
};

pub struct Operands {
    pub instruction: Instruction,
    /// Each matrix once, even if it serves both as keys and as values.
    pub all: Vec<Source>,
    /// The places in `all` of the queries and the keys of each dot product.
    pub dots: Vec<[usize; 2]>,
    /// Those of the values of each sum.
    pub values: Vec<usize>,
}

pub struct Source {
    pub role: Role,
    pub factor: Factor,
    /// The product that it is a factor of. Its batch holds the passes too.
    pub product: Contraction,
    /// The size of a head, padded.
    pub head: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Queries,
    Keys,
    Values,
}

impl Operands {
    /// `None` unless all are 16-bit floats of one type. So must the weights be, by the program's own
    /// rounding. `heads` are the sizes of each dot product's, and then of a value.
    pub fn of(attention: &Attention, heads: &[i64], target: &Target) -> Option<Self> {
        /// Rows of fewer bytes would suit neither a swizzle nor TMA.
        const HEAD_STEP: i64 = 32;
        let mut values = attention.values.clone();
        values.batch.extend(attention.passes.iter().cloned());
        let inputs = Factors::for_matrix_units(&values, target)?.inputs?;
        let instruction = Instruction::find(inputs, target);
        let instruction = instruction.filter(|_| matches!(inputs[0], Input::F16 | Input::BF16))?;
        let sources = |product: &Contraction, head: i64| {
            let factors = Factors::for_matrix_units(product, target)?;
            let sources = factors.all.into_iter().map(|factor| Source {
                role: [Role::Queries, Role::Keys][factor.side as usize],
                product: product.clone(),
                head: (head + HEAD_STEP - 1) / HEAD_STEP * HEAD_STEP,
                factor,
            });
            <[Source; 2]>::try_from(Vec::from_iter(sources))
                .ok()
                .filter(|_| factors.inputs == Some(inputs))
        };

        let mut all = Vec::new();
        for member in values.members() {
            let ([_, source], role) = (sources(&member, *heads.last()?)?, Role::Values);
            all.push(Source { role, ..source });
        }
        let (values, mut dots) = ((0..all.len()).collect(), Vec::new());
        for (dot, &head) in attention.dots.iter().zip(heads) {
            let [queries, keys] = sources(&dot.product, head)?;
            // Only NVIDIA's units read a tile as well one way round as the other.
            let same = all
                .iter()
                .position(|it| instruction.family == Family::Mma && it.holds(&keys));
            dots.push([all.len(), same.unwrap_or(all.len() + 1)]);
            all.push(queries);
            all.extend(same.is_none().then_some(keys));
        }
        Some(Self {
            instruction,
            all,
            dots,
            values,
        })
    }

    pub fn layout(&self, source: &Source, config: &Config) -> TileLayout {
        let (element, is_k_major) = (source.factor.element.ty(), source.factor.is_k_major);
        let size = match source.role {
            Role::Queries => [config.queries, source.head],
            Role::Keys => [config.keys, source.head],
            Role::Values => [source.head, config.keys],
        };
        let chunk = ACCESS_BYTES / element.bytes();
        match self.instruction.family {
            Family::Mma => TileLayout::swizzled(element, size, is_k_major),
            Family::Mfma(_) => TileLayout::swizzled(element, size, true),
            // A swizzle takes a register for the address of each chunk, and RDNA has none to spare.
            Family::Wmma { .. } => TileLayout::padded(element, size, true, chunk),
            Family::Cooperative => TileLayout::padded(element, size, is_k_major, chunk),
        }
    }

    pub fn loader(&self, source: &Source, config: &Config) -> Loader {
        let best = match config.units.is_wgmma() {
            true => Loader::Tma,
            false => Loader::CpAsync,
        };
        source.factor.loader(&self.layout(source, config), best)
    }

    /// The keys and the values, which are new in each round, with their places.
    pub fn streamed(&self) -> impl Iterator<Item = (usize, &Source)> {
        (self.all.iter().enumerate()).filter(|(_, it)| it.role != Role::Queries)
    }

    /// The registers in which a thread holds a tile of each matrix of this `role` on its way.
    pub fn staged(&self, role: Role, config: &Config) -> i64 {
        let is_staged =
            |it: &&Source| it.role == role && self.loader(it, config) == Loader::Registers;
        let registers = |it: &Source| it.factor.registers(config.keys * it.head / config.threads);
        self.all.iter().filter(is_staged).map(registers).sum()
    }

    /// Whether some matrix serves both as keys and as values.
    pub fn has_shared_tile(&self) -> bool {
        self.dots.iter().any(|[_, keys]| self.values.contains(keys))
    }

    pub fn shared_bytes(&self, config: &Config, stages: i64) -> i64 {
        let bytes = |source: &Source| match source.role {
            Role::Queries => self.layout(source, config).bytes(),
            Role::Keys | Role::Values => stages * self.layout(source, config).bytes(),
        };
        self.all.iter().map(bytes).sum()
    }
}

impl Source {
    /// Whether these are values whose tile is that of `keys`, transposed.
    fn holds(&self, keys: &Source) -> bool {
        let is_same = |position: Vec<_>| {
            Rewriter::at(&keys.product.k, &position).expr(&keys.factor.element)
                == self.factor.element
        };
        self.role == Role::Values
            && spread(&self.product.columns, &keys.product.k).is_some_and(is_same)
    }
}
