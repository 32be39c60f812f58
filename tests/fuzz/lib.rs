//! Feeds arbitrary bytes to the parsers that are drykiln's own. A refusal is fine; a panic is not.

#![cfg_attr(feature = "libfuzzer", no_main)]

use std::{env, num::NonZeroUsize, slice, sync::LazyLock};

use drykiln_manifest::{FORMAT_VERSION, Manifest};
use drykiln_sim::{Device, Options};
use drykiln_target::Target;

/// Says whether it took the input.
type Parser = fn(&[u8]) -> bool;

const PARSERS: [(&str, Parser); 3] = [("ptx", ptx), ("manifest", manifest), ("target", target)];

/// Loading a module parses it, and decodes every instruction.
fn ptx(bytes: &[u8]) -> bool {
    let options = Options {
        sanitize: true,
        profile: false,
        threads: NonZeroUsize::MIN,
        memory_bytes: 1 << 20,
    };
    let mut device = Device::new("sm_90a".parse().unwrap(), options).unwrap();
    device
        .load_module(&String::from_utf8_lossy(bytes))
        .inspect_err(|refusal| assert!(!refusal.to_string().is_empty()))
        .is_ok()
}

/// Takes a whole library, or what follows the header of a section. No mutation would keep the
/// checksum right, so the header is made here.
fn manifest(bytes: &[u8]) -> bool {
    let header = [FORMAT_VERSION, crc32fast::hash(bytes)].map(u32::to_le_bytes);
    let section = [b"DRYKILN\0", header.as_flattened(), bytes].concat();
    let read = [Manifest::from_library(bytes), Manifest::decode(&section)];
    for manifest in read.iter().flatten() {
        let stored = manifest.encode();
        assert_eq!(Manifest::decode(&stored).unwrap().encode(), stored);
    }
    read.iter().any(Result::is_ok)
}

fn target(bytes: &[u8]) -> bool {
    String::from_utf8_lossy(bytes)
        .parse::<Target>()
        .inspect(|target| assert_eq!(target.name().parse().as_ref(), Ok(target)))
        .inspect_err(|refusal| assert!(refusal.to_string().starts_with("unknown target")))
        .is_ok()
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
    use super::*;

    /// A harness that refused everything early would find nothing, and say nothing.
    #[test]
    fn each_parser_takes_a_valid_input_and_refuses_a_cut_one() {
        let kernel = b".version 8.0 .target sm_90a .address_size 64 .visible .entry k() { ret; }";
        let section = Manifest::new(vec![], vec![]).encode();
        let inputs: [&[u8]; 3] = [kernel, &section[16..], b"vulkan"];
        for ((name, parse), input) in PARSERS.into_iter().zip(inputs) {
            assert!(parse(input), "{name}");
            assert!(!parse(&input[..input.len() / 2]), "{name}");
        }
    }
}
