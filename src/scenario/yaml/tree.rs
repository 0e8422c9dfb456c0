//! A document's values, each with its line.

#[derive(Debug, Default)]
pub struct Node {
    /// As errors show it, such as `timeline[3].run`.
    pub path: String,
    /// That of its key or, in a list, its own.
    pub line: usize,
    /// It is a block of text, which starts on the line after its key.
    pub is_block: bool,
    pub content: Content,
}

#[derive(Debug)]
pub enum Content {
    /// What YAML takes it for, and its very text: `20.10` is a number, and also a release.
    Scalar(Scalar, String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

#[derive(Clone, Copy, Debug)]
pub enum Scalar {
    Null,
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    Text,
}

impl Default for Content {
    fn default() -> Self {
        Self::Scalar(Scalar::Null, String::new())
    }
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar(_, text) => Some(text),
            _ => None,
        }
    }

    /// Nothing at all was written for it.
    pub fn is_blank(&self) -> bool {
        matches!(&self.content, Content::Scalar(Scalar::Null, text) if text.is_empty())
    }

    pub fn find(&self, path: &str) -> Option<&Self> {
        let mut node = self;
        for name in path.split('.') {
            node = match &node.content {
                Content::Scalar(..) => return None,
                Content::List(items) => items.get(name.parse::<usize>().ok()?)?,
                Content::Map(entries) => {
                    &entries.iter().find(|(key, _)| key.text() == Some(name))?.1
                }
            };
        }
        Some(node)
    }
}
