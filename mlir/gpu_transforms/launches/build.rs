//! Shorthand for the ops that this crate builds most.

use drykiln_ir::{Attribute, Builder, Operation, Result, Type, Value};

/// How MLIR writes a size, a stride or an offset that is an operand.
pub(crate) const DYNAMIC: i64 = i64::MIN;

/// Where in a buffer the elements of a memref lie.
pub(crate) struct Layout<'c> {
    pub offset: Value<'c>,
    pub sizes: Vec<Value<'c>>,
    pub strides: Vec<Value<'c>>,
}

pub(crate) trait Build<'c> {
    fn index(self, value: i64) -> Value<'c>;
    fn unary(self, name: &str, operand: Value<'c>, result: Type<'c>) -> Value<'c>;
    fn binary(self, name: &str, left: Value<'c>, right: Value<'c>) -> Value<'c>;
    fn row_major(self, sizes: Vec<Value<'c>>) -> Layout<'c>;
    /// The start of a memref's buffer, as a memref of rank 0, and its layout there.
    fn take_apart(self, memref: Value<'c>) -> (Value<'c>, Layout<'c>);
    /// The memref of type `ty` that has `layout` in the buffer of `base`.
    fn view(self, base: Value<'c>, layout: Layout<'c>, ty: Type<'c>) -> Result<Value<'c>>;
    /// The start of the buffer of `base`: `length` elements, or with none a memref of rank 0.
    fn prefix(self, base: Value<'c>, length: Option<Value<'c>>) -> Value<'c>;
}

impl<'c> Build<'c> for Builder<'c> {
    fn index(self, value: i64) -> Value<'c> {
        self.int(Type::index(self.context()), value)
    }

    fn unary(self, name: &str, operand: Value<'c>, result: Type<'c>) -> Value<'c> {
        self.op(name).operand(operand).result(result).value()
    }

    fn binary(self, name: &str, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        let op = self.op(name).operands([left, right]);
        op.result(left.ty()).value()
    }

    fn row_major(self, sizes: Vec<Value<'c>>) -> Layout<'c> {
        let multiply = |product, &size| self.binary("arith.muli", product, size);
        let stride = |inner: usize| sizes[inner..].iter().fold(self.index(1), multiply);
        Layout {
            offset: self.index(0),
            strides: (1..=sizes.len()).map(stride).collect(),
            sizes,
        }
    }

    fn take_apart(self, memref: Value<'c>) -> (Value<'c>, Layout<'c>) {
        let (ty, rank) = (memref.ty(), memref.ty().shape().unwrap_or_default().len());
        let parts = self
            .op("memref.extract_strided_metadata")
            .operand(memref)
            .result(Type::memref(&[], ty.element(), ty.memory_space()))
            .results(vec![Type::index(self.context()); 1 + 2 * rank])
            .build()
            .results();
        let layout = Layout {
            offset: parts[1],
            sizes: parts[2..][..rank].to_vec(),
            strides: parts[2 + rank..].to_vec(),
        };
        (parts[0], layout)
    }

    fn view(self, base: Value<'c>, layout: Layout<'c>, ty: Type<'c>) -> Result<Value<'c>> {
        let (context, rank) = (self.context(), layout.sizes.len());
        let (shape, strides) = ("?x".repeat(rank), vec!["?"; rank].join(", "));
        let space = ty.memory_space().map(|space| format!(", {space}"));
        let (element, space) = (ty.element(), space.unwrap_or_default());
        let general = format!("memref<{shape}{element}, strided<[{strides}], offset: ?>{space}>");
        let dynamic = |count| Attribute::i64_array(context, &vec![DYNAMIC; count]);
        let view = self
            .op("memref.reinterpret_cast")
            .segment([base])
            .segment([layout.offset])
            .segment(layout.sizes)
            .segment(layout.strides)
            .attribute("static_offsets", dynamic(1))
            .attribute("static_sizes", dynamic(rank))
            .attribute("static_strides", dynamic(rank))
            .result(Type::parse(context, &general)?);
        Ok(self.unary("memref.cast", view.value(), ty))
    }

    fn prefix(self, base: Value<'c>, length: Option<Value<'c>>) -> Value<'c> {
        let (ty, rank) = (base.ty(), usize::from(length.is_some()));
        let numbers = |number, count| Attribute::i64_array(self.context(), &[number][..count]);
        self.op("memref.reinterpret_cast")
            .segment([base])
            .segment([])
            .segment(length)
            .segment([])
            .attribute("static_offsets", numbers(0, 1))
            .attribute("static_sizes", numbers(DYNAMIC, rank))
            .attribute("static_strides", numbers(1, rank))
            .result(Type::memref(
                &[None][..rank],
                ty.element(),
                ty.memory_space(),
            ))
            .value()
    }
}

/// The inputs and results of a function of any dialect.
pub(crate) fn signature(function: Operation<'_>) -> (Vec<Type<'_>>, Vec<Type<'_>>) {
    let ty = function.attribute("function_type");
    let signature = ty.and_then(Attribute::as_type).and_then(Type::signature);
    signature.unwrap_or_default()
}

pub(crate) fn set_signature<'c>(
    function: Operation<'c>,
    inputs: &[Type<'c>],
    results: &[Type<'c>],
) {
    let ty = Type::function(function.context(), inputs, results);
    function.set_attribute("function_type", Attribute::of_type(ty));
}

/// Gives the uses of `old` to the value that `make` derives from it.
pub(crate) fn derive<'c>(old: Value<'c>, make: impl FnOnce() -> Result<Value<'c>>) -> Result<()> {
    let uses = old.uses();
    let new = make()?;
    uses.into_iter()
        .for_each(|used| used.user.set_operand(used.index, new));
    Ok(())
}
