//! Writes scalar expressions.

use drykiln_ir::{Attribute, Builder, Location, Value};
use drykiln_ops::Build;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Code, Emitted, Key, Parameter};
use crate::algebra::{
    Expr, Fold, Index, IntPredicate, Node, Opcode, Parts, Scalar, Shared, Tensor,
};

/// The parts of a batch of expressions that are better written together than one by one.
#[derive(Default)]
struct Kin {
    /// Loads whose offsets differ by constants.
    loads: FxHashMap<(Tensor, Index), Vec<(Expr, Index)>>,
    /// Branches on the same condition.
    branches: FxHashMap<Expr, Vec<Expr>>,
}

impl<'c> Code<'_, 'c> {
    /// Evaluating the lanes of a vector in one call lets their loads become one.
    pub(super) fn evaluate(&mut self, exprs: &[Expr]) -> Vec<Emitted<'c>> {
        let wanted = exprs.iter().filter(|expr| self.lookup(expr).is_none());
        let mut pending = Parts::unconditional(wanted).exprs;
        pending.retain(|expr| self.lookup(expr).is_none());
        let mut kin = Kin::default();
        for expr in &pending {
            if let Node::If { condition, .. } = expr.node() {
                kin.branches
                    .entry(condition.clone())
                    .or_default()
                    .push(expr.clone());
            } else if let Some((tensor, offset)) = expr.as_load() {
                let family = kin.loads.entry((tensor.clone(), offset.without_constant()));
                family.or_default().push((expr.clone(), offset));
            }
        }
        for expr in &pending {
            if self.lookup(expr).is_none() {
                self.write(expr, &kin);
            }
        }
        exprs
            .iter()
            .map(|expr| self.known[&Key::Expr(expr.clone())])
            .collect()
    }

    pub(super) fn evaluate_one(&mut self, expr: &Expr) -> Emitted<'c> {
        self.evaluate(std::slice::from_ref(expr))[0]
    }

    fn lookup(&self, expr: &Expr) -> Option<Emitted<'c>> {
        self.known.get(&Key::Expr(expr.clone())).copied()
    }

    /// Writes `expr`, whose operands are written, and any of its kin.
    fn write(&mut self, expr: &Expr, kin: &Kin) {
        let location = expr
            .origin
            .map_or(self.location, |o| self.sources.location(o));
        let emitted = match expr.node() {
            Node::Constant(bits) => self.constant(expr.ty(), *bits),
            Node::Argument(_) | Node::Dimension { .. } => self.scalar_parameter(expr),
            Node::Index(index) => {
                let narrow = self.index(index);
                self.resized(narrow, self.width.ty, Scalar::I64)
            }
            Node::Below(a, b) => {
                let operands = [self.index(a), self.index(b)];
                let less = Opcode::CmpI(IntPredicate::Slt);
                self.apply(less, &operands, Scalar::I1, location)
            }
            Node::Apply(opcode, operands) => match (opcode, operands[0].node()) {
                // Spares a 64-bit value that is there only because `index` is that wide.
                (Opcode::TruncI, Node::Index(index)) => {
                    let narrow = self.index(index);
                    self.resized(narrow, self.width.ty, expr.ty())
                }
                _ => {
                    let operands = self.evaluate(operands);
                    self.apply(*opcode, &operands, expr.ty(), location)
                }
            },
            Node::Load(tensor, position) => {
                let family = (tensor.clone(), tensor.offset(position).without_constant());
                let (loads, offsets): (Vec<_>, Vec<_>) = kin.loads[&family].iter().cloned().unzip();
                let values = self.load(tensor, &offsets, location);
                return self.define_all(&loads, values);
            }
            Node::If { condition, .. } => return self.branch(condition, &kin.branches[condition]),
            Node::Fold(fold, _) => return self.fold(fold),
            Node::Fail(..) if !self.reports_failures => self.evaluate_one(&Expr::zero(expr.ty())),
            Node::Fail(message, origin) => {
                let never = self.value(&Expr::boolean(false));
                let message = Attribute::string(self.context(), message);
                let builder = self.builder().at(self.sources.location(*origin));
                builder
                    .op("cf.assert")
                    .operand(never)
                    .attribute("msg", message)
                    .build();
                let zero = self.value(&Expr::zero(expr.ty()));
                self.here(zero)
            }
            Node::Placeholder { .. } => unreachable!("a placeholder is defined by its owner"),
        };
        self.remember(Key::Expr(expr.clone()), emitted);
    }

    fn define_all(&mut self, exprs: &[Expr], values: Vec<Value<'c>>) {
        for (expr, value) in exprs.iter().zip(values) {
            self.define(expr, value);
        }
    }

    fn constant(&mut self, ty: Scalar, bits: u64) -> Emitted<'c> {
        let (ty, bits) = (self.ty(ty), ty.widen_bits(bits));
        self.hoisted(&[], |builder, _| builder.bits(ty, bits))
    }

    /// Has the host compute `expr`. Types narrower than 32 bits travel in an `i32`.
    pub(super) fn scalar_parameter(&mut self, expr: &Expr) -> Emitted<'c> {
        let (ty, bits) = (expr.ty(), expr.ty().as_integer());
        let passed = match ty.bits() < 32 {
            true => expr
                .cast(Opcode::Bitcast, bits)
                .cast(Opcode::ExtUI, Scalar::I32),
            false => expr.clone(),
        };
        let passed_type = passed.ty();
        let value = self.add_parameter(Parameter::Scalar(passed), self.ty(passed_type));
        let mut received = self.placeholder(Emitted { value, depth: 0 }, passed_type);
        if passed_type != ty {
            received = received
                .cast(Opcode::TruncI, bits)
                .cast(Opcode::Bitcast, ty);
        }
        self.evaluate_one(&received)
    }

    fn resized(&self, integer: Emitted<'c>, from: Scalar, to: Scalar) -> Emitted<'c> {
        match from.bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => integer,
            std::cmp::Ordering::Less => self.pure(Opcode::ExtSI, &[integer], self.ty(to)),
            std::cmp::Ordering::Greater => self.pure(Opcode::TruncI, &[integer], self.ty(to)),
        }
    }

    fn apply(
        &self,
        opcode: Opcode,
        operands: &[Emitted<'c>],
        ty: Scalar,
        location: Location<'c>,
    ) -> Emitted<'c> {
        let ty = self.ty(ty);
        let build = |builder: Builder<'c>, values| opcode.build(builder.at(location), values, ty);
        if opcode.is_integer_division() {
            return self.here(build(
                self.builder(),
                operands.iter().map(|e| e.value).collect(),
            ));
        }
        self.hoisted(operands, build)
    }

    fn branch(&mut self, condition: &Expr, branches: &[Expr]) {
        let sides = branches.iter().filter_map(|branch| match branch.node() {
            Node::If {
                then, otherwise, ..
            } => Some((then.clone(), otherwise.clone())),
            _ => None,
        });
        let (then, otherwise): (Vec<_>, Vec<_>) = sides.unzip();
        let condition = self.value(condition);
        self.evaluate_common(&then, &otherwise);
        let [then, otherwise] =
            [then, otherwise].map(|side| self.nested(&[], |code, _| code.values(&side)));
        let op = self.builder().op("scf.if").operand(condition);
        let op = op.results(branches.iter().map(|branch| self.ty(branch.ty())));
        let values = op.region(then).region(otherwise).build().results();
        self.define_all(branches, values);
    }

    /// Writes what both sides of a branch compute ahead of it. Each link of a chain of branches
    /// would otherwise double the code.
    fn evaluate_common(&mut self, then: &[Expr], otherwise: &[Expr]) {
        let mut common = Parts::unconditional(otherwise).exprs;
        common.retain(|it| !matches!(it.node(), Node::Constant(_)) && self.lookup(it).is_none());
        if !common.is_empty() {
            let others = FxHashSet::from_iter(Parts::unconditional(then).exprs);
            common.retain(|expr| others.contains(expr));
            self.evaluate(&common);
        }
    }

    fn fold(&mut self, fold: &Shared<Fold>) {
        let updates = |_: &mut Self| fold.updates.clone();
        let values = self.counted_loop(&fold.counter, &fold.count, &fold.inits, updates);
        self.define_all(&Fold::clone(fold).results(), values);
    }
}
