//! Writes expressions and control flow as MLIR.
//!
//! Emitters think in [`Expr`] and [`Index`]. This layer computes each of them once, in the
//! outermost block where its operands are known, and merges neighbouring accesses into vectors.

mod evaluate;
mod index;
mod memory;
mod vector;

use drykiln_ir::{Block, Builder, Context, Location, Operation, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

pub use memory::Write;

use crate::{
    algebra::{Expr, Index, Names, Node, Opcode, Scalar, Tensor, Var},
    import::Sources,
    schedule::IndexWidth,
    types,
};

/// A value, and how deeply the block that defines it is nested.
#[derive(Clone, Copy)]
struct Emitted<'c> {
    value: Value<'c>,
    depth: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Expr(Expr),
    /// The index in the kernel's width.
    Index(Index),
    /// The index in MLIR's `index` type.
    Subscript(Index),
}

/// A block being filled. Its op is made only once it is full, so whatever is added meanwhile to an
/// outer block comes before that op.
struct Scope<'c> {
    block: Block<'c>,
    defined: Vec<Key>,
}

/// What a kernel takes from the host.
#[derive(Clone)]
pub enum Parameter {
    Buffer(Tensor),
    Scalar(Expr),
}

pub struct Code<'a, 'c> {
    pub names: &'a Names,
    /// The launch's first block that runs what is being written.
    pub first_block: Index,
    /// Whether a failed check there fails the call, and does not only give a zero.
    pub reports_failures: bool,
    sources: &'a Sources<'c>,
    /// Of whatever has no origin of its own.
    location: Location<'c>,
    width: IndexWidth,
    scopes: Vec<Scope<'c>>,
    known: FxHashMap<Key, Emitted<'c>>,
    buffers: FxHashMap<Tensor, Value<'c>>,
    /// Those so far: one is added when its value is first needed.
    parameters: Vec<Parameter>,
}

impl<'a, 'c> Code<'a, 'c> {
    /// Starts the body of a kernel.
    pub fn new(
        names: &'a Names,
        sources: &'a Sources<'c>,
        location: Location<'c>,
        width: IndexWidth,
    ) -> Self {
        Self {
            names,
            first_block: 0.into(),
            reports_failures: true,
            sources,
            location,
            width,
            scopes: vec![Scope {
                block: Block::new(location, &[]),
                defined: Vec::new(),
            }],
            known: FxHashMap::default(),
            buffers: FxHashMap::default(),
            parameters: Vec::new(),
        }
    }

    pub fn into_kernel(self) -> (Block<'c>, Vec<Parameter>) {
        (self.scopes[0].block, self.parameters)
    }

    pub fn context(&self) -> &'c Context {
        self.location.context()
    }

    pub fn ty(&self, scalar: Scalar) -> Type<'c> {
        types::to_mlir(self.context(), scalar)
    }

    /// Adds ops at the current place.
    pub fn builder(&self) -> Builder<'c> {
        self.builder_at(self.depth())
    }

    /// Adds ops to the function's own block, where all later code sees them.
    pub fn outermost(&self) -> Builder<'c> {
        self.builder_at(0)
    }

    /// Makes `expr` stand for `value` from here on.
    pub fn define(&mut self, expr: &Expr, value: Value<'c>) {
        self.remember(Key::Expr(expr.clone()), self.here(value));
    }

    /// Names a value of the current block.
    pub fn name(&mut self, value: Value<'c>, ty: Scalar) -> Expr {
        self.placeholder(self.here(value), ty)
    }

    /// Names an `index` value of the current block that lies below `extent`.
    pub fn name_index(&mut self, value: Value<'c>, extent: impl Into<Index>) -> Index {
        let cast = self.builder().op("arith.index_cast").operand(value);
        let value = cast.result(self.ty(self.width.ty)).value();
        let var = self.names.var(extent);
        self.define_var(&var, value);
        Index::from(&var)
    }

    /// Computes `exprs` now, and gives names for their values.
    pub fn compute(&mut self, exprs: &[Expr]) -> Vec<Expr> {
        let emitted = self.evaluate(exprs).into_iter().zip(exprs);
        emitted
            .map(|(e, expr)| self.placeholder(e, expr.ty()))
            .collect()
    }

    pub fn values(&mut self, exprs: &[Expr]) -> Vec<Value<'c>> {
        self.evaluate(exprs).iter().map(|e| e.value).collect()
    }

    pub fn value(&mut self, expr: &Expr) -> Value<'c> {
        self.values(std::slice::from_ref(expr))[0]
    }

    pub fn when(&mut self, condition: &Expr, body: impl FnOnce(&mut Self)) {
        self.either(condition, body, |_| {});
    }

    /// Has all the code so far run only if `condition` holds, which must read no memory.
    pub fn enclose_all(&mut self, condition: &Expr) {
        if condition.as_boolean() == Some(true) {
            return;
        }
        let condition = self.value(condition);
        let (mut needed, mut pending) = (FxHashSet::default(), vec![condition]);
        while let Some(value) = pending.pop() {
            let source = value.defining_op().filter(|&op| needed.insert(op));
            pending.extend(source.into_iter().flat_map(Operation::operands));
        }
        let mut ops = self.scopes[0].block.operations();
        ops.retain(|op| !needed.contains(op));
        let then = self.statements(|code| ops.into_iter().for_each(|op| code.builder().insert(op)));
        let branch = self.builder().op("scf.if").operand(condition);
        branch.region(then).empty_region().build();
    }

    /// Writes code at the kernel's start. Nothing more may then be written at its end.
    pub fn before_all(&mut self, write: impl FnOnce(&mut Self)) {
        self.insert(0, write);
    }

    /// The same, after the last loop that every thread comes to, if there is one.
    pub fn after_loops(&mut self, write: impl FnOnce(&mut Self)) {
        let ops = self.scopes[0].block.operations();
        if let Some(last) = ops.iter().rposition(|op| op.is("scf.for")) {
            // The wait for `wgmma` must come first, or ptxas serialises all the loop's products.
            let waits = ops[last + 1..]
                .iter()
                .take_while(|op| op.is("llvm.inline_asm"));
            self.insert(last + 1 + waits.count(), write);
        }
    }

    fn insert(&mut self, position: usize, write: impl FnOnce(&mut Self)) {
        let later = self.scopes[0].block.operations().split_off(position);
        self.known
            .retain(|_, known| known.value.defining_op().is_none());
        write(self);
        later.into_iter().for_each(|op| self.builder().insert(op));
    }

    pub fn either(
        &mut self,
        condition: &Expr,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        match condition.as_boolean() {
            Some(true) => then(self),
            Some(false) => otherwise(self),
            None => {
                let condition = self.value(condition);
                let (then, otherwise) = (self.statements(then), self.statements(otherwise));
                self.choose(condition, [then, otherwise]);
            }
        }
    }

    /// Runs the first of two [blocks](Self::block_of) where `condition` holds, and else the second.
    pub fn choose(&mut self, condition: Value<'c>, [then, otherwise]: [Block<'c>; 2]) {
        let branch = self.builder().op("scf.if").operand(condition);
        branch.region(then).region(otherwise).build();
    }

    /// `values`, or what `change` makes of them if `condition` holds.
    pub fn amend(
        &mut self,
        condition: &Expr,
        values: &[Expr],
        change: impl FnOnce(&mut Self) -> Vec<Expr>,
    ) -> Vec<Expr> {
        match condition.as_boolean() {
            Some(true) => return change(self),
            Some(false) => return values.to_vec(),
            None => {}
        }
        let (condition, unchanged) = (self.value(condition), self.values(values));
        let types: Vec<Type> = unchanged.iter().map(|value| value.ty()).collect();
        let then = self.nested(&[], |code, _| {
            let changed = change(code);
            code.values(&changed)
        });
        let otherwise = self.nested(&[], |_, _| unchanged);
        let branch = self
            .builder()
            .op("scf.if")
            .operand(condition)
            .results(types);
        let results = branch.region(then).region(otherwise).build().results();
        let pairs = results.into_iter().zip(values);
        pairs
            .map(|(value, old)| self.name(value, old.ty()))
            .collect()
    }

    /// The same for several lists of values.
    pub fn amend_each<const N: usize>(
        &mut self,
        condition: &Expr,
        lists: [Vec<Expr>; N],
        change: impl FnOnce(&mut Self) -> [Vec<Expr>; N],
    ) -> [Vec<Expr>; N] {
        let all = self.amend(condition, &lists.concat(), |code| change(code).concat());
        regroup(&all, &lists).map(<[Expr]>::to_vec)
    }

    /// Another name for `expr`, whose users stay in the current block and are not hoisted.
    pub fn pin(&mut self, expr: &Expr) -> Expr {
        let value = self.value(expr);
        self.name(value, expr.ty())
    }

    /// A loop of `count` rounds, which `body` takes from one state to the next.
    pub fn repeat(
        &mut self,
        count: &Index,
        inits: &[Expr],
        body: impl FnOnce(&mut Self, Index, &[Expr]) -> Vec<Expr>,
    ) -> Vec<Expr> {
        self.repeat_up_to(count, count, inits, body)
    }

    /// The same for a `count` that may differ from thread to thread, and is at most `limit`.
    pub fn repeat_up_to(
        &mut self,
        limit: &Index,
        count: &Index,
        inits: &[Expr],
        body: impl FnOnce(&mut Self, Index, &[Expr]) -> Vec<Expr>,
    ) -> Vec<Expr> {
        let counter = self.names.var(limit);
        let state = Expr::placeholders(counter.id, inits);
        let round = |code: &mut Self| body(code, Index::from(&counter), &state);
        let results = self.counted_loop(&counter, count, inits, round);
        let results = results.into_iter().zip(inits);
        results
            .map(|(value, init)| self.name(value, init.ty()))
            .collect()
    }

    /// In `body`, the counter and the placeholders that it owns have their values.
    fn counted_loop(
        &mut self,
        counter: &Var,
        count: &Index,
        inits: &[Expr],
        body: impl FnOnce(&mut Self) -> Vec<Expr>,
    ) -> Vec<Value<'c>> {
        let bounds = [&0.into(), count, &1.into()].map(|bound| self.index(bound).value);
        let initial = self.values(inits);
        let types: Vec<Type> = initial.iter().map(|value| value.ty()).collect();
        let arguments = [&[self.ty(self.width.ty)], &types[..]].concat();
        let block = self.nested(&arguments, |code, arguments| {
            code.define_var(counter, arguments[0]);
            for (carried, &value) in Expr::placeholders(counter.id, inits)
                .iter()
                .zip(&arguments[1..])
            {
                code.define(carried, value);
            }
            let updates = body(code);
            code.values(&updates)
        });
        let repeat = self
            .builder()
            .op("scf.for")
            .operands(bounds)
            .operands(initial);
        repeat.results(types).region(block).build().results()
    }

    /// A block that is still to be put in its place, and what `fill` makes of writing it.
    pub fn block_of<T>(&mut self, fill: impl FnOnce(&mut Self) -> T) -> (Block<'c>, T) {
        let mut made = None;
        let block = self.statements(|code| made = Some(fill(code)));
        (block, made.expect("a block is filled as it is made"))
    }

    fn statements(&mut self, fill: impl FnOnce(&mut Self)) -> Block<'c> {
        self.nested(&[], |code, _| {
            fill(code);
            Vec::new()
        })
    }

    /// A block for an scf op, which yields what `fill` returns.
    fn nested(
        &mut self,
        arguments: &[Type<'c>],
        fill: impl FnOnce(&mut Self, Vec<Value<'c>>) -> Vec<Value<'c>>,
    ) -> Block<'c> {
        let block = Block::new(self.location, arguments);
        self.scopes.push(Scope {
            block,
            defined: Vec::new(),
        });
        let yielded = fill(self, block.arguments());
        self.builder().op("scf.yield").operands(yielded).build();
        for key in self
            .scopes
            .pop()
            .into_iter()
            .flat_map(|scope| scope.defined)
        {
            self.known.remove(&key);
        }
        block
    }

    fn add_parameter(&mut self, parameter: Parameter, ty: Type<'c>) -> Value<'c> {
        self.parameters.push(parameter);
        self.scopes[0]
            .block
            .insert_argument(self.parameters.len() - 1, ty, self.location)
    }

    fn define_var(&mut self, var: &Var, value: Value<'c>) {
        if !var.extent.is(1) {
            self.remember(Key::Index(var.into()), self.here(value));
        }
    }

    fn placeholder(&mut self, emitted: Emitted<'c>, ty: Scalar) -> Expr {
        let owner = self.names.id();
        let expr = Expr::new(Node::Placeholder { owner, slot: 0 }, ty);
        self.remember(Key::Expr(expr.clone()), emitted);
        expr
    }

    fn remember(&mut self, key: Key, emitted: Emitted<'c>) -> Emitted<'c> {
        if !self.known.contains_key(&key) {
            self.scopes[emitted.depth].defined.push(key.clone());
            self.known.insert(key, emitted);
        }
        emitted
    }

    fn here(&self, value: Value<'c>) -> Emitted<'c> {
        Emitted {
            value,
            depth: self.depth(),
        }
    }

    fn depth(&self) -> usize {
        self.scopes.len() - 1
    }

    fn builder_at(&self, depth: usize) -> Builder<'c> {
        Builder::at_end(self.scopes[depth].block, self.location)
    }

    /// Builds an op with no effects as early as its operands allow.
    fn hoisted(
        &self,
        operands: &[Emitted<'c>],
        build: impl FnOnce(Builder<'c>, Vec<Value<'c>>) -> Value<'c>,
    ) -> Emitted<'c> {
        let depth = operands.iter().map(|e| e.depth).max().unwrap_or(0);
        let values = operands.iter().map(|e| e.value).collect();
        Emitted {
            value: build(self.builder_at(depth), values),
            depth,
        }
    }

    /// A hoisted op that has no attributes.
    fn pure(&self, opcode: Opcode, operands: &[Emitted<'c>], ty: Type<'c>) -> Emitted<'c> {
        self.hoisted(operands, |b, values| {
            b.op(opcode.name()).operands(values).result(ty).value()
        })
    }
}

/// Cuts `all` into lists that are as long as those of `like`.
pub fn regroup<'a, const N: usize>(mut all: &'a [Expr], like: &[Vec<Expr>; N]) -> [&'a [Expr]; N] {
    (like.each_ref()).map(|list| all.split_off(..list.len()).unwrap_or_default())
}
