//! Moves the checks that need only a call's arguments to its first launches.
//!
//! A caller that must hear of a failure waits for the last kernel that can fail. In a decode step
//! that would be the last layer's, which checks its place in the cache. With the checks made first,
//! the host prepares the next step while the device works.

use drykiln_target::{Backend, Target};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    algebra::{Expr, Names, Node, Origin, Parts, Rewriter, Tensor, Var, volume},
    fuse::{Group, Store},
};

/// A shorter call is not worth one more launch.
const FEWEST_KERNELS: usize = 16;
/// The checks in this first part of the kernels are early enough.
const EARLY_PART: usize = 8;
/// A check of so many points takes no longer than its launch.
const MOST_POINTS: i64 = 1 << 16;
/// Of the checks of single values that share a kernel.
const MOST_SCALARS: usize = 16;

/// The groups to launch before all of `groups`, whose own checks they make.
pub fn check_early(groups: &mut [Group], names: &Names, target: &Target) -> Vec<Group> {
    // Only on a stream does the host go on while kernels run.
    if groups.len() < FEWEST_KERNELS
        || !matches!(target.backend(), Backend::Nvptx | Backend::Amdgpu)
    {
        return Vec::new();
    }
    let mut first_writers = FxHashMap::default();
    for (place, group) in groups.iter().enumerate().rev() {
        first_writers.extend(group.stores.iter().map(|it| (it.tensor.clone(), place)));
    }
    let (count, early) = (groups.len(), groups.len() / EARLY_PART);
    let movable = |place: usize| {
        let is_written = |it: &Tensor| first_writers.get(it).is_some_and(|&first| first < place);
        checks_of(&groups[place], is_written, names)
    };
    let mut checks = Vec::from_iter((early..count).rev().map_while(movable));
    if checks.len() < count / 2 {
        return Vec::new();
    }
    checks.reverse();

    for (group, checks) in groups[count - checks.len()..].iter_mut().zip(&checks) {
        group.is_checked_early = !checks.is_empty();
    }

    let mut seen = FxHashSet::default();
    let distinct = checks
        .iter()
        .flatten()
        .filter(|it| seen.insert(&it.condition));
    let (scalars, others): (Vec<_>, Vec<_>) = distinct.partition(|it| it.vars.is_empty());
    let batches = others.chunks(1).chain(scalars.chunks(MOST_SCALARS));
    batches.map(|checks| checker(checks, names)).collect()
}

struct Check {
    condition: Expr,
    message: String,
    origin: Origin,
    vars: Vec<Var>,
}

/// All of a group's checks, if it makes each at every point, on nothing that `is_written` before it.
fn checks_of(
    group: &Group,
    is_written: impl Fn(&Tensor) -> bool,
    names: &Names,
) -> Option<Vec<Check>> {
    let offsets = Vec::from_iter(group.stores.iter().map(|it| Expr::from(&it.offset)));
    let combined = group.reductions.iter().flat_map(|it| it.combiner.exprs());
    let roots = Vec::from_iter(group.exprs().chain(combined).cloned().chain(offsets));
    if !Parts::of(&roots).may_fail() {
        return Some(Vec::new());
    }
    let loops = [&group.rows[..], &group.columns].concat();
    let visits_every_point = group.attention.is_none()
        && group
            .stores
            .iter()
            .all(|it| it.guard.as_boolean() == Some(true))
        && volume(&loops).as_constant() > Some(0);
    visits_every_point.then_some(())?;

    let (mut checks, mut guards, mut values) = (Vec::new(), Vec::new(), Vec::new());
    for expr in Parts::unconditional(&roots).exprs {
        let Node::If {
            condition,
            then,
            otherwise,
        } = expr.node()
        else {
            continue;
        };
        let Node::Fail(message, origin) = otherwise.node() else {
            continue;
        };
        let parts = Parts::of([condition]);
        let vars = parts.vars_in_order();
        let needs_only_arguments = !parts.has_placeholder()
            && !parts.tensors().any(&is_written)
            && vars.iter().all(|var| loops.contains(var));
        (needs_only_arguments && volume(&vars).is_always_below(MOST_POINTS + 1)).then_some(())?;
        checks.push(Check {
            condition: condition.clone(),
            message: message.to_string(),
            origin: *origin,
            vars,
        });
        values.push(then.clone());
        guards.push(expr);
    }
    // What is left can fail only under some condition.
    let unguarded = Expr::placeholders(names.id(), &guards);
    let rest = Rewriter::default()
        .replacing(&guards, &unguarded)
        .exprs(&[roots, values].concat());
    (!Parts::of(&rest).may_fail()).then_some(checks)
}

/// For checks with the same variables. It stores whether they pass, though nothing reads that.
fn checker(checks: &[&Check], names: &Names) -> Group {
    // Each is made only if those before it pass, so the first failure is the one reported.
    let before = |later, it: &&Check| it.condition.guard(later, &it.message, it.origin);
    let all = checks.iter().rfold(Expr::boolean(true), before);
    let (store, _) = Store::partial(names, &checks[0].vars, &all);
    Group::of_store(checks[0].vars.clone(), store, checks[0].origin)
}
