//! Splits an axis that a factor reads only as `i / g`, as it does repeated key heads or the groups
//! of a convolution.
//!
//! The product then has the members of a group among its rows, and they share that factor's tile.

use rustc_hash::FxHashSet;

use super::{Moved, move_elements};
use crate::{
    algebra::{Expr, Index, Names, Parts, Rewriter, Tensor, Var, replaced},
    program::Stage,
};

pub fn split_shared_axes(
    stages: Vec<Stage>,
    results: &FxHashSet<Tensor>,
    names: &Names,
) -> Vec<Stage> {
    let mut needed = results.clone();
    needed.extend(stages.iter().filter_map(Stage::base).cloned());
    let factors = stages.iter().filter_map(factors).flatten();
    let factors: FxHashSet<Tensor> = Parts::of(factors).tensors().cloned().collect();

    move_elements(stages, results, |stage| {
        let output = &stage.outputs[0];
        let split = match stage.is_map() {
            // A factor that is scaled or cast after it is repeated is computed once for a group.
            true if factors.contains(output) && !needed.contains(output) => {
                Split::find(&stage.axes, &stage.values[0], names)
            }
            true => None,
            false => of_product(stage, names),
        };
        Some(split?.apply(stage.clone(), names))
    })
}

/// Those of a sum of products.
fn factors(stage: &Stage) -> Option<[&Expr; 2]> {
    let (_, factors) = stage.values[0].as_factors()?;
    stage.reduction()?.combiner.is_sum().then_some(factors)
}

fn of_product(stage: &Stage, names: &Names) -> Option<Split> {
    let factors = factors(stage)?;
    [[0, 1], [1, 0]].into_iter().find_map(|[shared, other]| {
        let axes = stage.axes_of(&Parts::of([factors[other]]));
        let axes: Vec<Var> = (axes.into_iter().filter(|it| stage.axes.contains(it))).collect();
        let split = Split::find(&axes, factors[shared], names)?;
        split.varies(factors[other]).then_some(split)
    })
}

/// `axis` is `group * size + member`, where `size` is the extent of `member`.
struct Split {
    axis: Var,
    group: Var,
    member: Var,
}

impl Split {
    /// The largest groups along one of `axes` within which `expr` is the same.
    fn find(axes: &[Var], expr: &Expr, names: &Names) -> Option<Self> {
        let parts = Parts::of([expr]);
        let mut sizes: Vec<&Index> = parts.quotients().map(|[_, divisor]| divisor).collect();
        sizes.sort_by_key(|size| std::cmp::Reverse(size.as_constant()));
        sizes.dedup();
        sizes.into_iter().find_map(|size| {
            let mut read = axes.iter().filter(|axis| parts.vars.contains(axis));
            read.find_map(|axis| {
                let (groups, rest) = axis.extent.div_rem(size);
                let split = rest.is(0).then(|| Self {
                    axis: axis.clone(),
                    group: names.var(groups),
                    member: names.var(size),
                })?;
                (!split.varies(expr)).then_some(split)
            })
        })
    }

    fn rewriter(&self) -> Rewriter<'static> {
        let position = &self.member.extent * &self.group + &self.member;
        Rewriter::with(&self.axis, position)
    }

    /// Whether `expr` differs between the members of a group.
    fn varies(&self, expr: &Expr) -> bool {
        let split = self.rewriter().expr(expr);
        Parts::of([&split]).vars.contains(&self.member)
    }

    /// A map has no need of the members.
    fn apply(&self, stage: Stage, names: &Names) -> Moved {
        let new = [self.group.clone(), self.member.clone()];
        let new = &new[..if stage.is_map() { 1 } else { 2 }];
        let axes = replaced(&stage.axes, &self.axis, new);
        let mut stage = Stage::new(names, stage.origin, axes, stage.values, stage.kind);
        stage.rewrite(&mut self.rewriter());

        let (group, member) = Index::from(&self.axis).div_rem(&self.member.extent);
        let mut at_axis = Rewriter::at(new, &[group, member]);
        let position = (stage.axes.iter().map(|axis| at_axis.index(&axis.into()))).collect();
        Moved { stage, position }
    }
}
