//! Runs decoded kernels.
//!
//! Blocks are spread over host threads (`grid`). The warps of a block take turns, in order
//! (`block`). A warp runs the lanes that stand at one instruction together (`warp`).

mod access;
mod barrier;
mod block;
mod context;
mod frame;
mod grid;
mod observe;
mod path;
mod registers;
pub mod simd;
mod warp;

pub use access::{Access, Address, Addresses, Region, Span};
pub use barrier::{Arrival, BARRIERS};
pub use context::{Actor, Context, Outcome, Trap, Wait};
pub use grid::Grid;
pub(crate) use registers::lane_table;
pub use registers::{
    ALL_LANES, Mask, Reg, Registers, Row, Slot, Value, each_lane, has_lane, mask_of, per_lane,
};
pub use simd::{Routine, Simd, Work};
