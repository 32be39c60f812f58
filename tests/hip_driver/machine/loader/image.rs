//! An ELF file's segments, mapped and relocated.

use std::{error::Error, ops::Range};

use memmap2::{MmapMut, MmapRaw};
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian as Le, Object, ObjectSymbol, ObjectSymbolTable};
use object::{RelocationFlags, RelocationTarget, elf};

use crate::memory::Allocation;

pub type Elf<'a> = ElfFile64<'a, Le>;

const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_RELATIVE64: u32 = 13;

pub struct Image {
    map: MmapRaw,
    /// Each one's offsets in the map, and its flags.
    segments: Vec<(Range<usize>, u32)>,
}

impl Image {
    pub fn map(file: &Elf<'_>) -> Result<Self, Box<dyn Error>> {
        let is_loaded = |header: &&elf::ProgramHeader64<Le>| header.p_type(Le) == elf::PT_LOAD;
        let headers = file.elf_program_headers().iter().filter(is_loaded);
        let end = |header: &elf::ProgramHeader64<Le>| {
            header.p_vaddr(Le).saturating_add(header.p_memsz(Le)) as usize
        };
        let mut map = MmapMut::map_anon(headers.clone().map(end).max().ok_or("no segments")?)?;
        let mut segments = Vec::new();
        for header in headers {
            let range = header.p_vaddr(Le) as usize..end(header);
            let data = header
                .data(Le, file.data())
                .map_err(|()| "it is cut short")?;
            let start = map[range.clone()].get_mut(..data.len());
            start
                .ok_or("a segment is smaller than its data")?
                .copy_from_slice(data);
            segments.push((range, header.p_flags(Le)));
        }
        relocate(file, &mut map)?;
        Ok(Self {
            map: map.into(),
            segments,
        })
    }

    /// The device address that the file's addresses count from.
    pub fn base(&self) -> u64 {
        self.map.as_ptr() as u64
    }

    pub fn segments(&self) -> impl Iterator<Item = Allocation> {
        self.segments.iter().map(|(range, flags)| Allocation {
            base: self.base() + range.start as u64,
            size: range.len(),
            host: self.map.as_mut_ptr().wrapping_add(range.start),
            writable: flags & elf::PF_W != 0,
        })
    }

    /// From `address` to the end of its segment, if that is one that nothing writes.
    pub fn constant(&self, address: u64) -> Option<&[u8]> {
        let mut constant = self.segments().filter(|segment| !segment.writable);
        let (start, segment) = constant.find_map(|each| Some((each.locate(address, 1)?, each)))?;
        let size = segment.size - (address - segment.base) as usize;
        // SAFETY: the bytes lie in the map, and a kernel's writes to them are refused.
        Some(unsafe { std::slice::from_raw_parts(start, size) })
    }
}

fn relocate(file: &Elf<'_>, map: &mut [u8]) -> Result<(), Box<dyn Error>> {
    let base = map.as_ptr() as u64;
    for (offset, relocation) in file.dynamic_relocations().into_iter().flatten() {
        let target = match (relocation.flags(), relocation.target()) {
            (
                RelocationFlags::Elf {
                    r_type: R_AMDGPU_RELATIVE64,
                },
                _,
            ) => 0,
            (
                RelocationFlags::Elf {
                    r_type: R_AMDGPU_ABS64,
                },
                RelocationTarget::Symbol(index),
            ) => {
                let symbols = file.dynamic_symbol_table().ok_or("no symbols")?;
                match symbols.symbol_by_index(index)? {
                    symbol if symbol.is_definition() => symbol.address(),
                    symbol => return Err(format!("`{}` is undefined", symbol.name()?).into()),
                }
            }
            (other, _) => return Err(format!("the relocation {other:?} is unknown").into()),
        };
        let address = base
            .wrapping_add(target)
            .wrapping_add_signed(relocation.addend());
        let place = map
            .get_mut(offset as usize..)
            .and_then(<[u8]>::first_chunk_mut);
        *place.ok_or("a relocation lies outside the segments")? = address.to_le_bytes();
    }
    Ok(())
}
