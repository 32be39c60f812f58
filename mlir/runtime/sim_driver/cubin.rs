//! Finds the PTX that a cubin was assembled from, since the simulator cannot run machine code.
//!
//! The runtime takes a cubin from a library that is loaded in this process, and the library's
//! manifest holds the PTX beside it.

use std::{
    ffi::{CStr, OsStr, c_int, c_void},
    fs::File,
    os::unix::ffi::OsStrExt,
    path::PathBuf,
    ptr,
};

use driver_model::Status;
use drykiln_manifest::{Format, Manifest};

use crate::version::Version;

/// Where the header has the version of the ELF ABI, and the last one before CUDA 13.
const ABI_VERSION: usize = 8;
const OLD_ABI: u8 = 7;

/// Compares byte by byte, because the driver is not told an image's length. A whole image
/// differs from any other before either ends: an ELF header gives the file's extent.
unsafe fn starts_with(image: *const u8, bytes: &[u8]) -> bool {
    // SAFETY: reading stops at the first difference.
    (bytes.iter().enumerate()).all(|(i, &byte)| unsafe { image.add(i).read() } == byte)
}

pub(crate) unsafe fn is_cubin(image: *const u8) -> bool {
    // SAFETY: the caller vouches for a cubin or a C string.
    unsafe { starts_with(image, b"\x7fELF") }
}

/// The PTX of the cubin at `image`, if that cubin would run on `chip` under `driver`.
pub(crate) unsafe fn ptx_of(
    image: *const u8,
    chip: u32,
    driver: Version,
) -> Result<Vec<u8>, Status> {
    // SAFETY: a cubin starts with a whole ELF header.
    let header = unsafe { image.cast::<[u8; 64]>().read() };
    // A driver takes the cubins of its own major release, and of earlier ones.
    if header[ABI_VERSION] > OLD_ABI && driver < (13, 0) {
        return Err(Status::InvalidImage);
    }
    let compiled_for = chip_of(&header);
    if compiled_for / 10 != chip / 10 || compiled_for > chip {
        return Err(Status::NoBinaryForGpu);
    }
    let manifests = loaded_files().into_iter();
    let manifests = manifests.filter_map(|path| Manifest::all_in(File::open(path).ok()?).ok());
    for variant in manifests.flatten().flat_map(|manifest| manifest.variants) {
        for cubin in variant
            .binaries
            .iter()
            .filter(|binary| binary.format == Format::Cubin)
        {
            // SAFETY: both are whole cubins.
            if unsafe { starts_with(image, &cubin.data) }
                && let Some(ptx) = variant.binary(&cubin.module, Format::Ptx)
            {
                return Ok(ptx.to_vec());
            }
        }
    }
    Err(Status::InvalidImage)
}

/// The chip is the first byte of `e_flags` in the old ABI, and the second after it.
fn chip_of(header: &[u8; 64]) -> u32 {
    const FLAGS: usize = 48;
    header[FLAGS + usize::from(header[ABI_VERSION] > OLD_ABI)].into()
}

fn loaded_files() -> Vec<PathBuf> {
    unsafe extern "C" fn note(
        info: *mut libc::dl_phdr_info,
        _: usize,
        files: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a named object, and the pointer that it was given below.
        unsafe {
            let name = CStr::from_ptr((*info).dlpi_name).to_bytes();
            (*files.cast::<Vec<PathBuf>>()).push(OsStr::from_bytes(name).into());
        }
        0
    }
    // The loader has no name for the program itself.
    let mut files = vec![PathBuf::from("/proc/self/exe")];
    // SAFETY: `note` expects this pointer, and does not keep it.
    unsafe { libc::dl_iterate_phdr(Some(note), ptr::from_mut(&mut files).cast()) };
    files
}
