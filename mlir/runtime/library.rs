//! A compiled library: its manifest, and its host code.

use std::{
    fs::File,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError, Weak},
};

use drykiln_manifest::{
    Entry, Manifest, Variant,
    abi::{self, HostFunction},
};

use crate::error::{Error, Result};

/// A library from `drykiln compile`, loaded into this process. Clones share it.
#[derive(Clone)]
pub struct Library(Arc<Loaded>);

struct Loaded {
    manifest: Manifest,
    code: libloading::Library,
    path: PathBuf,
    /// The file's device and inode.
    file: (u64, u64),
}

/// The system's loader answers a path that it has open with the code that it has, even when the
/// file has been replaced. That code must never be paired with the new file's manifest.
static OPEN: Mutex<Vec<Weak<Loaded>>> = Mutex::new(Vec::new());

impl Library {
    /// Loads the library at `path`. It is native code, and is trusted like any other.
    pub fn open(path: &Path) -> Result<Self> {
        let shown = path.display();
        Self::load(path).map_err(|why| Error::Library(format!("cannot open {shown}: {why}")))
    }

    fn load(path: &Path) -> Result<Self, Box<dyn std::error::Error>> {
        // Given a bare name, the loader would search the system's folders instead.
        let path = std::path::absolute(path)?;
        let file = File::open(&path)?;
        let identity = file.metadata().map(|data| (data.dev(), data.ino()))?;
        let manifest = Manifest::from_file(file)?;
        if manifest.runtime_functions > abi::FUNCTION_COUNT {
            let producer = &manifest.producer;
            return Err(format!("it is from {producer}, and needs a newer runtime").into());
        }

        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        open.retain(|library| library.strong_count() > 0);
        let mut others = open.iter().filter_map(Weak::upgrade);
        if others.any(|other| other.path == path && other.file != identity) {
            return Err("the file was replaced while it is open; close the old one first".into());
        }
        // SAFETY: the file has a valid manifest, and the compiler's libraries run no code when
        // they are loaded or unloaded.
        let code = unsafe { libloading::Library::new(&path) }?;
        let loaded = Arc::new(Loaded {
            manifest,
            code,
            path,
            file: identity,
        });
        open.push(Arc::downgrade(&loaded));
        Ok(Self(loaded))
    }

    pub fn manifest(&self) -> &Manifest {
        &self.0.manifest
    }

    /// The target of each variant.
    pub fn targets(&self) -> Vec<String> {
        let variants = self.manifest().variants.iter();
        variants.map(|variant| variant.target.clone()).collect()
    }

    /// The entry of that name, and its position.
    pub fn entry(&self, name: &str) -> Result<(usize, &Entry)> {
        let entries = &self.manifest().entries;
        let found = entries.iter().enumerate().find(|(_, e)| e.name == name);
        found.ok_or_else(|| {
            let names: Vec<_> = entries.iter().map(|e| format!("@{}", e.name)).collect();
            let names = names.join(", ");
            Error::Argument(format!(
                "there is no entry @{name}; the entries are {names}"
            ))
        })
    }

    /// The variant's function for each entry. They are valid while the library lives.
    pub(crate) fn host_functions(&self, variant: &Variant) -> Result<Vec<HostFunction>> {
        let find = |symbol: &String| {
            // SAFETY: the format says that each listed symbol is a `HostFunction`.
            let function = unsafe { self.0.code.get::<HostFunction>(symbol.as_bytes()) };
            function
                .map(|function| *function)
                .map_err(|why| Error::Library(format!("the library is damaged: {why}")))
        };
        variant.host_functions.iter().map(find).collect()
    }
}
