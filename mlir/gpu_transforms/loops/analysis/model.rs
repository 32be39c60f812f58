//! Index arithmetic as linear constraints, for one iteration of a loop or for two.
//!
//! Whatever is not linear becomes a variable of which nothing is known. Indices are taken not to
//! wrap round 64 bits.

use std::collections::{HashMap, HashSet};

use drykiln_integers::{Linear, System, Variable};
use drykiln_ir::{Attribute, Definition, Operation, Value};
use drykiln_ops::{DYNAMIC, constant, is_defined_in};

use crate::range::Loop;

/// An expression with a larger number in it could wrap.
const LARGEST: u128 = 1 << 40;

/// How many ops deep a value is followed.
const DEPTH: u32 = 64;

/// One of the two iterations that are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    First,
    Second,
}

pub struct Model<'c> {
    pub system: System,
    /// A value from outside this op is the same on both sides.
    scope: Operation<'c>,
    /// Indices, and with an axis the sizes of memrefs.
    known: HashMap<(Value<'c>, Option<usize>, Side), Linear>,
    /// The variables that count the trips of loops.
    counters: HashSet<Variable>,
    depth: u32,
}

impl<'c> Model<'c> {
    pub fn new(scope: Operation<'c>) -> Self {
        Self {
            system: System::default(),
            scope,
            known: HashMap::new(),
            counters: HashSet::new(),
            depth: 0,
        }
    }

    /// Whether `index` follows from the counters of loops alone.
    pub fn is_plain(&self, index: &Linear) -> bool {
        index.variables().all(|v| self.counters.contains(&v))
    }

    /// Assumes that `op` is reached.
    pub fn reach(&mut self, op: Operation<'c>, side: Side) {
        let mut path: Vec<_> = [op].into_iter().chain(op.ancestors()).collect();
        path.reverse();
        for pair in path.windows(2) {
            if let Some(outer) = Loop::of(pair[0]) {
                self.index(outer.induction(), side);
            } else if pair[0].is("scf.if") {
                let holds = pair[1].block() == pair[0].region(0).entry();
                for fact in self.facts(pair[0].operand(0), holds, side) {
                    self.system.assume_at_least(fact, 0);
                }
            }
        }
    }

    pub fn index(&mut self, value: Value<'c>, side: Side) -> Linear {
        self.memoized(value, None, side, |model| match value.definition() {
            _ if !value.ty().is_index() => None,
            Definition::Result(op, _) => model.arithmetic(op, side),
            Definition::Argument(block, 0) => model.induction(Loop::of(block.parent()?)?, side),
            Definition::Argument(..) => None,
        })
    }

    pub fn size(&mut self, memref: Value<'c>, axis: usize, side: Side) -> Linear {
        self.memoized(memref, Some(axis), side, |model| {
            let shape = memref.ty().shape()?;
            if let Some(size) = *shape.get(axis)? {
                return Some(size.into());
            }
            let position = shape[..axis].iter().filter(|size| size.is_none()).count();
            let source = memref.defining_op()?;
            let sizes = |segment: usize| source.operand_segments()[segment].get(position).copied();
            let size = match source.name() {
                "memref.cast" => return Some(model.size(source.operand(0), axis, side)),
                "memref.alloc" | "memref.alloca" => sizes(0),
                "gpu.alloc" => sizes(1),
                "memref.subview" => sizes(2),
                _ => None,
            };
            Some(model.index(size?, side))
        })
    }

    /// The numbers of an attribute such as `static_offsets`, with `dynamic` filling its gaps.
    pub fn mixed(
        &mut self,
        numbers: Option<Attribute<'c>>,
        dynamic: &[Value<'c>],
        side: Side,
    ) -> Vec<Linear> {
        let mut dynamic = dynamic.iter();
        let numbers = numbers.and_then(Attribute::as_ints).into_iter().flatten();
        let index = |number| match number {
            DYNAMIC => Some(self.index(*dynamic.next()?, side)),
            _ => Some(number.into()),
        };
        numbers.filter_map(index).collect()
    }

    fn memoized(
        &mut self,
        value: Value<'c>,
        axis: Option<usize>,
        side: Side,
        derive: impl FnOnce(&mut Self) -> Option<Linear>,
    ) -> Linear {
        let is_shared = !is_defined_in(value, self.scope);
        let key = (value, axis, if is_shared { Side::First } else { side });
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        self.depth += 1;
        let derived = (self.depth < DEPTH).then(|| derive(self)).flatten();
        self.depth -= 1;
        let derived = derived.filter(|linear| linear.magnitude() <= LARGEST);
        let linear = derived.unwrap_or_else(|| self.system.variable());
        if axis.is_some() {
            self.system.assume_at_least(linear.clone(), 0);
        }
        self.known.insert(key, linear.clone());
        linear
    }

    fn induction(&mut self, of: Loop<'c>, side: Side) -> Option<Linear> {
        let [start, end, step] = of.bounds().map(|bound| self.index(bound, side));
        let counter = self.system.variable();
        self.system.assume_at_least(counter.clone(), 0);
        let step = step.as_constant().filter(|&step| step > 0);
        self.counters.extend(step.and(counter.variables().next()));
        let induction = start + counter * step.unwrap_or(1);
        self.system.assume_at_least(end, induction.clone() + 1);
        Some(induction)
    }

    fn arithmetic(&mut self, op: Operation<'c>, side: Side) -> Option<Linear> {
        match op.name() {
            "arith.constant" => return Some(constant(op.result(0))?.into()),
            "memref.dim" => {
                let axis = constant(op.operand(1))?.try_into().ok()?;
                return Some(self.size(op.operand(0), axis, side));
            }
            "arith.select" => return self.selection(op, side),
            _ => {}
        }
        let [a, b] = op
            .operands()
            .try_into()
            .ok()
            .filter(|_| op.dialect() == "arith")?;
        let (a, b) = (self.index(a, side), self.index(b, side));
        let name = op.name().strip_prefix("arith.")?;
        match name {
            "addi" => Some(a + b),
            "subi" => Some(a - b),
            "muli" => match a.as_constant() {
                Some(factor) => Some(b * factor),
                None => Some(a * b.as_constant()?),
            },
            "shli" => Some(a * (1 << b.as_constant().filter(|n| (0..32).contains(n))?)),
            "minsi" | "maxsi" => {
                let (bound, sign) = (self.system.variable(), if name == "maxsi" { 1 } else { -1 });
                for operand in [a, b] {
                    self.system
                        .assume_at_least((bound.clone() - operand) * sign, 0);
                }
                Some(bound)
            }
            "floordivsi" => Some(self.divide(a, b.as_constant()?)?.0),
            "ceildivsi" => Some(self.divide(a + b.clone() - 1, b.as_constant()?)?.0),
            "divsi" | "divui" | "remsi" | "remui" if self.system.proves_at_least(a.clone(), 0) => {
                let (quotient, remainder) = self.divide(a, b.as_constant()?)?;
                Some(if name.starts_with("div") {
                    quotient
                } else {
                    remainder
                })
            }
            _ => None,
        }
    }

    /// The quotient, rounded down, and the remainder.
    fn divide(&mut self, dividend: Linear, divisor: i64) -> Option<(Linear, Linear)> {
        let quotient = (divisor > 0).then(|| self.system.variable())?;
        let remainder = dividend - quotient.clone() * divisor;
        self.system.assume_at_least(remainder.clone(), 0);
        self.system
            .assume_at_least(divisor.into(), remainder.clone() + 1);
        Some((quotient, remainder))
    }

    /// Affine divisions are lowered to selects on the dividend's sign, which is usually known.
    fn selection(&mut self, select: Operation<'c>, side: Side) -> Option<Linear> {
        let mut is_impossible = |holds| {
            let facts = self.facts(select.operand(0), holds, side);
            let mut system = self.system.clone();
            facts
                .into_iter()
                .for_each(|fact| system.assume_at_least(fact, 0));
            system.is_impossible()
        };
        let (_, taken) = [(false, 1), (true, 2)]
            .into_iter()
            .find(|&(holds, _)| is_impossible(holds))?;
        Some(self.index(select.operand(taken), side))
    }

    /// What is not negative where `condition` is as `holds` says.
    fn facts(&mut self, condition: Value<'c>, holds: bool, side: Side) -> Vec<Linear> {
        let (mut pending, mut seen, mut facts) = (vec![condition], HashSet::new(), Vec::new());
        while let Some(condition) = pending.pop() {
            match condition.defining_op().filter(|&op| seen.insert(op)) {
                Some(op) if op.is(if holds { "arith.andi" } else { "arith.ori" }) => {
                    pending.extend(op.operands());
                }
                Some(op) if op.is("arith.cmpi") && op.operand(0).ty().is_index() => {
                    facts.extend(self.comparison(op, holds, side));
                }
                _ => {}
            }
        }
        facts
    }

    fn comparison(&mut self, cmpi: Operation<'c>, holds: bool, side: Side) -> Vec<Linear> {
        const PREDICATES: [&str; 10] = ["==", "!=", "<", "<=", ">", ">=", "<", "<=", ">", ">="];
        const FIRST_UNSIGNED: usize = 6;
        let predicate = cmpi.attribute("predicate").and_then(Attribute::as_int);
        let predicate = predicate.unwrap_or_default() as usize;
        let [a, b] = [0, 1].map(|position| self.index(cmpi.operand(position), side));
        let (low, high, gap) = match (PREDICATES[predicate], holds) {
            ("==", true) | ("!=", false) => return vec![a.clone() - b.clone(), b - a],
            ("<", true) | (">=", false) => (a, b, 1),
            ("<=", true) | (">", false) => (a, b, 0),
            (">", true) | ("<=", false) => (b, a, 1),
            (">=", true) | ("<", false) => (b, a, 0),
            _ => return Vec::new(),
        };
        let ordered = high.clone() - low.clone() - gap;
        match predicate >= FIRST_UNSIGNED {
            false => vec![ordered],
            true if self.system.proves_at_least(high, 0) => vec![ordered, low],
            true => Vec::new(),
        }
    }
}
