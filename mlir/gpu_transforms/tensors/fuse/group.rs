//! Several stages over one set of loops, which one kernel computes.

use std::rc::Rc;

use super::band::Band;
use crate::{
    algebra::{
        Expr, Index, Names, Origin, Parts, Rewriter, Tensor, Var, extents, indices, rename_fields,
        volume,
    },
    program::{Attention, Combiner, Contraction, Kind, Scan, Sort, Stage},
};

/// Vulkan devices bind few buffers to a kernel.
pub const MOST_BUFFERS: usize = 24;

/// The work of one kernel: for each point of `rows`, reductions over `columns`, then a scan or a
/// sort along them, and stores.
#[derive(Clone, Default, Hash)]
pub struct Group {
    pub rows: Vec<Var>,
    pub columns: Vec<Var>,
    /// In order; each may use the results of those before it.
    pub reductions: Vec<Reduced>,
    /// What the only reduction is, if it is a matrix product.
    pub contraction: Option<Contraction>,
    /// What the left operand of that product is, if it is a softmax that is never stored.
    pub attention: Option<Rc<Attention>>,
    pub scan: Option<Ordered<Scan>>,
    pub sort: Option<Ordered<Sort>>,
    /// Whether some stores go to computed positions.
    pub scatters: bool,
    /// One for each tensor that is written, or several if a point has several of its elements.
    pub stores: Vec<Store>,
    /// The tensors that are read from memory.
    pub inputs: Vec<Tensor>,
    pub origins: Vec<Origin>,
    /// Set if only some calls launch it, and the others a copy with another schedule.
    pub band: Option<Band>,
    /// Whether an earlier kernel reports what its checks find. They then only keep it safe.
    pub is_checked_early: bool,
    /// Where a point of the loops lies in the outputs of the scan or the sort, and their shape.
    pub(super) frame: Option<[Vec<Index>; 2]>,
}

#[derive(Clone, Hash)]
pub struct Reduced {
    /// Takes the place of the columns, if the terms are the partial results of an earlier kernel.
    pub over: Option<Var>,
    pub terms: Vec<Expr>,
    pub inits: Vec<Expr>,
    pub combiner: Combiner,
    /// The placeholders by which the rest of the group names the results.
    pub results: Vec<Expr>,
}

/// A scan or a sort, which has results at each column.
#[derive(Clone, Hash)]
pub struct Ordered<T> {
    pub by: T,
    pub terms: Vec<Expr>,
    /// The placeholders by which the stores name them.
    pub results: Vec<Expr>,
}

#[derive(Clone, Hash)]
pub struct Store {
    pub tensor: Tensor,
    pub offset: Index,
    pub value: Expr,
    pub guard: Expr,
    /// Whether it happens once for a row, and not at each column.
    pub once_per_row: bool,
    /// Whether the value reads memory that the kernel overwrites. Only the thread that stores the
    /// value may then compute it.
    pub reads_in_place: bool,
}

rename_fields!(Group {
    rows, columns, reductions, contraction, attention, scan, sort, stores, inputs, band, frame;
    scatters, origins, is_checked_early
});
rename_fields!(Reduced {
    over,
    terms,
    inits,
    combiner,
    results
});
rename_fields!(Ordered<Scan> { by, terms, results });
rename_fields!(Ordered<Sort> { by, terms, results });
rename_fields!(Store { tensor, offset, value, guard; once_per_row, reads_in_place });

impl Store {
    /// Keeps a `value` for each point of `rows` in a new tensor, and gives the load that reads it.
    pub fn partial(names: &Names, rows: &[Var], value: &Expr) -> (Self, Expr) {
        let (tensor, position) = (
            Tensor::new(names, value.ty(), &extents(rows)),
            indices(rows),
        );
        let element = tensor.at(&position);
        let store = Self {
            offset: tensor.offset(&position),
            tensor,
            value: value.clone(),
            guard: Expr::boolean(true),
            once_per_row: true,
            reads_in_place: false,
        };
        (store, element)
    }

    /// It then happens only under the further `condition`.
    pub fn rewritten(&self, rewriter: &mut Rewriter, condition: &Expr) -> Self {
        Self {
            offset: rewriter.index(&self.offset),
            value: rewriter.expr(&self.value),
            guard: condition.and(&rewriter.expr(&self.guard)),
            ..self.clone()
        }
    }
}

impl Group {
    pub fn alone(stage: &Stage) -> Self {
        let mut group = Self::over(stage);
        let is_ordered = matches!(stage.kind, Kind::Scan(_) | Kind::Sort(_));
        group.push(stage, stage.clone(), &indices(&stage.axes), !is_ordered);
        group
    }

    pub fn of_store(rows: Vec<Var>, store: Store, origin: Origin) -> Self {
        let group = Self {
            rows,
            stores: vec![store],
            origins: vec![origin],
            ..Self::default()
        };
        group.with_inputs()
    }

    /// A group of the same ops, with these rows and columns, that only reduces and stores.
    pub fn with_loops(
        &self,
        [rows, columns]: [Vec<Var>; 2],
        reductions: Vec<Reduced>,
        stores: Vec<Store>,
    ) -> Self {
        let group = Self {
            scatters: self.scatters,
            rows,
            columns,
            reductions,
            stores,
            origins: self.origins.clone(),
            ..Self::default()
        };
        group.with_inputs()
    }

    /// With the inputs that it now has.
    pub fn with_inputs(mut self) -> Self {
        let offsets = self.stores.iter().map(|store| &store.offset);
        let parts = Parts::of(self.exprs()).and_indices(offsets);
        self.inputs.clear();
        self.add_inputs(&parts);
        self
    }

    /// A copy may be given the memory of its source, and so no other kernel may make it instead.
    pub fn has_copy(&self) -> bool {
        self.stores.iter().any(|it| it.value.as_load().is_some())
    }

    pub fn has_few_buffers(&self) -> bool {
        let written = self.stores.chunk_by(|a, b| a.tensor == b.tensor);
        self.inputs.len() + written.count() <= MOST_BUFFERS
    }

    /// Whether no point depends on another.
    pub fn is_elementwise(&self) -> bool {
        self.reductions.is_empty() && self.scan.is_none() && self.sort.is_none()
    }

    /// Whether it only reduces, and stores what it makes of the results, as a product and its
    /// epilogue do.
    pub fn stores_only_totals(&self) -> bool {
        !self.reductions.is_empty() && self.stores.iter().all(|store| store.once_per_row)
    }

    /// How many of its first reductions are the same for every row.
    pub fn prologue_length(&self) -> usize {
        let is_shared =
            |it: &&Reduced| !Parts::of(it.terms.iter().chain(&it.inits)).uses_any(&self.rows);
        self.reductions.iter().take_while(is_shared).count()
    }

    pub fn writes(&self, tensor: &Tensor) -> bool {
        self.stores.iter().any(|store| store.tensor == *tensor)
    }

    /// What the reductions and the scan combine.
    pub fn terms(&self) -> impl Iterator<Item = &Expr> + Clone {
        let scanned = self.scan.iter().flat_map(|scan| &scan.terms);
        self.reductions
            .iter()
            .flat_map(|reduced| &reduced.terms)
            .chain(scanned)
    }

    /// All that the kernel evaluates, but the offsets of its stores.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let sorted = self
            .sort
            .iter()
            .flat_map(|sort| sort.terms.iter().chain([&sort.by.comparator.left_precedes]));
        self.terms()
            .chain(self.reductions.iter().flat_map(|reduced| &reduced.inits))
            .chain(
                self.attention
                    .iter()
                    .flat_map(|attention| attention.exprs()),
            )
            .chain(self.scan.iter().flat_map(|scan| scan.by.exprs()))
            .chain(sorted)
            .chain(
                self.stores
                    .iter()
                    .flat_map(|store| [&store.value, &store.guard]),
            )
    }

    /// Whether it reads memory that it overwrites.
    pub fn is_in_place(&self) -> bool {
        self.stores.iter().any(|store| store.reads_in_place)
    }

    /// How many steps each nest of its loops takes.
    pub fn loop_counts(&self) -> impl Iterator<Item = Index> {
        let sorted = self.sort.iter().map(|sort| sort.by.over.extent.clone());
        sorted.chain([volume(&self.rows), volume(&self.columns)])
    }

    /// How many columns one block takes.
    pub fn span(&self) -> Index {
        let pieces = self.scan.as_ref().and_then(|scan| scan.by.pieces());
        pieces.map_or_else(|| volume(&self.columns), |pieces| pieces.length.clone())
    }

    pub(super) fn over(root: &Stage) -> Self {
        Self {
            rows: root.rows(),
            columns: root.columns().to_vec(),
            reductions: Vec::new(),
            contraction: root.as_contraction(),
            attention: root.attention().cloned(),
            scan: None,
            sort: None,
            scatters: false,
            stores: Vec::new(),
            inputs: Vec::new(),
            origins: Vec::new(),
            band: None,
            is_checked_early: false,
            frame: None,
        }
    }

    /// Adds `placed`, which is `stage` in terms of this group's loops.
    pub(super) fn push(
        &mut self,
        stage: &Stage,
        placed: Stage,
        position: &[Index],
        once_per_row: bool,
    ) {
        self.add_inputs(&placed.parts());
        let (terms, mut position, mut guard) =
            (placed.values, position.to_vec(), Expr::boolean(true));
        let results = Expr::placeholders(stage.outputs[0].id, &terms);
        let values = match placed.kind {
            Kind::Map => {
                if self.queries_mapped_by(stage).is_some() {
                    guard = self.is_first_of_query();
                }
                terms
            }
            Kind::Scatter(scatter) => {
                (self.scatters, position, guard) = (true, scatter.position, scatter.guard);
                terms
            }
            Kind::Reduction(reduction) => {
                let (inits, combiner) = (reduction.inits, reduction.combiner);
                self.reductions.push(Reduced {
                    over: None,
                    terms,
                    inits,
                    combiner,
                    results: results.clone(),
                });
                results
            }
            Kind::Scan(by) => self
                .scan
                .insert(Ordered { by, terms, results })
                .results
                .clone(),
            Kind::Sort(by) => self
                .sort
                .insert(Ordered { by, terms, results })
                .results
                .clone(),
        };
        if matches!(stage.kind, Kind::Scan(_) | Kind::Sort(_)) {
            self.frame = Some([position.clone(), extents(&stage.axes)]);
        }
        let stores = stage
            .outputs
            .iter()
            .zip(values)
            .map(|(tensor, value)| Store {
                tensor: tensor.clone(),
                offset: tensor.offset(&position),
                guard: guard.clone(),
                value,
                once_per_row,
                reads_in_place: false,
            });
        self.stores.extend(stores);
        self.origins.push(stage.origin);
        self.store_statistics(stage);
    }

    fn add_inputs(&mut self, parts: &Parts) {
        for tensor in parts.tensors() {
            if !self.inputs.contains(tensor) {
                self.inputs.push(tensor.clone());
            }
        }
    }

    fn store_statistics(&mut self, stage: &Stage) -> Option<()> {
        let attention = stage.attention()?;
        let position = indices(&attention.queries(&self.rows));
        let results = &attention.statistics.as_ref()?.results;
        for (tensor, value) in stage.outputs[1..].iter().zip(results) {
            self.stores.push(Store {
                tensor: tensor.clone(),
                offset: tensor.offset(&position),
                value: value.clone(),
                guard: self.is_first_of_query(),
                once_per_row: true,
                reads_in_place: false,
            });
        }
        Some(())
    }

    /// The queries of an attention with statistics, if `stage` is a map with an element for each.
    pub(super) fn queries_mapped_by(&self, stage: &Stage) -> Option<Vec<Var>> {
        let attention = self.attention.as_ref().filter(|it| it.statistics.is_some());
        let queries = attention?.queries(&self.rows);
        (stage.is_map() && volume(&stage.axes) == volume(&queries)).then_some(queries)
    }

    /// What a query has one of is stored with the first of its results.
    pub fn is_first_of_query(&self) -> Expr {
        let columns = self.attention.iter().flat_map(|it| &it.values.columns);
        Expr::all(columns.map(|column| Index::from(column).below(1)))
    }
}
