//! Splits an axis that a factor reads only as `i / g`, as it does repeated key heads or the groups
//! of a convolution.
//!
//! The product then has the members of a group among its rows, and they share that factor's tile.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    algebra::{Expr, Index, Names, Node, Parts, Rewriter, Tensor, Var, indices, replaced},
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

    // For the old output of each stage that is split, the map that reads it from the new one.
    let mut views = FxHashMap::<Tensor, Stage>::default();
    let mut split = Vec::new();
    for mut stage in stages {
        if !views.is_empty() && stage.parts().tensors().any(|read| views.contains_key(read)) {
            stage.rewrite(&mut Rewriter::default().with_rule(|expr| {
                let Node::Load(tensor, position) = expr.node() else {
                    return None;
                };
                let view = views.get(tensor)?;
                Some(Rewriter::at(&view.axes, position).expr(&view.values[0]))
            }));
        }
        let output = stage.outputs[0].clone();
        let found = match stage.is_map() {
            // A factor that is scaled or cast after it is repeated is computed once for a group.
            true if factors.contains(&output) && !needed.contains(&output) => {
                Split::find(&stage.axes, &stage.values[0], names)
            }
            true => None,
            false => of_product(&stage, names),
        };
        let Some(found) = found else {
            split.push(stage);
            continue;
        };
        let (stage, view) = found.apply(stage, names);
        split.push(stage);
        split.extend(needed.contains(&output).then(|| view.clone()));
        views.insert(output, view);
    }
    split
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

    /// The new stage, and the map that gives the old output. A map has no need of the members.
    fn apply(&self, stage: Stage, names: &Names) -> (Stage, Stage) {
        let new = [self.group.clone(), self.member.clone()];
        let new = &new[..if stage.is_map() { 1 } else { 2 }];
        let axes = replaced(&stage.axes, &self.axis, new);
        let mut split = Stage::new(names, stage.origin, axes, stage.values, stage.kind);
        split.rewrite(&mut self.rewriter());

        let (group, member) = Index::from(&self.axis).div_rem(&self.member.extent);
        let element = split.outputs[0].at(&indices(&split.axes));
        let view = Stage {
            outputs: stage.outputs,
            ..Stage::map(
                names,
                stage.origin,
                stage.axes,
                Rewriter::at(new, &[group, member]).expr(&element),
            )
        };
        (split, view)
    }
}
