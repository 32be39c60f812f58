//! Conversions. One to an integer truncates and saturates, and takes NaN to 0, as Rust's does.

use half::{bf16, f16};

use super::fp8::Fp8;
use super::function::{Function, of};
use super::value::Float;
use crate::target::Architecture;

pub fn named(to: &str, from: &str, architecture: Architecture) -> Option<Function> {
    let pack = |low: u16, high: u16| u32::from(low) | u32::from(high) << 16;
    let fp8 = |name| Fp8::named(name, architecture);
    match (to, from) {
        ("f16", "f32") => of(f16::from_f32),
        ("f32", "f16") => of(f16::to_f32),
        ("hi_f32", "f16") => of(|x: u32| f16::from_bits((x >> 16) as u16).to_f32()),
        ("f32", "f64") => of(|x: f64| x as f32),
        ("f64", "f32") => of(f32::wide),
        ("f16", "i16") => of(|x: i16| f16::from_f32(x.into())),
        ("f16", "u16") => of(|x: u16| f16::from_f32(x.into())),
        ("f32", "i32") => of(|x: i32| x as f32),
        ("f32", "u32") => of(|x: u32| x as f32),
        ("f64", "i32") => of(|x: i32| f64::from(x)),
        ("f64", "u32") => of(|x: u32| f64::from(x)),
        ("i16", "f16") => of(|x: f16| x.to_f32() as i16),
        ("u16", "f16") => of(|x: f16| x.to_f32() as u16),
        ("i32", "f32") => of(|x: f32| x as i32),
        ("u32", "f32") => of(|x: f32| x as u32),
        ("i32", "f64") => of(|x: f64| x as i32),
        ("u32", "f64") => of(|x: f64| x as u32),
        ("i32", "i16") => of(|x: i16| i32::from(x)),
        ("u32", "u16") => of(|x: u16| u32::from(x)),
        ("flr_i32" | "floor_i32", "f32") => of(|x: f32| x.floor() as i32),
        ("f32", "ubyte0" | "ubyte1" | "ubyte2" | "ubyte3") => {
            let byte: u32 = from["ubyte".len()..].parse().ok()?;
            of(move |x: u32| f32::from((x >> (8 * byte)) as u8))
        }
        ("pk_f16", "f32") => {
            of(move |a: f32, b: f32| pack(f16::from_f32(a).to_bits(), f16::from_f32(b).to_bits()))
        }
        ("pk_bf16", "f32") => {
            of(
                move |a: f32, b: f32| {
                    pack(bf16::from_f32(a).to_bits(), bf16::from_f32(b).to_bits())
                },
            )
        }
        ("pk_fp8" | "pk_bf8", "f32") => {
            let format = fp8(&to["pk_".len()..])?;
            of(move |a: f32, b: f32| (format.encode(a) | format.encode(b) << 8) as u16)
        }
        ("f32", _) => fp8(from).and_then(|format| of(move |x: u32| format.decode(x))),
        _ => None,
    }
}
