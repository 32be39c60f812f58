//! Loads and stores under logical addressing, where a pointer cannot change its type.
//!
//! A binding is therefore declared once for each size of access. Workgroup memory cannot be
//! aliased like that: it is an array of vectors if all accesses have one size, else of scalars.

use std::collections::{BTreeMap, BTreeSet};

use drykiln_ir::{Operation, Result, Type, Value};

use super::globals::{Array, Globals};
use crate::{term::Term, words};

#[derive(Clone, Copy)]
pub enum Home {
    Binding(u32),
    Workgroup(u32),
}

/// A load or store of a rank-1 memref.
pub struct Access<'c> {
    pub memref: Value<'c>,
    pub index: Value<'c>,
    /// The scalar or vector that moves.
    pub data: Value<'c>,
    pub is_store: bool,
}

impl<'c> Access<'c> {
    pub fn of(op: Operation<'c>) -> Option<Self> {
        let (is_store, data) = match op.name() {
            "memref.load" | "vector.load" => (false, op.result(0)),
            "memref.store" | "vector.store" => (true, op.operand(0)),
            _ => return None,
        };
        let first = usize::from(is_store);
        Some(Self {
            memref: op.operand(first),
            index: op.operand(first + 1),
            data,
            is_store,
        })
    }
}

/// The arrays behind one memref.
pub struct Memory<'c> {
    element: Type<'c>,
    width: u32,
    /// Whether an element narrower than a word has to be reached through that word.
    within_words: bool,
    /// By how many elements each entry of the array holds.
    views: BTreeMap<u32, Array<'c>>,
    pub is_read_and_written: bool,
}

impl<'c> Memory<'c> {
    pub fn declare(
        memref: Value<'c>,
        home: Home,
        narrow_storage: bool,
        globals: &mut Globals<'c>,
    ) -> Result<Self> {
        let element = memref.ty().element();
        let width = element.bit_width().unwrap_or(64);
        let users = memref.uses().into_iter().map(|usage| usage.user);
        let access = |op: Operation<'c>| {
            let problem = || format!("on Vulkan a buffer cannot be an operand of `{}`", op.name());
            Access::of(op).ok_or_else(|| op.error(problem()))
        };
        let accesses = users.map(access).collect::<Result<Vec<_>>>()?;
        let is_written = accesses.iter().any(|access| access.is_store);
        let is_read = accesses.iter().any(|access| !access.is_store);

        let grain = |access: &Access| match access.data.ty().element_count() {
            Some(count) if matches!(count as u32 * width, 32 | 64 | 128) => count as u32,
            _ => 1,
        };
        let mut grains: BTreeSet<_> = accesses.iter().map(grain).collect();
        if matches!(home, Home::Workgroup(_)) && grains.len() > 1 {
            grains = [1].into();
        }
        let within_words = width < 32 && !narrow_storage;
        let decorations: &[_] = match (is_written, grains.len()) {
            (false, _) => &["non_writable", "restrict"],
            (true, 1) => &["restrict"],
            (true, _) => &["aliased"],
        };
        let view = |grain: u32| {
            let bits = if within_words && grain == 1 {
                32
            } else {
                grain * width
            };
            let entry = match bits {
                ..32 => Type::int(memref.context(), bits),
                _ => words::ty(memref.context(), bits / 32),
            };
            let array = match home {
                Home::Binding(binding) => globals.buffer(binding, entry, decorations),
                Home::Workgroup(number) => {
                    let count = memref.ty().element_count().unwrap_or(0) as u32;
                    globals.workgroup(number, entry, (count * width).div_ceil(bits).max(1))
                }
            };
            (grain, array)
        };
        Ok(Self {
            element,
            width,
            within_words,
            views: grains.into_iter().map(view).collect(),
            is_read_and_written: is_read && is_written,
        })
    }

    /// The words of the `count` elements from `index`, which is a multiple of `count`.
    pub fn load_vector(&self, index: Term<'c>, count: u32) -> Value<'c> {
        if let Some(view) = self.vector_view(count) {
            return view.load(index >> count.ilog2());
        }
        let elements: Vec<_> = (0..count).map(|i| self.load(index + i)).collect();
        words::pack(&elements)
    }

    pub fn store_vector(&self, index: Term<'c>, count: u32, packed: Value<'c>) {
        if let Some(view) = self.vector_view(count) {
            return view.store(index >> count.ilog2(), packed);
        }
        let words = words::split(index.place(), packed);
        for i in 0..count {
            self.store(index + i, words::unpack(&words, self.element, i));
        }
    }

    pub fn load(&self, index: Term<'c>) -> Term<'c> {
        let (at, view) = (index.place(), self.views[&1]);
        if self.width >= 32 {
            return words::unpack(&words::split(at, view.load(index)), self.element, 0);
        }
        let bits = if self.within_words {
            let (word, shift) = self.word_and_shift(index);
            (Term::new(at, view.load(word)) >> shift).resize(self.width)
        } else {
            Term::new(at, view.load(index))
        };
        bits.reinterpret(self.element)
    }

    pub fn store(&self, index: Term<'c>, value: Term<'c>) {
        let view = self.views[&1];
        if self.width >= 32 {
            view.store(index, words::pack(&[value]));
        } else if self.within_words {
            // Other threads may be writing the rest of the word. Each step moves this element's
            // bits only towards their new values, so threads that store the same value agree.
            let (word, shift) = self.word_and_shift(index);
            let bits = value.bits().resize(32) << shift;
            let field = index.constant((1 << self.width) - 1) << shift;
            view.update("spirv.AtomicAnd", word, bits | !field);
            view.update("spirv.AtomicOr", word, bits);
        } else {
            view.store(index, value.bits().value);
        }
    }

    fn vector_view(&self, count: u32) -> Option<&Array<'c>> {
        self.views.get(&count).filter(|_| count > 1)
    }

    fn word_and_shift(&self, index: Term<'c>) -> (Term<'c>, Term<'c>) {
        let in_word = 32 / self.width;
        (
            index >> in_word.ilog2(),
            (index & (in_word - 1)) * self.width,
        )
    }
}
