//! Symbolic values: what one element of a tensor is, as a function of its position.
//!
//! Fusion is substitution in these expressions, and each question that a schedule asks (is this
//! access contiguous? aligned? in range?) is answered by their normal form. They are immutable,
//! cheap to clone, and hold no MLIR.

mod bounds;
mod division;
mod exact;
mod expr;
mod field;
mod index;
mod narrow;
mod nodes;
mod parts;
mod quantised;
mod rename;
mod rewrite;
mod scalar;
mod search;
mod shared;
mod simplify;
mod sizes;
mod tensor;

#[cfg(test)]
mod tests;

pub use bounds::MOST_ELEMENTS;
pub use drykiln_ops::{FloatPredicate, IntPredicate, Opcode};
pub use field::Field;
pub use index::Names;
pub use narrow::Limits;
pub use nodes::{Atom, AtomKind, Expr, Fold, Index, Known, Node, Origin, Tensor, Var};
pub use parts::Parts;
pub(crate) use rename::rename_fields;
pub use rename::{Rename, Renamer};
pub use rewrite::Rewriter;
pub use scalar::Scalar;
pub use search::partition_point;
pub use shared::Shared;
pub use tensor::{delinearize, extents, indices, linearize, replaced, reshape, spread, volume};
