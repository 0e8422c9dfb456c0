//! The file system that all nodes share. It lives in memory, and reads fall back to real files.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::limits;
use super::stream::{Buffer, Fd};

/// Where the folder of the scenario or script appears.
pub const HOME: &str = "/home/user";
/// Where `slurmd` keeps its copy of each batch script. Nothing else is there.
pub const SPOOL: &str = "/var/spool/slurmd";

/// These folders describe the real machine, and not the emulated one.
const SYSTEM: [&str; 10] = [
    "/bin", "/dev", "/etc", "/lib", "/lib64", "/opt", "/proc", "/sbin", "/sys", "/usr",
];

#[derive(Clone)]
pub enum Node {
    File(Rc<Buffer>),
    Folder,
    Removed,
}

pub struct Files {
    folder: Option<PathBuf>,
    nodes: RefCell<BTreeMap<String, Node>>,
    /// Paths that were once removed. No real file stands behind them any more.
    hidden: RefCell<BTreeSet<String>>,
    /// Whether `nodes` may hold a [`Node::Removed`].
    has_removed: Cell<bool>,
    /// Paths that the user says exist. Each becomes a file or a folder when it is first asked for.
    promised: RefCell<BTreeSet<String>>,
    /// Files that exist, but whose content is unknown.
    unseen: RefCell<BTreeSet<String>>,
    has_unseen_changes: Cell<bool>,
    loaded: RefCell<BTreeSet<PathBuf>>,
}

/// `path` as an absolute path with no `.` or `..` in it.
pub fn absolute(cwd: &str, path: &str) -> String {
    let start = if path.starts_with('/') { "" } else { cwd };
    let mut parts = Vec::new();
    for part in start.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    format!("/{}", parts.join("/"))
}

/// The folders that a path is in, from the outermost, without the root.
fn folders_above(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/')
        .filter(|(end, _)| *end > 0)
        .map(|(end, _)| &path[..end])
}

/// Every path is absolute. The folders above a file come into being with it.
impl Files {
    pub fn new(folder: Option<PathBuf>) -> Self {
        let nodes = ["/", "/tmp", HOME].map(|path| (path.to_owned(), Node::Folder));
        Self {
            folder,
            nodes: RefCell::new(nodes.into()),
            hidden: RefCell::new([SPOOL.to_owned()].into()),
            has_removed: Cell::default(),
            promised: RefCell::default(),
            unseen: RefCell::default(),
            has_unseen_changes: Cell::default(),
            loaded: RefCell::default(),
        }
    }

    /// The real file or folder that stands behind a path.
    pub fn real(&self, path: &str) -> Option<PathBuf> {
        let folder = self.folder.as_ref()?;
        let hidden = self.hidden.borrow();
        if folders_above(path)
            .chain([path])
            .any(|part| SYSTEM.contains(&part) || hidden.contains(part))
        {
            return None;
        }
        let path = Path::new(path);
        let (up, rest) = ["", "..", "../.."]
            .into_iter()
            .zip(Path::new(HOME).ancestors())
            .find_map(|(up, start)| Some((up, path.strip_prefix(start).ok()?)))?;
        let mut beside = folder.join(up).join(rest);
        if beside.as_os_str().is_empty() {
            beside = ".".into();
        }
        [beside, path.to_owned()]
            .into_iter()
            .find(|real| real.exists())
    }

    /// The real files that have been read.
    pub fn loaded(&self) -> Vec<PathBuf> {
        self.loaded.borrow().iter().cloned().collect()
    }

    /// `None` if nothing is known of the path.
    pub fn look_up(&self, path: &str) -> Option<Node> {
        let mut nodes = self.nodes.borrow_mut();
        if let Some(node) = nodes.get(path) {
            return Some(node.clone());
        }
        let is_bare = |folder| folder == SPOOL || matches!(nodes.get(folder), Some(Node::Removed));
        if folders_above(path).any(is_bare) {
            return Some(Node::Removed);
        }
        let real = self.real(path)?;
        let node = if real.is_dir() {
            Node::Folder
        } else {
            Node::File(Buffer::holding(self.load(&real)?))
        };
        nodes.insert(path.to_owned(), node.clone());
        Some(node)
    }

    /// Line ends stay as they are, since `sbatch` and the shell mind them. What is past the limit is
    /// left out.
    fn load(&self, real: &Path) -> Option<String> {
        if !real.is_file() {
            return None;
        }
        let mut bytes = Vec::new();
        let file = std::fs::File::open(real).ok()?;
        file.take(limits::FILE).read_to_end(&mut bytes).ok()?;
        self.loaded.borrow_mut().insert(real.to_owned());
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn open(&self, path: &str) -> Option<Rc<Buffer>> {
        match self.look_up(path)? {
            Node::File(buffer) => Some(buffer),
            _ => None,
        }
    }

    pub fn is_folder(&self, path: &str) -> bool {
        matches!(self.look_up(path), Some(Node::Folder))
    }

    pub fn is_removed(&self, path: &str) -> bool {
        matches!(self.look_up(path), Some(Node::Removed))
    }

    pub fn read(&self, path: &str) -> Option<String> {
        self.open(path).map(|buffer| buffer.text.borrow().clone())
    }

    /// The text of a file that could be a program's source. Large data is left unread.
    pub fn read_source(&self, path: &str) -> Option<String> {
        let size = self.real(path).and_then(|real| real.metadata().ok());
        if size.is_some_and(|size| size.len() > limits::SOURCE) {
            return None;
        }
        self.read(path).filter(|text| !text.contains('\0'))
    }

    pub fn create(&self, path: &str, append: bool) -> Rc<Buffer> {
        // A real file that is about to be emptied need not be read.
        let buffer = if append || self.nodes.borrow().contains_key(path) {
            self.open(path).unwrap_or_default()
        } else {
            Rc::default()
        };
        if !append {
            buffer.text.take();
            buffer.guess.take();
        }
        self.put(path, Node::File(buffer.clone()));
        buffer
    }

    pub fn write(&self, path: &str, text: &str) {
        Fd::writing(self.create(path, false), None).write(text);
    }

    pub fn put(&self, path: &str, node: Node) {
        let mut nodes = self.nodes.borrow_mut();
        for folder in folders_above(path) {
            nodes.insert(folder.to_owned(), Node::Folder);
        }
        nodes.insert(path.to_owned(), node);
    }

    /// Makes a file whose real content is unknown, and for which `text` stands.
    pub fn put_unseen(&self, path: &str, text: &str) {
        self.write(path, text);
        self.create(path, true).guess.replace(Some(path.into()));
        self.unseen.borrow_mut().insert(path.to_owned());
    }

    /// Notes that the output of `program` belongs in a file, if the script has left that file empty.
    pub fn guess_if_empty(&self, path: &str, program: &str) {
        if let Some(Node::File(buffer)) = self.nodes.borrow().get(path)
            && buffer.text.borrow().is_empty()
        {
            buffer.guess.replace(Some(program.into()));
        }
    }

    pub fn is_unseen(&self, path: &str) -> bool {
        self.unseen.borrow().contains(path)
    }

    pub fn remove(&self, path: &str) {
        let inside = format!("{path}/");
        let mut nodes = self.nodes.borrow_mut();
        let below = nodes
            .range_mut(inside.clone()..)
            .take_while(|(known, _)| known.starts_with(&inside));
        for (_, node) in below {
            *node = Node::Removed;
        }
        nodes.insert(path.to_owned(), Node::Removed);
        self.hidden.borrow_mut().insert(path.to_owned());
        self.promised.borrow_mut().remove(path);
        self.has_removed.set(true);
    }

    /// Takes the user's word that a path exists.
    pub fn promise(&self, path: &str) {
        let mut nodes = self.nodes.borrow_mut();
        for folder in folders_above(path) {
            nodes.insert(folder.to_owned(), Node::Folder);
        }
        self.promised.borrow_mut().insert(path.to_owned());
    }

    pub fn is_promised(&self, path: &str) -> bool {
        self.promised.borrow().contains(path)
    }

    /// Something that is not run may have made any file, even one that was removed.
    pub fn note_unseen_changes(&self) {
        self.has_unseen_changes.set(true);
        if self.has_removed.take() {
            let mut nodes = self.nodes.borrow_mut();
            nodes.retain(|_, node| !matches!(node, Node::Removed));
        }
    }

    /// Whether a path was removed, or else belongs in the script's own folder, is not there, and
    /// cannot have been made out of sight.
    pub fn is_surely_missing(&self, path: &str) -> bool {
        if let Some(node) = self.look_up(path) {
            return matches!(node, Node::Removed);
        }
        let nearest = folders_above(path).rfind(|folder| self.is_folder(folder));
        !self.has_unseen_changes.get()
            && !self.is_promised(path)
            && nearest.is_some_and(|folder| {
                Path::new(folder).starts_with(HOME) && self.real(folder).is_some()
            })
    }

    /// The names in a folder, in order.
    pub fn list(&self, path: &str) -> Vec<String> {
        let inside = format!("{}/", path.trim_end_matches('/'));
        let mut names = BTreeSet::new();
        if let Some(entries) = self.real(path).and_then(|real| real.read_dir().ok()) {
            for entry in entries.flatten() {
                let name = entry.file_name().to_string_lossy().into_owned();
                if !self.hidden.borrow().contains(&format!("{inside}{name}")) {
                    names.insert(name);
                }
            }
        }
        let nodes = self.nodes.borrow();
        let promised = self.promised.borrow();
        let known = nodes
            .range(inside.clone()..)
            .take_while(|(known, _)| known.starts_with(&inside))
            .filter(|(_, node)| !matches!(node, Node::Removed))
            .map(|(known, _)| known);
        for known in known.chain(promised.iter()) {
            match known.strip_prefix(&inside) {
                Some(name) if !name.is_empty() && !name.contains('/') => {
                    names.insert(name.to_owned());
                }
                _ => {}
            }
        }
        names.into_iter().collect()
    }
}
