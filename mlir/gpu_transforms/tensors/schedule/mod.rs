//! Chooses how a group's work is laid over threads.
//!
//! Each kind of kernel has a module, with the `Facts` that it derives from a group and a `Config`
//! of plain numbers. A [`Schedule`] is a pure function of the group and the target.

pub mod attention;
pub mod elementwise;
pub mod fma_tile;
pub mod reduction;
pub mod register_tile;
pub mod skinny;
pub mod sort;
pub mod transpose;
pub mod warp_tile;
pub mod warpgroup_tile;
pub mod window;

mod candidate;
mod cost;
mod factor;
mod instruction;
mod kind;
mod layout;
mod operand;
mod product;
mod roofline;
mod side_by_side;
mod sizes;
mod streams;
mod strided;
mod tile_layout;
mod tma_store;
mod width;

#[cfg(test)]
mod tests;

use std::fmt;

use drykiln_target::Target;

pub use candidate::{Candidate, Config};
pub use factor::{Factor, Factors, Loader};
pub use instruction::{Family, Instruction};
pub use kind::Refusal;
pub use layout::Layout;
pub use operand::{Input, Operand};
pub use product::{Sizes, turned_patch};
pub use roofline::Roofline;
pub use side_by_side::side_by_side;
pub use sizes::{div_ceil, estimate};
pub use streams::ACCESS_BYTES;
pub use strided::{Axis, Strided};
pub use tile_layout::TileLayout;
pub use width::IndexWidth;

use crate::{
    algebra::Index,
    fuse::{Band, Group},
};

/// All that is decided about a kernel before it is written.
pub struct Schedule {
    pub chosen: Candidate,
    pub width: IndexWidth,
    /// The counts that the host must hold below [`Limits::COUNT`](crate::algebra::Limits::COUNT).
    pub narrow_counts: Vec<Index>,
    band: Option<Band>,
}

impl Schedule {
    /// With the `stored` config if that is one of the group's candidates, and else with the one that
    /// should be fastest. So no numbers reach an emitter but those of a valid candidate.
    pub fn of(group: &Group, target: &Target, stored: Option<Config>) -> Result<Self, Refusal> {
        let is_stored = |candidate: &Candidate| Some(candidate.config()) == stored;
        let candidates = Candidate::all(group, target);
        let chosen = match candidates.iter().find(|candidate| is_stored(candidate)) {
            Some(candidate) => candidate.validate(target).map(|()| candidate)?,
            None => Candidate::fastest(&candidates, target)?,
        };
        let (width, narrow_counts) = IndexWidth::choose(group, target);
        Ok(Self {
            chosen: chosen.clone(),
            width,
            narrow_counts,
            band: group.band.clone(),
        })
    }

    /// Those of one launch, as `drykiln inspect` says them.
    pub fn describe_all(schedules: &[Self]) -> String {
        Vec::from_iter(schedules.iter().map(Self::to_string)).join("; beside ")
    }

    /// A word for the kernel's name.
    pub fn kind(&self) -> &'static str {
        self.chosen.name()
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.chosen.fmt(f)?;
        self.band.iter().try_for_each(|band| write!(f, ", {band}"))
    }
}
