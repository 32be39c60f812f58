//! Finds a product whose left operand is the row softmax of another product.
//!
//! The second product then takes the first and the softmax into itself, and the stages in between
//! are dead unless something else reads them.

use drykiln_target::Target;
use rustc_hash::FxHashMap;

use crate::{
    algebra::{Expr, Names, Node, Opcode, Parts, Rewriter, Tensor, Var, spread},
    program::{Attention, Contraction, Stage},
    schedule,
};

/// How many maps may lie between two of the reductions.
const LONGEST_CHAIN: usize = 6;

pub fn fuse_attention(mut stages: Vec<Stage>, names: &Names, target: &Target) -> Vec<Stage> {
    let outputs = stages
        .iter()
        .flat_map(|s| s.outputs.iter().map(move |output| (output, s)));
    let producers = Producers(outputs.collect());
    let is_schedulable = |found: &Attention| schedule::Attention::choose(found, target).is_some();
    let found = stages
        .iter()
        .map(|stage| producers.attention(stage, names).filter(is_schedulable));
    for (place, attention) in found.enumerate().collect::<Vec<_>>() {
        let stage = &mut stages[place];
        if let (Some(attention), Some(reduction)) = (attention, &mut stage.reduction) {
            stage.values = vec![attention.values.rhs.clone()];
            reduction.attention = Some(attention.into());
        }
    }
    stages
}

struct Producers<'a>(FxHashMap<&'a Tensor, &'a Stage>);

impl Producers<'_> {
    fn attention(&self, stage: &Stage, names: &Names) -> Option<Attention> {
        let values = stage.as_contraction()?;
        let keys = &values.depth;
        let weight = self.expand(&values.lhs, LONGEST_CHAIN);
        let (Opcode::DivF, [exponential, total]) = uncast(&weight).as_op()? else {
            return None;
        };
        let (Opcode::Exp, [shifted]) = uncast(exponential).as_op()? else {
            return None;
        };
        let (Opcode::SubF, [score, shift]) = uncast(shifted).as_op()? else {
            return None;
        };
        // Whatever is subtracted from a whole row cancels, so it need only be drawn from the row.
        self.reduces(shift, score, keys)?;
        let sum = self.reduces(total, exponential, keys)?.reduction.as_ref()?;
        let is_plain_sum = sum.combiner.is_sum() && uncast(&sum.inits[0]).is_zero();

        let parts = Parts::unconditional([score]);
        let (dot, scores, init) = parts.exprs.iter().find_map(|load| {
            let (scores, init) = self.scores(load, &values)?;
            Some((load.clone(), scores, init))
        })?;
        let placeholder = Expr::placeholders(names.id(), std::slice::from_ref(&dot)).swap_remove(0);
        let started = match init.is_zero() {
            true => placeholder.clone(),
            false => Expr::op(Opcode::AddF, [&init, &placeholder]),
        };
        let score = Rewriter::default()
            .replacing(&[dot], &[started])
            .expr(score);
        is_plain_sum.then_some(Attention {
            scores,
            dot: placeholder,
            score,
            values,
        })
    }

    /// Inlines the maps that `expr` reads, so that it reads only arguments and reductions.
    fn expand(&self, expr: &Expr, depth: usize) -> Expr {
        let mut rewriter = Rewriter::default().with_rule(|load| {
            let (stage, mut position) = self.read_by(load)?;
            let is_map = stage.reduction.is_none() && depth > 0;
            is_map.then(|| self.expand(&position.expr(&stage.values[0]), depth - 1))
        });
        rewriter.expr(expr)
    }

    /// The stage that a load reads, and what moves its expressions to the position read.
    fn read_by(&self, load: &Expr) -> Option<(&Stage, Rewriter<'static>)> {
        let Node::Load(tensor, position) = load.node() else {
            return None;
        };
        let stage = self
            .0
            .get(tensor)
            .filter(|stage| stage.outputs[0] == *tensor)?;
        Some((stage, Rewriter::at(&stage.axes, position)))
    }

    /// The stage that `load` reads, if that reduces `term` over `keys`.
    fn reduces(&self, load: &Expr, term: &Expr, keys: &[Var]) -> Option<&Stage> {
        let (stage, position) = self.read_by(uncast(load))?;
        let mut position = position.and_at(stage.reduced(), &spread(keys, stage.reduced())?);
        let reduced = self.expand(&position.expr(&stage.values[0]), LONGEST_CHAIN);
        (uncast(&reduced) == uncast(term) && !depends_on(load, keys)).then_some(stage)
    }

    /// The product of queries and keys that `load` reads, in the loops of `values`, and its init.
    fn scores(&self, load: &Expr, values: &Contraction) -> Option<(Contraction, Expr)> {
        let (stage, mut position) = self.read_by(load)?;
        let product = stage.as_contraction()?;
        let mut factors = [&product.lhs, &product.rhs].map(|factor| position.expr(factor));
        factors.sort_by_key(|factor| depends_on(factor, &values.depth));
        let [query, key] = factors;
        let is_product = !depends_on(&query, &values.depth) && !depends_on(&key, &values.rows);
        let scores = Contraction {
            batch: values.batch.clone(),
            rows: values.rows.clone(),
            columns: values.depth.clone(),
            depth: product.depth,
            lhs: query,
            rhs: key,
        };
        is_product.then(|| (scores, position.expr(&stage.inits()[0])))
    }
}

fn depends_on(expr: &Expr, vars: &[Var]) -> bool {
    let used = Parts::of([expr]).vars;
    vars.iter().any(|var| used.contains(var))
}

/// Looks through changes of precision.
fn uncast(expr: &Expr) -> &Expr {
    match expr.as_op() {
        Some((Opcode::ExtF | Opcode::TruncF, [inner])) => uncast(inner),
        _ => expr,
    }
}
