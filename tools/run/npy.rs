//! NumPy's `.npy` files.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Write},
    path::Path,
};

use drykiln_manifest::Element;
use drykiln_runtime::Layout;
use npyz::{DType, Endianness, NpyHeader, Order};

use crate::{Error, Result, array::Array};

const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's name for an element, without the byte order. It has no bf16, and saves that of
/// `ml_dtypes` as two untyped bytes.
fn code(element: Element) -> &'static str {
    match element {
        Element::I1 => "b1",
        Element::I8 => "i1",
        Element::I16 => "i2",
        Element::I32 => "i4",
        Element::I64 | Element::Index => "i8",
        Element::Ui8 => "u1",
        Element::Ui16 => "u2",
        Element::Ui32 => "u4",
        Element::Ui64 => "u8",
        Element::F16 => "f2",
        Element::Bf16 => "V2",
        Element::F32 => "f4",
        Element::F64 => "f8",
    }
}

pub(crate) fn load(path: &Path) -> Result<Array> {
    let file = File::open(path).map_err(|why| Error::about(path, why))?;
    read(BufReader::new(file)).map_err(|why| Error::about(path, why))
}

fn read(mut file: impl BufRead) -> Result<Array, Box<dyn std::error::Error>> {
    if file.fill_buf()?.first() != MAGIC.first() {
        return Err("not a .npy file; write one with numpy.save".into());
    }
    let header = NpyHeader::from_reader(&mut file)
        .map_err(|why| format!("cannot read the .npy header: {why}"))?;
    let unknown = || format!("no MLIR type matches the dtype {}", header.dtype().descr());
    let DType::Plain(dtype) = header.dtype() else {
        return Err(unknown().into());
    };
    let name = dtype.to_string();
    let element = Element::ALL.into_iter().find(|&e| code(e) == &name[1..]);
    let layout = Layout {
        element: element.ok_or_else(unknown)?,
        shape: header.shape().to_vec(),
    };

    // The buffer grows with what the file holds, whatever the header claims.
    let (bytes, mut data) = (layout.bytes()?, Vec::new());
    let found = file.take(bytes as u64).read_to_end(&mut data)?;
    if found < bytes {
        return Err(
            format!("cut short: {layout} takes {bytes} bytes, and {found} are there").into(),
        );
    }
    if dtype.endianness() == Endianness::Big {
        data.chunks_exact_mut(layout.element.bytes())
            .for_each(<[u8]>::reverse);
    }
    if header.order() == Order::Fortran && bytes > 0 {
        data = to_row_major(&data, &layout);
    }
    Ok(Array { layout, data })
}

fn to_row_major(column_major: &[u8], layout: &Layout) -> Vec<u8> {
    let width = layout.element.bytes();
    let mut data = Vec::with_capacity(column_major.len());
    for position in 0..(column_major.len() / width) as u64 {
        // Row-major order gives up the last index first, which has the longest stride here.
        let step = |(rest, source), size: &u64| (rest / size, source * size + rest % size);
        let (_, source) = layout.shape.iter().rev().fold((position, 0), step);
        data.extend(&column_major[source as usize * width..][..width]);
    }
    data
}

/// Writes format version 1, as `numpy.save` does.
pub(crate) fn write(array: &Array, file: &mut dyn Write) -> io::Result<()> {
    let Layout { element, shape } = &array.layout;
    let order = if element.bytes() == 1 { '|' } else { '<' };
    let sizes: String = shape.iter().map(|size| format!("{size}, ")).collect();
    let code = code(*element);
    let header =
        format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({sizes})}}");

    let preamble = MAGIC.len() + 4;
    let length = (preamble + header.len() + 1).next_multiple_of(64) - preamble;
    let stored_length = u16::try_from(length).map_err(io::Error::other)?;
    let header = format!("{header:0$}\n", length - 1);
    file.write_all(
        &[
            MAGIC,
            &[1, 0],
            &stored_length.to_le_bytes(),
            header.as_bytes(),
        ]
        .concat(),
    )?;
    file.write_all(&array.data)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::array::tests::array;

    fn parse(
        version: u8,
        descr: &str,
        fortran: &str,
        shape: &str,
        data: &[u8],
    ) -> Result<Array, String> {
        let header =
            format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
        let length = (header.len() as u32).to_le_bytes();
        let length = &length[..if version == 1 { 2 } else { 4 }];
        let file = [MAGIC, &[version, 0], length, header.as_bytes(), data].concat();
        read(&file[..]).map_err(|why| why.to_string())
    }

    #[test]
    fn every_element_and_rank_survives_a_file() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for element in Element::ALL.into_iter().filter(|&e| e != Element::Index) {
            for shape in [&[][..], &[7], &[3, 0], &[2, 3, 5]] {
                let written = Array::random(array(element, shape, []).layout, rng).unwrap();
                let mut file = Vec::new();
                write(&written, &mut file).unwrap();
                assert_eq!((file.len() - written.data.len()) % 64, 0);
                assert_eq!(read(&file[..]).unwrap(), written);
            }
        }
    }

    #[test]
    fn every_version_and_byte_order_is_read() {
        for version in 1..=3 {
            let big = parse(version, "'>i2'", "False", "(2,)", &[1, 2, 3, 4]);
            assert_eq!(big, Ok(array(Element::I16, &[2], [2, 1, 4, 3])));
        }
        for descr in ["'<V2'", "'|V2'"] {
            let read = parse(1, descr, "False", "()", &[1, 2]);
            assert_eq!(read, Ok(array(Element::Bf16, &[], [1, 2])));
        }
    }

    #[test]
    fn fortran_order_becomes_row_major() {
        let value = |i: u8, j: u8, k: u8| 100 * i + 10 * j + k;
        let (mut column_major, mut row_major) = (vec![0; 24], Vec::new());
        for i in 0..2 {
            for j in 0..3 {
                for k in 0..4 {
                    column_major[usize::from(i + 2 * j + 6 * k)] = value(i, j, k);
                    row_major.push(value(i, j, k));
                }
            }
        }
        let read = parse(1, "'|u1'", "True", "(2, 3, 4)", &column_major);
        assert_eq!(read, Ok(array(Element::Ui8, &[2, 3, 4], row_major)));
    }

    #[test]
    fn a_bad_file_is_refused_with_its_fault() {
        for (refusal, words) in [
            (
                parse(1, "'<f4'", "False", "(3,)", &[0; 11]),
                "takes 12 bytes, and 11",
            ),
            (
                parse(1, "'<f4'", "False", "(1099511627776,)", &[]),
                "cut short",
            ),
            (
                parse(1, "'<f8'", "False", "(4611686018427387904,)", &[]),
                "too large",
            ),
            (parse(1, "'<c8'", "False", "()", &[0; 8]), "dtype '<c8'"),
            (
                parse(1, "[('x', '<f4')]", "False", "()", &[0; 4]),
                "no MLIR type",
            ),
            (parse(9, "'<f4'", "False", "()", &[0; 4]), "header"),
            (
                read(&b"PK\x03\x04"[..]).map_err(|e| e.to_string()),
                "not a .npy file",
            ),
        ] {
            let message = refusal.unwrap_err();
            assert!(message.contains(words), "{message}");
        }
    }
}
