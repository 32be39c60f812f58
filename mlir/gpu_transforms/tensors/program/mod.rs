//! A tensor function as a list of stages, each of which defines tensors element by element.

mod attention;
mod combiner;
mod contraction;
mod kinds;
mod mask;
mod orders;
mod reordering;
mod selection;
mod stage;
mod window;

pub use attention::{Attention, Dot, Normalisation, Statistics};
pub use combiner::{Combiner, Reordering, Step};
pub use contraction::{Contraction, MOST_SIBLINGS, Side};
pub use kinds::{Accumulation, Comparator, Kind, Order, Pieces, Reduction, Scan, Scatter, Sort};
pub use mask::{Bound, Hidden, Mask, number};
pub use stage::Stage;
pub use window::Window;

use rustc_hash::FxHashSet;

use crate::algebra::{Expr, Index, Names, Origin, Tensor};

pub struct Program {
    pub names: Names,
    /// What the host checks, in order, before it launches anything.
    pub requirements: Vec<Requirement>,
    /// A stage reads only arguments, constants and the outputs of earlier stages.
    pub stages: Vec<Stage>,
    pub results: Vec<Returned>,
    /// The weights and the constants, which are the same in every call.
    pub fixed: FxHashSet<Tensor>,
    pub runs: Runs,
}

/// How often a program runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runs {
    /// It gives state its first values.
    Once,
    /// It is a whole entry.
    InEachCall,
    /// It is a subgraph, which host code may pass over.
    Perhaps,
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
    /// The argument that it is to end up in, which has that shape.
    pub donor: Option<Tensor>,
}
