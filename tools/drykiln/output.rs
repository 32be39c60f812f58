//! Writes outputs whole or not at all.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use drykiln_compiler::File;
use drykiln_run::{Error, Staged};

use crate::report::{self, Failure};

pub fn write_file(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    let mut staged = Staged::default();
    let written = staged.write(path, |file| file.write_all(bytes));
    written
        .and_then(|()| staged.commit())
        .map_err(report::error)
}

/// Adds files to a folder, which is made if need be. Its other files stay.
pub fn write_folder(folder: &Path, files: &[File]) -> Result<(), Failure> {
    // Innermost first, which is the order to take them away in.
    let missing: Vec<_> = folder
        .ancestors()
        .take_while(|path| !path.exists())
        .collect();
    fill_folder(folder, files).map_err(|error| {
        for made in missing {
            let _ = fs::remove_dir(made);
        }
        report::error(error)
    })
}

fn fill_folder(folder: &Path, files: &[File]) -> Result<(), Error> {
    fs::create_dir_all(folder).map_err(|error| {
        let (folder, reason) = (folder.display(), crate::reason(&error));
        Error::new(format!("cannot make the folder {folder}: {reason}"))
    })?;
    let mut staged = Staged::default();
    for File { name, bytes } in files {
        staged.write(&folder.join(name), |file| file.write_all(bytes))?;
    }
    staged.commit()
}

/// Writes to standard output. Unlike `print!`, it does not panic at a closed pipe.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    let written = stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush());
    written.map_err(|error| {
        report::error(format!(
            "cannot write to standard output: {}",
            crate::reason(&error)
        ))
    })
}
