//! Which registers still await a load.
//!
//! A load takes effect at once, but its registers are poison until a wait proves that it is done.

use std::ops::Range;

use crate::error::{FaultKind, Outcome, fail};

/// Here, the vector registers are numbered after so many scalar ones.
pub const SCALARS: usize = 128;

/// The most that a counter holds. The hardware holds back one more access until an earlier is done.
const MOST_UNDER_WAY: u32 = 63;

/// Accesses that one counter counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Queue {
    /// Global memory and scratch. These return in order.
    Vector,
    /// So do these.
    Lds,
    /// These return in any order.
    Scalar,
}

/// For each queue, a number of accesses since the wave began.
type Counts = [u32; 3];

pub struct Waits {
    issued: Counts,
    done: Counts,
    /// What must be done before each register may be touched.
    needed: Vec<Counts>,
}

impl Waits {
    pub fn new(vector_registers: usize) -> Self {
        let needed = vec![[0; 3]; SCALARS + vector_registers];
        Self {
            issued: [0; 3],
            done: [0; 3],
            needed,
        }
    }

    /// Counts an access that will write `registers`, which a store has none of.
    pub fn issue(&mut self, queue: Queue, registers: Range<usize>) -> Outcome {
        // A load may overwrite the result of one that it cannot overtake.
        let mut safe = self.done;
        if queue != Queue::Scalar {
            safe[queue as usize] = u32::MAX;
        }
        self.require(registers.clone(), safe)?;
        self.issued[queue as usize] += 1;
        self.wait(queue, MOST_UNDER_WAY);
        for needed in &mut self.needed[registers] {
            needed[queue as usize] = self.issued[queue as usize];
        }
        Ok(())
    }

    /// Waits until at most `left` accesses are under way.
    pub fn wait(&mut self, queue: Queue, left: u32) {
        if queue != Queue::Scalar || left == 0 {
            let done = &mut self.done[queue as usize];
            *done = self.issued[queue as usize].saturating_sub(left).max(*done);
        }
    }

    #[inline]
    pub fn check(&self, registers: &[u16]) -> Outcome {
        if self.done == self.issued {
            return Ok(());
        }
        self.require(registers.iter().map(|&register| register.into()), self.done)
    }

    fn require(&self, mut registers: impl Iterator<Item = usize>, done: Counts) -> Outcome {
        let is_poison = |&register: &usize| (0..3).any(|q| self.needed[register][q] > done[q]);
        let name = match registers.find(is_poison) {
            None => return Ok(()),
            Some(scalar @ ..SCALARS) => format!("s{scalar}"),
            Some(vector) => format!("v{}", vector - SCALARS),
        };
        fail(
            FaultKind::Poison,
            None,
            format!("no wait covers the load into {name}"),
        )
    }
}
