//! The note that tells the runtime of each kernel's arguments.

use std::error::Error;

use object::LittleEndian as Le;
use object::read::elf::ProgramHeader;
use serde::Deserialize;

use super::image::Elf;

const NT_AMDGPU_METADATA: u32 = 32;

#[derive(Deserialize)]
struct Note {
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<Metadata>,
}

#[derive(Deserialize)]
pub struct Metadata {
    #[serde(rename = ".name")]
    pub name: String,
    /// Of its descriptor.
    #[serde(rename = ".symbol")]
    pub symbol: String,
    #[serde(rename = ".args", default)]
    pub arguments: Vec<Argument>,
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_size: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_threads: u32,
    #[serde(rename = ".reqd_workgroup_size")]
    pub block: Option<[u32; 3]>,
    #[serde(rename = ".vgpr_count")]
    pub registers: u32,
}

#[derive(Deserialize)]
pub struct Argument {
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub size: u32,
    #[serde(rename = ".value_kind")]
    kind: String,
}

impl Argument {
    /// What it holds, if it is the runtime that gives it.
    pub fn hidden(&self) -> Option<&str> {
        self.kind.strip_prefix("hidden_")
    }
}

pub fn kernels(file: &Elf<'_>) -> Result<Vec<Metadata>, Box<dyn Error>> {
    for header in file.elf_program_headers() {
        for note in header.notes(Le, file.data())?.into_iter().flatten() {
            let note = note?;
            if note.name() == b"AMDGPU" && note.n_type(Le) == NT_AMDGPU_METADATA {
                return Ok(rmp_serde::from_slice::<Note>(note.desc())?.kernels);
            }
        }
    }
    Err("it has no metadata".into())
}
