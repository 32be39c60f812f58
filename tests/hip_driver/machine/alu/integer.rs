//! Arithmetic on integers and bits.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use super::function::{Function, of};

/// What needs no sign. A shift's distance has the type `$S`.
macro_rules! modular {
    ($stem:expr, $T:ty, $S:ty) => {
        match $stem {
            "mov" => of(|a: $T| a),
            "cndmask" => of(|a: $T, b: $T, flag: bool| if flag { b } else { a }),
            "cselect" => of(|a: $T, b: $T, flag: bool| if flag { a } else { b }),
            "add" | "add_nc" => of(<$T>::wrapping_add),
            "sub" | "sub_nc" => of(<$T>::wrapping_sub),
            "mul" | "mul_lo" => of(<$T>::wrapping_mul),
            "mad" | "mad_legacy" => of(|a: $T, b: $T, c: $T| a.wrapping_mul(b).wrapping_add(c)),
            "not" => of(<$T>::not),
            "and" => of(<$T as BitAnd>::bitand),
            "or" => of(<$T as BitOr>::bitor),
            "xor" => of(<$T as BitXor>::bitxor),
            "nand" => of(|a: $T, b: $T| !(a & b)),
            "nor" => of(|a: $T, b: $T| !(a | b)),
            "xnor" => of(|a: $T, b: $T| !(a ^ b)),
            "andn2" | "and_not1" => of(|a: $T, b: $T| a & !b),
            "orn2" | "or_not1" => of(|a: $T, b: $T| a | !b),
            "bitop3" => of(|a: $T, b: $T, c: $T, table: u32| {
                let term = |row: u32| {
                    let is = |x: $T, bit: u32| if row & bit != 0 { x } else { !x };
                    is(a, 4) & is(b, 2) & is(c, 1) & ((table >> row & 1) as $T).wrapping_neg()
                };
                (0..8).fold(0, |all, row| all | term(row))
            }),
            "lshl" => of(|a: $T, by: $S| a.wrapping_shl(by.into())),
            "lshl_add" => of(|a: $T, by: $S, c: $T| a.wrapping_shl(by.into()).wrapping_add(c)),
            _ => None,
        }
    };
}

/// What depends on the sign.
macro_rules! ordered {
    ($stem:expr, $T:ty, $S:ty) => {
        match $stem {
            "lshr" | "ashr" => of(|a: $T, by: $S| a.wrapping_shr(by.into())),
            "min" => of(<$T>::min),
            "max" => of(<$T>::max),
            "min3" => of(|a: $T, b: $T, c: $T| a.min(b).min(c)),
            "max3" => of(|a: $T, b: $T, c: $T| a.max(b).max(c)),
            "minmax" => of(|a: $T, b: $T, c: $T| a.min(b).max(c)),
            "maxmin" => of(|a: $T, b: $T, c: $T| a.max(b).min(c)),
            "med3" => of(|a: $T, b: $T, c: $T| a.min(b).max(a.max(b).min(c))),
            "clamped_add" | "clamped_add_nc" => of(<$T>::saturating_add),
            "clamped_sub" | "clamped_sub_nc" => of(<$T>::saturating_sub),
            _ => None,
        }
    };
}

/// What the scalar unit does to the bits of 32 or of 64.
macro_rules! bits {
    ($stem:expr, $T:ty) => {
        match $stem {
            "brev" | "bfrev" => of(<$T>::reverse_bits),
            "bcnt1_i32" => of(<$T>::count_ones),
            "ff1_i32" | "ffbl" | "ctz_i32" => of(|a: $T| found(a != 0, a.trailing_zeros())),
            "flbit_i32" | "ffbh" | "clz_i32" => of(|a: $T| found(a != 0, a.leading_zeros())),
            "bitcmp0" => of(|a: $T, bit: u32| a.wrapping_shr(bit) & 1 == 0),
            "bitcmp1" => of(|a: $T, bit: u32| a.wrapping_shr(bit) & 1 == 1),
            "bitset0" => of(|a: $T, bit: u32| a & !<$T>::wrapping_shl(1, bit)),
            "bitset1" => of(|a: $T, bit: u32| a | <$T>::wrapping_shl(1, bit)),
            "bfm" => of(|size: u32, at: u32| (<$T>::wrapping_shl(1, size) - 1).wrapping_shl(at)),
            _ => None,
        }
    };
}

pub fn named(stem: &str, suffix: &str) -> Option<Function> {
    let signed = || match suffix {
        "u16" | "b16" => ordered!(stem, u16, u16),
        "u32" | "b32" => ordered!(stem, u32, u32),
        "u64" | "b64" => ordered!(stem, u64, u32),
        "i16" => ordered!(stem, i16, u16),
        "i32" => ordered!(stem, i32, u32),
        "i64" => ordered!(stem, i64, u32),
        _ => None,
    };
    let signless = || match suffix {
        "u16" | "b16" | "i16" => modular!(stem, u16, u16),
        "u32" | "b32" | "i32" => modular!(stem, u32, u32).or_else(|| bits!(stem, u32)),
        "u64" | "b64" | "i64" => modular!(stem, u64, u32).or_else(|| bits!(stem, u64)),
        _ => None,
    };
    special(stem, suffix).or_else(signed).or_else(signless)
}

fn special(stem: &str, suffix: &str) -> Option<Function> {
    let u24 = |a: u32| u64::from(a & 0xff_ffff);
    let i24 = |a: i32| i64::from(a << 8 >> 8);
    let below = |lane: u32| ((1u64 << lane) - 1) as u32;
    match (stem, suffix) {
        ("add3", "u32") => of(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        ("add_lshl", "u32") => of(|a: u32, b: u32, by: u32| a.wrapping_add(b).wrapping_shl(by)),
        ("xad", "u32") => of(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        ("sad", "u32") => of(|a: u32, b: u32, c: u32| a.abs_diff(b).wrapping_add(c)),
        ("abs", "i32") => of(i32::wrapping_abs),
        ("absdiff", "i32") => of(|a: i32, b: i32| a.wrapping_sub(b).wrapping_abs()),
        ("sext_i32", "i8") => of(|a: i32| a << 24 >> 24),
        ("sext_i32", "i16") => of(|a: i32| a << 16 >> 16),

        ("mul_hi", "u32") => of(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        ("mul_hi", "i32") => of(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        ("mul_u32", "u24") => of(move |a: u32, b: u32| (u24(a) * u24(b)) as u32),
        ("mul_i32", "i24") => of(move |a: i32, b: i32| (i24(a) * i24(b)) as i32),
        ("mul_hi_u32", "u24") => of(move |a: u32, b: u32| ((u24(a) * u24(b)) >> 32) as u32),
        ("mul_hi_i32", "i24") => of(move |a: i32, b: i32| ((i24(a) * i24(b)) >> 32) as i32),
        ("mad_u32", "u24") => {
            of(move |a: u32, b: u32, c: u32| c.wrapping_add((u24(a) * u24(b)) as u32))
        }
        ("mad_i32", "i24") => {
            of(move |a: i32, b: i32, c: i32| c.wrapping_add((i24(a) * i24(b)) as i32))
        }
        ("mad_u32", "u16") => of(|a: u16, b: u16, c: u32| c.wrapping_add(a as u32 * b as u32)),
        ("mad_i32", "i16") => of(|a: i16, b: i16, c: i32| c.wrapping_add(a as i32 * b as i32)),
        ("dot4_u32", "u8") => dot4([false, false]),
        ("dot4_i32", "i8") => dot4([true, true]),
        ("dot4_i32", "iu8") => dot4([true, false]),
        ("dot4_i32", "ui8") => dot4([false, true]),

        ("or3", "b32") => of(|a: u32, b: u32, c: u32| a | b | c),
        ("xor3", "b32") => of(|a: u32, b: u32, c: u32| a ^ b ^ c),
        ("and_or", "b32") => of(|a: u32, b: u32, c: u32| a & b | c),
        ("lshl_or", "b32") => of(|a: u32, by: u32, c: u32| a.wrapping_shl(by) | c),
        ("bfi", "b32") => of(|mask: u32, a: u32, b: u32| mask & a | !mask & b),
        ("bfe", "u32") => {
            of(|a: u32, at: u32, size: u32| field(a.into(), at % 32, size % 32) as u32)
        }
        ("bfe", "i32") => {
            of(|a: i32, at: u32, size: u32| signed_field(a.into(), at % 32, size % 32) as i32)
        }
        // The scalar unit has the place and the size in one operand.
        ("packed_bfe", "u32") => of(|a: u32, b: u32| field(a.into(), b % 32, b >> 16 & 127) as u32),
        ("packed_bfe", "i32") => {
            of(|a: i32, b: u32| signed_field(a.into(), b % 32, b >> 16 & 127) as i32)
        }
        ("packed_bfe", "u64") => of(|a: u64, b: u32| field(a, b % 64, b >> 16 & 127)),
        ("packed_bfe", "i64") => of(|a: i64, b: u32| signed_field(a, b % 64, b >> 16 & 127)),
        ("alignbit", "b32") => of(|a: u32, b: u32, by: u32| (join(a, b) >> (by % 32)) as u32),
        ("alignbyte", "b32") => of(|a: u32, b: u32, by: u32| (join(a, b) >> (by % 4 * 8)) as u32),
        ("perm", "b32") => of(permute_bytes),
        ("pack_ll_b32", "b16") => of(|a: u32, b: u32| a & 0xffff | b << 16),
        ("pack_lh_b32", "b16") => of(|a: u32, b: u32| a & 0xffff | b & !0xffff),
        ("pack_hl_b32", "b16") => of(|a: u32, b: u32| a >> 16 | b << 16),
        ("pack_hh_b32", "b16") => of(|a: u32, b: u32| a >> 16 | b & !0xffff),

        ("ffbh" | "flbit" | "cls", "i32") => {
            of(|a: i32| found(a != a >> 31, (a ^ a >> 31).leading_zeros()))
        }
        ("flbit_i32" | "cls_i32", "i64") => {
            of(|a: i64| found(a != a >> 63, (a ^ a >> 63).leading_zeros()))
        }
        ("bcnt_u32", "b32") => of(|a: u32, b: u32| b.wrapping_add(a.count_ones())),
        ("mbcnt_lo_u32", "b32") => of(move |mask: u32, b: u32, lane: u32| {
            b.wrapping_add((mask & below(lane % 64)).count_ones())
        }),
        ("mbcnt_hi_u32", "b32") => of(move |mask: u32, b: u32, lane: u32| {
            b.wrapping_add((mask & below((lane % 64).saturating_sub(32))).count_ones())
        }),
        _ => None,
    }
}

pub fn with_flag(name: &str) -> Option<[Function; 2]> {
    macro_rules! both {
        (|$($source:ident: $type:ty),*| $body:expr) => {
            Some([of(move |$($source: $type),*| $body.0)?, of(move |$($source: $type),*| $body.1)?])
        };
    }
    match name {
        "add_co_u32" => both!(|a: u32, b: u32| a.overflowing_add(b)),
        "sub_co_u32" => both!(|a: u32, b: u32| a.overflowing_sub(b)),
        "add_co_i32" => both!(|a: i32, b: i32| a.overflowing_add(b)),
        "sub_co_i32" => both!(|a: i32, b: i32| a.overflowing_sub(b)),
        "addc_co_u32" | "add_co_ci_u32" => both!(|a: u32, b: u32, c: bool| a.carrying_add(b, c)),
        "subb_co_u32" | "sub_co_ci_u32" => both!(|a: u32, b: u32, c: bool| a.borrowing_sub(b, c)),
        "mad_u64_u32" | "mad_co_u64_u32" => {
            both!(|a: u32, b: u32, c: u64| c.overflowing_add(u64::from(a) * u64::from(b)))
        }
        // The flag is bit 64 of the sum.
        "mad_i64_i32" | "mad_co_i64_i32" => both!(|a: i32, b: i32, c: i64| {
            let product = i64::from(a) * i64::from(b);
            (c.wrapping_add(product), c.saturating_add(product) < 0)
        }),
        _ => {
            let by = name
                .strip_prefix("lshl")?
                .strip_suffix("_add_u32")?
                .parse::<u8>()
                .ok()?;
            both!(|a: u32, b: u32| {
                let sum = (u64::from(a) << by) + u64::from(b);
                (sum as u32, sum >> 32 != 0)
            })
        }
    }
}

/// A search that finds no bit gives -1.
fn found(is_found: bool, position: u32) -> u32 {
    if is_found { position } else { u32::MAX }
}

fn join(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn field(bits: u64, at: u32, size: u32) -> u64 {
    bits >> at & !u64::MAX.unbounded_shl(size)
}

fn signed_field(bits: i64, at: u32, size: u32) -> i64 {
    let unused = 64 - size.min(64);
    (bits >> at).unbounded_shl(unused).unbounded_shr(unused)
}

fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let bytes = join(high, low);
    u32::from_le_bytes(selectors.to_le_bytes().map(|selector| match selector {
        0..8 => (bytes >> (8 * selector)) as u8,
        8..12 => 0xff * (bytes >> (16 * (selector - 8) + 15) & 1) as u8,
        12 => 0,
        _ => 0xff,
    }))
}

fn dot4(is_signed: [bool; 2]) -> Option<Function> {
    let [left, right] = is_signed.map(|is_signed| if is_signed { -1 } else { 0xff });
    of(move |a: i32, b: i32, c: i32| {
        let product = |up: u32| (a << up >> 24 & left) * (b << up >> 24 & right);
        c.wrapping_add(product(0) + product(8) + product(16) + product(24))
    })
}
