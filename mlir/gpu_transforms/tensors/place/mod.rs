//! Decides when each kernel runs, and which memory it writes.
//!
//! Work on weights alone moves to the setup, which runs once. In what is left, a tensor takes over
//! the memory of one that it updates, and groups that need nothing of each other are bundled.

mod bundle;
mod early_checks;
mod fixed;
mod in_place;
mod order;
mod overwrite;
mod setup;

#[cfg(test)]
mod tests;

use drykiln_target::Target;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    algebra::{Names, Tensor},
    fuse::{self, Group},
    plan,
    program::{Program, Stage},
};

pub struct Kernels {
    pub setup: Sequence,
    /// What the setup leaves for the calls.
    pub prepared: Vec<Tensor>,
    pub call: Sequence,
}

/// Kernels in the order of their launches.
pub struct Sequence {
    pub groups: Vec<Group>,
    /// How many of them each bundle has.
    lengths: Vec<usize>,
    homes: FxHashMap<Tensor, Tensor>,
}

impl Sequence {
    fn new(
        stages: Vec<Stage>,
        results: &[Tensor],
        donors: &FxHashMap<Tensor, Tensor>,
        (names, target): (&Names, &Target),
    ) -> Self {
        let kept: FxHashSet<_> = results.iter().cloned().collect();
        let groups = fuse::into_groups(stages, kept, donors.values().cloned().collect(), names);
        let groups = plan::split_groups(groups, names, target);
        let groups = plan::fuse_prologues(groups, results, target);
        let (groups, homes) = in_place::update_in_place(groups, results, donors);
        let bundles = bundle::bundle(groups, &homes).into_iter();
        let bundles = Vec::from_iter(bundles.flat_map(|bundle| plan::in_bands(bundle, target)));
        Self {
            lengths: bundles.iter().map(Vec::len).collect(),
            groups: bundles.into_iter().flatten().collect(),
            homes,
        }
    }

    /// With launches ahead of all others for the checks that can be made there.
    fn checked_early(mut self, (names, target): (&Names, &Target)) -> Self {
        let checkers = early_checks::check_early(&mut self.groups, names, target);
        self.lengths.splice(..0, checkers.iter().map(|_| 1));
        self.groups.splice(..0, checkers);
        self
    }

    /// The groups, in runs that may each be one launch.
    pub fn bundles(&self) -> impl Iterator<Item = &[Group]> {
        let mut rest = &self.groups[..];
        (self.lengths.iter()).filter_map(move |&length| rest.split_off(..length))
    }

    /// The first tensor to have the memory that `tensor` has.
    pub fn home<'a>(&'a self, tensor: &'a Tensor) -> &'a Tensor {
        self.homes.get(tensor).unwrap_or(tensor)
    }
}

/// Takes the stages of a program that has been planned.
pub fn place(program: &mut Program, target: &Target) -> Kernels {
    let stages = std::mem::take(&mut program.stages);
    let divided = setup::divide(stages, program);
    let results: Vec<_> = program.results.iter().map(|r| r.tensor.clone()).collect();
    let donors = program.results.iter();
    let donors = donors.filter_map(|result| Some((result.tensor.clone(), result.donor.clone()?)));
    let context = (&program.names, target);
    Kernels {
        setup: Sequence::new(
            divided.setup,
            &divided.prepared,
            &FxHashMap::default(),
            context,
        ),
        prepared: divided.prepared,
        call: Sequence::new(divided.call, &results, &donors.collect(), context)
            .checked_early(context),
    }
}
