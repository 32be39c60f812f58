//! Atomics. A launch runs on one thread, so each is a load, a function of `alu` and a store.

use super::address::{Access, Address};
use super::context::{Routine, routine};
use super::decoder::Decoder;
use crate::alu;
use crate::wave::{Place, each_lane};

pub fn decode(d: &mut Decoder<'_>, unit: &str, name: &str) -> Option<Routine> {
    let (name, returns) = match unit {
        "ds" => (name.replace("_rtn", ""), name.contains("_rtn")),
        "flat" => (
            with_type(name.strip_prefix("atomic_")?),
            d.operands_left() == 3,
        ),
        "global" => (
            with_type(name.strip_prefix("atomic_")?),
            d.operands_left() == 4,
        ),
        _ => return None,
    };
    let (stem, suffix) = name.rsplit_once('_')?;
    let bits = if suffix.ends_with("64") { 64 } else { 32 };
    let to = if returns {
        d.loaded()?
    } else {
        Place::Constant(0).into()
    };
    let (vector, first) = (d.operand()?, d.operand()?);
    let [data, expected] = match stem {
        "cmpswap" => [first, first.after(first.count / 2)],
        "cmpstore" => [first, d.operand()?],
        "cmpst" => [d.operand()?, first],
        _ => [first, first],
    }
    .map(|operand| operand.word());

    let update: Box<dyn Fn(u64, u64, u64) -> u64 + Send> = match stem {
        "cmpswap" | "cmpstore" | "cmpst" if !suffix.starts_with('f') => {
            Box::new(|old, new, expected| if old == expected { new } else { old })
        }
        "swap" | "wrxchg" | "storexchg" => Box::new(|_, new, _| new),
        _ => {
            let function =
                alu::named(&name, d.architecture()).filter(|f| f.sources().len() == 2)?;
            Box::new(move |old, data, _| function.to_one([old, data, 0, 0]))
        }
    };
    let address = Address::decode(d, unit, vector)?;
    routine(move |cx| {
        let size = bits as usize / 8;
        let (located, wave) = (address.locate(cx, size, Access::Atomic)?, &mut *cx.wave);
        for lane in each_lane(wave.exec()) {
            // SAFETY: `locate` has found these bytes, and they may be written.
            let place = unsafe { std::slice::from_raw_parts_mut(located.hosts[lane], size) };
            let old = place
                .iter()
                .rfold(0, |word, &byte| word << 8 | u64::from(byte));
            let new = update(
                old,
                wave.get(data, bits, lane),
                wave.get(expected, bits, lane),
            );
            place.copy_from_slice(&new.to_le_bytes()[..size]);
            wave.set(to.word(), bits, lane, old);
        }
        address.count(wave, &located, to.registers())
    })
}

/// CDNA leaves the type out of an integer atomic's name, as in `smin_x2`.
fn with_type(name: &str) -> String {
    let (stem, bits) = name
        .strip_suffix("_x2")
        .map_or((name, 32), |stem| (stem, 64));
    match stem {
        _ if stem.contains('_') => stem.to_owned(),
        "smin" | "smax" => format!("{}_i{bits}", &stem[1..]),
        "umin" | "umax" => format!("{}_u{bits}", &stem[1..]),
        _ => format!("{stem}_u{bits}"),
    }
}
