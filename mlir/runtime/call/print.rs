//! `printMemrefF32` and its kin, with the output of upstream's runner library.

use std::{
    fmt::Write as _,
    io::{self, Write},
    ptr,
};

use drykiln_manifest::abi::{self, ON_DEVICE, Status};

use super::{array, serve};
use crate::error::Error;

/// Writes the elements under `offset` in nested brackets. `dimensions` are sizes with strides.
fn nest(
    text: &mut String,
    dimensions: &[(i64, i64)],
    depth: usize,
    offset: i64,
    element: &impl Fn(i64) -> String,
) {
    let Some((&(size, stride), inner)) = dimensions.split_first() else {
        return text.push_str(&element(offset));
    };
    text.push('[');
    for index in 0..size {
        if index > 0 {
            let line_break = if inner.is_empty() { "" } else { "\n" };
            let _ = write!(text, ", {line_break}{:1$}", "", depth + 1);
        }
        nest(text, inner, depth + 1, offset + index * stride, element);
    }
    text.push(']');
}

/// As C's `%g` writes it: six significant digits, less any trailing zeros.
fn general(value: f64) -> String {
    let scientific = format!("{value:.5e}");
    let parts = scientific.split_once('e');
    let Some((digits, Ok(exponent))) = parts.map(|(digits, power)| (digits, power.parse::<i32>()))
    else {
        let sign = if value.is_sign_negative() { "-" } else { "" };
        return format!("{sign}{}", if value.is_nan() { "nan" } else { "inf" });
    };
    let trim = |digits: &str| match digits.contains('.') {
        true => digits
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned(),
        false => digits.to_owned(),
    };
    match exponent {
        -4..6 => trim(&format!("{value:.*}", (5 - exponent) as usize)),
        _ => format!("{}e{exponent:+03}", trim(digits)),
    }
}

pub(super) unsafe extern "C" fn print_memref(
    call: abi::Call,
    element_bytes: u64,
    is_float: u64,
    rank: u64,
    descriptor: *const i64,
) -> Status {
    let rank = rank as usize;
    // SAFETY: a descriptor is two pointers, an offset, and the sizes and strides.
    let words = unsafe { array(descriptor, 3 + 2 * rank) };
    let (base, offset, (sizes, strides)) = (words[1], words[2], words[3..].split_at(rank));
    let element = |index: i64| {
        let address = base.wrapping_add(index.wrapping_mul(element_bytes as i64));
        let pointer = ptr::with_exposed_provenance::<u8>(address as usize);
        // SAFETY: the index is that of an element of the memref, which is in host memory.
        unsafe {
            match (element_bytes, is_float != 0) {
                (2, false) => pointer.cast::<i16>().read_unaligned().to_string(),
                (4, false) => pointer.cast::<i32>().read_unaligned().to_string(),
                (8, false) => pointer.cast::<i64>().read_unaligned().to_string(),
                (4, true) => general(pointer.cast::<f32>().read_unaligned().into()),
                (8, true) => general(pointer.cast::<f64>().read_unaligned()),
                _ => "?".into(),
            }
        }
    };
    let print = || {
        if base as u64 & ON_DEVICE != 0 {
            return Err(Error::Failed(
                "a memref in device memory cannot be printed".into(),
            ));
        }
        let mut text = format!(
            "Unranked Memref base@ = {base:#x} rank = {rank} offset = {offset} \
             sizes = {sizes:?} strides = {strides:?} data = \n"
        );
        let dimensions: Vec<_> = sizes.iter().copied().zip(strides.iter().copied()).collect();
        let dimensions = if rank == 0 {
            &[(1, 0)]
        } else {
            &dimensions[..]
        };
        nest(&mut text, dimensions, 0, offset, &element);
        writeln!(io::stdout(), "{text}")
            .map_err(|why| Error::Failed(format!("cannot write to standard output: {why}")))
    };
    // SAFETY: see `serve`.
    unsafe { serve(call, |_| print()) }
}

#[cfg(test)]
mod tests {
    use super::general;

    #[test]
    fn floats_are_written_as_c_writes_them() {
        for (value, text) in [
            (0.0, "0"),
            (-0.0, "-0"),
            (100.0, "100"),
            (1.23f32.into(), "1.23"),
            (123456.4, "123456"),
            (999999.5, "1e+06"),
            (0.0001234567, "0.000123457"),
            (-0.00001, "-1e-05"),
            (f64::NEG_INFINITY, "-inf"),
            (f64::NAN, "nan"),
        ] {
            assert_eq!(general(value), text);
        }
    }
}
