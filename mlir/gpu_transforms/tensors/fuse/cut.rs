//! Cuts an axis into members, so that one point has elements that lie a fixed distance apart.
//!
//! A product that is cut so has a sibling for each member. What combines distant columns of it, as
//! RoPE and a gated activation do, can then be its epilogue.

use super::group::{Group, Reduced, Store};
use crate::{
    algebra::{AtomKind, Expr, Index, Names, Node, Parts, Rewriter, Var, indices, replaced},
    program::{Combiner, Contraction, MOST_SIBLINGS, Stage},
};

/// So many neighbours in a factor fill whole sectors of memory.
const LEAST_RUN: i64 = 16;

/// An axis as `(outer * count + member) * distance + inner`.
pub struct Cut {
    axis: Var,
    outer: Var,
    inner: Var,
    count: i64,
    distance: i64,
}

/// Some of the elements of a stage.
pub struct Piece {
    pub stage: Stage,
    /// Where each lies in the outputs.
    pub position: Vec<Index>,
}

impl Piece {
    pub fn whole(stage: &Stage) -> Self {
        Self {
            stage: stage.clone(),
            position: indices(&stage.axes),
        }
    }
}

impl Cut {
    /// `None` unless the members fill the axis.
    pub fn new(names: &Names, axis: &Var, count: i64, distance: i64) -> Option<Self> {
        let period = distance.checked_mul(count).filter(|&period| period > 0)?;
        axis.extent.is_multiple_of(period).then(|| Self {
            axis: axis.clone(),
            outer: names.var((&axis.extent / period).as_size()),
            inner: names.var(distance),
            count,
            distance,
        })
    }

    pub fn distance(&self) -> i64 {
        self.distance
    }

    /// The part of a map or a scatter that each member has.
    pub fn pieces(&self, stage: &Stage) -> Vec<Piece> {
        let piece = |mut member: Rewriter| {
            let mut piece = Piece::whole(stage);
            piece.position = member.indices(&piece.position);
            piece.stage.axes = self.axes(&stage.axes);
            piece.stage.rewrite(&mut member);
            piece
                .stage
                .rewrite(&mut Rewriter::default().with_rule(without_dead_branches));
            piece
        };
        self.members().map(piece).collect()
    }

    /// `group`, with all the members' sums and stores at each point. `None` if that would cost a
    /// product its tiles or its wide loads.
    pub fn group(&self, group: &Group, names: &Names) -> Option<Group> {
        let count = self.count as usize;
        let mut members: Vec<_> = self.members().collect();
        let mut reductions = Vec::new();
        for reduced in &group.reductions {
            let combiner = Combiner::of_parts(names, &vec![&reduced.combiner; count]);
            let results = Expr::placeholders(names.id(), &combiner.seeds);
            let mut of_each = |exprs: &[Expr]| -> Vec<Expr> {
                let members = members.iter_mut();
                members.flat_map(|member| member.exprs(exprs)).collect()
            };
            let (terms, inits) = (of_each(&reduced.terms), of_each(&reduced.inits));
            members = (members.into_iter())
                .zip(results.chunks(reduced.results.len()))
                .map(|(member, own)| member.replacing(&reduced.results, own))
                .collect();
            reductions.push(Reduced {
                over: None,
                terms,
                inits,
                combiner,
                results,
            });
        }
        let mut stores = Vec::new();
        for store in &group.stores {
            stores.extend(members.iter_mut().map(|member| Store {
                offset: member.index(&store.offset),
                value: member.expr(&store.value),
                guard: member.expr(&store.guard),
                ..store.clone()
            }));
        }
        let rows = self.axes(&group.rows);
        let contraction = match &group.contraction {
            Some(_) => Some(self.product(group, &rows, &reductions[0])?),
            None => None,
        };
        let is_narrow = |reduced: &Reduced| reduced.terms.len() <= MOST_SIBLINGS;
        reductions.iter().all(is_narrow).then(|| Group {
            rows,
            reductions,
            contraction,
            stores,
            ..group.clone()
        })
    }

    fn product(&self, whole: &Group, rows: &[Var], cut: &Reduced) -> Option<Contraction> {
        let is_along_runs = Parts::of(whole.terms())
            .loads()
            .any(|(_, offset)| offset.unit_stride_vars().any(|var| *var == self.axis));
        let product = Contraction::find(rows, &cut.terms, &whole.columns, &cut.combiner)?;
        let keeps_runs = !is_along_runs || self.distance % LEAST_RUN == 0;
        (keeps_runs && product.lhs == whole.contraction.as_ref()?.lhs).then_some(product)
    }

    fn axes(&self, axes: &[Var]) -> Vec<Var> {
        let parts = [&self.outer, &self.inner].into_iter();
        let parts: Vec<_> = parts.filter(|part| !part.extent.is(1)).cloned().collect();
        replaced(axes, &self.axis, &parts)
    }

    fn members(&self) -> impl Iterator<Item = Rewriter<'static>> {
        (0..self.count).map(|member| {
            let run = Index::from(&self.outer) * self.count + member;
            Rewriter::with(&self.axis, run * self.distance + &self.inner)
        })
    }
}

/// Decides the comparisons within a branch that only the first value of a variable takes. A partial
/// RoPE has those, and their other sides read what no point has.
fn without_dead_branches(expr: &Expr) -> Option<Expr> {
    let Node::If {
        condition,
        then,
        otherwise,
    } = expr.node()
    else {
        return None;
    };
    let Node::Below(index, bound) = condition.node() else {
        return None;
    };
    let AtomKind::Var(var) = &index.as_atom().filter(|_| bound.is(1))?.kind else {
        return None;
    };
    let mut at_first = Rewriter::with(var, 0);
    let decided = |part: &Expr| matches!(part.node(), Node::Below(..)).then(|| at_first.expr(part));
    let then = Rewriter::default().with_rule(decided).expr(then);
    Some(condition.branch(then, otherwise.clone()))
}
