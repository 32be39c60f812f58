//! Programmatic dependent launch: a kernel starts while the one before it is ending.
//!
//! Every thread waits for that kernel before it touches memory, and only then lets the next one
//! start. So at most two kernels overlap, and one that has ended has seen the end of all before it.
//! In a plain launch these instructions do nothing.

use drykiln_target::Target;
use rustc_hash::FxHashSet;

use super::{
    code::Code,
    kernel::{Launch, id},
    point::Point,
    product::ptx::{self, LINE_BYTES},
};
use crate::{
    algebra::{Index, Parts, Tensor, Var, volume},
    fuse::Group,
};

const SIGNAL: &str = "griddepcontrol.launch_dependents;";

/// About what memory delivers between the end of one kernel and the first loads of the next.
const PREFETCHED_BYTES: i64 = 8 << 20;
/// What may pass through L2 before the next kernel's prefetched lines are at risk.
const HARMLESS_BYTES: i64 = 16 << 20;
/// A smaller operand is not worth a prefetch.
const LEAST_BYTES: i64 = 256 << 10;
const MOST_PREFETCHES_OF_A_THREAD: i64 = 4;
const THREADS_ON_A_MULTIPROCESSOR: i64 = 2048;

/// Completes the kernel in `code`, which computes `groups`. The call's kernels write `written`.
pub fn allow(
    code: &mut Code,
    groups: &[Group],
    launch: &Launch,
    written: &FxHashSet<Tensor>,
    target: &Target,
) {
    let waves = Waves::of(launch, target);
    let inputs = groups.iter().flat_map(|group| &group.inputs);
    let read: i64 = inputs.filter_map(bytes).sum();
    let is_brief = waves.in_one(read) <= HARMLESS_BYTES;
    if !is_brief {
        code.after_loops(|code| waves.signal(code));
    }
    code.before_all(|code| {
        // The first group's blocks are the first to run.
        let weights = Weights::of(&groups[0], written);
        let total = weights.iter().map(|it| it.bytes).sum();
        for weights in &weights {
            weights.prefetch(code, &waves, total);
        }
        ptx::run(code, "griddepcontrol.wait;", &[]);
        if is_brief {
            waves.signal(code);
        }
    });
}

fn bytes(tensor: &Tensor) -> Option<i64> {
    (tensor.count().as_constant()).map(|count| count.saturating_mul(tensor.element.bytes()))
}

/// How a grid's blocks take turns on the chip.
struct Waves<'a> {
    launch: &'a Launch,
    /// For a dynamic grid, a guess.
    blocks: i64,
    /// The most that run at once.
    resident: i64,
}

impl<'a> Waves<'a> {
    fn of(launch: &'a Launch, target: &Target) -> Self {
        let multiprocessors = i64::from(target.multiprocessors);
        let each = match launch.owns_multiprocessor {
            true => 1,
            false => THREADS_ON_A_MULTIPROCESSOR / launch.threads,
        };
        let blocks = launch.grid[0].as_constant().unwrap_or(multiprocessors);
        Self {
            launch,
            blocks: blocks.max(1),
            resident: multiprocessors * each,
        }
    }

    /// One wave's share of `all`.
    fn in_one(&self, all: i64) -> i64 {
        share(all, self.resident, self.blocks)
    }

    /// The next kernel starts when each block has signalled or ended. A signal has its cost, so
    /// those that will have ended anyway give none.
    fn signal(&self, code: &mut Code) {
        let blocks = &self.launch.grid[0];
        let block = id(code, "gpu.block_id", "x", blocks);
        let is_in_last_wave = (blocks - &block).below(self.resident + 1);
        code.when(&is_in_last_wave, |code| ptx::run(code, SIGNAL, &[]));
    }
}

/// `part / whole` of `all`, rounded up, and no more than all.
fn share(all: i64, part: i64, whole: i64) -> i64 {
    let scaled = all as u128 * part.min(whole) as u128;
    scaled.div_ceil(whole as u128) as i64
}

/// A large factor of a sum of products, which no kernel of the call writes.
struct Weights {
    tensor: Tensor,
    bytes: i64,
    offset: Index,
    /// The loops that it varies along: those that are kept, and those that are summed.
    axes: [Vec<Var>; 2],
}

impl Weights {
    fn of(group: &Group, written: &FxHashSet<Tensor>) -> Vec<Self> {
        // Attention may skip most of its keys.
        let sums = (group.reductions.iter()).filter(|it| it.combiner.is_sums());
        let sums = sums.filter(|_| group.attention.is_none());
        let mut found = Vec::<Self>::new();
        for term in sums.flat_map(|sum| &sum.terms) {
            let parts = Parts::unconditional([term]);
            let is_product = term.as_op().is_some() && parts.loads().nth(1).is_some();
            for (tensor, offset) in parts.loads().filter(|_| is_product) {
                let is_known = |it: &Self| it.tensor == *tensor && it.offset == offset;
                let is_new = !written.contains(tensor) && !found.iter().any(is_known);
                found.extend(Self::new(group, tensor, offset).filter(|_| is_new));
            }
        }
        found
    }

    fn new(group: &Group, tensor: &Tensor, offset: Index) -> Option<Self> {
        let parts = Parts::of_index(&offset);
        let is_computed = parts.loads().next().is_some() || parts.has_placeholder();
        let used = |vars: &Vec<Var>| {
            let used = vars.iter().filter(|&var| parts.vars.contains(var));
            used.cloned().collect()
        };
        let axes: [Vec<Var>; 2] = [&group.rows, &group.columns].map(used);
        // Siblings may each read a part of one tensor.
        let reached = volume(&axes[0]) * volume(&axes[1]) * tensor.element.bytes();
        let bytes = bytes(tensor).min(reached.as_constant());
        Some(Self {
            tensor: tensor.clone(),
            bytes: bytes.filter(|&bytes| bytes >= LEAST_BYTES && !is_computed)?,
            axes,
            offset,
        })
    }

    fn offset_at(&self, [kept, summed]: &[Index; 2]) -> Index {
        let point = Point::at(&self.axes[0], kept).and(&Point::at(&self.axes[1], summed));
        point.index(&self.offset)
    }

    /// How many steps along an axis of this `extent` stay in a line, if it is contiguous.
    fn steps_in_a_line(&self, axis: usize, extent: i64) -> Option<i64> {
        let distance = |steps: i64| {
            let there = [0, 1].map(|it| Index::from(if it == axis { steps } else { 0 }));
            (self.offset_at(&there) - self.offset_at(&[0.into(), 0.into()])).as_constant()
        };
        // Several steps may share an element: two for 4-bit weights, and a whole group for a scale.
        let mut trials = (1..62).map(|bit| 1 << bit).take_while(|&it| it < extent);
        let steps = trials.find(|&steps| distance(steps) != Some(0))?;
        let elements = distance(steps).filter(|elements| (1..=steps).contains(elements))?;
        Some(LINE_BYTES / self.tensor.element.bytes() * steps / elements)
    }

    /// Asks L2 for the start of each sum of the first wave. All such weights have `total` bytes.
    fn prefetch(&self, code: &mut Code, waves: &Waves, total: i64) -> Option<()> {
        let [kept, summed] = self.axes.each_ref().map(|vars| volume(vars).as_constant());
        let (kept, summed) = (kept?, summed?);
        let (inner, step) = [(1, summed), (0, kept)]
            .into_iter()
            .find_map(|(axis, extent)| Some((axis, self.steps_in_a_line(axis, extent)?)))?;
        let mut wanted = [
            waves.in_one(kept),
            share(summed, PREFETCHED_BYTES, waves.in_one(total)),
        ];
        wanted[inner] = share(wanted[inner], 1, step);

        let (lines, threads) = (wanted[0] * wanted[1], waves.launch.threads);
        let blocks = share(lines, 1, threads).min(waves.blocks);
        let rounds = share(lines, 1, blocks * threads).min(MOST_PREFETCHES_OF_A_THREAD);
        let block = id(code, "gpu.block_id", "x", &waves.launch.grid[0]);
        code.when(&block.below(blocks), |code| {
            let block = id(code, "gpu.block_id", "x", &blocks.into());
            let thread = block * threads + id(code, "gpu.thread_id", "x", &threads.into());
            for round in 0..rounds {
                let line = (&thread + round * blocks * threads).confined(&lines.into());
                let (outer, along) = line.div_rem(wanted[inner]);
                let mut place = [outer, along * step];
                place.swap(1, inner);
                ptx::prefetch(code, &self.tensor, &self.offset_at(&place));
            }
        });
        Some(())
    }
}
