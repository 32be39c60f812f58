//! Writes scheduled groups as kernels in the gpu dialect, and the executable that launches them.

mod code;
mod elementwise;
mod host;
mod kernel;
mod output;
mod overlap;
mod point;
mod product;
mod reduction;
mod scalars;
mod sort;
mod transpose;
mod trial;
mod window;

use drykiln_target::Target;

pub use host::emit_executable;
pub use output::Output;
pub use trial::emit_trial;

use self::{
    code::Code,
    kernel::{Launch, id},
    product::{attention, kernels, skinny},
};
use crate::{
    fuse::Group,
    schedule::{Candidate, Schedule},
};

/// Gives each group a range of the blocks, in order.
fn kernel_body(
    code: &mut Code,
    groups: &[Group],
    schedules: &[Schedule],
    target: &Target,
) -> Launch {
    let first = |code: &mut Code| group_body(code, &groups[0], &schedules[0], target);
    if groups.len() == 1 {
        return first(code);
    }
    let (then, own) = code.block_of(first);
    let end = &code.first_block + &own.grid[0];
    code.first_block = end.clone();
    let (otherwise, rest) =
        code.block_of(|code| kernel_body(code, &groups[1..], &schedules[1..], target));
    let is_own = id(code, "gpu.block_id", "x", &(&end + &rest.grid[0])).below(end);
    let is_own = code.value(&is_own);
    code.choose(is_own, [then, otherwise]);
    own.followed_by(rest)
}

fn group_body(code: &mut Code, group: &Group, schedule: &Schedule, target: &Target) -> Launch {
    use Candidate::*;
    code.reports_failures = !group.is_checked_early;
    match &schedule.chosen {
        Elementwise(_, config) => elementwise::emit(code, group, config, target),
        Transpose(facts, config) => transpose::emit(code, group, facts, config, target),
        Reduction(facts, config) => reduction::emit(code, group, facts, config, target),
        Window(facts, config) => window::emit(code, group, facts, config, target),
        Sort(_, config) => sort::emit(code, group, config, target),
        Attention(facts, config) => attention::emit(code, group, facts, config, target),
        Skinny(facts, config) => skinny::emit(code, group, facts, config, target),
        FmaTile(facts, config) => kernels::fma_tile(code, group, facts, config, target),
        RegisterTile(_, config) => kernels::register_tile(code, group, config, target),
        WarpTile(facts, config) => kernels::warp_tile(code, group, facts, config, target),
        WarpgroupTile(facts, config) => kernels::warpgroup_tile(code, group, facts, config, target),
    }
}
