//! Loads and stores.

use super::address::{Access, Address, Located};
use super::context::{Routine, routine};
use super::decoder::Decoder;
use super::operand::Operand;
use crate::error::{FaultKind, fail};
use crate::waits::Queue;
use crate::wave::{Place, Row, each_lane};

/// What each lane moves.
#[derive(Clone, Copy, Default)]
struct Data {
    bytes: usize,
    is_signed: bool,
    /// Whether it has only half of its register, and whether that is the upper one.
    is_half: bool,
    is_high: bool,
}

impl Data {
    fn parse<'a>(words: impl Iterator<Item = &'a str>) -> Option<Self> {
        let mut data = Self::default();
        for word in words {
            match word {
                "d16" => data.is_half = true,
                "hi" => data.is_high = true,
                "byte" | "ubyte" | "sbyte" => data.bytes = 1,
                "short" | "ushort" | "sshort" => data.bytes = 2,
                "dword" => data.bytes = 4,
                _ => match word.strip_prefix("dwordx") {
                    Some(count) => data.bytes = 4 * count.parse::<usize>().ok()?,
                    None => {
                        data.bytes = word.strip_prefix(['b', 'u', 'i'])?.parse::<usize>().ok()? / 8
                    }
                },
            }
            data.is_signed |= matches!(word, "sbyte" | "sshort" | "i8" | "i16");
        }
        Some(data)
    }

    /// What a register holds once one or two bytes are loaded into it.
    fn merge(self, old: u32, bits: u32) -> u32 {
        let unused = 32 - 8 * self.bytes as u32;
        let value = if self.is_signed {
            ((bits << unused) as i32 >> unused) as u32
        } else {
            bits
        };
        match (self.is_half, self.is_high) {
            (false, _) => value,
            (true, false) => old & !0xffff | value & 0xffff,
            (true, true) => old & 0xffff | value << 16,
        }
    }

    fn load(self, rows: &mut [Row], from: &Located, lanes: u64) {
        for (at, row) in rows[..self.bytes.div_ceil(4)].iter_mut().enumerate() {
            for lane in each_lane(lanes) {
                let host = from.hosts[lane];
                // SAFETY: `locate` has found all these bytes.
                row[lane] = unsafe {
                    match self.bytes {
                        1 => self.merge(row[lane], host.read().into()),
                        2 => self.merge(row[lane], host.cast::<u16>().read_unaligned().into()),
                        _ => host.cast::<u32>().add(at).read_unaligned(),
                    }
                };
            }
        }
    }

    fn store(self, rows: &[Row], to: &Located, lanes: u64) {
        let shift = if self.is_high { 16 } else { 0 };
        for (at, row) in rows[..self.bytes.div_ceil(4)].iter().enumerate() {
            for lane in each_lane(lanes) {
                let (host, word) = (to.hosts[lane], row[lane] >> shift);
                // SAFETY: `locate` has found all these bytes, and they may be written.
                unsafe {
                    match self.bytes {
                        1 => host.write(word as u8),
                        2 => host.cast::<u16>().write_unaligned(word as u16),
                        _ => host.cast::<u32>().add(at).write_unaligned(word),
                    }
                }
            }
        }
    }
}

pub fn vector(d: &mut Decoder<'_>, unit: &str, name: &str) -> Option<Routine> {
    // LDS has instructions with two addresses, whose offsets count elements, or 64 of them.
    let name = name
        .replace("_2addr_stride64", "2st64")
        .replace("_2addr", "2");
    let (verb, rest) = name.split_once('_')?;
    let data = Data::parse(rest.split('_'))?;
    let stride = match verb.split_once('2') {
        None => None,
        Some((_, "")) => Some(data.bytes as i64),
        Some(_) => Some(64 * data.bytes as i64),
    };

    let is_load = verb.starts_with("load") || verb.starts_with("read");
    let (first, vector) = match () {
        () if is_load => (d.loaded()?, d.operand()?),
        () if unit == "buffer" => (d.operand()?, d.operand()?),
        () => d
            .operand()
            .zip(d.operand())
            .map(|(vector, first)| (first, vector))?,
    };
    let second = if is_load || stride.is_none() {
        first.after(first.count / 2)
    } else {
        d.operand()?
    };
    let address = Address::decode(d, unit, vector)?;
    let mut part = |name, register: Operand, stride| {
        let mut address = address;
        address.offset += d.number(name).unwrap_or(0) * stride;
        Some((address, register.vector()?))
    };
    let ((address, register), second) = match stride {
        None => ((address, first.vector()?), None),
        Some(stride) => (
            part("offset0", first, stride)?,
            Some(part("offset1", second, stride)?),
        ),
    };

    let (access, loaded) = if is_load {
        (Access::Load, first.registers())
    } else {
        (Access::Store, 0..0)
    };
    routine(move |cx| {
        let located = address.locate(cx, data.bytes, access)?;
        let second = match second {
            Some((address, register)) => Some((address.locate(cx, data.bytes, access)?, register)),
            None => None,
        };
        let lanes = cx.wave.exec();
        let mut transfer = |located: &Located, register: usize| match is_load {
            true => data.load(&mut cx.wave.vectors[register..], located, lanes),
            false => data.store(&cx.wave.vectors[register..], located, lanes),
        };
        transfer(&located, register);
        if let Some((located, register)) = &second {
            transfer(located, *register);
        }
        address.count(cx.wave, &located, loaded.clone())
    })
}

/// The scalar unit's loads are wider than the data where alignment keeps them within its page. So
/// one may pass the end of an allocation, but not the next multiple of this.
const SCALAR_SLACK: u64 = 16;

pub fn scalar(d: &mut Decoder<'_>, name: &str) -> Option<Routine> {
    let data = Data::parse(name.split('_').skip(1))?;
    let (to, base, offset) = (
        d.loaded()?.registers(),
        d.operand()?.word(),
        d.operand()?.word(),
    );
    let (offset, constant) = match offset {
        Place::Constant(bits) => (Place::Constant(0), i64::from(bits as i32)),
        register => (register, d.number("offset").unwrap_or(0)),
    };
    routine(move |cx| {
        let wave = &mut *cx.wave;
        let address = wave.get(base, 64, 0).wrapping_add(wave.get(offset, 32, 0));
        let (address, size) = (address.wrapping_add_signed(constant), data.bytes as u64);
        let found = cx.global.around(address).and_then(|region| {
            let end = region.base + region.size as u64;
            let fits = address + size <= end.next_multiple_of(SCALAR_SLACK);
            fits.then_some((region.locate(address, 1)?, size.min(end - address) as usize))
        });
        let Some((host, size)) = found.filter(|_| address.is_multiple_of(size.min(4))) else {
            let message =
                format!("a load of {size} bytes at {address:#x} is out of bounds, or misaligned");
            return fail(FaultKind::Address, None, message);
        };
        let words = &mut wave.scalars[to.clone()];
        words.fill(if data.bytes < 4 { 0 } else { u32::MAX });
        // SAFETY: the bytes lie in the allocation, and the registers have room for the whole load.
        unsafe { host.copy_to(words.as_mut_ptr().cast(), size.min(size_of_val(words))) };
        if data.bytes < 4 {
            words[0] = data.merge(0, words[0]);
        }
        wave.waits.issue(Queue::Scalar, to.clone())
    })
}
