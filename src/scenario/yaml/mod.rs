//! YAML, behind one module: bounds, errors that name the line and the fix, and the lines of keys.
//!
//! serde_yaml parses the text into a tree, and values are read from the tree.

mod parse;
mod read;
mod scan;
mod tree;

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_yaml::with::singleton_map_recursive;

use crate::base::InputError;
pub use read::{from_text, short_or_long};
use tree::{Content, Node};

pub const MAX_BYTES: u64 = 4 << 20;

/// A document that is within bounds and has no duplicate keys.
///
/// A part of it is named by a path such as `timeline.3.run`.
#[derive(Debug, Default)]
pub struct Document {
    pub file: PathBuf,
    root: Node,
}

impl Document {
    pub fn new(text: &str, file: &Path) -> Result<Self, InputError> {
        let root = scan::prepare(text).and_then(|text| parse::tree(&text));
        Ok(Self {
            root: root.map_err(|error| error.in_file(file))?,
            file: file.into(),
        })
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T, InputError> {
        if self.root.is_blank() {
            return Err(InputError::new("the file is empty").in_file(&self.file));
        }
        T::deserialize(&self.root).map_err(|error| error.0.in_file(&self.file))
    }

    pub fn has(&self, path: &str) -> bool {
        self.root.find(path).is_some()
    }

    pub fn is_list(&self) -> bool {
        matches!(self.root.content, Content::List(_))
    }

    /// The line of a key or, if it was left out, of the nearest one that holds it.
    pub fn line(&self, path: &str) -> Option<usize> {
        match self.root.find(path) {
            Some(node) => Some(node.line),
            None => self.line(path.rsplit_once('.')?.0),
        }
    }

    /// The line on which the text of a key's value starts.
    pub fn text_line(&self, path: &str) -> Option<usize> {
        Some(self.line(path)? + usize::from(self.is_block(path)))
    }

    fn is_block(&self, path: &str) -> bool {
        self.root.find(path).is_some_and(|node| node.is_block)
    }

    /// Points an error at a key.
    pub fn at(&self, path: &str, mut error: InputError) -> InputError {
        if let Some(line) = self.line(path) {
            error = error.at_line(line);
        }
        error.in_file(&self.file)
    }

    /// Moves an error whose line counts within a key's text to that line of the document.
    pub fn within(&self, path: &str, error: InputError) -> InputError {
        let offset = match error.line {
            Some(offset) if self.is_block(path) => offset,
            _ => 0,
        };
        InputError {
            file: Some(self.file.clone()),
            line: self.line(path).map(|line| line + offset),
            ..error
        }
    }
}

pub fn write(value: &impl Serialize) -> String {
    let mut bytes = Vec::new();
    singleton_map_recursive::serialize(value, &mut serde_yaml::Serializer::new(&mut bytes))
        .expect("a scenario holds only what YAML can");
    String::from_utf8_lossy(&bytes).into_owned()
}
