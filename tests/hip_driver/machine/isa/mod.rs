//! From the text of an instruction to what it does.
//!
//! Each family's `decode` gives `None` for what it does not know. So does an operand or a modifier
//! that nothing has read, so that none is ever ignored.

mod address;
mod atomic;
mod context;
mod control;
mod decoder;
mod dpp;
mod lanes;
mod load_store;
mod matrix;
mod operand;
mod scalar;
mod step;
mod vector;

use context::Routine;
pub use context::{Context, Temporaries};
use decoder::Decoder;

use crate::error::{FaultKind, fail};
use crate::loader::Descriptor;

pub struct Decoded {
    pub routine: Routine,
    /// Those that no load may be under way to, as `waits` numbers them.
    pub registers: Vec<u16>,
    /// Whether it may jump, or stop the wave.
    pub ends_line: bool,
}

/// `next` is the address of the instruction that follows.
pub fn decode(text: &str, bytes: &[u8], next: u64, descriptor: &Descriptor) -> Decoded {
    let mut d = Decoder::new(text, bytes, next, descriptor);
    let found = by_family(&mut d).filter(|_| d.has_read_all());
    let (kind, message) = match found {
        Some(routine) if d.fits() => {
            return Decoded {
                routine,
                registers: d.registers,
                ends_line: d.ends_line,
            };
        }
        Some(_) => (
            FaultKind::Undefined,
            "the descriptor asks for too few registers",
        ),
        None => (FaultKind::UnknownInstruction, "the instruction is unknown"),
    };
    Decoded {
        routine: Box::new(move |_| fail(kind, None, message)),
        registers: Vec::new(),
        ends_line: true,
    }
}

fn by_family(d: &mut Decoder<'_>) -> Option<Routine> {
    let (unit, name) = d.mnemonic.split_once('_')?;
    match (unit, name.split('_').next()?) {
        ("s", "load") => load_store::scalar(d, name),
        ("s", _) if control::has(name) => control::decode(d, name),
        ("s", _) => scalar::decode(d, name),
        ("v", "nop") => control::decode(d, name),
        ("v", "s") => scalar::decode(d, &name["s_".len()..]),
        ("v", "mfma" | "wmma") => matrix::decode(d, name),
        ("v", word) if word.contains("lane") => lanes::decode(d, word),
        ("v", _) => vector::decode(d),
        ("ds", word @ ("bpermute" | "swizzle")) => lanes::decode(d, word),
        ("buffer" | "global", "inv" | "wb" | "wbl2" | "invl2" | "wbinvl1" | "gl0" | "gl1") => {
            control::cache(d, name)
        }
        (_, word) if ["load", "read", "store", "write"].contains(&word.split('2').next()?) => {
            load_store::vector(d, unit, name)
        }
        _ => atomic::decode(d, unit, name),
    }
}
