//! The host code of hand-written programs, whose memrefs may be in either memory.
//!
//! Such a memref points to a [`Place`](drykiln_manifest::abi::Place), and the runtime tells from
//! that what a copy or a launch has to move.

use drykiln_ir::{Builder, Operation, Result, Type, Value};
use drykiln_ops::{Build, Is, callee};

use crate::{glue::to_word, ops::Ops, runtime_calls::RuntimeCalls};

/// Set on a module by the lowering of hand-written launches.
const HOST_MEMORY: &str = "drykiln.host_memory";

pub(crate) fn are_used(module: Operation<'_>) -> bool {
    module.attribute(HOST_MEMORY).is_some()
}

/// Host code that touched device memory would crash.
pub(crate) fn guard_device_memory(module: Operation<'_>) {
    let ops = module.walk();
    if !ops.iter().any(|op| op.is("gpu.alloc")) {
        return;
    }
    let touches = |op: &&Operation| {
        op.dialect() == "vector"
            || matches!(op.name(), "memref.load" | "memref.store")
            || op.name().ends_with("atomic_rmw")
    };
    for &op in ops.iter().filter(touches) {
        for memref in op
            .operands()
            .into_iter()
            .filter(|value| value.ty().is_memref())
        {
            let builder = Builder::before(op);
            let place = builder.unary(
                "memref.extract_aligned_pointer_as_index",
                memref,
                Type::index(op.context()),
            );
            // The bit that marks the device is the sign bit.
            let on_host = builder.compare(place, Is::AtLeast, builder.index(0));
            let message = "the host cannot reach memory from `gpu.alloc`; copy it with `gpu.memcpy`, or allocate it `host_shared`";
            builder.require(on_host, message, &[]);
        }
    }
}

impl<'c> RuntimeCalls<'_, 'c> {
    /// Lowers every op that allocates, frees or copies a place.
    pub fn lower_places(&mut self, module: Operation<'c>) -> Result<()> {
        for op in module.walk() {
            let builder = Builder::before;
            match op.name() {
                "memref.alloc" => self.allocate_place(op, &op.operand_segments()[0], false)?,
                "gpu.alloc" => {
                    let on_device = op.attribute("hostShared").is_none();
                    self.allocate_place(op, &op.operand_segments()[1], on_device)?;
                }
                "memref.dealloc" | "gpu.dealloc" => {
                    let place = to_word(builder(op), op.operand(0))?;
                    self.glue.call(builder(op), "free_place", &[place], &[]);
                    op.erase();
                }
                "gpu.memcpy" => self.copy(op)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn allocate_place(
        &mut self,
        op: Operation<'c>,
        sizes: &[Value<'c>],
        on_device: bool,
    ) -> Result<()> {
        let (builder, ty) = (Builder::before(op), op.result(0).ty());
        let arguments = [
            self.byte_count(builder, ty, sizes)?,
            builder.word(on_device.into()),
        ];
        let pointer = [self.glue.pointer];
        let call = self
            .glue
            .call(builder, "allocate_place", &arguments, &pointer);
        op.replace_with(&[self.glue.memref_at(builder, call.result(0), ty, sizes)?]);
        Ok(())
    }

    fn copy(&mut self, op: Operation<'c>) -> Result<()> {
        let (builder, to, from) = (Builder::before(op), op.operand(0), op.operand(1));
        if !to.ty().is_contiguous_memref() || !from.ty().is_contiguous_memref() {
            return Err(op.error("`gpu.memcpy` copies only memrefs with the default layout"));
        }
        let arguments = [
            to_word(builder, to)?,
            to_word(builder, from)?,
            self.length(builder, to)?,
        ];
        self.glue.call(builder, "copy", &arguments, &[]);
        op.erase();
        Ok(())
    }

    /// The bytes of a contiguous memref, or 0 for a scalar.
    pub fn length(&mut self, builder: Builder<'c>, value: Value<'c>) -> Result<Value<'c>> {
        let Some(shape) = value.ty().shape() else {
            return Ok(builder.word(0));
        };
        let sizes = builder.sizes(value).into_iter().zip(shape);
        let dynamic: Vec<_> = sizes
            .filter_map(|(size, known)| known.is_none().then_some(size))
            .collect();
        self.byte_count(builder, value.ty(), &dynamic)
    }

    /// Lowers calls of `printMemrefF32` and its kin, where the program only declares them.
    pub fn lower_memref_printing(&mut self, module: Operation<'c>) -> Result<()> {
        let any_memref = Type::parse(module.context(), "memref<*xi8>")?;
        for op in module.walk() {
            let Some(suffix) = callee(op).and_then(|name| name.strip_prefix("printMemref")) else {
                continue;
            };
            let (element, bytes) = match suffix {
                "I16" => ("i16", 2),
                "I32" => ("i32", 4),
                "I64" => ("i64", 8),
                "Ind" => ("index", 8),
                "F32" => ("f32", 4),
                "F64" => ("f64", 8),
                _ => continue,
            };
            let expected = format!("memref<*x{element}>");
            let (&[memref], 0) = (&op.operands()[..], op.result_count()) else {
                continue;
            };
            if memref.ty().to_string() != expected {
                return Err(op.error(format!("`@printMemref{suffix}` takes a `{expected}`")));
            }
            let builder = Builder::before(op);
            let is_float = builder.word(element.starts_with('f').into());
            let arguments = [
                builder.word(bytes),
                is_float,
                builder.relabel(memref, any_memref),
            ];
            self.glue.call(builder, "print_memref", &arguments, &[]);
            op.erase();
        }
        Ok(())
    }
}
