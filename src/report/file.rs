//! Output files that are replaced whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::base::InputError;

/// What is written goes to a temporary file, which takes the target's place at [`OutputFile::finish`].
pub struct OutputFile {
    target: PathBuf,
    /// `None` for a device or a pipe, which is written in place.
    temporary: Option<TempPath>,
    writer: BufWriter<File>,
}

impl OutputFile {
    pub fn create(path: &Path) -> Result<Self, InputError> {
        Self::open(path).map_err(|error| cannot_write(path, &error))
    }

    fn open(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        if existing
            .as_ref()
            .is_some_and(|metadata| !metadata.is_file())
        {
            return Ok(Self {
                target: path.into(),
                temporary: None,
                writer: BufWriter::new(File::create(path)?),
            });
        }
        // Through a link, so that the link stays.
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let folder = target
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        fs::metadata(folder)?;
        let permissions = existing.map_or(fs::Permissions::from_mode(0o666), |metadata| {
            metadata.permissions()
        });
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".dryrack")
            .permissions(permissions)
            .tempfile_in(folder)?
            .into_parts();
        Ok(Self {
            target,
            temporary: Some(temporary),
            writer: BufWriter::with_capacity(1 << 16, file),
        })
    }

    pub fn finish(mut self) -> Result<(), InputError> {
        let persist = |temporary: TempPath| {
            temporary
                .persist(&self.target)
                .map_err(|failed| failed.error)
        };
        self.writer
            .flush()
            .and_then(|()| self.temporary.take().map_or(Ok(()), persist))
            .map_err(|error| cannot_write(&self.target, &error))
    }

    /// Turns a failed write into an error that names this file.
    pub fn error(&self, error: &io::Error) -> InputError {
        cannot_write(&self.target, error)
    }

    pub fn write_whole(mut self, bytes: impl AsRef<[u8]>) -> Result<(), InputError> {
        self.write_all(bytes.as_ref())
            .map_err(|error| self.error(&error))?;
        self.finish()
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> InputError {
    InputError::new(format!("cannot write: {error}")).in_file(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unfinished_file_leaves_the_old_one() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        fs::write(&path, "old").unwrap();
        OutputFile::create(&path)
            .unwrap()
            .write_all(b"half")
            .unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        OutputFile::create(&path)
            .unwrap()
            .write_whole("new")
            .unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "new");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_full_disk_is_an_error() {
        let error = OutputFile::create(Path::new("/dev/full"))
            .unwrap()
            .write_whole("text")
            .unwrap_err();
        assert!(error.to_string().contains("No space left"), "{error}");
    }
}
