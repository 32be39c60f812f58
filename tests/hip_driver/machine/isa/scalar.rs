//! The scalar ALU: a function of `alu`, and what becomes of SCC.

use super::context::{Routine, on_wave};
use super::decoder::Decoder;
use super::operand::Operand;
use crate::alu::{self, Function, Value};
use crate::target::Architecture;
use crate::wave::{EXEC, Place};

enum Scc {
    Kept,
    NonZero,
    From(Function),
}

/// These set SCC to whether their result is not zero.
const TESTED: [&str; 18] = [
    "abs",
    "absdiff",
    "and",
    "and_not1",
    "andn2",
    "ashr",
    "bcnt1_i32",
    "lshl",
    "lshr",
    "nand",
    "nor",
    "not",
    "or",
    "or_not1",
    "orn2",
    "xnor",
    "xor",
    "packed_bfe",
];

pub fn decode(d: &mut Decoder<'_>, name: &str) -> Option<Routine> {
    if name.contains("_saveexec_") {
        return save_exec(d, &name.replace("_saveexec", ""));
    }
    let mut operands = d.remaining_operands()?;
    let (word, rest) = name.split_once('_')?;
    if let "movk" | "addk" | "mulk" | "cmpk" = word {
        let Place::Constant(bits) = operands.pop()?.word() else {
            return None;
        };
        let value = if rest.ends_with("u32") {
            bits & 0xffff
        } else {
            i64::from(bits as i16).word()
        };
        operands.push(Place::Constant(value).into());
    }
    let name = match word {
        "movk" | "addk" | "mulk" | "cmpk" => format!("{}_{rest}", &word[..3]),
        "fmac" => format!("fma_{rest}"),
        "bfe" => format!("packed_{name}"),
        _ => name.to_owned(),
    };
    let (function, scc) = meaning(&name, d.architecture())?;

    let destination = match function.result().bits {
        1 => Place::Scc,
        _ => operands.remove(0).word(),
    };
    match word {
        "addk" | "mulk" | "bitset0" | "bitset1" => operands.insert(0, destination.into()),
        "fmac" => operands.push(destination.into()),
        _ if function.sources().last() == Some(&bool::TYPE) => operands.push(Place::Scc.into()),
        _ => {}
    }
    apply(function, scc, destination, &operands)
}

fn meaning(name: &str, architecture: Architecture) -> Option<(Function, Scc)> {
    let (stem, suffix) = name.rsplit_once('_')?;
    let named = |name: &str| alu::named(name, architecture);
    let carrying = match (stem, suffix) {
        ("add" | "addc" | "sub" | "subb", "u32" | "i32") => format!("{stem}_co_{suffix}"),
        _ => name.to_owned(),
    };
    if let Some([value, flag]) = alu::with_flag(&carrying) {
        return Some((value, Scc::From(flag)));
    }
    let scc = match (stem, suffix) {
        ("min", "u32" | "i32") => Scc::From(named(&format!("cmp_lt_{suffix}"))?),
        ("max", "u32" | "i32") => Scc::From(named(&format!("cmp_ge_{suffix}"))?),
        _ if TESTED.contains(&stem) => Scc::NonZero,
        _ => Scc::Kept,
    };
    Some((named(name)?, scc))
}

fn apply(
    function: Function,
    scc: Scc,
    destination: Place,
    operands: &[Operand],
) -> Option<Routine> {
    if operands.len() != function.sources().len() {
        return None;
    }
    let sources = operands
        .iter()
        .zip(function.sources())
        .map(|(operand, &ty)| {
            let sign = |is_set: bool| u64::from(is_set) << (ty.bits - 1);
            (
                operand.place(ty),
                ty.bits,
                sign(operand.abs),
                sign(operand.neg),
            )
        });
    let (sources, bits): (Vec<_>, _) = (sources.collect(), function.result().bits);
    on_wave(move |wave| {
        let mut values = [0; 4];
        for (value, &(place, bits, cleared, flipped)) in values.iter_mut().zip(&sources) {
            *value = wave.get(place, bits, 0) & !cleared ^ flipped;
        }
        let result = function.to_one(values);
        wave.set(destination, bits, 0, result);
        match &scc {
            Scc::Kept => {}
            Scc::NonZero => wave.scc = result != 0,
            Scc::From(flag) => wave.scc = flag.to_one(values) != 0,
        }
    })
}

/// Saves EXEC, and combines the source with it.
fn save_exec(d: &mut Decoder<'_>, name: &str) -> Option<Routine> {
    let function = alu::named(name, d.architecture())?;
    let (ty, exec) = (function.result(), Place::Scalar(EXEC));
    let (saved, source) = (d.operand()?.word(), d.operand()?.place(ty));
    on_wave(move |wave| {
        let old = wave.get(exec, ty.bits, 0);
        let new = function.to_one([wave.get(source, ty.bits, 0), old, 0, 0]);
        wave.set(saved, ty.bits, 0, old);
        wave.set(exec, ty.bits, 0, new);
        wave.scc = new != 0;
    })
}
