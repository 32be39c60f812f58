//! Makes sure that no size or index goes unchecked: when compiling if possible, else on the host
//! before any launch, else in the kernel.

use drykiln_ir::{Operation, Result};

use super::{Importer, View};
use crate::{
    algebra::{AtomKind, Expr, Index, IntPredicate, Known, Node, Rewriter, Var, volume},
    program::Requirement,
};

impl<'c> Importer<'c> {
    /// Each `{}` in `message` stands for the next of `values`.
    pub(super) fn require(
        &mut self,
        op: Operation<'c>,
        condition: Expr,
        message: &str,
        values: [Index; 2],
    ) -> Result<()> {
        let requirement = Requirement {
            condition,
            message: message.to_owned(),
            values,
            origin: self.origins[&op],
        };
        if let Some(message) = requirement.refutation() {
            return Err(op.error(message));
        }
        if requirement.condition.as_boolean().is_none() {
            self.requirements.push(requirement);
        }
        Ok(())
    }

    pub(super) fn require_equal(&mut self, op: Operation<'c>, a: &Index, b: &Index) -> Result<()> {
        let (first, second) = (self.representative(a), self.representative(b));
        if first == second {
            return Ok(());
        }
        let is_simple = |size: &Index| size.as_constant().is_some() || dimension(size).is_some();
        if dimension(&second).is_some() && is_simple(&first) {
            self.equal_sizes.insert(second, first);
        } else if dimension(&first).is_some() && is_simple(&second) {
            self.equal_sizes.insert(first, second);
        }
        let describe = |size: &Index| match dimension(size) {
            Some((argument, axis)) => format!("{{}} (dimension {axis} of argument {argument})"),
            None => "{}".to_owned(),
        };
        let message = format!(
            "sizes must agree, but are {} and {}",
            describe(a),
            describe(b)
        );
        self.require(op, equal(a, b), &message, [a.clone(), b.clone()])
    }

    /// The one name for all the sizes that are required to equal `size`.
    pub(super) fn representative(&self, size: &Index) -> Index {
        match self.equal_sizes.get(size) {
            Some(other) => self.representative(other),
            None => size.clone(),
        }
    }

    pub(super) fn size(&mut self, op: Operation<'c>, size: &Index) -> Result<Index> {
        if !size.is_uniform() {
            return Err(op
                .error("a size must not depend on the contents of a tensor")
                .with_help(
                    "compute it from the sizes of tensors, or pass it as a scalar argument",
                ));
        }
        let values = [size.clone(), 0.into()];
        self.require(op, size.below(0).not(), "the size {} is negative", values)?;
        Ok(size.as_size())
    }

    pub(super) fn top_level_assert(&mut self, op: Operation<'c>) -> Result<()> {
        let condition = self.scalar(op, op.operand(0))?;
        if !condition.is_uniform() {
            return Err(op
                .error("an assertion outside a linalg op must not read the contents of a tensor")
                .with_help("move it into the body of an op that uses the value"));
        }
        self.require(op, condition, assert_message(op), [0.into(), 0.into()])
    }

    /// Reads `view` at a position that may be out of range. With `domain`, the read happens at
    /// every point of it, so that the host can check the corners.
    pub(super) fn read(
        &mut self,
        op: Operation<'c>,
        view: &View,
        position: &[Expr],
        domain: Option<&[Var]>,
    ) -> Result<Expr> {
        let (position, is_valid) = self.check_position(op, position, &view.shape(), domain)?;
        Ok(self.guard_position(op, &is_valid, view.at(&position)))
    }

    /// The position as indices, which hold only under the condition that comes with them.
    pub(super) fn check_position(
        &mut self,
        op: Operation<'c>,
        position: &[Expr],
        shape: &[Index],
        domain: Option<&[Var]>,
    ) -> Result<(Vec<Index>, Expr)> {
        let mut is_valid = Expr::boolean(true);
        let mut checked = Vec::new();
        for (value, extent) in position.iter().zip(shape) {
            let mut index = Index::from(value);
            if !index.is_always_within(extent) {
                if let Some((domain, ends)) = domain.and_then(|d| Some((d, extremes(&index, d)?))) {
                    let is_empty = volume(domain).below(1);
                    for end in ends {
                        let fits = is_empty.select(&Expr::boolean(true), &end.within(extent));
                        let message = "index {} is out of range for a dimension of size {}";
                        self.require(op, fits, message, [end, extent.clone()])?;
                    }
                } else {
                    is_valid = is_valid.and(&value.compare(IntPredicate::Ult, &extent.into()));
                    index = Index::opaque(value.clone(), Known::Within(extent.clone()));
                }
            }
            checked.push(index);
        }
        Ok((checked, is_valid))
    }

    pub(super) fn guard_position(&self, op: Operation<'c>, is_valid: &Expr, value: Expr) -> Expr {
        is_valid.guard(value, "index out of range", self.origins[&op])
    }
}

pub(super) fn assert_message<'c>(op: Operation<'c>) -> &'c str {
    let message = op.attribute("msg").and_then(|message| message.as_str());
    message.unwrap_or("assertion failed")
}

pub(super) fn equal(a: &Index, b: &Index) -> Expr {
    (a - b).within(&1.into())
}

/// The least and the greatest value of an index that has a constant stride in each variable.
fn extremes(index: &Index, domain: &[Var]) -> Option<[Index; 2]> {
    let origin = vec![Index::from(0); domain.len()];
    let start = Rewriter::at(domain, &origin).index(index);
    let (mut ends, mut linear) = ([start.clone(), start.clone()], start.clone());
    for var in domain.iter().filter(|var| !var.extent.is(1)) {
        let stride = index.stride(var).as_constant()?;
        let end = &mut ends[usize::from(stride > 0)];
        *end = &*end + (&var.extent - 1) * stride;
        linear = linear + Index::from(var) * stride;
    }
    (start.is_uniform() && linear == *index).then_some(ends)
}

/// The argument and the axis, if `size` is just an argument's dynamic size.
fn dimension(size: &Index) -> Option<(usize, usize)> {
    match &size.as_atom()?.kind {
        AtomKind::Value(value, _) => match *value.node() {
            Node::Dimension { argument, axis } => Some((argument, axis)),
            _ => None,
        },
        _ => None,
    }
}
