//! Links objects, their data and the manifest into a shared library or one object file.

use std::collections::BTreeSet;

use drykiln_codegen::Linker;
use drykiln_ir::{Error, Result};
use drykiln_manifest::{Constants, Manifest, SECTION, SectionsChecksum};
use object::{
    Architecture, BinaryFormat, Endianness, Object as _, ObjectSection, ObjectSymbol, SectionFlags,
    SectionKind, SymbolFlags, SymbolKind, SymbolScope, elf,
    write::{Object, Symbol, SymbolSection},
};

use crate::{image, pool::Pool};

/// The x86-64 psABI's mark for a section that may lie beyond the reach of 32-bit offsets.
const SHF_X86_64_LARGE: u32 = 0x1000_0000;

const OPTIONS: &[&str] = &[
    "-shared",
    "--discard-all",
    "-znow",
    "-znoexecstack",
    // The pool goes last, so that its size cannot put other sections out of the code's reach.
    "-zlrodata-after-bss",
];

/// The parts of a library, ready to link.
pub struct Objects {
    linker: Linker,
    manifest: Manifest,
    /// The symbol of an object file. A shared library has none.
    image: Option<String>,
}

impl Objects {
    pub(crate) fn new(
        code: &[Vec<u8>],
        pool: Vec<u8>,
        mut manifest: Manifest,
        image: Option<String>,
    ) -> Result<Self> {
        match image {
            Some(_) => manifest.constants = Some(Constants::of(&pool)),
            None => manifest.sections_checksum = Some(SectionsChecksum::default()),
        }
        let libm = image.is_none().then(empty_libm).transpose()?;
        let mut linker = Linker::new()?;
        for bytes in code.iter().chain(&libm) {
            linker.add(|file| file.write_all(bytes))?;
        }
        linker.add(|file| write(&data_object(pool, &manifest, image.as_deref()), file))?;
        Ok(Self {
            linker,
            manifest,
            image,
        })
    }

    /// The file's bytes, which depend on nothing but what went into it.
    pub fn link(self) -> Result<Vec<u8>> {
        let bad_file = || Error::unlocated("lld wrote a bad ELF file");
        let file = match &self.image {
            None => {
                let mut library = self.linker.link(OPTIONS)?;
                fill_in_checksum(&mut library, self.manifest).ok_or_else(bad_file)?;
                library
            }
            Some(symbol) => {
                let mut object = self.linker.link(&["--relocatable"])?;
                image::hide_all_but(&mut object, symbol).ok_or_else(bad_file)?;
                object
            }
        };
        refuse_compiler_runtime(&file)?;
        Ok(file)
    }
}

fn fill_in_checksum(library: &mut [u8], mut manifest: Manifest) -> Option<()> {
    manifest.sections_checksum = Some(SectionsChecksum::of(library).ok()?);
    let elf = object::File::parse(&*library).ok()?;
    let (start, _) = elf.section_by_name(SECTION)?.file_range()?;
    let stored = manifest.encode();
    let section = library.get_mut(start as usize..)?.get_mut(..stored.len())?;
    section.copy_from_slice(&stored);
    Some(())
}

/// lld records a need for libm only if it is given a library of that name, empty or not.
fn empty_libm() -> Result<Vec<u8>> {
    let mut libm = Linker::new()?;
    libm.add(|file| write(&empty_object(), file))?;
    libm.link(&["-shared", "--soname=libm.so.6"])
}

fn empty_object() -> Object<'static> {
    Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little)
}

fn write(object: &Object<'_>, file: &mut dyn std::io::Write) -> std::io::Result<()> {
    object
        .write_stream(file)
        .map_err(|error| match error.downcast::<std::io::Error>() {
            Ok(error) => *error,
            Err(other) => std::io::Error::other(other.to_string()),
        })
}

fn data_object(pool: Vec<u8>, manifest: &Manifest, image: Option<&str>) -> Object<'static> {
    let mut object = empty_object();
    let name = image.map_or(SECTION.into(), |symbol| format!("{SECTION}.{symbol}"));
    let stored = object.add_section(Vec::new(), name.into(), SectionKind::ReadOnlyData);
    object.set_section_data(stored, manifest.encode(), 8);

    let section = object.add_section(Vec::new(), ".lrodata".into(), SectionKind::ReadOnlyData);
    let sh_flags = (elf::SHF_ALLOC | SHF_X86_64_LARGE).into();
    object.section_mut(section).flags = SectionFlags::Elf { sh_flags };
    object.add_symbol(Symbol {
        name: Pool::SYMBOL.into(),
        value: 0,
        size: pool.len() as u64,
        kind: SymbolKind::Data,
        scope: SymbolScope::Linkage,
        weak: false,
        section: SymbolSection::Section(section),
        flags: SymbolFlags::None,
    });
    object.set_section_data(section, pool, Pool::ALIGNMENT);
    if let Some(symbol) = image {
        image::define(&mut object, symbol, manifest, stored, section);
    }
    object
}

/// The symbols that any of these ELF files uses and does not itself define.
pub(crate) fn undefined_symbols(files: &[impl AsRef<[u8]>]) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for bytes in files {
        let file = object::File::parse(bytes.as_ref())
            .map_err(|error| Error::unlocated(format!("LLVM wrote a bad ELF file: {error}")))?;
        let undefined = file.symbols().filter(ObjectSymbol::is_undefined);
        names.extend(undefined.filter_map(|symbol| Some(symbol.name().ok()?.to_owned())));
    }
    Ok(names)
}

/// Arithmetic on types such as i128 and f128 calls libgcc, which the user's process may lack.
fn refuse_compiler_runtime(library: &[u8]) -> Result<()> {
    let is_foreign = |name: &String| name.starts_with("__") && name != "__tls_get_addr";
    match undefined_symbols(&[library])?.into_iter().find(is_foreign) {
        None => Ok(()),
        Some(name) => Err(
            Error::unlocated(format!("host code needs `{name}`, which libc lacks"))
                .with_help("divide and convert only integers and floats of up to 64 bits"),
        ),
    }
}
