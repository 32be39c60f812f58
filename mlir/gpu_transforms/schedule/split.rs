//! Chooses whether a reduction is split across blocks, and into what pieces.

use drykiln_target::Target;

use super::{Layout, div_ceil, estimate};
use crate::{
    algebra::{Index, volume},
    program::Stage,
};

/// `pieces` pieces of `length` steps, of which the last may overhang.
pub struct Split {
    pub pieces: i64,
    pub length: Index,
    /// Whether the pieces of one result lie side by side in memory.
    pub along_rows: bool,
}

/// What one block of the unsplit kernel would do well.
struct Grain {
    results: i64,
    /// The shortest piece worth a second launch.
    steps: i64,
    /// A piece's length is a multiple of this, which keeps accesses aligned.
    multiple: i64,
}

/// `is_reread` tells whether the rows are read again beside their results: one kernel then saves
/// more than a split would gain, unless they are very long.
pub fn split(stage: &Stage, is_reread: impl FnOnce() -> bool, target: &Target) -> Option<Split> {
    const VERY_LONG: i64 = 1 << 15;
    if stage.attention().is_some() {
        return None;
    }
    let layout = Layout::of(&stage.parts(), &stage.axes, stage.reduced());
    let is_product = stage.as_contraction().is_some();
    let (results, steps, multiple) = match layout {
        _ if is_product => (2048, 1024, 64),
        Layout::Rows => (1, 4096, 256),
        Layout::Columns => (32, 128, 8),
    };
    let grain = Grain {
        results,
        steps,
        multiple,
    };
    let multiprocessors = i64::from(target.multiprocessors);
    let blocks = div_ceil(estimate(&stage.axes), grain.results);
    let total = volume(stage.reduced());
    let known = total.as_constant();
    let most = known.map_or(i64::MAX, |total| total / grain.steps);
    let pieces = div_ceil(4 * multiprocessors, blocks).min(most);
    let is_static = volume(&stage.axes).as_constant().is_some();
    if blocks >= multiprocessors || pieces < 4 || !is_static || (is_product && known.is_none()) {
        return None;
    }
    if known.is_none_or(|total| total <= VERY_LONG) && !is_product && is_reread() {
        return None;
    }
    let length = total.div_ceil(pieces * grain.multiple).as_size() * grain.multiple;
    Some(Split {
        pieces: known
            .zip(length.as_constant())
            .map_or(pieces, |(all, one)| div_ceil(all, one)),
        length,
        along_rows: layout == Layout::Rows && !is_product,
    })
}
