//! Reads `linalg.generic`, which the named ops have become.

use drykiln_ir::{AffineExpr, AffineOperator, Attribute, Operation, Result};

use super::{Importer, View, checks::equal, unsupported_op};
use crate::{
    algebra::{
        Expr, Fold, Index, Opcode, Parts, Rewriter, Var, extents, indices, linearize, volume,
    },
    program::{Reduction, Reordering, Stage, Step},
};

/// A loop this short costs little wherever it runs, and is not worth a remark.
const SHORT_LOOP: i64 = 64;

struct Operand {
    view: View,
    /// For each axis of the operand, its index in terms of the op's loops.
    map: Vec<AffineExpr>,
}

impl Operand {
    fn loops(&self) -> Vec<usize> {
        let mut loops = Vec::new();
        for dimension in self.map.iter().filter_map(AffineExpr::as_dimension) {
            loops.extend((!loops.contains(&dimension)).then_some(dimension));
        }
        loops
    }
}

impl<'c> Importer<'c> {
    pub(super) fn generic(&mut self, op: Operation<'c>) -> Result<Vec<View>> {
        let operands = self.generic_operands(op)?;
        let loops = self.loops(op, &operands)?;
        let mut arguments = Vec::new();
        for operand in &operands {
            let position = operand.map.iter().map(|e| affine(op, e, &loops));
            let position = position.map(|index| Ok(Expr::from(&index?)));
            let position: Vec<Expr> = position.collect::<Result<_>>()?;
            let element = self.read(op, &operand.view, &position, Some(&loops))?;
            arguments.push(element.or_origin(Some(self.origins[&op])));
        }

        // The outputs' maps tell which loops reduce, whatever the iterator types claim.
        let inputs = operands.len() - op.result_count();
        let outputs = &operands[inputs..];
        let kept = outputs[0].loops();
        let is_reduced =
            |&(place, var): &(usize, &Var)| !kept.contains(&place) && !var.extent.is(1);
        let reduced = loops.iter().enumerate().filter(is_reduced);
        let reduced: Vec<Var> = reduced.map(|(_, var)| var.clone()).collect();
        let axes: Vec<Var> = kept.iter().map(|&place| loops[place].clone()).collect();

        let values = if reduced.is_empty() {
            self.body(op.body(), &arguments, &indices(&loops))?
        } else {
            let mut results = arguments.split_off(inputs);
            let carried = Expr::placeholders(self.names.id(), &results);
            arguments.extend(carried.iter().cloned());
            let updates = self.body(op.body(), &arguments, &indices(&loops))?;
            let needed = needed_slots(op, &carried, &updates);
            let pick = |all: &[Expr]| {
                needed
                    .iter()
                    .map(|&slot| all[slot].clone())
                    .collect::<Vec<_>>()
            };
            let step = Step {
                updates: &pick(&updates),
                carried: &pick(&carried),
                inits: &pick(&results),
                position: &linearize(&indices(&reduced), &extents(&reduced)),
            };
            for (&slot, result) in needed.iter().zip(self.reduce(op, &axes, reduced, &step)) {
                results[slot] = result;
            }
            results
        };
        let results = outputs.iter().zip(&values);
        results
            .map(|(output, value)| self.scatter(op, output, &loops, &axes, value))
            .collect()
    }

    /// The one named op that upstream does not generalise.
    pub(super) fn map(&mut self, op: Operation<'c>) -> Result<View> {
        let views = op
            .operands()
            .into_iter()
            .map(|value| self.operand_view(op, value));
        let views: Vec<View> = views.collect::<Result<_>>()?;
        let shape = views[0].shape();
        for (size, wanted) in views
            .iter()
            .flat_map(|view| view.shape().into_iter().zip(&shape))
        {
            self.require_equal(op, wanted, &size)?;
        }
        let axes = self.names.vars(&shape);
        let arguments: Vec<Expr> = views.iter().map(|view| view.at(&indices(&axes))).collect();
        let element = self
            .body(op.body(), &arguments, &indices(&axes))?
            .swap_remove(0);
        Ok(View { axes, element })
    }

    fn generic_operands(&self, op: Operation<'c>) -> Result<Vec<Operand>> {
        let maps = op.attribute("indexing_maps").and_then(Attribute::as_array);
        let operand = |(value, map): (_, Attribute)| {
            let view = match self.scalars.get(&value) {
                Some(scalar) => self.view(&[], |_| scalar.clone()),
                None => self.operand_view(op, value)?,
            };
            let map = map.as_affine_map().ok_or_else(|| unsupported_op(op))?;
            Ok(Operand {
                view,
                map: map.results,
            })
        };
        let pairs = op.operands().into_iter().zip(maps.unwrap_or_default());
        pairs.map(operand).collect()
    }

    /// One variable for each loop. All the sizes that give a loop's extent must agree.
    fn loops(&mut self, op: Operation<'c>, operands: &[Operand]) -> Result<Vec<Var>> {
        let iterators = op.attribute("iterator_types").and_then(Attribute::as_array);
        let mut loops = Vec::new();
        for place in 0..iterators.map_or(0, |iterators| iterators.len()) {
            let axes = operands.iter().flat_map(|o| o.map.iter().zip(&o.view.axes));
            let axes = axes.filter(|(index, _)| index.as_dimension() == Some(place));
            let sizes: Vec<&Index> = axes.map(|(_, axis)| &axis.extent).collect();
            let simplest = sizes.iter().min_by_key(|size| size.as_constant().is_none());
            let &extent = simplest.ok_or_else(|| unsupported_op(op))?;
            for size in sizes {
                self.require_equal(op, extent, size)?;
            }
            loops.push(self.names.var(extent));
        }
        Ok(loops)
    }

    /// The reduction's results at `axes`.
    fn reduce(
        &mut self,
        op: Operation<'c>,
        axes: &[Var],
        over: Vec<Var>,
        step: &Step,
    ) -> Vec<Expr> {
        let length = volume(&over);
        if length.is(0) || step.inits.is_empty() {
            return step.inits.to_vec();
        }
        let Some(reordering) = Reordering::of(&self.names, step) else {
            if !length.is_always_below(SHORT_LOOP) {
                let remark = "this reduction's steps cannot be reordered, so each of its results \
                              is computed by one thread";
                self.remarks.push((op, remark.to_owned()));
            }
            return self.in_order(&over, step);
        };
        let reduction = Reduction {
            over: over.clone(),
            inits: reordering.combiner.start_from(step.inits),
            combiner: reordering.combiner.clone(),
            attention: None,
        };
        let (origin, terms) = (self.origins[&op], reordering.terms.clone());
        let stage = Stage::new(&self.names, origin, axes.to_vec(), terms, Some(reduction));
        let outputs: Vec<Expr> = stage.outputs.iter().map(|t| t.at(&indices(axes))).collect();
        self.stages.push(stage);
        let needs_order = reordering.needs_order(&outputs);
        let result = |(exact, quick): (Expr, &Expr)| {
            let quick = quick.cast(Opcode::TruncF, exact.ty());
            needs_order.branch(exact, quick)
        };
        self.in_order(&over, step)
            .into_iter()
            .zip(&outputs)
            .map(result)
            .collect()
    }

    /// Takes the steps one after another. The loops get counters of their own, since fusion gives
    /// `over` other values wherever it places a reduction.
    fn in_order(&self, over: &[Var], step: &Step) -> Vec<Expr> {
        let counters = self.names.vars(&extents(over));
        let updates = Rewriter::at(over, &indices(&counters)).exprs(step.updates);
        nested_folds(&counters, step.carried, &updates, step.inits)
    }

    /// The output with `value` written where its map points; elsewhere it keeps its elements.
    fn scatter(
        &self,
        op: Operation<'c>,
        output: &Operand,
        loops: &[Var],
        kept: &[Var],
        value: &Expr,
    ) -> Result<View> {
        let (axes, position) = (output.view.axes.clone(), indices(&output.view.axes));
        let (mut vars, mut values) = (Vec::new(), Vec::new());
        for (index, axis) in output.map.iter().zip(&position) {
            if let Some(place) = index.as_dimension() {
                vars.push(loops[place].clone());
                values.push(axis.clone());
            }
        }
        let mut inverse = Rewriter::at(&vars, &values);
        let mut is_written = Expr::boolean(true);
        for (index, axis) in output.map.iter().zip(&position) {
            let written = inverse.index(&affine(op, index, loops)?);
            is_written = is_written.and(&equal(&written, axis));
        }
        let is_plain =
            |e: &AffineExpr| matches!(e, AffineExpr::Dimension(_) | AffineExpr::Constant(_));
        let is_kept = |var: &Var| var.extent.is(1) || vars.contains(var) == kept.contains(var);
        if !output.map.iter().all(is_plain) || !loops.iter().all(is_kept) {
            return Err(op.error(
                "each output's indexing map must list loops or constants, and all the same loops",
            ));
        }
        let element = is_written.branch(inverse.expr(value), output.view.element.clone());
        Ok(View { axes, element })
    }
}

/// The results that are used, and those that they depend on. PyTorch's softmax, for one, finds the
/// index of each maximum and drops it.
fn needed_slots(op: Operation, carried: &[Expr], updates: &[Expr]) -> Vec<usize> {
    let all = 0..carried.len();
    let mut needed: Vec<usize> = all
        .clone()
        .filter(|&slot| op.result(slot).has_uses())
        .collect();
    for _ in all.clone() {
        let parts = Parts::of(needed.iter().map(|&slot| &updates[slot]));
        let is_needed =
            |slot: &usize| needed.contains(slot) || parts.exprs.contains(&carried[*slot]);
        needed = all.clone().filter(is_needed).collect();
    }
    needed
}

fn nested_folds(counters: &[Var], carried: &[Expr], updates: &[Expr], state: &[Expr]) -> Vec<Expr> {
    let Some((counter, inner)) = counters.split_first() else {
        return Rewriter::default().replacing(carried, state).exprs(updates);
    };
    let fold = Fold {
        counter: counter.clone(),
        count: counter.extent.clone(),
        inits: state.to_vec(),
        updates: nested_folds(
            inner,
            carried,
            updates,
            &Expr::placeholders(counter.id, state),
        ),
    };
    fold.results()
}

fn affine(op: Operation, expr: &AffineExpr, loops: &[Var]) -> Result<Index> {
    let (operator, left, right) = match expr {
        AffineExpr::Dimension(place) => return Ok((&loops[*place]).into()),
        AffineExpr::Constant(constant) => return Ok((*constant).into()),
        AffineExpr::Symbol(_) => return Err(op.error("an indexing map must not have symbols")),
        AffineExpr::Binary(operator, a, b) => {
            (operator, affine(op, a, loops)?, affine(op, b, loops)?)
        }
    };
    let divisor = right.as_constant().filter(|&divisor| divisor > 0);
    let divisor =
        divisor.ok_or_else(|| op.error("an indexing map must divide by positive constants"));
    Ok(match operator {
        AffineOperator::Add => left + right,
        AffineOperator::Mul => left * right,
        AffineOperator::Mod => left % divisor?,
        AffineOperator::FloorDiv => left / divisor?,
        AffineOperator::CeilDiv => left.div_ceil(divisor?),
    })
}
