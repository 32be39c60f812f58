//! Values of several elements, which memory and the matrix units take whole.

use drykiln_ir::{Attribute, Builder, Type, Value};

use super::Code;
use crate::algebra::{Expr, Opcode, Scalar};

impl<'c> Code<'_, 'c> {
    /// Names a vector or a matrix, so that a loop can carry it. No scalar op may take the name.
    pub fn name_whole(&mut self, value: Value<'c>) -> Expr {
        self.name(value, Scalar::I1)
    }

    /// A whole value with these elements.
    pub fn vector(&mut self, elements: &[Expr]) -> Expr {
        let elements = self.values(elements);
        self.name_whole(assemble(self.builder(), &elements))
    }

    /// The elements of a whole value, which are of type `ty`.
    pub fn elements(&mut self, vector: &Expr, ty: Scalar) -> Vec<Expr> {
        let vector = self.value(vector);
        let elements = take_apart(self.builder(), vector).into_iter();
        elements.map(|element| self.name(element, ty)).collect()
    }

    /// The bits of `elements` as one integer, the first of them lowest.
    pub fn concatenate(&mut self, elements: &[Expr], ty: Scalar) -> Expr {
        if let [only] = elements {
            return only.cast(Opcode::Bitcast, ty);
        }
        let elements = self.values(elements);
        let cast = self
            .builder()
            .op("llvm.bitcast")
            .operand(assemble(self.builder(), &elements));
        self.name(cast.result(self.ty(ty)).value(), ty)
    }

    /// The register that holds these neighbours.
    pub fn word(&mut self, elements: &[Expr]) -> Expr {
        let bits = elements.iter().map(|element| match element.ty() {
            Scalar::F8(_) => element.cast(Opcode::Bitcast, Scalar::I8),
            _ => element.clone(),
        });
        self.concatenate(&Vec::from_iter(bits), Scalar::I32)
    }

    /// Undoes [`Self::concatenate`] of elements of type `ty`.
    pub fn split(&mut self, whole: &Expr, ty: Scalar) -> Vec<Expr> {
        let count = whole.ty().bytes() / ty.bytes();
        let vector = Type::vector(&[count], self.ty(ty));
        let whole = self.value(whole);
        let cast = self.builder().op("llvm.bitcast").operand(whole);
        let vector = self.name_whole(cast.result(vector).value());
        self.elements(&vector, ty)
    }
}

pub(super) fn assemble<'c>(builder: Builder<'c>, elements: &[Value<'c>]) -> Value<'c> {
    let ty = Type::vector(&[elements.len() as i64], elements[0].ty());
    let vector = builder
        .op("vector.from_elements")
        .operands(elements.iter().copied());
    vector.result(ty).value()
}

pub(super) fn take_apart<'c>(builder: Builder<'c>, vector: Value<'c>) -> Vec<Value<'c>> {
    let extract = |lane| {
        let lane = Attribute::i64_array(builder.context(), &[lane]);
        let extract = builder
            .op("vector.extract")
            .operand(vector)
            .result(vector.ty().element());
        extract.attribute("static_position", lane).value()
    };
    (0..vector.ty().element_count().unwrap_or(0))
        .map(extract)
        .collect()
}
