//! What the schedules of matrix products share: their sizes, and the time of their tiles.

use drykiln_target::Target;

use super::{
    cost::{Time, least_bytes},
    factor::Loader,
    sizes::{div_ceil, estimate},
};
use crate::{
    algebra::volume,
    fuse::{Band, Group},
    program::Contraction,
};

/// The shared memory that alignment, barriers and tensor maps may take.
pub const SPARE_BYTES: i64 = 2560;
/// Those that a thread's sums and loads may take. Fragments and addresses need the rest of the 255.
pub const MOST_REGISTERS: i64 = 200;

pub struct Sizes {
    pub batch: i64,
    pub rows: i64,
    pub columns: i64,
    pub k: i64,
}

impl Sizes {
    pub fn of(contraction: &Contraction) -> Self {
        Self {
            batch: estimate(&contraction.batch),
            rows: estimate(&contraction.rows),
            columns: estimate(&contraction.columns),
            k: estimate(&contraction.k),
        }
    }

    /// How many multiplications it takes.
    pub fn products(&self) -> f64 {
        let sizes = [self.batch, self.rows, self.columns, self.k];
        sizes.map(|size| size as f64).iter().product()
    }

    pub fn tiles(&self, [rows, columns]: [i64; 2]) -> f64 {
        let counts = [
            self.batch,
            div_ceil(self.rows, rows),
            div_ceil(self.columns, columns),
        ];
        counts.map(|count| count as f64).iter().product()
    }

    /// How many tiles the busiest multiprocessor gets.
    pub fn waves(&self, tile: [i64; 2], target: &Target) -> f64 {
        (self.tiles(tile) / f64::from(target.multiprocessors)).ceil()
    }
}

/// How much a plain product computes and moves.
pub struct Work {
    pub sizes: Sizes,
    pub bytes: f64,
    /// How many right factors it has.
    pub siblings: i64,
}

impl Work {
    /// With the product, if `group` is one and is not attention.
    pub fn of(group: &Group) -> Option<(Self, &Contraction)> {
        let product = group
            .contraction
            .as_ref()
            .filter(|_| group.attention.is_none())?;
        let (mut sizes, bytes) = (Sizes::of(product), least_bytes(group));
        if let Some(Band {
            lines,
            typical: Some(typical),
            ..
        }) = &group.band
        {
            let sides = [
                (&product.rows, &mut sizes.rows),
                (&product.columns, &mut sizes.columns),
            ];
            for (_, size) in sides.into_iter().filter(|(vars, _)| volume(vars) == *lines) {
                *size = *typical;
            }
        }
        let siblings = product.rights().count() as i64;
        Some((
            Self {
                sizes,
                bytes,
                siblings,
            },
            product,
        ))
    }

    /// `rate` is that of 16-bit factors. Those of other widths take time in proportion.
    pub fn on_matrix_units(
        &self,
        tile: [i64; 2],
        factor_bytes: i64,
        rate: f64,
        target: &Target,
    ) -> Time {
        let seconds = self.sizes.waves(tile, target) * self.tile_seconds(tile, factor_bytes, rate);
        Time::computing(self.bytes, seconds, target)
    }

    /// Of one tile's products.
    pub fn tile_seconds(&self, [rows, columns]: [i64; 2], factor_bytes: i64, rate: f64) -> f64 {
        let columns = columns * self.siblings;
        // Loading a row or a column costs about as much as this many products with it.
        let step = (rows * columns + 48 * (rows + columns)) as f64;
        step * self.sizes.k as f64 * factor_bytes as f64 / 2.0 / rate
    }

    pub fn describe_tiles(&self, [rows, columns]: [i64; 2], tile_k: i64) -> String {
        match self.siblings {
            1 => format!("{rows}x{columns}x{tile_k} tiles"),
            count => format!("{rows}x{columns}x{tile_k} tiles of {count} products"),
        }
    }
}

pub fn describe_loaders(loaders: impl Iterator<Item = Loader>, stages: i64) -> String {
    let mut loaders = Vec::from_iter(loaders);
    loaders.sort_by(|a, b| b.cmp(a));
    loaders.dedup();
    let name = |loader: &Loader| match loader {
        Loader::Registers => "staged in registers",
        Loader::CpAsync => "cp.async",
        Loader::Tma => "TMA",
    };
    let names = Vec::from_iter(loaders.iter().map(name)).join(" and ");
    match loaders[0] >= Loader::CpAsync {
        true => format!("{names}, {stages} stages"),
        false => names,
    }
}

/// The lines and the steps of K that a thread copies together, if the lines are contiguous and the
/// tile is K-major. It turns the patch in its registers. `chunk` elements make a whole access.
pub fn turned_patch(chunk: i64) -> [i64; 2] {
    [(chunk / 2).max(4), 4]
}
