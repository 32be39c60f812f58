//! A tensor function as a list of stages, each of which defines tensors element by element.

mod combiner;
mod contraction;
mod selection;

use std::rc::Rc;

pub use combiner::{Combiner, Reordering, Step};
pub use contraction::{Contraction, Side};

use crate::algebra::{Expr, Index, Names, Origin, Parts, Rewriter, Tensor, Var};

pub struct Program {
    pub names: Names,
    /// What the host checks, in order, before it launches anything.
    pub requirements: Vec<Requirement>,
    /// A stage reads only arguments, constants and the outputs of earlier stages.
    pub stages: Vec<Stage>,
    pub results: Vec<Returned>,
}

/// A condition on the sizes and scalars of a call.
pub struct Requirement {
    pub condition: Expr,
    /// Each `{}` stands for the next of `values`.
    pub message: String,
    pub values: [Index; 2],
    pub origin: Origin,
}

impl Requirement {
    /// The message, if no call can meet the condition.
    pub fn refutation(&self) -> Option<String> {
        let fill = |text: String, value: &Index| text.replacen("{}", &value.to_string(), 1);
        let is_false = self.condition.as_boolean() == Some(false);
        is_false.then(|| self.values.iter().fold(self.message.clone(), fill))
    }
}

/// A result: a stage's output that no other result names, under a shape with as many elements.
pub struct Returned {
    pub tensor: Tensor,
    pub shape: Vec<Index>,
}

#[derive(Clone)]
pub struct Stage {
    pub origin: Origin,
    /// One for each axis of the outputs, which all have the same shape.
    pub axes: Vec<Var>,
    /// Several only in a reduction.
    pub outputs: Vec<Tensor>,
    /// For each output, its element; in a reduction, the terms that combine into it.
    pub values: Vec<Expr>,
    pub reduction: Option<Reduction>,
}

/// Combines a stage's values, in any order, over some further variables.
#[derive(Clone)]
pub struct Reduction {
    pub over: Vec<Var>,
    pub inits: Vec<Expr>,
    pub combiner: Combiner,
    /// If set, each term is weighted by its softmax before it is added.
    pub attention: Option<Rc<Attention>>,
}

/// The product of a row softmax and some values, in the loops of that product.
pub struct Attention {
    /// Of the queries and the keys; its columns are the depth of `values`.
    pub scores: Contraction,
    /// The placeholder for an element of `scores`.
    pub dot: Expr,
    /// That element once scaled and masked.
    pub score: Expr,
    /// Its left operand, the softmax, is never evaluated.
    pub values: Contraction,
}

impl Attention {
    /// What a kernel evaluates, apart from the values.
    pub fn exprs(&self) -> [&Expr; 3] {
        [&self.scores.lhs, &self.scores.rhs, &self.score]
    }
}

impl Stage {
    pub fn map(names: &Names, origin: Origin, axes: Vec<Var>, value: Expr) -> Self {
        Self::new(names, origin, axes, vec![value], None)
    }

    pub fn new(
        names: &Names,
        origin: Origin,
        axes: Vec<Var>,
        values: Vec<Expr>,
        reduction: Option<Reduction>,
    ) -> Self {
        let shape = crate::algebra::extents(&axes);
        let output = |value: &Expr| Tensor::new(names, value.ty(), &shape);
        Self {
            origin,
            axes,
            outputs: values.iter().map(output).collect(),
            values,
            reduction,
        }
    }

    /// The variables that the stage reduces over.
    pub fn reduced(&self) -> &[Var] {
        self.reduction.as_ref().map_or(&[], |r| &r.over)
    }

    pub fn inits(&self) -> &[Expr] {
        self.reduction.as_ref().map_or(&[], |r| &r.inits)
    }

    pub fn attention(&self) -> Option<&Rc<Attention>> {
        self.reduction.as_ref()?.attention.as_ref()
    }

    pub fn parts(&self) -> Parts {
        let weights = self.attention().into_iter().flat_map(|a| a.exprs());
        Parts::of(self.values.iter().chain(self.inits()).chain(weights))
    }

    pub fn rewrite(&mut self, rewriter: &mut Rewriter) {
        self.values = rewriter.exprs(&self.values);
        if let Some(reduction) = &mut self.reduction {
            reduction.inits = rewriter.exprs(&reduction.inits);
        }
    }

    pub fn as_contraction(&self) -> Option<Contraction> {
        match self.attention() {
            Some(attention) => Some(attention.values.clone()),
            None => Contraction::find(&self.axes, &self.values, self.reduction.as_ref()?),
        }
    }
}
