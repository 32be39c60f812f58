//! Linking an hsaco, and reading what its kernels use.

use std::collections::HashMap;

use drykiln_codegen::Linker;
use drykiln_ir::{Error, Result};
use drykiln_manifest::Kernel;
use object::read::elf::{FileHeader, ProgramHeader};
use object::{LittleEndian, elf::FileHeader64};
use serde::Deserialize;

/// The type of the ELF note that holds [`Metadata`], as MessagePack.
const NT_AMDGPU_METADATA: u32 = 32;

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<Usage>,
}

#[derive(Deserialize)]
struct Usage {
    #[serde(rename = ".name")]
    name: String,
    /// With the accumulation registers, on chips that have them.
    #[serde(rename = ".vgpr_count")]
    vector_registers: u32,
    /// Scalar registers spill only into vector ones.
    #[serde(rename = ".vgpr_spill_count")]
    spilled_vector_registers: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    shared_bytes: u32,
}

pub(crate) fn link(object: &[u8]) -> Result<Vec<u8>> {
    let mut linker = Linker::new()?;
    linker.add(|file| file.write_all(object))?;
    linker.link(&["--shared", "--no-undefined"])
}

/// Fills in each kernel's registers, spills and shared memory.
pub(crate) fn read_usage(hsaco: &[u8], kernels: &mut [Kernel]) -> Result<()> {
    let unreadable = || Error::unlocated("the hsaco does not describe its kernels");
    let metadata = metadata(hsaco).ok_or_else(unreadable)?;
    let by_name: HashMap<_, _> = metadata.kernels.iter().map(|k| (&k.name, k)).collect();
    for kernel in kernels {
        let usage = by_name.get(&kernel.name).ok_or_else(unreadable)?;
        kernel.registers = Some(usage.vector_registers);
        kernel.spill_bytes = Some(4 * usage.spilled_vector_registers);
        kernel.shared_bytes = usage.shared_bytes;
    }
    Ok(())
}

fn metadata(hsaco: &[u8]) -> Option<Metadata> {
    let header = FileHeader64::<LittleEndian>::parse(hsaco).ok()?;
    let segments = header.program_headers(LittleEndian, hsaco).ok()?.iter();
    let note = segments
        .filter_map(|segment| segment.notes(LittleEndian, hsaco).ok()?)
        .flatten()
        .filter_map(Result::ok)
        .find(|note| note.name() == b"AMDGPU" && note.n_type(LittleEndian) == NT_AMDGPU_METADATA)?;
    rmp_serde::from_slice(note.desc()).ok()
}
