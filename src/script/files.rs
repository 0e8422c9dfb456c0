//! The file system that all nodes share. It lives in memory, and reads fall back to real files.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::limits;
use super::stream::Buffer;

/// Where the folder of the scenario or script appears.
pub const HOME: &str = "/home/user";

/// These folders describe the real machine, and not the emulated one.
const SYSTEM: [&str; 10] = [
    "bin", "dev", "etc", "lib", "lib64", "opt", "proc", "sbin", "sys", "usr",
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
}

/// `path` as an absolute path with no `.` or `..` in it.
pub fn absolute(cwd: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in (if path.starts_with('/') { "" } else { cwd })
        .split('/')
        .chain(path.split('/'))
    {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    format!("/{}", parts.join("/"))
}

/// Every path is absolute. The folders above a file come into being with it.
impl Files {
    pub fn new(folder: Option<PathBuf>) -> Self {
        let nodes = ["/", "/tmp", HOME].map(|path| (path.to_owned(), Node::Folder));
        Self {
            folder,
            nodes: RefCell::new(nodes.into()),
        }
    }

    /// The real file or folder that stands behind a path.
    pub fn real(&self, path: &str) -> Option<PathBuf> {
        let (folder, path) = (self.folder.as_ref()?, Path::new(path));
        let mut above = Path::new(HOME).ancestors().zip(["", "..", "../.."]);
        let beside = above
            .find_map(|(start, up)| Some(folder.join(up).join(path.strip_prefix(start).ok()?)));
        let is_system = SYSTEM
            .iter()
            .any(|system| path.starts_with(Path::new("/").join(system)));
        let beside = beside.map(|real| {
            if real.as_os_str().is_empty() {
                ".".into()
            } else {
                real
            }
        });
        beside
            .into_iter()
            .chain([path.to_owned()])
            .find(|real| !is_system && real.exists())
    }

    /// `None` if nothing is known of the path.
    pub fn look_up(&self, path: &str) -> Option<Node> {
        if let Some(node) = self.nodes.borrow().get(path) {
            return Some(node.clone());
        }
        let is_removed = |above: &Path| {
            matches!(
                self.nodes.borrow().get(&*above.to_string_lossy()),
                Some(Node::Removed)
            )
        };
        if Path::new(path).ancestors().any(is_removed) {
            return Some(Node::Removed);
        }
        let real = self.real(path)?;
        let node = if real.is_dir() {
            Node::Folder
        } else {
            Node::File(Buffer::holding(load(&real)?))
        };
        self.nodes
            .borrow_mut()
            .insert(path.to_owned(), node.clone());
        Some(node)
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

    pub fn read(&self, path: &str) -> Option<String> {
        self.open(path).map(|buffer| buffer.text.borrow().clone())
    }

    pub fn create(&self, path: &str, append: bool) -> Rc<Buffer> {
        let is_known = self.nodes.borrow().contains_key(path);
        let buffer = (append || is_known)
            .then(|| self.open(path))
            .flatten()
            .unwrap_or_default();
        if !append {
            buffer.text.take();
            buffer.guess.take();
        }
        self.put(path, Node::File(buffer.clone()));
        buffer
    }

    pub fn put(&self, path: &str, node: Node) {
        let mut nodes = self.nodes.borrow_mut();
        nodes.extend(
            path.match_indices('/')
                .skip(1)
                .map(|(end, _)| (path[..end].to_owned(), Node::Folder)),
        );
        nodes.insert(path.to_owned(), node);
    }

    pub fn remove(&self, path: &str) {
        let (mut nodes, inside) = (self.nodes.borrow_mut(), format!("{path}/"));
        let below = nodes
            .range_mut(inside.clone()..)
            .take_while(|(known, _)| known.starts_with(&inside));
        below.for_each(|(_, node)| *node = Node::Removed);
        nodes.insert(path.to_owned(), Node::Removed);
    }

    /// The names in a folder, in order.
    pub fn list(&self, path: &str) -> Vec<String> {
        let entries = self
            .real(path)
            .and_then(|real| real.read_dir().ok())
            .into_iter()
            .flatten()
            .flatten();
        let mut names: BTreeSet<String> = entries
            .map(|entry| entry.file_name().to_string_lossy().into())
            .collect();
        let (nodes, inside) = (
            self.nodes.borrow(),
            format!("{}/", path.trim_end_matches('/')),
        );
        for (known, node) in nodes
            .range(inside.clone()..)
            .take_while(|(known, _)| known.starts_with(&inside))
        {
            match (&known[inside.len()..], node) {
                (name, _) if name.is_empty() || name.contains('/') => false,
                (name, Node::Removed) => names.remove(name),
                (name, _) => names.insert(name.to_owned()),
            };
        }
        names.into_iter().collect()
    }
}

/// Line ends stay as they are, since `sbatch` and the shell mind them. What is past the limit is left out.
fn load(real: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(real.is_file().then_some(real)?)
        .ok()?
        .take(limits::FILE)
        .read_to_end(&mut bytes)
        .ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
