//! Lays several stages over one set of loops, so that one kernel computes them all.

use std::{cmp::Reverse, collections::BTreeSet};

use super::{
    cut::{Cut, Piece},
    group::{Group, Reduced},
};
use crate::{
    algebra::{
        Expr, Index, Names, Opcode, Parts, Rewriter, Tensor, Var, extents, reshape, spread, volume,
    },
    program::{Combiner, Kind, MOST_SIBLINGS, Order, Stage},
};

/// Bounds a kernel's size, and the time taken to form it.
const MOST_STAGES: usize = 24;

/// The group of `stages`, if each thread would read only what it had itself computed.
pub fn join(stages: &[Stage], names: &Names) -> Option<Group> {
    let (first, later) = stages.split_first()?;
    if first.is_scatter() || later.iter().any(must_lead) || reads_a_scatter(stages) {
        return None;
    }
    let (group, rest) = match must_lead(first) {
        true => (Group::alone(first), later),
        false => (
            Group::over(stages.iter().find(|stage| !stage.is_map()).unwrap_or(first)),
            stages,
        ),
    };
    let mut nest = Nest {
        group,
        distance: None,
        names,
    };
    for stage in rest {
        nest.add(stage).or_else(|| nest.cut_for(stage))?;
    }
    let group = nest.group;
    let is_epilogue = first.reduction().is_some() && group.stores_only_totals();
    let has_product = stages.iter().any(|stage| stage.as_contraction().is_some());
    let is_small = stages.len() <= MOST_STAGES && group.has_few_buffers();
    let suits_product = !has_product || is_epilogue && group.reductions.len() == 1;
    let suits_scatter = !group.scatters || is_epilogue && group.attention.is_none();
    (is_small && suits_product && suits_scatter).then(|| in_one_pass(group, names))
}

/// Has matrix-vector products that need nothing of each other go through their vector together.
fn in_one_pass(mut group: Group, names: &Names) -> Group {
    let all = &group.reductions;
    let is_product = |term: &Expr| matches!(term.as_op(), Some((Opcode::MulF | Opcode::MulI, _)));
    let operands = all.iter().flat_map(|it| it.terms.iter().chain(&it.inits));
    if all.len() > 1
        && group.stores_only_totals()
        && group.terms().all(is_product)
        && !Parts::of(operands).has_placeholder()
    {
        let joined =
            |field: fn(&Reduced) -> &Vec<Expr>| all.iter().flat_map(field).cloned().collect();
        let combiners = Vec::from_iter(all.iter().map(|it| &it.combiner));
        group.reductions = vec![Reduced {
            over: None,
            terms: joined(|it| &it.terms),
            inits: joined(|it| &it.inits),
            results: joined(|it| &it.results),
            combiner: Combiner::of_parts(names, &combiners),
        }];
    }
    group
}

/// Whether one of `stages` needs what another scatters, which is whole only once the kernel ends.
fn reads_a_scatter(stages: &[Stage]) -> bool {
    let mut scatters = stages.iter().filter(|stage| stage.is_scatter());
    scatters.any(|scatter| {
        stages.iter().any(|stage| {
            let parts = stage.parts();
            let mut needed = parts.tensors().chain(stage.base());
            needed.any(|tensor| scatter.outputs.contains(tensor))
        })
    })
}

/// A group that is being formed.
struct Nest<'a> {
    group: Group,
    /// Between the members of a point, if its rows have been cut.
    distance: Option<i64>,
    names: &'a Names,
}

/// A stage's variables in terms of a group's loops.
struct Placement {
    vars: Vec<Var>,
    values: Vec<Index>,
    once_per_row: bool,
}

impl Nest<'_> {
    fn add(&mut self, stage: &Stage) -> Option<()> {
        self.add_pieces(&[Piece::whole(stage)]).or_else(|| {
            let mut cuts = self.cuts_of(stage).into_iter();
            cuts.find_map(|cut| self.add_pieces(&cut.pieces(stage)))
        })
    }

    /// The ways in which each point might take several elements of `stage`, as it takes both parts
    /// of a complex number, or both halves of a head.
    fn cuts_of(&self, stage: &Stage) -> Vec<Cut> {
        let is_own = |tensor: &Tensor| self.group.writes(tensor);
        if !is_pointwise(stage) || !stage.parts().tensors().any(is_own) {
            return Vec::new();
        }
        let count = ratio(&stage.axes, &self.group.rows).unwrap_or(2);
        let mut cuts = Vec::new();
        let axes = stage.axes.iter().rev().filter(|axis| !axis.extent.is(1));
        for (depth, axis) in axes.enumerate() {
            let blocks = axis.extent.as_constant().map(|extent| extent / count);
            let distances = match self.distance {
                Some(distance) if depth < 2 => vec![Some(distance), Some(1), blocks],
                _ => vec![blocks.filter(|&distance| distance == 1)],
            };
            let distances = BTreeSet::from_iter(distances.into_iter().flatten()).into_iter();
            cuts.extend(distances.filter_map(|it| Cut::new(self.names, axis, count, it)));
        }
        cuts
    }

    /// Adds a stage that needs several of this group's sums at once, by giving a point all of them.
    fn cut_for(&mut self, stage: &Stage) -> Option<()> {
        let group = &self.group;
        let may_cut = self.distance.is_none()
            && is_pointwise(stage)
            && group.stores_only_totals()
            && group.attention.is_none()
            && group.reductions.iter().all(|it| it.combiner.is_sums());
        let cut = may_cut.then(|| self.cut_of_rows(stage))??;
        let mut nest = Nest {
            group: cut.group(group, self.names)?,
            distance: Some(cut.distance()),
            names: self.names,
        };
        nest.add(stage)?;
        *self = nest;
        Some(())
    }

    /// Guesses the cut from what the first element of `stage` reads. `add` checks it.
    fn cut_of_rows(&self, stage: &Stage) -> Option<Cut> {
        let rows = &self.group.rows;
        let origin = vec![Index::from(0); stage.axes.len()];
        let first = Parts::of(&Rewriter::at(&stage.axes, &origin).exprs(&stage.values));
        let is_read = |tensor| first.tensors().any(|read| read == tensor);
        let store = self.group.stores.iter().find(|it| is_read(&it.tensor))?;
        let loads = first.loads().filter(|(tensor, _)| **tensor == store.tensor);
        let offsets = loads.map(|(_, offset)| offset.as_constant());
        let offsets = Vec::from_iter(offsets.collect::<Option<BTreeSet<_>>>()?);
        let mut axes = rows.iter().rev().filter(|axis| !axis.extent.is(1));
        match offsets[..] {
            [first, second, ..] if offsets.len() <= MOST_SIBLINGS => axes.find_map(|axis| {
                let stride = store.offset.stride(axis).as_constant()?;
                let distance = (second - first).checked_div(stride)?;
                Cut::new(self.names, axis, offsets.len() as i64, distance)
            }),
            // The gate of a gated activation, which meets the other half only later.
            [_] if ratio(rows, &stage.axes) == Some(2) => {
                let axis = axes.next()?;
                Cut::new(self.names, axis, 2, axis.extent.as_constant()? / 2)
            }
            _ => None,
        }
    }

    /// Adds all of them, or none.
    fn add_pieces(&mut self, pieces: &[Piece]) -> Option<()> {
        let placed = pieces.iter().map(|piece| self.placed(piece));
        for (piece, (placed, once_per_row)) in
            pieces.iter().zip(placed.collect::<Option<Vec<_>>>()?)
        {
            (self.group).push(&piece.stage, placed.stage, &placed.position, once_per_row);
        }
        Some(())
    }

    /// `piece` in terms of this group's loops and values, and whether it is computed once for a row.
    fn placed(&self, piece: &Piece) -> Option<(Piece, bool)> {
        let Placement {
            vars,
            values,
            once_per_row,
        } = self.place(&piece.stage)?;
        let mut reads_elsewhere = false;
        let mut stage = piece.stage.clone();
        stage.rewrite(&mut Rewriter::at(&vars, &values).with_rule(|expr| {
            let (tensor, offset) = expr.as_load().filter(|it| self.group.writes(it.0))?;
            let mut stores = self.group.stores.iter();
            let store = stores.find(|store| store.tensor == *tensor && store.offset == offset);
            reads_elsewhere |= store.is_none();
            Some(store?.value.clone())
        }));
        // Where a kernel stores is known before it has any result.
        let moves_with_results = stage.is_scatter() && {
            let place = Parts::of(stage.kind.exprs()).and_indices(stage.kind.indices());
            place.has_placeholder()
        };
        let position = Rewriter::at(&vars, &values).indices(&piece.position);
        (!reads_elsewhere && !moves_with_results)
            .then_some((Piece { stage, position }, once_per_row))
    }

    fn place(&self, stage: &Stage) -> Option<Placement> {
        let group = &self.group;
        if let Some([position, shape]) = &group.frame {
            let follows = stage.is_map() && volume(&stage.axes) == shape.iter().product();
            return follows.then(|| Placement {
                vars: stage.axes.clone(),
                values: reshape(position, shape, &extents(&stage.axes)),
                once_per_row: false,
            });
        }
        if let Some(queries) = group.queries_mapped_by(stage) {
            return Some(Placement {
                vars: stage.axes.clone(),
                values: spread(&queries, &stage.axes)?,
                once_per_row: true,
            });
        }
        let (row_axes, column_axes) = self.divide_axes(stage)?;
        let row = spread(&group.rows, &row_axes)?;
        let is_row_map = is_pointwise(stage) && volume(&column_axes).is(1);
        let column = match is_row_map {
            true => vec![0.into(); column_axes.len()],
            false => spread(&group.columns, &column_axes)?,
        };
        Some(Placement {
            vars: [row_axes, column_axes].concat(),
            values: [row, column].concat(),
            once_per_row: is_row_map || stage.reduction().is_some(),
        })
    }

    /// Guesses which of a stage's variables make up a row, and which a column. `placed` checks it.
    fn divide_axes(&self, stage: &Stage) -> Option<(Vec<Var>, Vec<Var>)> {
        let group = &self.group;
        if !is_pointwise(stage) {
            return Some((stage.rows(), stage.columns().to_vec()));
        }
        let is_row_value = |tensor: &Tensor| {
            let mut stores = group.stores.iter();
            !group.columns.is_empty() && stores.any(|s| s.once_per_row && s.tensor == *tensor)
        };
        let parts = stage.parts();
        if let Some((_, offset)) = parts.loads().find(|(tensor, _)| is_row_value(tensor)) {
            // The axes that pick the row, which may be in any order and need not come first.
            let used = Parts::of_index(&offset).vars;
            let axes = stage.axes.iter().cloned();
            let (mut row, column): (Vec<_>, Vec<_>) = axes.partition(|axis| used.contains(axis));
            if row.iter().all(|axis| !offset.stride(axis).is(0)) {
                row.sort_by_key(|axis| Reverse(magnitude(&offset.stride(axis))));
            }
            return Some((row, column));
        }
        let rows = volume(&group.rows);
        let count = (0..=stage.axes.len()).rfind(|&count| volume(&stage.axes[..count]) == rows)?;
        let (row, column) = stage.axes.split_at(count);
        Some((row.to_vec(), column.to_vec()))
    }
}

/// Whether each of its points is computed without the others.
fn is_pointwise(stage: &Stage) -> bool {
    stage.is_map() || stage.is_scatter()
}

/// How many points `many` have for each of `few`, if that is a count of siblings.
fn ratio(many: &[Var], few: &[Var]) -> Option<i64> {
    let (many, few) = (volume(many), volume(few));
    (2..=MOST_SIBLINGS as i64).find(|&count| &few * count == many)
}

/// Whether a kernel's threads are laid out for `stage` alone, so that only maps may follow it.
fn must_lead(stage: &Stage) -> bool {
    match &stage.kind {
        Kind::Scan(scan) => !matches!(scan.order, Order::Any(_, None)),
        Kind::Sort(_) => true,
        Kind::Map | Kind::Reduction(_) | Kind::Scatter(_) => false,
    }
}

/// Orders the strides of a row-major layout, dynamic ones included.
fn magnitude(stride: &Index) -> Option<(usize, i64)> {
    let terms = stride.terms().iter();
    terms.map(|t| (t.factors.len(), t.coefficient)).max()
}
