//! Tensors in memory, and row-major positions in them.

use super::{Expr, Index, Names, Node, Scalar, Tensor, Var};

impl Tensor {
    pub fn new(names: &Names, element: Scalar, shape: &[Index]) -> Self {
        Self {
            id: names.id(),
            element,
            shape: shape.into(),
        }
    }

    pub fn at(&self, position: &[Index]) -> Expr {
        Expr::new(Node::Load(self.clone(), position.to_vec()), self.element)
    }

    pub fn offset(&self, position: &[Index]) -> Index {
        linearize(position, &self.shape)
    }

    pub fn count(&self) -> Index {
        self.shape.iter().product()
    }
}

impl Expr {
    /// The tensor that it reads all of, in order, as `axes` range over their extents.
    pub fn as_whole(&self, axes: &[Var]) -> Option<&Tensor> {
        let (tensor, offset) = self.as_load()?;
        let is_in_order = offset == linearize(&indices(axes), &extents(axes));
        (is_in_order && tensor.count() == volume(axes)).then_some(tensor)
    }
}

pub fn extents(vars: &[Var]) -> Vec<Index> {
    vars.iter().map(|var| var.extent.clone()).collect()
}

pub fn indices(vars: &[Var]) -> Vec<Index> {
    vars.iter().map(Index::from).collect()
}

/// `vars`, with `new` in the place of `old`.
pub fn replaced(vars: &[Var], old: &Var, new: &[Var]) -> Vec<Var> {
    let each = |var| match var == old {
        true => new,
        false => std::slice::from_ref(var),
    };
    vars.iter().flat_map(each).cloned().collect()
}

/// How many points `vars` range over.
pub fn volume(vars: &[Var]) -> Index {
    vars.iter().map(|var| &var.extent).product()
}

pub fn linearize(position: &[Index], shape: &[Index]) -> Index {
    let axes = position.iter().zip(shape);
    axes.fold(Index::from(0), |offset, (index, extent)| {
        (offset * extent + index).recombined()
    })
}

/// The position at `offset`, which must lie inside `shape`.
pub fn delinearize(offset: &Index, shape: &[Index]) -> Vec<Index> {
    let mut position = vec![Index::from(0); shape.len()];
    let Some(outermost) = shape.iter().position(|extent| !extent.is(1)) else {
        return position;
    };
    let mut rest = offset.clone();
    for axis in (outermost + 1..shape.len()).rev() {
        (rest, position[axis]) = rest.div_rem(&shape[axis]);
    }
    position[outermost] = rest;
    position
}

/// Where the element at `position` in `from` lands when the tensor is reshaped to `to`.
pub fn reshape(position: &[Index], from: &[Index], to: &[Index]) -> Vec<Index> {
    // Matching the axes that stay as they are spares divisions that might not cancel.
    match (from, to) {
        ([first, rest @ ..], _) if first.is(1) => reshape(&position[1..], rest, to),
        (_, [first, rest @ ..]) if first.is(1) => {
            [vec![0.into()], reshape(position, from, rest)].concat()
        }
        ([a, from @ ..], [b, to @ ..]) if a == b => {
            [position[..1].to_vec(), reshape(&position[1..], from, to)].concat()
        }
        ([from @ .., a], [to @ .., b]) if a == b => {
            let (outer, last) = position.split_at(from.len());
            [reshape(outer, from, to), last.to_vec()].concat()
        }
        _ => delinearize(&linearize(position, from), to),
    }
}

/// The point of `to` that is as far along in row-major order as `from` is.
pub fn spread(from: &[Var], to: &[Var]) -> Option<Vec<Index>> {
    (volume(from) == volume(to)).then(|| reshape(&indices(from), &extents(from), &extents(to)))
}
