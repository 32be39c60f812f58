//! Feeds arbitrary bytes to the parsers that are drykiln's own. A refusal is fine; a panic is not.

#![cfg_attr(feature = "libfuzzer", no_main)]

use std::{env, num::NonZeroUsize, slice, sync::LazyLock};

use drykiln_manifest::{FORMAT_VERSION, Manifest};
use drykiln_sim::{Device, Options};
use drykiln_target::Target;

type Parser = fn(&[u8]);

const PARSERS: [(&str, Parser); 3] = [("ptx", ptx), ("manifest", manifest), ("target", target)];

/// Loading a module parses it, and decodes every instruction.
fn ptx(bytes: &[u8]) {
    let options = Options {
        sanitize: true,
        profile: false,
        threads: NonZeroUsize::MIN,
        memory_bytes: 1 << 20,
    };
    let mut device = Device::new("sm_90a".parse().unwrap(), options).unwrap();
    if let Err(refusal) = device.load_module(&String::from_utf8_lossy(bytes)) {
        assert!(!refusal.to_string().is_empty());
    }
}

/// Takes a whole library, or what follows the header of a section. No mutation would keep the
/// checksum right, so the header is made here.
fn manifest(bytes: &[u8]) {
    let header = [FORMAT_VERSION, crc32fast::hash(bytes)].map(u32::to_le_bytes);
    let section = [b"DRYKILN\0", header.as_flattened(), bytes].concat();
    let read = [Manifest::from_library(bytes), Manifest::decode(&section)];
    for manifest in read.into_iter().flatten() {
        let stored = manifest.encode();
        assert_eq!(Manifest::decode(&stored).unwrap().encode(), stored);
    }
}

fn target(bytes: &[u8]) {
    match String::from_utf8_lossy(bytes).parse::<Target>() {
        Ok(target) => assert_eq!(target.name().parse(), Ok(target)),
        Err(refusal) => assert!(refusal.to_string().starts_with("unknown target")),
    }
}

/// libFuzzer calls this with each input, for the parser that `$PARSER` names.
///
/// # Safety
/// `data` must point to `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LLVMFuzzerTestOneInput(data: *const u8, size: usize) -> i32 {
    static CHOSEN: LazyLock<Parser> = LazyLock::new(|| {
        let wanted = env::var("PARSER").unwrap_or_default();
        let named = PARSERS.into_iter().find(|(name, _)| *name == wanted);
        named.expect("PARSER is ptx, manifest or target").1
    });
    // SAFETY: the caller vouches for the bytes.
    CHOSEN(unsafe { slice::from_raw_parts(data, size) });
    0
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn inputs_that_once_crashed_a_parser_no_longer_do() {
        let found = fs::read_dir("tests/fuzz/found").unwrap();
        let inputs: Vec<_> = found.map(|file| fs::read(file.unwrap().path())).collect();
        assert!(!inputs.is_empty());
        for input in inputs {
            let input = input.unwrap();
            PARSERS.iter().for_each(|(_, parse)| parse(&input));
        }
    }
}
