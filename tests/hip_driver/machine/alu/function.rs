//! Turns a Rust function of [`Value`]s into one that knows its types and runs over a wave.

use std::marker::PhantomData;

use super::value::{Type, Value};
use crate::wave::Row;

/// A value for each lane: the low words, and the high ones if its type has any.
pub type Wide = [Row; 2];

pub type Function = Box<dyn Apply>;

pub trait Apply: Send {
    fn sources(&self) -> &'static [Type];
    fn result(&self) -> Type;
    fn to_one(&self, sources: [u64; 4]) -> u64;
    fn to_lanes(&self, sources: &[Wide; 4], result: &mut Wide, count: usize);
}

/// Wraps a function, for an arm of a table.
pub fn of<F: Pure<S>, S: 'static>(function: F) -> Option<Function> {
    Some(Box::new(Typed(function, PhantomData)))
}

/// A function whose result and sources have the types in the tuple `S`.
pub trait Pure<S>: Send + 'static {
    const SOURCES: &'static [Type];
    const RESULT: Type;
    fn call(&self, source: impl Fn(usize) -> u64) -> u64;
}

macro_rules! pure {
    ($($Source:ident $position:literal),*) => {
        impl<F, R: Value, $($Source: Value),*> Pure<(R, $($Source),*)> for F
        where
            F: Fn($($Source),*) -> R + Send + 'static,
        {
            const SOURCES: &'static [Type] = &[$($Source::TYPE),*];
            const RESULT: Type = R::TYPE;

            #[inline(always)]
            fn call(&self, source: impl Fn(usize) -> u64) -> u64 {
                self($($Source::from_word(source($position))),*).word()
            }
        }
    };
}

pure!(A 0);
pure!(A 0, B 1);
pure!(A 0, B 1, C 2);
pure!(A 0, B 1, C 2, D 3);

struct Typed<F, S>(F, PhantomData<fn(S)>);

impl<F: Pure<S>, S> Apply for Typed<F, S> {
    fn sources(&self) -> &'static [Type] {
        F::SOURCES
    }

    fn result(&self) -> Type {
        F::RESULT
    }

    fn to_one(&self, sources: [u64; 4]) -> u64 {
        self.0.call(|position| sources[position])
    }

    fn to_lanes(&self, sources: &[Wide; 4], [low, high]: &mut Wide, count: usize) {
        for lane in 0..count.min(64) {
            let word = self.0.call(|position| {
                let [low, high] = &sources[position];
                u64::from(low[lane]) | u64::from(high[lane]) << 32
            });
            low[lane] = word as u32;
            if F::RESULT.bits == 64 {
                high[lane] = (word >> 32) as u32;
            }
        }
    }
}
