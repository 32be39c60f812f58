//! Splits reductions that have too few results to fill the device.
//!
//! One stage reduces each piece of a row and a second reduces the pieces, so no atomics are needed
//! and the order of the steps is the same in every run.

use std::slice;

use drykiln_target::Target;

use crate::{
    algebra::{Expr, Index, Names, Rewriter, Var, delinearize, extents, indices, volume},
    program::{Reduction, Stage},
    schedule::{self, Split},
};

pub fn split_long_reductions(stages: Vec<Stage>, names: &Names, target: &Target) -> Vec<Stage> {
    let mut split = Vec::new();
    for (place, stage) in stages.iter().enumerate() {
        let is_reread = || is_broadcast_back(stage, &stages[place + 1..]);
        let plan = stage
            .reduction
            .as_ref()
            .and_then(|reduction| Some((reduction, schedule::split(stage, is_reread, target)?)));
        match plan {
            Some((reduction, plan))
                if plan.is_taken.as_boolean().is_none() && stage.as_contraction().is_some() =>
            {
                split.extend(on_demand(stage, reduction, &plan, names));
            }
            Some((reduction, plan)) => split.extend(in_two(stage, reduction, &plan, names)),
            None => split.push(stage.clone()),
        }
    }
    split
}

/// Whether a stage soon after goes over the rows again with the result, as a softmax does.
fn is_broadcast_back(stage: &Stage, later: &[Stage]) -> bool {
    let size = |stage: &Stage| volume(&stage.axes) * volume(stage.reduced());
    later.iter().take(super::SEARCH_DEPTH).any(|reader| {
        size(reader) == size(stage) && reader.parts().tensors().any(|t| stage.outputs.contains(t))
    })
}

/// For a product that only some calls split. In the others the first two stages are empty, and the
/// third is the whole product, which thus keeps its epilogue and stores no partial sums.
fn on_demand(stage: &Stage, reduction: &Reduction, plan: &Split, names: &Names) -> [Stage; 3] {
    let only_if = |condition: &Expr, var: &Var| {
        names.var(&var.extent * Index::choice(condition, &1.into(), &0.into()))
    };
    let moved = |var: &Var, to: &Var| Rewriter::at(slice::from_ref(var), &[to.into()]);

    let mut axes = stage.axes.clone();
    axes[0] = only_if(&plan.is_taken, &stage.axes[0]);
    let from_seeds = Reduction {
        inits: reduction.combiner.seeds.clone(),
        ..reduction.clone()
    };
    let terms = moved(&stage.axes[0], &axes[0]).exprs(&stage.values);
    let ahead = Stage::new(names, stage.origin, axes, terms, Some(from_seeds.clone()));
    let [first, second] = in_two(&ahead, &from_seeds, plan, names);

    let sum = [second.outputs[0].at(&indices(&stage.axes))];
    let with_sum = reduction
        .combiner
        .combine(&reduction.inits, &sum)
        .swap_remove(0);
    let mut over = reduction.over.clone();
    over[0] = only_if(&plan.is_taken.not(), &over[0]);
    let rest = Stage {
        values: moved(&reduction.over[0], &over[0]).exprs(&stage.values),
        reduction: Some(Reduction {
            inits: vec![plan.is_taken.branch(with_sum, reduction.inits[0].clone())],
            over,
            ..reduction.clone()
        }),
        ..stage.clone()
    };
    [first, second, rest]
}

fn in_two(stage: &Stage, reduction: &Reduction, plan: &Split, names: &Names) -> [Stage; 2] {
    let (piece, step) = (names.var(&plan.pieces), names.var(&plan.length));
    let mut axes: Vec<Var> = stage.axes.clone();
    axes.insert(if plan.along_rows { axes.len() } else { 0 }, piece.clone());

    let total = volume(&reduction.over);
    let place = Index::from(&piece) * &plan.length + &step;
    let position = delinearize(&place.confined(&total), &extents(&reduction.over));
    let terms = Rewriter::at(&reduction.over, &position).exprs(&stage.values);
    let is_real = place.below(total);
    let terms = match terms[0].as_op() {
        // Masking the factors leaves a product one.
        Some((multiply, [a, b])) if stage.as_contraction().is_some() => {
            let [a, b] = [a, b].map(|factor| is_real.select(factor, &Expr::zero(factor.ty())));
            vec![Expr::op(multiply, [&a, &b])]
        }
        _ => reduction.combiner.masked(&is_real, &terms),
    };
    let of_piece = Reduction {
        over: vec![step],
        inits: reduction.combiner.seeds.clone(),
        ..reduction.clone()
    };
    let first = Stage::new(names, stage.origin, axes.clone(), terms, Some(of_piece));
    let second = Stage {
        values: first
            .outputs
            .iter()
            .map(|t| t.at(&indices(&axes)))
            .collect(),
        reduction: Some(Reduction {
            over: vec![piece],
            ..reduction.clone()
        }),
        ..stage.clone()
    };
    [first, second]
}
