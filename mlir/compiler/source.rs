//! A program's bytes as people have them, made fit for MLIR's parser.

use std::{
    io::{self, Read},
    sync::OnceLock,
};

use crate::limits::{FILE_BYTES, GIB, NESTING};

const BYTECODE_MAGIC: &[u8] = b"ML\xefR";

/// MLIR text in UTF-8, or MLIR bytecode.
pub struct Source {
    name: String,
    bytes: Vec<u8>,
    /// Where each line starts. Most compilations never ask.
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    /// `name` is what locations call the file. A byte-order mark is dropped, and text in UTF-16
    /// that has one is converted.
    pub fn new(name: impl Into<String>, mut bytes: Vec<u8>) -> Self {
        match bytes.as_slice() {
            [0xef, 0xbb, 0xbf, ..] => drop(bytes.drain(..3)),
            [0xff, 0xfe, rest @ ..] => bytes = from_utf16(rest, u16::from_le_bytes),
            [0xfe, 0xff, rest @ ..] => bytes = from_utf16(rest, u16::from_be_bytes),
            _ => {}
        }
        Self {
            name: name.into(),
            bytes,
            line_starts: OnceLock::new(),
        }
    }

    /// Reads the `rest` of a file that starts with `bytes`. Its `length` is 0 if it is a stream.
    pub fn read(name: &str, mut bytes: Vec<u8>, rest: impl Read, length: u64) -> io::Result<Self> {
        let too_large = || {
            let limit = FILE_BYTES / GIB;
            io::Error::other(format!("it is larger than {limit} GiB, which is the limit"))
        };
        if length > FILE_BYTES {
            return Err(too_large());
        }
        if bytes.contains(&0) && !matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            return Err(io::Error::other(
                "it is neither MLIR text nor bytecode; text in UTF-16 needs a byte-order mark",
            ));
        }
        bytes.try_reserve_exact(length as usize)?;
        rest.take(FILE_BYTES).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > FILE_BYTES {
            return Err(too_large());
        }
        Ok(Self::new(name, bytes))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn is_bytecode(&self) -> bool {
        self.bytes.starts_with(BYTECODE_MAGIC)
    }

    /// Whether it names the linalg dialect outside its comments.
    pub(crate) fn has_linalg(&self) -> bool {
        let names_it = |line: &[u8]| {
            let line = String::from_utf8_lossy(line);
            line.split("//")
                .next()
                .is_some_and(|code| code.contains("linalg."))
        };
        self.bytes.split(|&byte| byte == b'\n').any(names_it)
    }

    /// The text of a line, counted from 1, without its ending.
    pub fn line(&self, number: u32) -> Option<&[u8]> {
        if self.is_bytecode() {
            return None;
        }
        let starts = self.line_starts.get_or_init(|| {
            let ends = (0..self.bytes.len()).filter(|&at| self.bytes[at] == b'\n');
            [0].into_iter().chain(ends.map(|at| at + 1)).collect()
        });
        let start = *starts.get(number.checked_sub(1)? as usize)?;
        let line = self.bytes[start..].split(|&byte| byte == b'\n').next()?;
        Some(line.strip_suffix(b"\r").unwrap_or(line))
    }

    /// The line and column of the first bracket that is nested past [`NESTING`].
    pub(crate) fn too_deep(&self) -> Option<(u32, u32)> {
        if self.is_bytecode() {
            return None;
        }
        let mut open = Vec::new();
        for (line, number) in self.bytes.split(|&byte| byte == b'\n').zip(1..) {
            let mut bytes = line.iter().enumerate();
            while let Some((at, &byte)) = bytes.next() {
                let before = at.checked_sub(1).map(|at| line[at]);
                match byte {
                    b'/' if before == Some(b'/') => break,
                    b'"' => skip_string(bytes.by_ref().map(|(_, &byte)| byte)),
                    b'(' | b'[' | b'{' | b'<' => open.push(byte),
                    // `->` and `>=` close nothing.
                    b'>' if before != Some(b'-') && open.last() == Some(&b'<') => drop(open.pop()),
                    // This also closes the `<` of a `<=` in an affine set.
                    b')' | b']' | b'}' => while open.pop() == Some(b'<') {},
                    _ => {}
                }
                if open.len() > NESTING {
                    return Some((number, u32::try_from(at + 1).unwrap_or(u32::MAX)));
                }
            }
        }
        None
    }
}

fn skip_string(mut bytes: impl Iterator<Item = u8>) {
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => return,
            _ => {}
        }
    }
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Vec<u8> {
    let units = bytes.as_chunks().0.iter().map(|&pair| unit(pair));
    let text: String = char::decode_utf16(units)
        .map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER))
        .collect();
    text.into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(text: &str) -> Source {
        Source::new("test.mlir", text.into())
    }

    #[test]
    fn marked_encodings_become_plain_utf8() {
        let text = "// ünïcode 𝄞\r\nmodule {}";
        let marked = format!("\u{feff}{text}");
        let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
        for bytes in [
            marked.clone().into(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
        ] {
            let source = Source::new("test.mlir", bytes);
            assert_eq!(source.bytes(), text.as_bytes());
            assert_eq!(source.line(1), Some("// ünïcode 𝄞".as_bytes()));
        }
    }

    #[test]
    fn only_real_brackets_count_as_nesting() {
        let flat = "\"\\\"[\" affine_set<(d) : (d <= 4, d >= 0)> (a) -> t<b> // {\n";
        assert_eq!(source(&flat.repeat(2 * NESTING)).too_deep(), None);
        assert_eq!(source(&"[".repeat(NESTING)).too_deep(), None);
        let deep = format!("\n{}", "t<() -> ".repeat(NESTING));
        assert_eq!(source(&deep).too_deep(), Some((2, 8 * NESTING as u32 - 5)));
    }
}
