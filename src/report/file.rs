//! Output files, which never replace an input, and are replaced whole or not at all.

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use same_file::{Handle, is_same_file};
use tempfile::TempPath;

use crate::base::InputError;

const BUFFER_BYTES: usize = 1 << 16;
/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Knows what a command reads and writes, and refuses an output that would replace either.
#[derive(Default)]
pub struct Guard {
    inputs: Vec<PathBuf>,
    /// The outputs as the user spelt them, by where they lead.
    outputs: BTreeMap<PathBuf, PathBuf>,
}

impl Guard {
    /// Paths that name no file, such as a folder or a preset, are passed over.
    pub fn of_inputs(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let inputs = inputs.into_iter().map(|input| input.as_ref().to_owned());
        Self {
            inputs: inputs.filter(|input| input.is_file()).collect(),
            outputs: BTreeMap::new(),
        }
    }

    /// Adds files that were read after the outputs were created. Call it before any is finished.
    pub fn add_inputs(
        &mut self,
        inputs: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<(), InputError> {
        let mut added = Self::of_inputs(inputs);
        for output in self.outputs.values() {
            added.spare_inputs(output)?;
        }
        self.inputs.append(&mut added.inputs);
        Ok(())
    }

    pub fn create(&mut self, path: &Path) -> Result<OutputFile, InputError> {
        self.claim(path)?;
        OutputFile::create(path)
    }

    /// Sets a path aside for an output, and writes nothing.
    pub(super) fn claim(&mut self, path: &Path) -> Result<(), InputError> {
        self.spare_inputs(path)?;
        let target = Target::of(path).map_err(|error| cannot_write(path, &error))?;
        let earlier = self.outputs.insert(destination(path), path.to_owned());
        if earlier.is_some() && matches!(target, Target::File) {
            return Err(clash("another output", path));
        }
        Ok(())
    }

    fn spare_inputs(&self, output: &Path) -> Result<(), InputError> {
        // The comparison opens both files, which would block on a named pipe.
        if !output.is_file() {
            return Ok(());
        }
        for input in &self.inputs {
            if is_same_file(input, output).unwrap_or(false) {
                return Err(clash(&format!("the input {}", input.display()), output));
            }
        }
        Ok(())
    }
}

fn clash(what: &str, output: &Path) -> InputError {
    InputError::new(format!("this output would replace {what}"))
        .in_file(output)
        .with_fix("name another file")
}

/// A path with its folder resolved, then each path that it leads to if it is a link.
fn hops(path: &Path) -> impl Iterator<Item = PathBuf> {
    let in_real_folder = |path: PathBuf| {
        let resolved = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
        resolved().unwrap_or(path)
    };
    let first = in_real_folder(std::path::absolute(path).unwrap_or_else(|_| path.into()));
    let next =
        move |link: &PathBuf| Some(in_real_folder(link.parent()?.join(link.read_link().ok()?)));
    std::iter::successors(Some(first), next).take(MAX_LINKS)
}

/// Where a path leads, whether or not there is a file yet.
fn destination(path: &Path) -> PathBuf {
    hops(path).last().unwrap_or_else(|| path.into())
}

/// What the path of an output stands for.
enum Target {
    /// A file that is to be replaced or made.
    File,
    /// The file that standard output or standard error goes to, as a copy of that descriptor.
    Stream(File),
    /// A device, a pipe, or a file that the caller has opened, as in `/dev/fd/3`.
    InPlace,
}

impl Target {
    fn of(path: &Path) -> io::Result<Self> {
        if !path.exists() {
            return Ok(Self::File);
        }
        if !path.is_file() {
            return Ok(Self::InPlace);
        }
        if let Ok(file) = Handle::from_path(path) {
            for stream in [io::stdout().as_fd(), io::stderr().as_fd()] {
                let stream = File::from(stream.try_clone_to_owned()?);
                if Handle::from_file(stream.try_clone()?)? == file {
                    return Ok(Self::Stream(stream));
                }
            }
        }
        if hops(path).any(|hop| hop.starts_with("/proc")) {
            return Ok(Self::InPlace);
        }
        Ok(Self::File)
    }
}

/// What is written goes to a temporary file, which takes the old file's place at
/// [`OutputFile::finish`]. Streams and devices are appended to.
pub struct OutputFile {
    path: PathBuf,
    temporary: Option<TempPath>,
    writer: BufWriter<File>,
}

impl OutputFile {
    fn create(path: &Path) -> Result<Self, InputError> {
        Self::open(path).map_err(|error| cannot_write(path, &error))
    }

    fn open(path: &Path) -> io::Result<Self> {
        let (file, temporary) = match Target::of(path)? {
            Target::Stream(stream) => (stream, None),
            Target::InPlace => (OpenOptions::new().append(true).open(path)?, None),
            Target::File => {
                let (file, temporary) = stand_in_for(&destination(path))?;
                (file, Some(temporary))
            }
        };
        Ok(Self {
            path: path.into(),
            temporary,
            writer: BufWriter::with_capacity(BUFFER_BYTES, file),
        })
    }

    pub fn finish(mut self) -> Result<(), InputError> {
        self.writer.flush().map_err(|error| self.error(&error))?;
        if let Some(temporary) = self.temporary.take() {
            // It goes where a link leads, so that the link stays.
            temporary
                .persist(destination(&self.path))
                .map_err(|failed| self.error(&failed.error))?;
        }
        Ok(())
    }

    /// Turns a failed write into an error that names this file.
    pub fn error(&self, error: &io::Error) -> InputError {
        cannot_write(&self.path, error)
    }

    /// Writes its whole content, and leaves only [`OutputFile::finish`] to do.
    pub fn filled(mut self, bytes: impl AsRef<[u8]>) -> Result<Self, InputError> {
        self.write_all(bytes.as_ref())
            .and_then(|()| self.flush())
            .map_err(|error| self.error(&error))?;
        Ok(self)
    }

    pub fn write_whole(self, bytes: impl AsRef<[u8]>) -> Result<(), InputError> {
        self.filled(bytes)?.finish()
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

/// A temporary file beside `target`, with its permissions.
fn stand_in_for(target: &Path) -> io::Result<(File, TempPath)> {
    // A rename would replace even a file that its owner has protected from writing.
    let permissions = match OpenOptions::new().write(true).open(target) {
        Ok(old) => old.metadata()?.permissions(),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Permissions::from_mode(0o666),
        Err(error) => return Err(error),
    };
    let folder = target.parent().unwrap_or(target);
    // The error of a missing folder would otherwise name the temporary file.
    fs::metadata(folder)?;
    let file = tempfile::Builder::new()
        .prefix(".dryrack")
        .permissions(permissions)
        .tempfile_in(folder)?;
    Ok(file.into_parts())
}

pub(super) fn cannot_write(path: &Path, error: &io::Error) -> InputError {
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
