//! From text to a tree, within bounds.
//!
//! serde_yaml gives either what a value is or, when asked for text, how a scalar was written. So
//! one walk builds the tree, and a second fills in the text of its scalars.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeSet;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::tree::{Content, Node, Scalar};
use crate::base::InputError;

const MAX_DEPTH: usize = 32;
/// What a document may grow to once its aliases are expanded. Each value counts as its text, its
/// path and `VALUE_BYTES`.
const MAX_EXPANDED_BYTES: usize = 24 << 20;
const VALUE_BYTES: usize = 64;

pub fn tree(text: &str) -> Result<Node, InputError> {
    let line_ends = text.match_indices('\n').map(|(at, _)| at);
    let source = Source {
        text,
        line_ends: line_ends.collect(),
        expanded_bytes: Cell::new(0),
        refusal: Cell::new(None),
    };
    let walk = Walk {
        source: &source,
        node: Node {
            line: 1,
            ..Node::default()
        },
        depth: 0,
        has_key: false,
    };
    let yaml = || serde_yaml::Deserializer::from_str(text);
    let explain = |error| {
        source
            .refusal
            .take()
            .unwrap_or_else(|| syntax_error(&error))
    };
    let mut root = walk.deserialize(yaml()).map_err(explain)?;
    if !root.is_blank() {
        Texts(&mut root).deserialize(yaml()).map_err(explain)?;
    }
    Ok(root)
}

fn syntax_error(error: &serde_yaml::Error) -> InputError {
    let plain = InputError::new(error.to_string());
    let Some(location) = error.location() else {
        return plain;
    };
    plain.at_line(location.line()).with_fix(
        "check the indentation, and put text that has `: ` in it or starts with a sign such as \
         `!` or `*` in quotes or in a `|` block",
    )
}

struct Source<'de> {
    text: &'de str,
    line_ends: Vec<usize>,
    expanded_bytes: Cell<usize>,
    /// Why the walk was given up, if that was not the parser's doing.
    refusal: Cell<Option<InputError>>,
}

impl Source<'_> {
    /// The line of a part of the text, and what follows the part.
    ///
    /// serde_yaml has no spans, but it lends keys and plain scalars out of the text itself.
    fn locate(&self, part: &str) -> Option<(usize, &str)> {
        let start = part
            .as_ptr()
            .addr()
            .checked_sub(self.text.as_ptr().addr())?;
        let rest = self.text.get(start + part.len()..)?;
        Some((self.line_ends.partition_point(|&end| end < start) + 1, rest))
    }

    fn refuse<E: de::Error>(&self, cause: String, line: usize) -> E {
        let error = E::custom(&cause);
        self.refusal.set(Some(InputError::new(cause).at_line(line)));
        error
    }
}

/// Builds one node and all that is in it.
struct Walk<'a, 'de> {
    source: &'a Source<'de>,
    node: Node,
    depth: usize,
    has_key: bool,
}

impl Walk<'_, '_> {
    fn child(&self, path: String) -> Self {
        Self {
            source: self.source,
            node: Node {
                path,
                line: self.node.line,
                ..Node::default()
            },
            depth: self.depth + 1,
            has_key: false,
        }
    }

    /// A node without a key is where its content starts.
    fn starts_with(&mut self, part: &str) {
        if !self.has_key
            && let Some((line, _)) = self.source.locate(part)
        {
            self.node.line = line;
        }
    }

    fn count<E: de::Error>(&self, bytes: usize) -> Result<(), E> {
        let total = self.source.expanded_bytes.get() + bytes;
        self.source.expanded_bytes.set(total);
        let cause = if self.depth > MAX_DEPTH {
            format!("nested deeper than the limit of {MAX_DEPTH}")
        } else if total > MAX_EXPANDED_BYTES {
            let most = MAX_EXPANDED_BYTES >> 20;
            format!("with its aliases expanded, the file is larger than the limit of {most} MiB")
        } else {
            return Ok(());
        };
        Err(self.source.refuse(cause, self.node.line))
    }

    fn holding<E>(mut self, content: Content) -> Result<Node, E> {
        self.node.content = content;
        Ok(self.node)
    }

    fn scalar<E>(self, scalar: Scalar) -> Result<Node, E> {
        self.holding(Content::Scalar(scalar, String::new()))
    }
}

impl<'de> DeserializeSeed<'de> for Walk<'_, 'de> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        self.count(VALUE_BYTES + self.node.path.len())?;
        deserializer.deserialize_any(self)
    }
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for Walk<'_, 'de> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value without a `!tag`")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        self.scalar(Scalar::Null)
    }

    fn visit_none<E>(self) -> Result<Node, E> {
        self.scalar(Scalar::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node, E> {
        self.scalar(Scalar::Bool(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Node, E> {
        self.scalar(Scalar::Unsigned(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Node, E> {
        self.scalar(Scalar::Signed(value))
    }

    fn visit_u128<E>(self, value: u128) -> Result<Node, E> {
        self.scalar(Scalar::Float(value as f64))
    }

    fn visit_i128<E>(self, value: i128) -> Result<Node, E> {
        self.scalar(Scalar::Float(value as f64))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Node, E> {
        self.scalar(Scalar::Float(value))
    }

    fn visit_str<E: de::Error>(mut self, text: &str) -> Result<Node, E> {
        self.count(text.len())?;
        self.starts_with(text);
        self.scalar(Scalar::Text)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let mut items = Vec::new();
        let item = |index: usize| self.child(format!("{}[{index}]", self.node.path));
        while let Some(node) = list.next_element_seed(item(items.len()))? {
            items.push(node);
        }
        self.holding(Content::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Node, A::Error> {
        let mut entries = Vec::new();
        let mut names = BTreeSet::new();
        while let Some(Key(name)) = map.next_key()? {
            if entries.is_empty() {
                self.starts_with(&name);
            }
            let mut value = match self.depth {
                0 => self.child(name.to_string()),
                _ => self.child(format!("{}.{name}", self.node.path)),
            };
            value.has_key = true;
            if let Some((line, rest)) = self.source.locate(&name) {
                let rest = rest.trim_start_matches(['"', '\'', ':', ' ', '\t']);
                value.node.line = line;
                value.node.is_block = rest.starts_with(['|', '>']);
            }
            let key = Node {
                line: value.node.line,
                content: Content::Scalar(Scalar::Text, name.to_string()),
                ..Node::default()
            };
            if !names.insert(name.clone()) {
                let cause = format!("the key `{}` is given twice", name.escape_debug());
                return Err(self.source.refuse(cause, key.line));
            }
            entries.push((key, map.next_value_seed(value)?));
        }
        self.holding(Content::Map(entries))
    }
}

/// Fills in the text of each scalar under a node.
struct Texts<'a>(&'a mut Node);

impl<'de> DeserializeSeed<'de> for Texts<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        if let Content::Scalar(_, text) = &mut self.0.content {
            *text = String::deserialize(deserializer)?;
            return Ok(());
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Texts<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list or a map")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        if let Content::List(items) = &mut self.0.content {
            for item in items {
                list.next_element_seed(Texts(item))?;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        if let Content::Map(entries) = &mut self.0.content {
            for (_, value) in entries {
                map.next_key::<IgnoredAny>()?;
                map.next_value_seed(Texts(value))?;
            }
        }
        Ok(())
    }
}
