//! Writes scheduled groups as kernels in the gpu dialect, and the host code that launches them.

mod code;
mod elementwise;
mod host;
mod kernel;
mod output;
mod point;
mod product;
mod reduction;
mod transpose;

use drykiln_target::Target;

pub use host::emit_function;
pub use output::Output;

use self::{code::Code, kernel::Launch};
use crate::{fuse::Group, schedule::Schedule};

fn kernel_body(code: &mut Code, group: &Group, schedule: &Schedule, target: &Target) -> Launch {
    let product = || {
        let contraction = group.contraction.as_ref();
        (
            group,
            contraction.expect("only a product is given a product's schedule"),
        )
    };
    match schedule {
        Schedule::Elementwise(schedule) => elementwise::emit(code, group, schedule, target),
        Schedule::Transpose(schedule) => transpose::emit(code, group, schedule, target),
        Schedule::Reduction(schedule) => reduction::emit(code, group, schedule, target),
        Schedule::SharedTile(schedule) => {
            product::shared_tile::emit(code, product(), schedule, target)
        }
        Schedule::RegisterTile(schedule) => {
            product::register_tile::emit(code, product(), schedule, target)
        }
    }
}
