//! The vector ALU: from each encoding's operands and modifiers to steps.

use super::context::Routine;
use super::decoder::Decoder;
use super::dpp::Dpp;
use super::operand::{Field, Operand};
use super::step::{Step, together};
use crate::alu::{self, Function, Kind, Value};
use crate::wave::{EXEC, Place, VCC};

pub fn decode(d: &mut Decoder<'_>) -> Option<Routine> {
    let mut all = steps(d)?;
    if d.start_partner() {
        all.extend(steps(d)?);
    }
    together(all)
}

fn steps(d: &mut Decoder<'_>) -> Option<Vec<Step>> {
    let name = d
        .mnemonic
        .trim_start_matches("v_")
        .trim_start_matches("dual_");
    let encodings = ["_dpp", "_sdwa", "_e32", "_e64"];
    let name = encodings
        .iter()
        .fold(name, |name, each| name.trim_end_matches(each));
    match name.split_once('_')? {
        ("pk", name) => packed(d, name),
        ("fma", "mix_f32" | "mixlo_f16" | "mixhi_f16") => mixed(d, name),
        ("accvgpr", _) => plain(d, "mov_b32"),
        ("swap", suffix) => {
            let (a, b, name) = (d.operand()?, d.operand()?, format!("mov_{suffix}"));
            let step =
                |to, from| Step::new(alu::named(&name, d.architecture())?, to, true, &[from]);
            Some(vec![step(a, b)?, step(b, a)?])
        }
        ("dot4", "i32_iu8") => match d.list("neg_lo").as_deref() {
            None => plain(d, "dot4_u32_u8"),
            Some([1, 0, 0]) => plain(d, "dot4_i32_iu8"),
            Some([0, 1, 0]) => plain(d, "dot4_i32_ui8"),
            Some([1, 1, 0]) => plain(d, "dot4_i32_i8"),
            Some(_) => None,
        },
        _ => plain(d, name),
    }
}

fn plain(d: &mut Decoder<'_>, name: &str) -> Option<Vec<Step>> {
    let (word, rest) = name.split_once('_')?;
    let (stem, is_reversed, accumulates) = match word {
        "subrev" | "subbrev" | "lshlrev" | "lshrrev" | "ashrrev" => {
            (word.strip_suffix("rev")?, true, false)
        }
        "fmac" | "dot4c" => (word.strip_suffix('c')?, false, true),
        "mac" => ("mad", false, true),
        "cmpx" => ("cmp", false, false),
        _ => (word, false, false),
    };
    let name = format!("{stem}_{rest}");
    let is_clamped = d.modifier("clamp").is_some();
    let (function, clamp, flag) = match alu::with_flag(&name) {
        Some([value, flag]) if !is_clamped => (value, None, Some(flag)),
        _ => clamped(d, &name, is_clamped).map(|(function, clamp)| (function, clamp, None))?,
    };

    let mut to = if word == "cmpx" {
        Place::Scalar(EXEC).into()
    } else {
        d.operand()?
    };
    let flag = match flag {
        Some(flag) => Some((flag, d.operand()?)),
        None => None,
    };
    let mut from = d.remaining_operands()?;
    let preserves = select_fields(d, &mut to, &mut from)?.unwrap_or_else(|| {
        // CDNA's older instructions clear the upper half, and those that have `op_sel` keep it.
        let is_newer = from.len() == 3 && !name.contains("legacy") || name.starts_with("cvt_pk");
        is_newer || accumulates || !d.architecture().is_cdna()
    });

    if is_reversed {
        from.swap(0, 1);
    }
    if from.len() < function.sources().len() {
        from.push(match word {
            _ if accumulates => to,
            "mbcnt" => Place::LaneId.into(),
            "bitop3" => Place::Constant(d.number("bitop3").unwrap_or(0) as u64).into(),
            _ => (function.sources().last() == Some(&bool::TYPE))
                .then_some(Place::Scalar(VCC))?
                .into(),
        });
    }
    let mut steps = vec![Step::new(function, to, preserves, &from)?];
    steps[0].clamp = clamp;
    match flag {
        Some((flag, to)) => steps.push(Step::new(flag, to, false, &from)?),
        None if d.mnemonic.ends_with("_dpp") && !is_reversed => {
            steps[0].dpp = Some(Dpp::decode(d)?)
        }
        None => {}
    }
    Some(steps)
}

/// A float is clamped to 0 and 1 afterwards. An integer instruction saturates instead of wrapping.
fn clamped(d: &Decoder<'_>, name: &str, is_clamped: bool) -> Option<(Function, Option<Function>)> {
    let named = |name: &str| alu::named(name, d.architecture());
    let function = named(name)?;
    let result = function.result();
    Some(match result.kind {
        _ if !is_clamped => (function, None),
        Kind::Float => (function, Some(named(&format!("clamp_f{}", result.bits))?)),
        _ => (named(&format!("clamped_{name}"))?, None),
    })
}

/// Reads `op_sel` and SDWA's modifiers. Says whether those keep the rest of the destination.
fn select_fields(
    d: &mut Decoder<'_>,
    to: &mut Operand,
    from: &mut [Operand],
) -> Option<Option<bool>> {
    if let Some(halves) = d.list("op_sel") {
        let (last, halves) = halves.split_last()?;
        for (operand, &half) in from.iter_mut().zip(halves).chain([(&mut *to, last)]) {
            operand.field = operand.field.or((half == 1).then_some(Field::HIGH_HALF));
        }
    }
    let sources = from.iter_mut().zip(["src0_sel", "src1_sel"]);
    for (operand, name) in sources.chain([(to, "dst_sel")]) {
        let (bits, number) = match d.modifier(name).and_then(|text| text.split_once('_')) {
            None => continue,
            Some(("BYTE", number)) => (8, number),
            Some((_, number)) => (16, number),
        };
        operand.field = Some(Field {
            shift: bits * number.parse::<u32>().ok()?,
            bits,
        });
    }
    match d.modifier("dst_unused") {
        None => Some(None),
        Some("UNUSED_PAD") => Some(Some(false)),
        Some("UNUSED_PRESERVE") => Some(Some(true)),
        Some(_) => None,
    }
}

/// Two values of 16 bits in a register, or two of 32 in a pair.
fn packed(d: &mut Decoder<'_>, name: &str) -> Option<Vec<Step>> {
    let (to, from) = (d.operand()?, d.remaining_operands()?);
    let mut list = |name, default| d.list(name).unwrap_or(vec![default; 3]);
    let selections = [list("op_sel", 0), list("op_sel_hi", 1)];
    let negations = [list("neg_lo", 0), list("neg_hi", 0)];
    let is_clamped = d.modifier("clamp").is_some();
    let part = |operand: Operand, half: usize| match name.ends_with("16") {
        true => Operand {
            field: (half == 1).then_some(Field::HIGH_HALF),
            ..operand
        },
        false => operand.after(half),
    };
    let step = |half: usize| {
        let source = |at: usize| Operand {
            neg: negations[half][at] == 1,
            ..part(from[at], selections[half][at])
        };
        let mut sources: Vec<_> = (0..from.len()).map(source).collect();
        match name {
            "mov_b32" => sources = vec![part(from[half], selections[0][half])],
            _ if name.contains("rev") => sources.swap(0, 1),
            _ => {}
        }
        let (function, clamp) = clamped(d, &name.replace("rev", ""), is_clamped)?;
        let mut step = Step::new(function, part(to, half), true, &sources)?;
        step.clamp = clamp;
        Some(step)
    };
    Some(vec![step(0)?, step(1)?])
}

/// An FMA in f32, whose sources and result may each be an f16.
fn mixed(d: &mut Decoder<'_>, name: &str) -> Option<Vec<Step>> {
    let (mut to, mut from) = (d.operand()?, d.remaining_operands()?);
    let [halves, is_f16] = ["op_sel", "op_sel_hi"].map(|name| d.list(name).unwrap_or(vec![0; 3]));
    for at in (0..3).filter(|&at| is_f16[at] == 1 && halves[at] == 1) {
        from[at].field = Some(Field::HIGH_HALF);
    }
    to.field = (name == "fma_mixhi_f16").then_some(Field::HIGH_HALF);
    let is_clamped = d.modifier("clamp").is_some();
    let (function, clamp) = clamped(d, &name.replace("mix_", ""), is_clamped)?;
    let mut step = Step::new(function, to, true, &from)?;
    step.clamp = clamp;
    (0..3)
        .filter(|&at| is_f16[at] == 1)
        .for_each(|at| step.sources[at].widen_from_f16());
    Some(vec![step])
}
