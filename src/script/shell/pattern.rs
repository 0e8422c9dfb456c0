//! Shell patterns, and the expansion of file names.

use std::rc::Rc;

use regex_lite::Regex;

use super::Shell;
use crate::script::files::Node;
use crate::script::limits;

const SPECIAL: &str = "*?[]\\()|+@!";

pub enum Pattern {
    Literal(String),
    Wild(Rc<Regex>),
}

impl Pattern {
    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Literal(literal) => literal == text,
            Self::Wild(regex) => regex.is_match(text),
        }
    }

    /// The length of the shortest or longest start of `text` that matches.
    pub fn prefix(&self, text: &str, longest: bool) -> Option<usize> {
        if let Self::Literal(literal) = self {
            return text.starts_with(literal).then_some(literal.len());
        }
        let mut ends = boundaries(text).filter(|end| self.matches(&text[..*end]));
        if longest {
            ends.next_back()
        } else {
            ends.next()
        }
    }

    /// Where the shortest or longest end of `text` that matches begins.
    pub fn suffix(&self, text: &str, longest: bool) -> Option<usize> {
        let mut starts = boundaries(text).filter(|start| self.matches(&text[*start..]));
        if longest {
            starts.next()
        } else {
            starts.next_back()
        }
    }
}

fn boundaries(text: &str) -> impl DoubleEndedIterator<Item = usize> {
    text.char_indices().map(|(at, _)| at).chain([text.len()])
}

/// Text that matches only itself.
pub fn escape(text: &str) -> String {
    text.chars()
        .flat_map(|c| SPECIAL.contains(c).then_some('\\').into_iter().chain([c]))
        .collect()
}

fn unescape(pattern: &str) -> String {
    let mut chars = pattern.chars();
    std::iter::from_fn(|| {
        chars.next().map(|c| {
            if c == '\\' {
                chars.next().unwrap_or(c)
            } else {
                c
            }
        })
    })
    .collect()
}

pub fn is_wild(pattern: &str) -> bool {
    pattern.contains(['*', '?', '[', '('])
        && (pattern.matches('(').count() > limits::BRACKETS
            || brush_parser::pattern::pattern_has_glob_metacharacters(pattern, true))
}

impl Shell {
    pub(super) fn pattern(&self, pattern: &str) -> Pattern {
        if is_wild(pattern) {
            let is_small = pattern.matches('(').count() <= limits::BRACKETS;
            let regex = is_small
                .then(|| brush_parser::pattern::pattern_to_regex_str(pattern, true).ok())
                .flatten();
            match regex.and_then(|regex| self.world.regex(&format!("(?s)^(?:{regex})$"))) {
                Some(regex) => return Pattern::Wild(regex),
                None => self.warn(&format!(
                    "the pattern `{pattern:.60}` is not emulated, and is taken literally"
                )),
            }
        }
        Pattern::Literal(unescape(pattern))
    }

    /// The paths that match, in order.
    pub(super) fn glob(&self, pattern: &str) -> Vec<String> {
        let (files, mut paths) = (&self.world.files, vec![String::new()]);
        for (index, part) in pattern.split('/').enumerate() {
            let wanted = self.pattern(part);
            let names = |folder: &str| match &wanted {
                Pattern::Literal(name) => vec![name.clone()],
                Pattern::Wild(_) => {
                    let is_meant = |name: &String| {
                        wanted.matches(name) && (part.starts_with('.') || !name.starts_with('.'))
                    };
                    files
                        .list(&self.path(folder))
                        .into_iter()
                        .filter(is_meant)
                        .collect()
                }
            };
            let extend = |path: String| {
                let folder = if index == 0 { path } else { path + "/" };
                names(&folder)
                    .into_iter()
                    .map(move |name| format!("{folder}{name}"))
            };
            paths = paths
                .into_iter()
                .flat_map(extend)
                .take(limits::WORDS)
                .collect();
        }
        self.look();
        let exists = |path: &String| match pattern.rsplit('/').next() {
            Some("") => files.is_folder(&self.path(path)),
            Some(last) if is_wild(last) => true,
            _ => !matches!(files.look_up(&self.path(path)), None | Some(Node::Removed)),
        };
        paths.into_iter().filter(exists).collect()
    }
}
