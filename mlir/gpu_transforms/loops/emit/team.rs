//! The threads of a block, and what they do together.

use std::collections::HashMap;

use drykiln_ir::{Attribute, Builder, Operation, Result, Type, Value};
use drykiln_ops::{Build, Is};

use super::sweep::{Share, sweep};
use crate::{band::Band, plan::Task};

pub struct Team<'c> {
    pub launch: Operation<'c>,
    pub block: Value<'c>,
    pub thread: Value<'c>,
    /// A power of two.
    threads: i64,
    terminator: Operation<'c>,
    workgroup: Attribute<'c>,
    /// Shared memory with a slot for each thread, by its type and its place among a loop's totals.
    slots: HashMap<(Type<'c>, usize), Value<'c>>,
}

impl<'c> Team<'c> {
    /// Begins a `gpu.launch` along x.
    pub fn launch(host: Builder<'c>, blocks: Value<'c>, threads: i64) -> Result<Self> {
        let (one, context) = (host.index(1), host.context());
        // The block's and the thread's coordinates, and then the sizes of the grid and the block.
        let inside = host.detached(&[one.ty(); 12]);
        let sizes = [blocks, one, one, host.index(threads), one, one];
        let launch = host.op("gpu.launch").segment([]);
        let launch = sizes
            .into_iter()
            .fold(launch, |op, size| op.segment([size]));
        let launch = (0..4).fold(launch, |op, _cluster_or_shared_bytes| op.segment([]));
        Ok(Self {
            launch: launch.region(inside.block()).build(),
            block: inside.block().argument(0),
            thread: inside.block().argument(3),
            threads,
            terminator: inside.op("gpu.terminator").build(),
            workgroup: Attribute::parse(context, "#gpu.address_space<workgroup>")?,
            slots: HashMap::new(),
        })
    }

    /// Adds to the end of the kernel.
    pub fn builder(&self) -> Builder<'c> {
        Builder::before(self.terminator)
    }

    pub fn on_first_thread(&self, builder: Builder<'c>, body: impl FnOnce(Builder<'c>)) {
        let is_first = builder.compare(self.thread, Is::Equal, builder.index(0));
        when(builder, is_first, body);
    }

    /// Rewrites a task where it stands.
    pub fn run(&mut self, task: Task<'c>) {
        let builder = Builder::after(task.op);
        if task.needs_barriers {
            barrier(builder);
        }
        match &task.band {
            Some(band) => self.share(builder, band),
            None => self.on_first_thread(builder, |inside| inside.insert(task.op)),
        }
        if task.needs_barriers {
            barrier(builder);
        }
    }

    fn share(&mut self, builder: Builder<'c>, band: &Band<'c>) {
        let (inits, results) = (band.outer.inits(), band.outer.0.results());
        let uses: Vec<_> = results.iter().map(|result| result.uses()).collect();
        let (trips, points) = band.count(builder);
        let share = Share {
            trips,
            points,
            first: self.thread,
            stride: builder.index(self.threads),
            takes_one: band
                .static_count()
                .is_some_and(|count| count <= self.threads),
        };
        let partials = sweep(builder, band, &share);
        if partials.is_empty() {
            return;
        }
        let has_terms = builder.compare(points, Is::NotEqual, builder.index(0));
        let totals = builder.if_then(has_terms, &inits, |inside| {
            let totals = self.reduce(inside, band, &partials, points);
            // No thread may fill the slots again before all have read them.
            barrier(inside);
            band.combine(inside, &inits, &totals)
        });
        for (uses, total) in uses.into_iter().zip(totals) {
            uses.into_iter()
                .for_each(|used| used.user.set_operand(used.index, total));
        }
    }

    /// Gives every thread the totals of the `partials` of the first `active`, at least one.
    pub fn reduce(
        &mut self,
        builder: Builder<'c>,
        band: &Band<'c>,
        partials: &[Value<'c>],
        active: Value<'c>,
    ) -> Vec<Value<'c>> {
        let places = partials.iter().enumerate();
        let slots: Vec<_> = places
            .map(|(place, value)| self.slots(value.ty(), place))
            .collect();
        let load = |at: Builder<'c>, slot| -> Vec<_> {
            slots
                .iter()
                .map(|&buffer| at.load(buffer, &[slot]))
                .collect()
        };
        let store = |at: Builder<'c>, values: &[Value<'c>]| {
            for (&value, &buffer) in values.iter().zip(&slots) {
                at.store(value, buffer, &[self.thread]);
            }
        };
        store(builder, partials);
        barrier(builder);
        for half in (0..self.threads.ilog2()).rev().map(|level| 1 << level) {
            let other = builder.binary("arith.addi", self.thread, builder.index(half));
            let end = builder.binary("arith.minui", active, builder.index(2 * half));
            when(builder, builder.compare(other, Is::Below, end), |inside| {
                let (own, others) = (load(inside, self.thread), load(inside, other));
                store(inside, &band.combine(inside, &own, &others));
            });
            barrier(builder);
        }
        load(builder, builder.index(0))
    }

    fn slots(&mut self, element: Type<'c>, place: usize) -> Value<'c> {
        let ty = Type::memref(&[Some(self.threads)], element, Some(self.workgroup));
        let add = || self.launch.body().add_argument(ty, self.launch.location());
        let slots = *self.slots.entry((element, place)).or_insert_with(add);
        let count = Attribute::i64(element.context(), self.slots.len() as i64);
        self.launch.set_attribute("workgroup_attributions", count);
        slots
    }
}

fn barrier(builder: Builder<'_>) {
    builder.op("gpu.barrier").build();
}

fn when<'c>(builder: Builder<'c>, condition: Value<'c>, body: impl FnOnce(Builder<'c>)) {
    builder.if_then(condition, &[], |inside| {
        body(inside);
        Vec::new()
    });
}
