//! Lays several stages over one set of loops, so that one kernel computes them all.

use std::{cmp::Reverse, rc::Rc};

use rustc_hash::FxHashMap;

use crate::{
    algebra::{Expr, Index, Origin, Parts, Rewriter, Tensor, Var, indices, spread, volume},
    program::{Attention, Combiner, Contraction, Stage},
};

/// Bounds a kernel's size, and the time taken to form it.
const MOST_STAGES: usize = 24;
/// Vulkan devices bind few buffers to a kernel.
const MOST_BUFFERS: usize = 24;

/// The work of one kernel: for each point of `rows`, reductions over `columns`, and stores.
pub struct Group {
    pub rows: Vec<Var>,
    pub columns: Vec<Var>,
    /// In order; each may use the results of those before it.
    pub reductions: Vec<Reduced>,
    /// What the only reduction is, if it is a matrix product.
    pub contraction: Option<Contraction>,
    /// What the left operand of that product is, if it is a softmax that is never stored.
    pub attention: Option<Rc<Attention>>,
    pub stores: Vec<Store>,
    /// The tensors that are read from memory.
    pub inputs: Vec<Tensor>,
    pub origins: Vec<Origin>,
}

pub struct Reduced {
    pub terms: Vec<Expr>,
    pub inits: Vec<Expr>,
    pub combiner: Combiner,
    /// The placeholders by which the rest of the group names the results.
    pub results: Vec<Expr>,
}

#[derive(Clone)]
pub struct Store {
    pub tensor: Tensor,
    pub offset: Index,
    pub value: Expr,
    /// Whether it happens once for a row, and not at each column.
    pub once_per_row: bool,
}

impl Group {
    pub fn alone(stage: &Stage) -> Self {
        let mut group = Self::over(stage);
        group.push(stage, stage.clone(), &indices(&stage.axes), true);
        group
    }

    /// The group of `stages`, if each thread would read only what it had itself computed.
    pub fn of(stages: &[Stage]) -> Option<Self> {
        let mut reductions = stages.iter().filter(|stage| stage.reduction.is_some());
        let root = reductions.clone().next().unwrap_or(&stages[0]);
        let has_product = reductions.any(|stage| stage.as_contraction().is_some());
        let mut group = Self::over(root);
        for stage in stages {
            group.add(stage)?;
        }
        let is_epilogue = group.reductions.len() == 1
            && stages[0].reduction.is_some()
            && group.stores.iter().all(|store| store.once_per_row);
        let buffers = group.inputs.len() + group.stores.len();
        let is_small = stages.len() <= MOST_STAGES && buffers <= MOST_BUFFERS;
        (is_small && (!has_product || is_epilogue)).then_some(group)
    }

    /// Every term and stored value.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let reductions = self.reductions.iter();
        let operands = reductions.flat_map(|r| r.terms.iter().chain(&r.inits));
        operands
            .chain(self.attention.iter().flat_map(|a| a.exprs()))
            .chain(self.stores.iter().map(|store| &store.value))
    }

    /// How many steps each nest of its loops takes.
    pub fn loop_counts(&self) -> [Index; 2] {
        [volume(&self.rows), volume(&self.columns)]
    }

    fn over(root: &Stage) -> Self {
        Self {
            rows: root.axes.clone(),
            columns: root.reduced().to_vec(),
            reductions: Vec::new(),
            contraction: root.as_contraction(),
            attention: root.attention().cloned(),
            stores: Vec::new(),
            inputs: Vec::new(),
            origins: Vec::new(),
        }
    }

    fn add(&mut self, stage: &Stage) -> Option<()> {
        let (row_axes, column_axes) = self.divide_axes(stage)?;
        let row = spread(&self.rows, &row_axes)?;
        let once_per_row = stage.reduction.is_some() || volume(&column_axes).is(1);
        let column = match stage.reduction.is_none() && once_per_row {
            true => vec![0.into(); column_axes.len()],
            false => spread(&self.columns, &column_axes)?,
        };
        let placement = || Rewriter::at(&row_axes, &row).and_at(&column_axes, &column);

        let own: FxHashMap<&Tensor, &Store> = self.stores.iter().map(|s| (&s.tensor, s)).collect();
        let mut reads_elsewhere = false;
        let mut placed = stage.clone();
        placed.rewrite(&mut placement().with_rule(|expr| {
            let (tensor, offset) = expr.as_load()?;
            let store = own.get(tensor)?;
            reads_elsewhere |= offset != store.offset;
            Some(store.value.clone())
        }));
        let position = placement().indices(&indices(&stage.axes));
        (!reads_elsewhere).then(|| self.push(stage, placed, &position, once_per_row))
    }

    /// Adds `placed`, which is `stage` in terms of this group's loops.
    fn push(&mut self, stage: &Stage, placed: Stage, position: &[Index], once_per_row: bool) {
        for tensor in placed.parts().tensors() {
            if !self.inputs.contains(tensor) {
                self.inputs.push(tensor.clone());
            }
        }
        let mut values = placed.values;
        if let Some(reduction) = placed.reduction {
            let results = Expr::placeholders(stage.outputs[0].id, &values);
            self.reductions.push(Reduced {
                terms: std::mem::replace(&mut values, results.clone()),
                inits: reduction.inits,
                combiner: reduction.combiner,
                results,
            });
        }
        let stores = stage
            .outputs
            .iter()
            .zip(values)
            .map(|(tensor, value)| Store {
                tensor: tensor.clone(),
                offset: tensor.offset(position),
                value,
                once_per_row,
            });
        self.stores.extend(stores);
        self.origins.push(stage.origin);
    }

    /// Guesses which of a stage's variables make up a row, and which a column. `add` checks it.
    fn divide_axes(&self, stage: &Stage) -> Option<(Vec<Var>, Vec<Var>)> {
        if let Some(reduction) = &stage.reduction {
            return Some((stage.axes.clone(), reduction.over.clone()));
        }
        let is_row_value = |tensor: &Tensor| {
            let mut stores = self.stores.iter();
            !self.columns.is_empty() && stores.any(|s| s.once_per_row && s.tensor == *tensor)
        };
        let parts = stage.parts();
        if let Some((_, offset)) = parts.loads().find(|(tensor, _)| is_row_value(tensor)) {
            // The axes that pick the row, which may be in any order and need not come first.
            let used = Parts::of_index(&offset).vars;
            let axes = stage.axes.iter().cloned();
            let (mut row, column): (Vec<_>, Vec<_>) = axes.partition(|axis| used.contains(axis));
            if row.iter().all(|axis| !offset.stride(axis).is(0)) {
                row.sort_by_key(|axis| Reverse(magnitude(&offset.stride(axis))));
            }
            return Some((row, column));
        }
        let rows = volume(&self.rows);
        let count = (0..=stage.axes.len()).rfind(|&count| volume(&stage.axes[..count]) == rows)?;
        let (row, column) = stage.axes.split_at(count);
        Some((row.to_vec(), column.to_vec()))
    }
}

/// Orders the strides of a row-major layout, dynamic ones included.
fn magnitude(stride: &Index) -> Option<(usize, i64)> {
    let terms = stride.terms().iter();
    terms.map(|t| (t.factors.len(), t.coefficient)).max()
}
