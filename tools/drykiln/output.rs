//! Writes outputs whole or not at all.

use std::{
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use drykiln_compiler::File;
use tempfile::{Builder, TempPath};

use crate::report::{self, Failure};

/// Writes an executable file. A device such as `/dev/null` is written in place.
pub fn write_library(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    let written = match fs::metadata(path) {
        Ok(old) if !old.is_file() => fs::write(path, bytes),
        _ => Staged::new(path, bytes, 0o777).and_then(Staged::commit),
    };
    written.map_err(|error| cannot_write(path, &error))
}

/// Adds files to a folder, which is made if need be. Its other files stay.
pub fn write_folder(folder: &Path, files: &[File]) -> Result<(), Failure> {
    // Innermost first, which is the order to take them away in.
    let missing: Vec<_> = folder
        .ancestors()
        .take_while(|ancestor| !ancestor.exists())
        .collect();
    fill_folder(folder, files).map_err(|error| {
        for made in missing {
            let _ = fs::remove_dir(made);
        }
        cannot_write(folder, &error)
    })
}

fn fill_folder(folder: &Path, files: &[File]) -> io::Result<()> {
    if folder.exists() && !folder.is_dir() {
        return Err(io::Error::other("it is a file, and a folder is needed"));
    }
    fs::create_dir_all(folder)?;
    let staged = files
        .iter()
        .map(|file| Staged::new(&folder.join(&file.name), &file.bytes, 0o666))
        .collect::<io::Result<Vec<_>>>()?;
    staged.into_iter().try_for_each(Staged::commit)
}

/// A complete file beside its destination, which is removed unless it is committed.
struct Staged {
    temporary: TempPath,
    destination: PathBuf,
}

impl Staged {
    fn new(path: &Path, bytes: &[u8], mode: u32) -> io::Result<Self> {
        // A link stays a link: the file that it leads to is replaced.
        let destination = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let Some(folder) = destination.parent().filter(|_| !destination.is_dir()) else {
            return Err(io::Error::other(format!("{} is a folder", path.display())));
        };
        let mut file = Builder::new()
            .prefix(".drykiln")
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(folder)?;
        file.as_file_mut().write_all(bytes)?;
        Ok(Self {
            temporary: file.into_temp_path(),
            destination,
        })
    }

    fn commit(self) -> io::Result<()> {
        Ok(self.temporary.persist(self.destination)?)
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    report::error(format!(
        "cannot write {}: {}",
        path.display(),
        crate::reason(error)
    ))
}

/// Writes to standard output. Unlike `print!`, it does not panic at a closed pipe.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
        .map_err(|error| cannot_write(Path::new("to standard output"), &error))
}
