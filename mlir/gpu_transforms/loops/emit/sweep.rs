//! Replaces the loops of a band with one loop over a worker's share of its points.

use drykiln_ir::{Attribute, Builder, Operation, Value};
use drykiln_ops::{Build, Is, constant, inline_before};

use crate::{analysis::reduction::Reduction, band::Band};

/// Every `stride`-th point from `first` on.
pub struct Share<'c> {
    /// What [`Band::count`] gives.
    pub trips: Vec<Value<'c>>,
    pub points: Value<'c>,
    pub first: Value<'c>,
    pub stride: Value<'c>,
    /// Whether no worker gets a second point.
    pub takes_one: bool,
}

/// Moves the nest to `builder`. Gives the worker's partial totals, which leave out the initial
/// values, and which mean nothing if it had no point.
pub fn sweep<'c>(builder: Builder<'c>, band: &Band<'c>, share: &Share<'c>) -> Vec<Value<'c>> {
    let inits = band.reductions.iter().zip(band.outer.inits());
    let starts: Vec<_> = inits
        .map(|(reduction, init)| reduction.start(builder, init))
        .collect();
    let visit = |inside: Builder<'c>, point: Value<'c>, totals: &[Value<'c>]| {
        let inductions = inductions(inside, band, &share.trips, point);
        for reduction in &band.reductions {
            match reduction {
                Reduction::Plain(_, steps) => steps.iter().copied().for_each(forget_flags),
                Reduction::Custom(call) => {
                    let is_later = inside.compare(point, Is::NotEqual, share.first);
                    combine_only_if(is_later, *call);
                }
            }
        }
        inside.insert(band.outer.0);
        for (position, &total) in totals.iter().enumerate() {
            band.outer.0.set_operand(3 + position, total);
        }
        let mut results = Vec::new();
        let mut loops: Vec<_> = band.loops.iter().zip(inductions).collect();
        loops.sort_by_key(|(each, _)| std::cmp::Reverse(each.enclosing().count()));
        for (each, induction) in loops {
            let arguments = [vec![induction], each.inits()].concat();
            results = inline_before(Builder::before(each.0), each.body(), &arguments);
            each.0.replace_with(&results);
        }
        results
    };
    if share.takes_one {
        let has_one = builder.compare(share.first, Is::Below, share.points);
        builder.if_then(has_one, &starts, |inside| {
            visit(inside, share.first, &starts)
        })
    } else {
        builder.for_loop([share.first, share.points, share.stride], &starts, visit)
    }
}

/// The value of each loop's induction variable at `point`.
fn inductions<'c>(
    builder: Builder<'c>,
    band: &Band<'c>,
    trips: &[Value<'c>],
    mut point: Value<'c>,
) -> Vec<Value<'c>> {
    let mut found = Vec::new();
    for (position, (each, &trips)) in band.loops.iter().zip(trips).enumerate().rev() {
        let mut trip = point;
        // With no trips there is no point either, and the division would not compile.
        if position > 0 && constant(trips) != Some(0) {
            trip = builder.binary("arith.remui", point, trips);
            point = builder.binary("arith.divui", point, trips);
        }
        let [start, _, step] = each.bounds();
        let distance = builder.binary("arith.muli", trip, step);
        found.insert(0, builder.binary("arith.addi", start, distance));
    }
    found
}

/// What the source promised of its totals, such as no overflow, need not hold of partial ones.
fn forget_flags(step: Operation<'_>) {
    for (name, none) in [
        ("overflowFlags", "#arith.overflow<none>"),
        ("fastmath", "#arith.fastmath<none>"),
    ] {
        if let (Some(_), Ok(none)) = (step.attribute(name), Attribute::parse(step.context(), none))
        {
            step.set_attribute(name, none);
        }
    }
}

/// With no identity to start from, a worker's first term is its first total.
fn combine_only_if<'c>(is_later: Value<'c>, call: Operation<'c>) {
    let uses = call.result(0).uses();
    let total = Builder::after(call).if_then(is_later, &[call.operand(1)], |inside| {
        inside.insert(call);
        call.results()
    });
    for used in uses {
        used.user.set_operand(used.index, total[0]);
    }
}
