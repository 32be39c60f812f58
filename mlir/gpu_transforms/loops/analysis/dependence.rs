//! Whether two iterations of a loop can reach the same element, one of them to write it.

use drykiln_ir::{Attribute, Operation, Value};
use drykiln_ops::{constant, is_defined_in, memory};

use super::{
    access::{Access, Element, is_injective},
    model::{Model, Side},
};
use crate::{
    Obstacle,
    range::{Loop, Promise},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Meeting {
    Never,
    /// Nothing is known either way.
    Perhaps,
    /// The subscripts are plain, and they agree somewhere.
    Evident,
}

/// Whether threads may share `shared`, a loop of the perfect nest `scope`, given that they share
/// those of `others` too. Each thread runs the rest of the nest in order.
///
/// A parallel loop is taken at its word unless its subscripts evidently contradict it.
pub fn check<'c>(scope: Loop<'c>, others: &[Loop<'c>], shared: Loop<'c>) -> Result<(), Obstacle> {
    // The promise holds within one iteration of the loops around.
    let mut around = shared
        .enclosing()
        .take_while(|outer| !scope.enclosing().any(|l| l == *outer));
    let is_promised =
        shared.promise() == Promise::Independent && around.all(|l| others.contains(&l));
    let relate = |model: &mut Model<'c>| {
        let mut both =
            |of: Loop<'c>| [Side::First, Side::Second].map(|s| model.index(of.induction(), s));
        let agreeing: Vec<_> = others.iter().map(|&other| both(other)).collect();
        let [earlier, later] = both(shared);
        model.system.assume_at_least(later, earlier + 1);
        for [first, second] in agreeing {
            model.system.assume_equal(first, second);
        }
    };
    let accesses = Access::shared_in(shared.0);
    let pairs = accesses
        .iter()
        .flat_map(|&a| accesses.iter().map(move |&b| (a, b)));
    let is_atomic = |access: Access| access.op.name().ends_with("atomic_rmw");
    for (a, b) in pairs.filter(|(a, b)| a.writes || b.writes) {
        if commute(a.op, b.op) || is_promised && is_atomic(a) && is_atomic(b) {
            continue;
        }
        let verb = match meet(scope.0, [a, b], relate) {
            Meeting::Evident => "uses",
            Meeting::Perhaps if !is_promised => "may use",
            _ => continue,
        };
        let (write, other) = if a.writes { (a, b) } else { (b, a) };
        let reason = format!("one iteration {verb} an element that another writes");
        let obstacle = Obstacle::new(reason).at(write.op, "it is written here");
        return Err(match write == other {
            true => obstacle,
            false => obstacle.at(other.op, "and used here"),
        });
    }
    Ok(())
}

/// Whether two accesses may reach one element, at any two times in one run of `scope`.
pub fn may_meet<'c>(scope: Operation<'c>, accesses: [Access<'c>; 2]) -> bool {
    meet(scope, accesses, |_| {}) != Meeting::Never
}

/// Whether two accesses of one block are sure to reach the same element.
pub fn coincide<'c>(a: Access<'c>, b: Access<'c>) -> bool {
    let mut model = Model::new(a.op);
    let [a, b] = [a, b].map(|access| access.element(&mut model, Side::First));
    a.zip(b)
        .is_some_and(|(a, b)| a.base == b.base && a.subscripts == b.subscripts)
}

fn meet<'c>(
    scope: Operation<'c>,
    [a, b]: [Access<'c>; 2],
    relate: impl FnOnce(&mut Model<'c>),
) -> Meeting {
    if !memory::may_alias(a.memref, b.memref) {
        return Meeting::Never;
    }
    let mut model = Model::new(scope);
    model.reach(a.op, Side::First);
    model.reach(b.op, Side::Second);
    relate(&mut model);
    let elements = a
        .element(&mut model, Side::First)
        .zip(b.element(&mut model, Side::Second));
    let comparable = elements.filter(|(a, b)| are_comparable(scope, a, b));
    let mut is_evident = comparable.is_some() && [a, b].iter().all(|x| is_regular(scope, x.op));
    if let Some((a, b)) = comparable {
        for (first, second) in a.subscripts.into_iter().zip(b.subscripts) {
            is_evident &= model.is_plain(&first) && model.is_plain(&second);
            model.system.assume_equal(first, second);
        }
    }
    match model.system.is_impossible() {
        true => Meeting::Never,
        false if is_evident => Meeting::Evident,
        false => Meeting::Perhaps,
    }
}

/// Whether two elements are the same only if their subscripts are.
fn are_comparable<'c>(scope: Operation<'c>, a: &Element<'c>, b: &Element<'c>) -> bool {
    let global = |memref: Value<'c>| {
        let source = memref.defining_op().filter(|op| op.is("memref.get_global"));
        source?.attribute("name")
    };
    let is_one_memref = match global(a.base) {
        Some(name) => global(b.base) == Some(name),
        None => a.base == b.base && !is_defined_in(a.base, scope),
    };
    is_one_memref && is_injective(a.base)
}

/// Whether `op` runs at every point of a box, so that the model of its loops leaves nothing out.
fn is_regular<'c>(scope: Operation<'c>, op: Operation<'c>) -> bool {
    let mut between = op.ancestors().take_while(|&outer| outer != scope);
    let is_static = |outer: Loop| outer.bounds().into_iter().all(|b| constant(b).is_some());
    between.all(|outer| Loop::of(outer).is_some_and(is_static))
}

/// Atomic updates of one kind give the same integers in any order, if no one looks in between.
fn commute<'c>(a: Operation<'c>, b: Operation<'c>) -> bool {
    const ASSIGN: i64 = 2;
    let kind = |op: Operation<'c>| {
        let is_blind = op.is("memref.atomic_rmw") && !op.result(0).has_uses();
        let is_exact = is_blind && op.result(0).ty().float_kind().is_none();
        let kind = op.attribute("kind").and_then(Attribute::as_int);
        kind.filter(|&kind| is_exact && kind != ASSIGN)
    };
    kind(a).is_some() && kind(a) == kind(b)
}
