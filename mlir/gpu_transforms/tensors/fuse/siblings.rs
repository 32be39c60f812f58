//! Makes one stage of products that share a factor and whose results meet, as a gate's and an up
//! projection's do. The map in which they meet can then be its epilogue.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    algebra::{Expr, Names, Node, Parts, Rewriter, Tensor, extents, indices, volume},
    program::{Combiner, Kind, MOST_SIBLINGS, Reduction, Stage},
};

/// How many stages may lie between two siblings. The bound keeps the search linear.
const FARTHEST: usize = 16;

/// Starts that are a multiple of so many elements apart are equally aligned.
const ALIGNED: i64 = 16;

pub fn merge_siblings(stages: Vec<Stage>, names: &Names) -> Vec<Stage> {
    let mut kept: Vec<Stage> = Vec::new();
    // The output of a product that a tensor is, or is made from element by element.
    let mut roots = FxHashMap::<Tensor, Tensor>::default();
    for stage in stages {
        let output = stage.outputs[0].clone();
        if factors(&stage).is_some() {
            roots.insert(output.clone(), output);
        } else if stage.is_map() {
            let (parts, count) = (stage.parts(), volume(&stage.axes));
            let whole = parts.tensors().filter(|tensor| tensor.count() == count);
            let met: Vec<_> = whole.filter_map(|it| roots.get(it).cloned()).collect();
            for (place, first) in met.iter().enumerate() {
                for second in &met[place + 1..] {
                    merge_recent(&mut kept, [first, second], names);
                }
            }
            let latest = met.into_iter().max_by_key(|root| root.id);
            roots.extend(latest.map(|root| (output, root)));
        }
        kept.push(stage);
    }
    kept
}

/// Puts one stage in the place of the later of those that give `outputs`. What needs the earlier
/// moves after it.
fn merge_recent(stages: &mut Vec<Stage>, outputs: [&Tensor; 2], names: &Names) -> Option<()> {
    let place_of = |output| {
        let mut recent = (0..stages.len()).rev().take(FARTHEST);
        recent.find(|&place| stages[place].outputs.contains(output))
    };
    let (a, b) = (place_of(outputs[0])?, place_of(outputs[1])?);
    let (first, last) = (a != b).then_some((a.min(b), a.max(b)))?;
    let merged = merged(&stages[first], &stages[last], names)?;

    let mut pending: FxHashSet<_> = stages[first].outputs.iter().cloned().collect();
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for stage in &stages[first + 1..=last] {
        // A scatter may overwrite what the earlier product reads.
        (!stage.is_scatter()).then_some(())?;
        if stage.parts().tensors().any(|it| pending.contains(it)) {
            pending.extend(stage.outputs.iter().cloned());
            after.push(stage.clone());
        } else {
            before.push(stage.clone());
        }
    }
    (!pending.contains(&stages[last].outputs[0])).then_some(())?;
    *before.last_mut()? = merged;
    stages.splice(first..=last, before.into_iter().chain(after));
    Some(())
}

/// The stage with the sums of both, if they differ only in which tensors one factor reads.
fn merged(first: &Stage, second: &Stage, names: &Names) -> Option<Stage> {
    let (ours, theirs) = (first.reduction()?, second.reduction()?);
    let count = first.values.len() + second.values.len();
    let has_same_loops = extents(&first.axes) == extents(&second.axes)
        && extents(&ours.over) == extents(&theirs.over);
    (has_same_loops && count <= MOST_SIBLINGS).then_some(())?;

    let mut moved = second.clone();
    moved.rewrite(&mut Rewriter::at(
        &second.domain(),
        &indices(&first.domain()),
    ));
    let ([a, b], [c, d]) = (factors(first)?, factors(&moved)?);
    (a == c && are_alike(b, d) || b == d && are_alike(a, c)).then_some(())?;

    let values = [&first.values[..], &moved.values].concat();
    let merged = Stage {
        outputs: [&first.outputs[..], &second.outputs].concat(),
        kind: Kind::Reduction(Reduction {
            inits: [&ours.inits[..], &moved.reduction()?.inits].concat(),
            combiner: Combiner::of_parts(names, &[&ours.combiner, &theirs.combiner]),
            ..ours.clone()
        }),
        values,
        ..first.clone()
    };
    // A tile has siblings only along its columns, which are best those of the result.
    let left = |stage: &Stage| stage.as_contraction().map(|product| product.lhs);
    (left(&merged) == left(first)).then_some(merged)
}

/// Those of the first term of a sum of products.
fn factors(stage: &Stage) -> Option<[&Expr; 2]> {
    let reduction = stage.reduction().filter(|it| it.attention.is_none())?;
    let (_, factors) = stage.values[0].as_factors()?;
    reduction.combiner.is_sums().then_some(factors)
}

/// Whether two factors take the same ops on elements that lie alike, so that one loader suits both.
fn are_alike(a: &Expr, b: &Expr) -> bool {
    let is_alike = |(a, b): (&Expr, &Expr)| {
        a.ty() == b.ty()
            && match (a.node(), b.node(), a.as_load().zip(b.as_load())) {
                (.., Some(((_, a), (_, b)))) => {
                    let apart = a - b;
                    apart.is_uniform() && apart.is_multiple_of(ALIGNED)
                }
                (Node::Apply(a, _), Node::Apply(b, _), _) => a == b,
                _ => a == b,
            }
    };
    let [a, b] = [a, b].map(|factor| Parts::of([factor]).exprs);
    a.len() == b.len() && a.iter().zip(&b).all(is_alike)
}
