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

/// `is_reread` tells whether the rows are read again beside their results: one kernel then saves
/// more than a split would gain, unless they are very long.
pub fn split(stage: &Stage, is_reread: impl FnOnce() -> bool, target: &Target) -> Option<Split> {
    const VERY_LONG: i64 = 1 << 16;
    if stage.attention().is_some() {
        return None;
    }
    let layout = Layout::of(&stage.parts(), &stage.axes, stage.reduced());
    let is_product = stage.as_contraction().is_some();
    // The results that one block of the unsplit kernel does well, the shortest piece that is worth a
    // second launch, and the multiple of steps that keeps a piece's accesses aligned.
    let (block_results, least_steps, multiple) = match layout {
        _ if is_product => (2048, 1024, 64),
        Layout::Rows => (1, 4096, 256),
        Layout::Columns => (32, 128, 8),
    };
    let multiprocessors = i64::from(target.multiprocessors);
    let blocks = div_ceil(estimate(&stage.axes), block_results);
    let total = volume(stage.reduced());
    let known = total.as_constant();
    let most = known.map_or(i64::MAX, |total| total / least_steps);
    let pieces = div_ceil(4 * multiprocessors, blocks).min(most);
    let is_static = volume(&stage.axes).as_constant().is_some();
    if blocks >= multiprocessors || pieces < 4 || !is_static || (is_product && known.is_none()) {
        return None;
    }
    if known.is_none_or(|total| total <= VERY_LONG) && !is_product && is_reread() {
        return None;
    }
    let length = total.div_ceil(pieces * multiple).as_size() * multiple;
    Some(Split {
        pieces: known
            .zip(length.as_constant())
            .map_or(pieces, |(all, one)| div_ceil(all, one)),
        length,
        along_rows: layout == Layout::Rows && !is_product,
    })
}
