//! Matching the shell's patterns, and the expansion of file names.

use std::ops::Range;
use std::rc::Rc;

use itertools::Itertools;

use super::Shell;
use crate::script::files::Node;
use crate::script::limits;
use crate::script::syntax::glob::{self, Extglob, Glob};
use crate::script::syntax::parameter::{Reach, Trim};
use crate::script::syntax::posix;
use crate::script::syntax::regex::{Inexact, Regex, span};

pub enum Pattern {
    Literal(String),
    /// In the syntax of `Regex`.
    Wild(String),
}

impl Pattern {
    fn source(&self) -> String {
        match self {
            Self::Literal(text) => posix::literal(text),
            Self::Wild(source) => source.clone(),
        }
    }
}

impl Shell {
    pub(super) fn extglob(&self) -> Extglob {
        if self.options.extglob {
            Extglob::On
        } else {
            Extglob::Off
        }
    }

    pub(super) fn pattern(&self, pattern: &str, extglob: Extglob) -> Pattern {
        match glob::translate(pattern, extglob) {
            Glob::Literal(text) => Pattern::Literal(text),
            Glob::Wild(source) => Pattern::Wild(source),
            Glob::Unsupported => {
                self.unsupported(&format!("the pattern `{pattern:.60}`"));
                Pattern::Literal(pattern.to_owned())
            }
        }
    }

    fn compiled(&self, source: &str) -> Result<Rc<Regex>, Inexact> {
        self.world.parser.regex(source).ok_or("so large a pattern")
    }

    fn whole(&self, pattern: &Pattern) -> Result<Rc<Regex>, Inexact> {
        self.compiled(&format!(r"\A(?:{})\z", pattern.source()))
    }

    pub(super) fn matches(&self, pattern: &Pattern, text: &str) -> bool {
        match pattern {
            Pattern::Literal(literal) => literal == text,
            Pattern::Wild(_) => {
                self.matched(self.whole(pattern).and_then(|regex| regex.is_match(text)))
            }
        }
    }

    /// The start or end of `text` that the pattern takes.
    pub(super) fn find_affix(
        &self,
        pattern: &Pattern,
        text: &str,
        trim: Trim,
    ) -> Result<Option<Range<usize>>, Inexact> {
        let regex = self.whole(pattern)?;
        let mut cuts = text.char_indices().map(|(at, _)| at).collect_vec();
        cuts.push(text.len());
        if matches!(trim, Trim::LongestPrefix | Trim::ShortestSuffix) {
            cuts.reverse();
        }
        for cut in cuts {
            let affix = match trim {
                Trim::ShortestPrefix | Trim::LongestPrefix => 0..cut,
                Trim::ShortestSuffix | Trim::LongestSuffix => cut..text.len(),
            };
            let is_match = match pattern {
                Pattern::Literal(literal) => *literal == text[affix.clone()],
                Pattern::Wild(_) => regex.is_match(&text[affix.clone()])?,
            };
            if is_match {
                return Ok(Some(affix));
            }
        }
        Ok(None)
    }

    /// The parts of `text` that `${text/pattern/...}` replaces.
    pub(super) fn find_replaced(
        &self,
        pattern: &Pattern,
        text: &str,
        reach: Reach,
    ) -> Result<Vec<Range<usize>>, Inexact> {
        let affix = |trim| Ok(Vec::from_iter(self.find_affix(pattern, text, trim)?));
        let most = match reach {
            Reach::Prefix => return affix(Trim::LongestPrefix),
            Reach::Suffix => return affix(Trim::LongestSuffix),
            Reach::First => 1,
            Reach::All => usize::MAX,
        };
        match pattern {
            Pattern::Literal(literal) if literal.is_empty() => Ok(Vec::new()),
            Pattern::Literal(literal) => {
                let found = text.match_indices(literal).take(most);
                Ok(found.map(|(at, _)| at..at + literal.len()).collect())
            }
            Pattern::Wild(source) => {
                let found = self.compiled(source)?.matches(text, most)?;
                let found = found.iter().map(span).collect_vec();
                if !text.is_empty() && found.iter().any(Range::is_empty) {
                    return Err("a pattern that replaces empty text");
                }
                Ok(found)
            }
        }
    }

    pub(super) fn is_wild(&self, pattern: &str) -> bool {
        glob::may_be_wild(pattern)
            && !matches!(glob::translate(pattern, self.extglob()), Glob::Literal(_))
    }

    /// The paths that match, in order.
    pub(super) fn glob(&self, pattern: &str) -> Vec<String> {
        let files = &self.world.files;
        let mut paths = vec![String::new()];
        for (index, part) in pattern.split('/').enumerate() {
            if part == "**" && self.options.globstar {
                self.unsupported("the pattern `**`");
            }
            let wanted = self.pattern(part, self.extglob());
            let sees_hidden = part.starts_with('.') || self.options.dotglob;
            let mut longer = Vec::new();
            for path in paths.iter().take(limits::WORDS) {
                let folder = if index == 0 { "" } else { &format!("{path}/") };
                if index > 0 && matches!(self.node(path), Some(Node::File(_))) {
                    continue;
                }
                if let Pattern::Literal(name) = &wanted {
                    longer.push(format!("{folder}{name}"));
                    continue;
                }
                for name in files.list(&self.path(folder)) {
                    if (sees_hidden || !name.starts_with('.')) && self.matches(&wanted, &name) {
                        longer.push(format!("{folder}{name}"));
                    }
                }
            }
            paths = longer;
        }
        self.look();
        paths.retain(|path| match pattern.rsplit('/').next() {
            Some("") => files.is_folder(&self.path(path)),
            Some(last) if self.is_wild(last) => true,
            _ => !matches!(files.look_up(&self.path(path)), None | Some(Node::Removed)),
        });
        paths.sort();
        self.check_order(paths.iter().map(String::as_str).tuple_windows());
        paths
    }
}
