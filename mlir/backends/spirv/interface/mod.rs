//! The stage that turns a `gpu.func` into a function of no arguments, under the Vulkan kernel ABI.
//!
//! Memrefs, vectors, `index`, and the gpu and cf ops are gone after it. Scalar arithmetic is as
//! the kernel wrote it.

mod globals;
mod memory;
mod vectors;

use std::collections::HashMap;

use drykiln_backends::GpuFunc;
use drykiln_ir::{Attribute, Block, Builder, Module, Operation, Result, Type, TypeKind, Value};

use self::{
    globals::{Globals, scope, semantics},
    memory::{Access, Home, Memory},
};
use crate::{
    rewrite::{Outcome, Site, rewrite},
    term::Term,
    words,
};

/// A module that holds one kernel's function and variables.
pub struct Bound<'c> {
    pub module: Module<'c>,
    /// The widest shuffle, or 0.
    pub min_subgroup_size: u32,
}

/// `narrow_storage` says whether the target can load and store 8 and 16 bits.
pub fn bind(kernel: GpuFunc<'_>, narrow_storage: bool) -> Result<Bound<'_>> {
    let (context, location) = (kernel.0.context(), kernel.0.location());
    let module = Module::new(location);
    let top = Builder::at_end(module.body(), location);
    let copy = GpuFunc(top.clone_op(kernel.0, &mut HashMap::new()));
    let asserts = copy.asserts();

    let body = Block::new(location, &[]);
    let signature = Attribute::of_type(Type::function(context, &[], &[]));
    let function = (top.op("func.func").region(body))
        .attribute("sym_name", Attribute::string(context, kernel.name()))
        .attribute("function_type", signature)
        .build();
    let mut globals = Globals::before(function);

    let (buffers, scalars): (Vec<_>, Vec<_>) =
        (copy.parameters().into_iter()).partition(|parameter| parameter.ty().is_memref());
    let bindings = buffers.iter().copied().zip((0..).map(Home::Binding));
    let shared = copy
        .workgroup_buffers()
        .into_iter()
        .zip((0..).map(Home::Workgroup));
    let mut memories = HashMap::new();
    for (memref, home) in bindings.chain(shared) {
        let memory = Memory::declare(memref, home, narrow_storage, &mut globals)?;
        memories.insert(memref, (home, memory));
    }

    for op in copy.0.body().operations() {
        op.move_to_end(body);
    }
    let mut binder = Binder {
        block: kernel.block(),
        globals,
        memories,
        asserts,
        status_binding: buffers.len() as u32,
        min_subgroup_size: 0,
    };
    rewrite(function, carrier, |site| binder.lower(site))?;
    binder.load_scalars(&scalars, Builder::at_start(body, location));
    copy.0.erase();
    Ok(Bound {
        module,
        min_subgroup_size: binder.min_subgroup_size,
    })
}

/// The type that stands for `ty` after this stage. An `index` keeps its 64 bits, so that it never
/// overflows; going from an `i32` to an access, as most do, it folds away.
fn carrier(ty: Type<'_>) -> Type<'_> {
    match ty.kind() {
        TypeKind::Index => Type::int(ty.context(), 64),
        TypeKind::Vector => words::ty(ty.context(), vectors::bits(ty).unwrap_or(0).div_ceil(32)),
        _ => ty,
    }
}

/// Whether [`bind`] can carry values of type `ty`.
pub fn is_supported(ty: Type<'_>) -> bool {
    let is_storable =
        |ty: Type| ty.float_kind().is_some() || matches!(ty.int_width(), Some(8 | 16 | 32 | 64));
    let is_flat = ty.shape().is_some_and(|shape| shape.len() == 1) && is_storable(ty.element());
    match ty.kind() {
        TypeKind::MemRef => is_flat && ty.is_contiguous_memref(),
        TypeKind::Vector => is_flat && vectors::bits(ty).is_some_and(|bits| bits <= 128),
        _ => is_storable(ty) || ty.is_index() || ty.int_width() == Some(1),
    }
}

struct Binder<'c> {
    block: Option<[u32; 3]>,
    globals: Globals<'c>,
    memories: HashMap<Value<'c>, (Home, Memory<'c>)>,
    asserts: Vec<Operation<'c>>,
    status_binding: u32,
    min_subgroup_size: u32,
}

impl<'c> Binder<'c> {
    fn lower(&mut self, site: &Site<'c>) -> Result<Outcome<'c>> {
        if site.is_control_flow() {
            return Ok(Outcome::Keep);
        }
        if site.types().any(Type::is_memref) {
            return self.access(site);
        }
        if site.types().any(Type::is_vector) {
            return vectors::lower(site);
        }
        let width = || carrier(site.output()).bit_width().unwrap_or_default();
        Ok(match site.op.name() {
            "gpu.thread_id" => self.built_in(site, "LocalInvocationId")?.into(),
            "gpu.block_id" => self.built_in(site, "WorkgroupId")?.into(),
            "gpu.grid_dim" => self.built_in(site, "NumWorkgroups")?.into(),
            "gpu.block_dim" => {
                let block = self.block.ok_or_else(|| site.unsupported())?;
                Term::int(site.at, 64, block[axis(site)?].into()).into()
            }
            "gpu.shuffle" => self.shuffle(site)?,
            "gpu.barrier" => self.barrier(site),
            "cf.assert" => self.assert(site),
            "gpu.return" => {
                site.at.op("func.return").build();
                Outcome::Replace(Vec::new())
            }
            "arith.index_cast" => resize_index(site.operand(0), width(), true).into(),
            "arith.index_castui" => resize_index(site.operand(0), width(), false).into(),
            "arith.constant" if site.output().is_index() => {
                Term::int(site.at, 64, site.constant_bits()? as i64).into()
            }
            "ub.poison" => site.at.int(carrier(site.output()), 0).into(),
            _ if matches!(site.op.dialect(), "arith" | "math") => Outcome::Keep,
            _ => return Err(site.unsupported()),
        })
    }

    fn access(&self, site: &Site<'c>) -> Result<Outcome<'c>> {
        let access = Access::of(site.op).ok_or_else(|| site.unsupported())?;
        let memory = self.memories.get(&access.memref);
        let (_, memory) = memory.ok_or_else(|| site.unsupported())?;
        // A binding's range is a 32-bit number of bytes, so an index within it fits.
        let index = resize_index(Term::new(site.at, access.index), 32, false);
        let length = site.types().find(|ty| ty.is_vector()).map(vectors::length);
        match (access.is_store, length) {
            (false, None) => return Ok(memory.load(index).into()),
            (false, Some(length)) => return Ok(memory.load_vector(index, length).into()),
            (true, None) => memory.store(index, site.operand(0)),
            (true, Some(length)) => memory.store_vector(index, length, access.data),
        }
        Ok(Outcome::Replace(Vec::new()))
    }

    fn built_in(&mut self, site: &Site<'c>, name: &str) -> Result<Term<'c>> {
        let axis = Term::word(site.at, axis(site)? as u32);
        Ok(Term::new(site.at, self.globals.built_in(name).load(axis)).resize(64))
    }

    /// An exchange within `width` lanes is the same in any subgroup that is at least so wide.
    fn shuffle(&mut self, site: &Site<'c>) -> Result<Outcome<'c>> {
        let context = site.at.context();
        let constant = |index| u32::try_from(site.op.operand(index).as_constant()?.as_int()?).ok();
        let is_xor =
            site.op.attribute("mode") == Some(Attribute::parse(context, "#gpu<shuffle_mode xor>")?);
        let value = site.operand(0);
        match (constant(1), constant(2)) {
            (Some(offset), Some(width))
                if is_xor && offset < width && width.is_power_of_two() && value.width() == 32 =>
            {
                self.min_subgroup_size = self.min_subgroup_size.max(width);
            }
            _ => {
                return Err(site.unsupported().with_help(
                    "a shuffle must be an xor of 32 bits, by a constant below a constant power of two",
                ));
            }
        }
        let shuffled = (site.at.op("spirv.GroupNonUniformShuffleXor"))
            .attribute("execution_scope", scope(context, "Subgroup"))
            .operands([value.value, site.op.operand(1)])
            .result(value.ty())
            .value();
        Ok(Outcome::Replace(vec![
            shuffled,
            Term::int(site.at, 1, 1).value,
        ]))
    }

    fn barrier(&self, site: &Site<'c>) -> Outcome<'c> {
        let context = site.at.context();
        let through_buffers = (self.memories.values())
            .any(|(home, memory)| matches!(home, Home::Binding(_)) && memory.is_read_and_written);
        let ordered = if through_buffers {
            "AcquireRelease|UniformMemory|WorkgroupMemory"
        } else {
            "AcquireRelease|WorkgroupMemory"
        };
        let block = scope(context, "Workgroup");
        (site.at.op("spirv.ControlBarrier"))
            .attributes([("execution_scope", block), ("memory_scope", block)])
            .attribute("memory_semantics", semantics(context, ordered))
            .build();
        Outcome::Replace(Vec::new())
    }

    /// The thread carries on, since others may wait for it at a barrier. What fails later may only
    /// be a consequence, so the first failure stands.
    fn assert(&mut self, site: &Site<'c>) -> Outcome<'c> {
        let number = self.asserts.iter().take_while(|&&op| op != site.op).count() + 1;
        let failed = Block::new(site.at.location(), &[]);
        let inside = Builder::at_end(failed, site.at.location());
        let word = Type::int(inside.context(), 32);
        let status = self
            .globals
            .buffer(self.status_binding, word, &["restrict"]);
        status.store_first(Term::word(inside, 0), Term::word(inside, number as u32));
        inside.op("scf.yield").build();
        let branch = site.at.op("scf.if").operand((!site.operand(0)).value);
        branch.region(failed).empty_region().build();
        Outcome::Replace(Vec::new())
    }

    /// Reads the scalar parameters from push constants, where each is naturally aligned.
    fn load_scalars(&mut self, scalars: &[Value<'c>], at: Builder<'c>) {
        let mut end = 0_u32;
        let place = |scalar: &Value| {
            let words = scalar.ty().bit_width().unwrap_or_default() / 32;
            end = end.next_multiple_of(words) + words;
            end - words..end
        };
        let ranges: Vec<_> = scalars.iter().map(place).collect();
        for (scalar, range) in scalars.iter().zip(ranges) {
            let block = self.globals.push_constants(end);
            let word = |index| Term::new(at, block.load(Term::word(at, index)));
            let words: Vec<_> = range.map(word).collect();
            scalar.replace_all_uses_with(words::unpack(&words, scalar.ty(), 0).value);
        }
    }
}

/// Resizes an integer, looking through the extension that made an `index` of it.
fn resize_index(x: Term<'_>, width: u32, signed: bool) -> Term<'_> {
    let is_extension = |op: &Operation| op.is("arith.extsi") || op.is("arith.extui");
    let source = x
        .value
        .defining_op()
        .filter(is_extension)
        .map(|op| op.operand(0));
    match source {
        Some(source) if source.ty().int_width() == Some(width) => Term::new(x.place(), source),
        _ if signed => x.resize_signed(width),
        _ => x.resize(width),
    }
}

fn axis(site: &Site<'_>) -> Result<usize> {
    let dimension = site.op.attribute("dimension");
    let named = |name| Attribute::parse(site.at.context(), &format!("#gpu<dim {name}>")).ok();
    let axis = ["x", "y", "z"]
        .into_iter()
        .position(|name| named(name) == dimension);
    axis.ok_or_else(|| site.unsupported())
}
