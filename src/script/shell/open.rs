//! Opening files and devices by name.

use std::path::Path;

use super::Shell;
use crate::script::assumptions::Assumed;
use crate::script::files::Node;
use crate::script::stream::Fd;

/// Devices that exist everywhere, and are not emulated.
const OTHER_DEVICES: [&str; 5] = ["full", "random", "tty", "urandom", "zero"];

/// What becomes of the text of a file that is opened for writing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Existing {
    Replaced,
    Kept,
}

/// The errors name the path, and say what is wrong with it.
impl Shell {
    pub fn device(&self, path: &str) -> Option<Fd> {
        match path.strip_prefix("/dev/")? {
            "null" => Some(Fd::Null),
            "stdin" => Some(self.fd(0)),
            "stdout" => Some(self.fd(1)),
            "stderr" => Some(self.fd(2)),
            name if OTHER_DEVICES.contains(&name) || name.starts_with("tcp/") => {
                self.unsupported(&format!("the device `{path}`"));
                Some(Fd::Null)
            }
            other => {
                let number = other.strip_prefix("fd/")?.parse().ok()?;
                (number < 3 || self.fds.contains_key(&number)).then(|| self.fd(number))
            }
        }
    }

    /// What is at a path, if anything is.
    pub fn node(&self, path: &str) -> Option<Node> {
        match self.world.files.look_up(&self.path(path))? {
            _ if path.is_empty() => None,
            Node::Removed => None,
            Node::File(_) if path.ends_with('/') => None,
            node => Some(node),
        }
    }

    pub fn open_for_reading(&self, path: &str) -> Result<Fd, String> {
        self.look();
        if let Some(fd) = self.device(path) {
            return Ok(fd);
        }
        match self.node(path) {
            Some(Node::File(buffer)) => {
                if let Some(flaw) = &*buffer.flaw.borrow() {
                    self.unsupported(&format!("{flaw} in `{path}`"));
                }
                Ok(Fd::reading(buffer))
            }
            Some(_) => Err(format!("{path}: Is a directory")),
            None => Err(format!("{path}: No such file or directory")),
        }
    }

    /// Whether a job names a file that may well exist on the real cluster.
    pub fn is_unknown(&self, path: &str) -> bool {
        self.is_in_job()
            && self.device(path).is_none()
            && self.world.files.look_up(&self.path(path)).is_none()
    }

    pub fn open_or_assume(&self, path: &str) -> Result<Fd, String> {
        if self.is_unknown(path) {
            self.assume(Assumed::EmptyFile, path);
        }
        // The assumption may have made the file.
        if self.is_unknown(path) {
            return Ok(Fd::Null);
        }
        self.open_for_reading(path)
    }

    /// Whether the folder that is to hold a new file exists, or may be assumed to.
    pub fn check_folder_of(&self, path: &str) -> Result<(), String> {
        let absolute = self.path(path);
        let folder = Path::new(&absolute).parent().and_then(Path::to_str);
        let folder = folder.unwrap_or("/");
        match self.node(folder) {
            Some(Node::Folder) if !path.is_empty() => Ok(()),
            Some(Node::File(_)) => Err(format!("{path}: Not a directory")),
            None if self.is_unknown(folder) => {
                self.assume(Assumed::Folder, folder);
                Ok(())
            }
            _ => Err(format!("{path}: No such file or directory")),
        }
    }

    pub fn open_to_replace(&self, path: &str) -> Result<Fd, String> {
        self.open(path, Existing::Replaced)
    }

    pub fn open_to_append(&self, path: &str) -> Result<Fd, String> {
        self.open(path, Existing::Kept)
    }

    fn open(&self, path: &str, existing: Existing) -> Result<Fd, String> {
        if let Some(fd) = self.device(path) {
            return Ok(fd);
        }
        self.check_folder_of(path)?;
        let absolute = self.path(path);
        if path.ends_with('/') || self.world.files.is_folder(&absolute) {
            return Err(format!("{path}: Is a directory"));
        }
        let is_new = self.node(path).is_none();
        let buffer = self
            .world
            .files
            .create(&absolute, existing == Existing::Kept);
        if is_new {
            buffer.is_plain.set(true);
        }
        if existing == Existing::Replaced {
            // Each writer has its own position in a real file, where here all of them append.
            let flaw = buffer
                .has_writer()
                .then(|| "what two writers leave".to_owned());
            buffer.flaw.replace(flaw);
        }
        Ok(Fd::writing(buffer, None))
    }

    /// Files have no modes here, but one that a job writes is known not to be executable at first.
    pub fn check_executable(&self, path: &str) {
        let is_written = self.world.files.real(&self.path(path)).is_none();
        if self.is_in_job()
            && is_written
            && matches!(self.node(path), Some(Node::File(file)) if file.is_plain.get())
        {
            self.doubt(
                &format!("the script writes `{path}`, and is not seen to make it executable"),
                "run `chmod +x` on it first",
            );
        }
    }
}
