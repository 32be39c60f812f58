//! Recognises the values that a loop carries only to combine terms into them.

use std::collections::{HashMap, HashSet};

use drykiln_ir::{Attribute, Builder, Operation, Use, Value};
use drykiln_ops::Build;

use crate::{
    Obstacle,
    range::{Loop, Promise},
};

/// On a call of the region of an `scf.reduce`. It takes a total, a term, and what it captured.
pub const COMBINER: &str = "drykiln.combiner";

/// An op that is associative and commutative, but for the rounding of floats.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kind {
    name: &'static str,
    /// `None` if a term may be taken twice, so that the initial value does for one.
    identity: Option<f64>,
}

impl Kind {
    pub fn of(op: Operation<'_>) -> Option<Self> {
        const IDEMPOTENT: [&str; 10] = [
            "arith.andi",
            "arith.maximumf",
            "arith.maxnumf",
            "arith.maxsi",
            "arith.maxui",
            "arith.minimumf",
            "arith.minnumf",
            "arith.minsi",
            "arith.minui",
            "arith.ori",
        ];
        let (name, identity) = match op.name() {
            "arith.addf" | "arith.subf" => ("arith.addf", Some(-0.0)),
            "arith.addi" | "arith.subi" => ("arith.addi", Some(0.0)),
            "arith.mulf" => ("arith.mulf", Some(1.0)),
            "arith.muli" => ("arith.muli", Some(1.0)),
            "arith.xori" => ("arith.xori", Some(0.0)),
            other => (IDEMPOTENT.into_iter().find(|&name| name == other)?, None),
        };
        Some(Self { name, identity })
    }

    fn rounds(self) -> bool {
        matches!(self.name, "arith.addf" | "arith.mulf")
    }
}

#[derive(Clone, Debug)]
pub enum Reduction<'c> {
    /// By ops of one kind, which are listed.
    Plain(Kind, Vec<Operation<'c>>),
    /// By one call of a [`COMBINER`], which has no identity that we know of.
    Custom(Operation<'c>),
}

impl<'c> Reduction<'c> {
    /// One for each value that `outer` carries.
    pub fn all_of(outer: Loop<'c>) -> Result<Vec<Self>, Obstacle> {
        let refusal = || Obstacle::new("each iteration needs a value from the one before");
        let one = |position| Self::find(outer, position).ok_or_else(refusal);
        (0..outer.0.result_count()).map(one).collect()
    }

    fn find(outer: Loop<'c>, position: usize) -> Option<Self> {
        let total = outer.carried()[position];
        let (totals, steps) = follow(outer, position).filter(|_| total.ty().shape().is_none())?;
        let is_total = |value: &Value<'c>| totals.contains(value);
        let takes_one_total = |op: &Operation<'c>| {
            let count = op.operands().iter().filter(|value| is_total(value)).count();
            let must_be_first = op.name().starts_with("arith.sub") || op.is("func.call");
            count == 1 && (is_total(&op.operand(0)) || !must_be_first)
        };
        if !steps.iter().all(takes_one_total) {
            return None;
        }
        match steps[..] {
            [call] if call.attribute(COMBINER).is_some() => Some(Self::Custom(call)),
            [first, ..] => {
                let kind = Kind::of(first)?;
                let may_reorder = outer.promise() != Promise::InOrder || !kind.rounds();
                let agree = steps.iter().all(|&op| Kind::of(op) == Some(kind));
                (may_reorder && agree).then_some(Self::Plain(kind, steps))
            }
            [] => None,
        }
    }

    /// What a partial total starts from, if anything is neutral.
    pub fn start(&self, builder: Builder<'c>, init: Value<'c>) -> Value<'c> {
        let ty = init.ty();
        match self {
            Self::Plain(Kind { identity: None, .. }, _) => init,
            Self::Plain(
                Kind {
                    identity: Some(value),
                    ..
                },
                _,
            ) => match ty.float_kind() {
                Some(_) => builder.constant(Attribute::float(ty, *value)),
                None => builder.int(ty, *value as i64),
            },
            Self::Custom(_) => builder.int(ty, 0),
        }
    }

    pub fn combine(&self, builder: Builder<'c>, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        match self {
            Self::Plain(kind, _) => builder.binary(kind.name, left, right),
            Self::Custom(call) => {
                let copy = builder.clone_op(*call, &mut HashMap::new());
                copy.set_operand(0, left);
                copy.set_operand(1, right);
                copy.result(0)
            }
        }
    }
}

/// The values that hold the total at `position` with some more terms in it, and the ops that add
/// those terms. `None` if a total is used for anything else, or if control flow can lose it.
fn follow<'c>(
    outer: Loop<'c>,
    position: usize,
) -> Option<(HashSet<Value<'c>>, Vec<Operation<'c>>)> {
    let mut pending = vec![outer.carried()[position]];
    let (mut totals, mut steps) = (HashSet::new(), Vec::new());
    let mut required = vec![outer.yielded()[position]];
    while let Some(total) = pending.pop() {
        if !totals.insert(total) {
            continue;
        }
        for Use { user, index } in total.uses() {
            match (user.name(), user.parent()?) {
                ("scf.yield", parent) if parent == outer.0 => (index == position).then_some(())?,
                ("scf.yield", parent) if parent.is("scf.if") => {
                    let arms = parent.regions().filter_map(|arm| arm.entry()?.terminator());
                    required.extend(arms.map(|exit| exit.operand(index)));
                    pending.push(parent.result(index));
                }
                ("scf.yield", parent) => required.push(Loop::of(parent)?.inits()[index]),
                ("scf.for", _) => {
                    let (inner, index) = (Loop(user), index.checked_sub(3)?);
                    required.push(inner.yielded()[index]);
                    pending.extend([inner.carried()[index], user.result(index)]);
                }
                ("arith.select", _) if index > 0 => {
                    required.extend([user.operand(1), user.operand(2)]);
                    pending.push(user.result(0));
                }
                _ if user.result_count() == 1 => {
                    steps.push(user);
                    pending.push(user.result(0));
                }
                _ => return None,
            }
        }
    }
    let is_kept = required.iter().all(|value| totals.contains(value));
    is_kept.then_some((totals, steps))
}
