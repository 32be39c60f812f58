//! Floating-point arithmetic with the roundings and formats that the host lacks.
//!
//! Nothing here touches the host's rounding mode. Most of it rests on rounding to odd: a result
//! that is truncated, with its last bit set if it is inexact, can be rounded again to a format at
//! least two bits shorter as if it had been exact.

pub mod double;
mod format;
pub mod single;

pub use format::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// Ties go to even.
    Nearest,
    /// Ties go away from zero.
    NearestAway,
    Zero,
    Down,
    Up,
    Odd,
}

impl Rounding {
    /// Whether a directed rounding takes an inexact number of this sign away from zero.
    #[inline(always)]
    fn grows(self, negative: bool) -> bool {
        ((self == Self::Down) & negative) | ((self == Self::Up) & !negative)
    }

    pub fn to_integer(self, value: f64) -> f64 {
        match self {
            Self::Nearest => value.round_ties_even(),
            Self::NearestAway => value.round(),
            Self::Zero => value.trunc(),
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
            Self::Odd if value.trunc() % 2.0 == 0.0 && value.fract() != 0.0 => {
                value.trunc() + value.signum()
            }
            Self::Odd => value.trunc(),
        }
    }
}
