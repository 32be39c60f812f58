//! Writes a command's files all together, or leaves them all as they were.

use std::{
    fs::{self, File, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use crate::{Error, Result};

enum Destination {
    /// A regular file, new or old, with links resolved. It is replaced by a rename.
    File(PathBuf),
    /// A pipe or a device, which a rename would destroy.
    Stream,
}

impl Destination {
    fn of(path: &Path) -> io::Result<Self> {
        match fs::metadata(path) {
            Ok(found) if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            Ok(found) if found.is_file() => fs::canonicalize(path).map(Self::File),
            Ok(_) => Ok(Self::Stream),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let path = std::path::absolute(path)?;
                let (folder, name) = path.parent().zip(path.file_name()).ok_or(error)?;
                Ok(Self::File(fs::canonicalize(folder)?.join(name)))
            }
            Err(error) => Err(error),
        }
    }
}

fn unwritable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |why| Error::new(format!("cannot write {}: {why}", path.display()))
}

/// Finds what would stop the files from being written, before a long run is spent on them.
pub(crate) fn check<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
    let mut files = Vec::new();
    for path in paths {
        if let Destination::File(file) = Destination::of(path).map_err(unwritable(path))? {
            if files.contains(&file) {
                return Err(Error::about(path, "named for more than one output"));
            }
            temporary_beside(&file).map_err(unwritable(path))?;
            files.push(file);
        }
    }
    Ok(())
}

fn temporary_beside(file: &Path) -> io::Result<NamedTempFile> {
    let temporary = tempfile::Builder::new()
        .prefix(".drykiln-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(file.parent().unwrap_or(file))
        // The error would name the temporary file, which the user has never heard of.
        .map_err(|error| error.kind())?;
    if let Ok(old) = fs::metadata(file) {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    Ok(temporary)
}

/// Files that are written but not yet in place. Dropping them removes them.
#[derive(Default)]
pub struct Staged(Vec<(NamedTempFile, PathBuf)>);

impl Staged {
    pub fn write(
        &mut self,
        path: &Path,
        contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let stage = || match Destination::of(path)? {
            Destination::Stream => contents(&mut File::options().write(true).open(path)?),
            Destination::File(file) => {
                let mut temporary = temporary_beside(&file)?;
                contents(temporary.as_file_mut())?;
                self.0.push((temporary, file));
                Ok(())
            }
        };
        stage().map_err(unwritable(path))
    }

    pub fn commit(self) -> Result<()> {
        for (temporary, file) in self.0 {
            let moved = temporary.persist(&file);
            moved.map_err(|failure| unwritable(&file)(failure.error))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_leaves_old_files_and_no_litter() {
        let folder = tempfile::tempdir().unwrap();
        let (old, new) = (folder.path().join("old"), folder.path().join("new"));
        fs::write(&old, "before").unwrap();
        let mut staged = Staged::default();
        staged.write(&old, |file| file.write_all(b"after")).unwrap();
        let full = staged.write(&new, |_| Err(io::ErrorKind::StorageFull.into()));
        assert!(full.unwrap_err().to_string().contains("/new: "));
        drop(staged);
        assert_eq!(fs::read_to_string(&old).unwrap(), "before");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_file_is_replaced_through_its_link_and_keeps_its_mode() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        fs::write(&file, "before").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();
        assert!(check([&file, &link].into_iter()).is_err());

        let mut staged = Staged::default();
        staged
            .write(&link, |file| file.write_all(b"after"))
            .unwrap();
        staged.commit().unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "after");
        assert_eq!(
            fs::metadata(&file).unwrap().permissions().mode() & 0o777,
            0o640
        );
        assert!(link.is_symlink());
    }
}
