//! The chips, and the few ways in which they differ.

use std::fmt;

/// What a code object was compiled for. A mode of `None` runs with it on or off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TargetId {
    /// Such as `gfx942`.
    pub chip: &'static str,
    pub sramecc: Option<bool>,
    pub xnack: Option<bool>,
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.chip)?;
        for (name, mode) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(is_on) = mode {
                write!(f, ":{name}{}", if is_on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    Cdna2,
    Cdna3,
    Cdna4,
    Rdna3,
    Rdna4,
}

impl Architecture {
    pub fn is_cdna(self) -> bool {
        matches!(self, Self::Cdna2 | Self::Cdna3 | Self::Cdna4)
    }

    /// In bytes, for a block.
    pub fn lds(self) -> u64 {
        if self == Self::Cdna4 {
            160 << 10
        } else {
            64 << 10
        }
    }
}

/// Reads an ELF header's `e_flags`.
pub fn from_flags(flags: u32) -> Option<(TargetId, Architecture)> {
    let (chip, architecture) = match flags & 0xff {
        0x3f => ("gfx90a", Architecture::Cdna2),
        0x4c => ("gfx942", Architecture::Cdna3),
        0x4f => ("gfx950", Architecture::Cdna4),
        0x41 => ("gfx1100", Architecture::Rdna3),
        0x4e => ("gfx1201", Architecture::Rdna4),
        _ => return None,
    };
    let [xnack, sramecc] = [8, 10].map(|at| (flags >> at & 2 != 0).then_some(flags >> at & 1 != 0));
    Some((
        TargetId {
            chip,
            sramecc,
            xnack,
        },
        architecture,
    ))
}
