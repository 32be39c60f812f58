//! The module's variables, and the SPIR-V ops that reach them.

use std::collections::HashSet;

use drykiln_ir::{Attribute, Builder, Context, OpBuilder, Operation, Type, Value};

use crate::term::Term;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StorageClass {
    Input,
    PushConstant,
    StorageBuffer,
    Workgroup,
}

/// A variable that is an array, or a vector in the case of a built-in.
#[derive(Clone, Copy)]
pub struct Array<'c> {
    symbol: Attribute<'c>,
    class: StorageClass,
    element: Type<'c>,
    pointer: Type<'c>,
    element_pointer: Type<'c>,
}

/// Declares variables before a function, once each.
pub struct Globals<'c> {
    at: Builder<'c>,
    declared: HashSet<String>,
}

impl<'c> Globals<'c> {
    pub fn before(function: Operation<'c>) -> Self {
        Self {
            at: Builder::before(function),
            declared: HashSet::new(),
        }
    }

    pub fn built_in(&mut self, name: &str) -> Array<'c> {
        let decoration = ("built_in", Attribute::string(self.at.context(), name));
        let (class, word) = (StorageClass::Input, self.word());
        self.declare(name, class, "vector<3xi32>", word, &[decoration])
    }

    pub fn push_constants(&mut self, words: u32) -> Array<'c> {
        let block = format!("!spirv.struct<(!spirv.array<{words} x i32, stride=4> [0])>");
        let (class, word) = (StorageClass::PushConstant, self.word());
        self.declare("scalars", class, &block, word, &[])
    }

    /// One view of a binding. `decorations` are names such as `non_writable`.
    pub fn buffer(&mut self, binding: u32, element: Type<'c>, decorations: &[&str]) -> Array<'c> {
        let context = self.at.context();
        let bits = element.element().bit_width().unwrap_or_default();
        let stride = element.element_count().unwrap_or(1) * i64::from(bits / 8);
        let block = format!("!spirv.struct<(!spirv.rtarray<{element}, stride={stride}> [0])>");
        let mut attributes = vec![
            ("descriptor_set", Attribute::i32(context, 0)),
            ("binding", Attribute::i32(context, binding as i32)),
        ];
        attributes.extend(decorations.iter().map(|&d| (d, Attribute::unit(context))));
        let (name, class) = (
            format!("buffer{binding}.by{stride}"),
            StorageClass::StorageBuffer,
        );
        self.declare(&name, class, &block, element, &attributes)
    }

    pub fn workgroup(&mut self, number: u32, element: Type<'c>, length: u32) -> Array<'c> {
        let (name, array) = (
            format!("shared{number}"),
            format!("!spirv.array<{length} x {element}>"),
        );
        self.declare(&name, StorageClass::Workgroup, &array, element, &[])
    }

    fn word(&self) -> Type<'c> {
        Type::int(self.at.context(), 32)
    }

    fn declare(
        &mut self,
        name: &str,
        class: StorageClass,
        contents: &str,
        element: Type<'c>,
        attributes: &[(&str, Attribute<'c>)],
    ) -> Array<'c> {
        let context = self.at.context();
        let pointer_to = |pointee: &str| {
            Type::parse(context, &format!("!spirv.ptr<{pointee}, {class:?}>"))
                .expect("a pointer type is well formed")
        };
        // No kernel's name starts so.
        let name = format!("${name}");
        let array = Array {
            symbol: Attribute::symbol(context, &name),
            class,
            element,
            pointer: pointer_to(contents),
            element_pointer: pointer_to(&element.to_string()),
        };
        if !self.declared.contains(&name) {
            (self.at.op("spirv.GlobalVariable"))
                .attribute("sym_name", Attribute::string(context, &name))
                .attribute("type", Attribute::of_type(array.pointer))
                .attributes(attributes.iter().copied())
                .build();
            self.declared.insert(name);
        }
        array
    }
}

impl<'c> Array<'c> {
    pub fn load(self, index: Term<'c>) -> Value<'c> {
        let load = index.place().op("spirv.Load").operand(self.address(index));
        load.result(self.element).value()
    }

    pub fn store(self, index: Term<'c>, value: Value<'c>) {
        let store = index.place().op("spirv.Store");
        store.operands([self.address(index), value]).build();
    }

    /// A relaxed atomic op such as `spirv.AtomicOr`.
    pub fn update(self, name: &str, index: Term<'c>, operand: Term<'c>) {
        let relaxed = semantics(index.place().context(), "None");
        let atomic = self.atomic(name, index).operand(operand.value);
        atomic.attribute("semantics", relaxed).build();
    }

    /// Stores `value` if the element is still zero.
    pub fn store_first(self, index: Term<'c>, value: Term<'c>) {
        let relaxed = semantics(index.place().context(), "None");
        self.atomic("spirv.AtomicCompareExchange", index)
            .operands([value.value, value.constant(0).value])
            .attributes([("equal_semantics", relaxed), ("unequal_semantics", relaxed)])
            .build();
    }

    fn atomic<'n>(self, name: &'n str, index: Term<'c>) -> OpBuilder<'c, 'n> {
        let at = index.place();
        let among = match self.class {
            StorageClass::Workgroup => "Workgroup",
            _ => "Device",
        };
        let op = at
            .op(name)
            .operand(self.address(index))
            .result(self.element);
        op.attribute("memory_scope", scope(at.context(), among))
    }

    fn address(self, index: Term<'c>) -> Value<'c> {
        let at = index.place();
        let variable = at.op("spirv.mlir.addressof").result(self.pointer);
        let variable = variable.attribute("variable", self.symbol).value();
        let in_block = matches!(
            self.class,
            StorageClass::PushConstant | StorageClass::StorageBuffer
        );
        let member = in_block.then(|| {
            let zero = at.op("spirv.Constant").result(index.ty());
            zero.attribute("value", Attribute::i32(at.context(), 0))
                .value()
        });
        let chain = at.op("spirv.AccessChain").operand(variable);
        let chain = chain.operands(member).operand(index.value);
        chain.result(self.element_pointer).value()
    }
}

pub fn scope<'c>(context: &'c Context, name: &str) -> Attribute<'c> {
    Attribute::parse(context, &format!("#spirv.scope<{name}>")).expect("a known scope")
}

pub fn semantics<'c>(context: &'c Context, flags: &str) -> Attribute<'c> {
    Attribute::parse(context, &format!("#spirv.memory_semantics<{flags}>")).expect("known flags")
}
