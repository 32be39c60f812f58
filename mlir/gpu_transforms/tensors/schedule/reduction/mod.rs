//! Groups that reduce or scan, other than matrix products.

mod row_cache;
mod rule;

use drykiln_target::Target;
use serde::{Deserialize, Serialize};

use self::{row_cache::repeated_loads, rule::uncached};
use super::{
    cost::{SECTOR_BYTES, Time, least_bytes},
    kind::{Block, Kind, Refusal, at_most, fits_block, fits_shared, fits_static_shared},
    layout::Layout,
    sizes::{div_ceil, estimate},
    streams::{Streams, halvings},
};
use crate::{
    algebra::{Expr, Index, Parts, Tensor, volume},
    fuse::Group,
    program::Order,
};

/// So many 4-bit integers make the least load that uses the memory well.
const HALVES_IN_A_WORD: i64 = 8;

pub struct Facts {
    /// The loads that several passes make, which a row cache would hold.
    pub repeated_loads: Vec<Expr>,
    last_pass: LastPass,
    /// The layout in which memory is contiguous, and the widest vector that suits it.
    layout: Layout,
    vector: i64,
    /// Whether terms are made from halves of bytes.
    unpacks: bool,
    /// How many rows a thread should take for the sake of a vector that all of them read.
    sharing_rows: i64,
    /// How many rows, or pieces of rows, there are likely to be, and how long each is.
    results: i64,
    length: i64,
    is_static: bool,
    passes: usize,
    /// Of one term of each reduction, and of the scan.
    term_bytes: i64,
    bytes: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum LastPass {
    Stores,
    Scans,
    /// From the totals of the earlier pieces of the row.
    ScansAPiece,
    ScansInOrder,
}

/// How a thread goes through its share of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Steps {
    /// All at once. The row then stays in registers, and later passes over it read nothing.
    Unrolled(i64),
    /// In a loop that takes this many at a time.
    Looped(i64),
}

/// `parts` threads share each result, and combine their shares by subgroup and then by block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub layout: Layout,
    pub threads: i64,
    pub parts: i64,
    /// Neighbouring elements that a thread takes in a step, along the layout.
    pub vector: i64,
    /// With the layout of rows, how many neighbouring ones a thread goes through together.
    pub rows: i64,
    pub steps: Steps,
    /// The steps of each thread that the row cache has room for. Any later ones are read again.
    pub cached_steps: i64,
}

impl Config {
    /// How far apart the threads of neighbouring parts are.
    pub fn part_stride(&self) -> i64 {
        match self.layout {
            Layout::Rows => 1,
            Layout::Columns => self.threads / self.parts,
        }
    }

    /// How many parts of a row lie in one subgroup, and how many subgroups share the row.
    pub fn teams(&self, target: &Target) -> (i64, i64) {
        let neighbours =
            (i64::from(target.subgroup_size) / self.part_stride()).clamp(1, self.parts);
        (neighbours, self.parts / neighbours)
    }

    /// The rows and the columns that a thread takes in one step.
    pub fn points_in_a_step(&self) -> [i64; 2] {
        match self.layout {
            Layout::Rows => [self.rows, self.vector],
            Layout::Columns => [self.vector, 1],
        }
    }
}

impl Kind for Facts {
    type Config = Config;

    const IS_RANKED: bool = true;

    fn of(group: &Group, _: &Target) -> Option<Self> {
        if group.is_elementwise() || group.contraction.is_some() || group.sort.is_some() {
            return None;
        }
        let (terms, accesses) = (Parts::of(group.terms()), leading_accesses(group));
        let accesses: Vec<_> = accesses.iter().map(|(it, at)| (it, at.clone())).collect();
        let layout = Layout::of(
            accesses.iter().map(|(_, offset)| offset.clone()),
            &group.rows,
            &group.columns,
        );
        let along = match layout {
            Layout::Rows => &group.columns,
            Layout::Columns => &group.rows,
        };
        let streams = Streams::along(along, accesses);
        let suits =
            |&width: &i64| volume(along).is_multiple_of(width) && streams.are_mostly_whole(width);
        let unpacks = terms.has_unpacking() && group.scan.is_none();
        let mut widest = streams.widths().next().unwrap_or(1);
        if unpacks {
            widest = widest.max(HALVES_IN_A_WORD);
        }
        let mut vector = halvings(widest).find(suits).unwrap_or(1);
        let term_bytes = group.terms().map(|term| term.ty().bytes()).sum();
        if layout == Layout::Columns {
            // Each result of each thread may need a place in shared memory.
            vector = vector.min(match term_bytes {
                ..=4 if unpacks => HALVES_IN_A_WORD,
                ..=16 => 4,
                _ => 1,
            });
        }
        let scan = group.scan.as_ref().map(|scan| &scan.by);
        let pieces = scan.and_then(|scan| scan.pieces()?.count.as_constant());
        let length = group.span().as_constant();
        let stores_columns = group.stores.iter().any(|store| !store.once_per_row);
        Some(Self {
            repeated_loads: repeated_loads(group),
            last_pass: match scan.map(|scan| &scan.order) {
                None => LastPass::Stores,
                Some(Order::Any(_, None)) => LastPass::Scans,
                Some(Order::Any(_, Some(_))) => LastPass::ScansAPiece,
                Some(Order::AsWritten(_)) => LastPass::ScansInOrder,
            },
            layout,
            vector,
            unpacks,
            sharing_rows: sharing_rows(group),
            results: estimate(&group.rows).saturating_mul(pieces.unwrap_or(1)),
            length: length.unwrap_or_else(|| estimate(&group.columns)).max(1),
            is_static: length.is_some(),
            passes: group.reductions.len() + usize::from(stores_columns),
            term_bytes,
            bytes: least_bytes(group),
        })
    }

    /// The rule's choice, and those that differ from it in one way.
    fn candidates(&self, target: &Target) -> Vec<Config> {
        let best = self.by_rule(self.layout, self.vector, target);
        let with_parts = |parts: i64| {
            let threads = best.threads.max(parts);
            self.with_steps(
                Config {
                    threads,
                    parts,
                    ..best
                },
                target,
            )
        };
        let across = match self.layout {
            Layout::Rows => Layout::Columns,
            Layout::Columns => Layout::Rows,
        };
        let mut all = vec![best, self.with_steps(Config { rows: 1, ..best }, target)];
        all.extend([2 * best.parts, div_ceil(best.parts, 2), 1].map(with_parts));
        all.extend([self.layout, across].map(|layout| self.by_rule(layout, 1, target)));
        all.extend([uncached(best), self.looped(best, target)]);
        all.extend(self.unrolled(best));
        all
    }

    fn validate(&self, config: &Config, target: &Target) -> Result<(), Refusal> {
        fits_block(config.threads, target)?;
        if self.last_pass == LastPass::ScansInOrder {
            at_most(
                config.parts,
                1,
                "threads for a row that is scanned in order",
            )?;
        }
        if let Steps::Unrolled(steps) = config.steps {
            let elements = steps.saturating_mul(config.vector * config.rows);
            at_most(elements, 128, "elements in a thread's registers")?;
            // For RDNA, LLVM widens what every term needs as soon as it is loaded.
            if config.rows > 1 && target.rdna_generation().is_some() {
                at_most(
                    elements * self.term_bytes,
                    512,
                    "bytes of terms in a thread",
                )?;
            }
        }
        let totals = self.mailbox_bytes(config, target);
        fits_static_shared(totals, target)?;
        let cached = config.cached_steps * config.threads * config.vector;
        fits_shared(totals + cached * self.repeated_bytes(), target)
    }

    fn cost(&self, config: &Config, target: &Target) -> Time {
        let (Steps::Unrolled(at_once) | Steps::Looped(at_once)) = config.steps;
        let steps = self.own_steps(config);
        let kept = match config.steps {
            Steps::Unrolled(_) => 1.0,
            Steps::Looped(_) => config.cached_steps.min(steps) as f64 / steps as f64,
        };
        let rereads = self.passes.saturating_sub(1) as f64 * (1.0 - kept);
        let elements = self.results as f64 * self.length as f64;
        let mut bytes = self.bytes + rereads * elements * self.repeated_bytes() as f64;
        if config.layout != self.layout {
            bytes += elements * SECTOR_BYTES as f64;
        }
        let units = div_ceil(self.results, config.points_in_a_step()[0]);
        let waits = div_ceil(steps, at_once) as f64 * (1.0 + rereads);
        Time::streaming(bytes, units as f64 * config.parts as f64, waits, target)
    }

    fn block(&self, config: &Config, target: &Target) -> Option<Block> {
        let is_plain = self.last_pass == LastPass::Stores && config.cached_steps == 0;
        is_plain.then(|| Block {
            static_bytes: self.mailbox_bytes(config, target),
            ..Block::of(config.threads)
        })
    }

    fn name(&self, config: &Config) -> &'static str {
        match (self.last_pass, config.layout) {
            (LastPass::Stores, Layout::Rows) => "rows",
            (LastPass::Stores, Layout::Columns) => "columns",
            _ => "scan",
        }
    }

    fn describe(&self, config: &Config) -> String {
        let Config { parts, vector, .. } = *config;
        let noun = if parts == 1 { "thread" } else { "threads" };
        let steps = match config.steps {
            Steps::Unrolled(steps) => format!("{steps} x vector {vector} in registers"),
            Steps::Looped(steps) => format!("loop of {steps} x vector {vector}"),
        };
        let cache = match config.cached_steps {
            0 => "",
            _ => ", kept in shared memory",
        };
        match config.rows {
            1 => format!("{parts} {noun} a result, {steps}{cache}"),
            rows => format!("{parts} {noun} for {rows} results, {steps}"),
        }
    }
}

/// In a matrix times a vector, the vector is then a fifth of what is loaded, and not half.
fn sharing_rows(group: &Group) -> i64 {
    const MATRIX_ROWS: usize = 4;
    let innermost = group.rows.iter().rfind(|var| !var.extent.is(1));
    let terms = Parts::of(group.terms());
    let used = terms.loads().map(|(_, offset)| Parts::of_index(&offset));
    let (matrices, vectors): (Vec<_>, Vec<_>) = used
        .filter(|parts| parts.uses_any(&group.columns))
        .partition(|parts| innermost.is_some_and(|var| parts.vars.contains(var)));
    let has_one_pass = group.scan.is_none() && group.stores.iter().all(|store| store.once_per_row);
    match has_one_pass && !vectors.is_empty() && !matrices.is_empty() {
        true => (MATRIX_ROWS / matrices.len().next_power_of_two()).max(1) as i64,
        false => 1,
    }
}

/// The accesses that a kernel is laid out for: those of its terms, or if no term moves with the
/// columns, as in the gradient of a cross-entropy, those of its last pass.
fn leading_accesses(group: &Group) -> Vec<(Tensor, Index)> {
    let loads = |parts: Parts| Vec::from_iter(parts.loads().map(|(it, at)| (it.clone(), at)));
    let stores = Vec::from_iter(group.stores.iter().filter(|store| !store.once_per_row));
    let mut accesses = loads(Parts::of(group.terms()));
    let moves = |(_, offset): &(_, Index)| Parts::of_index(offset).uses_any(&group.columns);
    let follows_stores = !stores.is_empty() && !accesses.iter().any(moves);
    if follows_stores {
        accesses = loads(Parts::of(stores.iter().map(|store| &store.value)));
    }
    // A scan stores as much as it loads.
    if follows_stores || group.scan.is_some() {
        accesses.extend(
            stores
                .iter()
                .map(|it| (it.tensor.clone(), it.offset.clone())),
        );
    }
    accesses
}

impl Facts {
    /// How many steps a thread takes through its share of a row.
    fn own_steps(&self, config: &Config) -> i64 {
        div_ceil(self.length, config.parts * config.points_in_a_step()[1])
    }

    /// The subgroups that share a row leave their totals in shared memory.
    fn mailbox_bytes(&self, config: &Config, target: &Target) -> i64 {
        let (neighbours, subgroups) = config.teams(target);
        let exchanges = match (subgroups, self.last_pass) {
            (1, _) => 0,
            (_, LastPass::ScansAPiece) => 2,
            _ => 1,
        };
        let places = config.threads / neighbours * config.points_in_a_step()[0];
        exchanges * places * self.term_bytes
    }

    fn repeated_bytes(&self) -> i64 {
        self.repeated_loads
            .iter()
            .map(|load| load.ty().bytes())
            .sum()
    }
}
