//! Which results TMA may store, and in what boxes.

use super::{strided::Strided, tile_layout::TileLayout};
use crate::{
    algebra::Scalar,
    fuse::{Group, Store},
    program::Contraction,
};

/// A warp stores this many rows at a time through shared memory, from one of two buffers.
const ROWS: i64 = 16;
/// Each needs a tensor map, which every block writes.
const MOST_STORES: usize = 4;

/// What a warp stores at a time of a tile with so many columns.
pub fn stored_tile(columns: i64) -> TileLayout {
    let whole = TileLayout::swizzled(Scalar::I16, [ROWS, columns], true);
    TileLayout::swizzled(Scalar::I16, [ROWS, whole.pitch], true)
}

/// For each of a group's stores, how TMA would see its result, if it may make it.
pub fn stored_by_tma(group: &Group, product: &Contraction) -> Vec<Option<Strided>> {
    let may_be_late = !group.is_in_place() && group.stores.len() <= MOST_STORES;
    let result = |store| as_strided(store, product).filter(|_| may_be_late);
    group.stores.iter().map(result).collect()
}

/// Those of the results of which `tile` is a box.
pub fn in_boxes(results: &[Option<Strided>], tile: TileLayout) -> Vec<Option<&Strided>> {
    let fits = |it: &&Strided| it.box_extents([tile.pitch, tile.rows()]).is_some();
    results.iter().map(|it| it.as_ref().filter(fits)).collect()
}

fn as_strided(store: &Store, product: &Contraction) -> Option<Strided> {
    let sides = [&product.columns[..], &product.rows];
    let strided = Strided::of(&store.tensor, &store.offset, sides, &product.batch)?;
    let is_plain = store.guard.as_boolean() == Some(true)
        && store.tensor.element.bytes() == 2
        && strided.along[0].var.extent.is_multiple_of(8);
    is_plain.then_some(strided)
}
