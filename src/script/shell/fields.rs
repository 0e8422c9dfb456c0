//! The pieces that a word expands to, and how they are split into fields.

use crate::script::syntax::glob;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// As typed: its wildcards count.
    Bare,
    Quoted,
    /// From a substitution outside quotes: it is split as well.
    Loose,
    /// Between the words of `"$@"`. Its text joins them where there can be only one.
    Gap,
    /// The same outside quotes, where it acts as the first of the separators.
    LooseGap,
}

pub struct Piece {
    pub kind: Kind,
    pub text: String,
}

impl Piece {
    pub fn new(kind: Kind, text: impl Into<String>) -> Self {
        Self {
            kind,
            text: text.into(),
        }
    }
}

pub fn joined(pieces: Vec<Piece>) -> String {
    pieces.into_iter().map(|piece| piece.text).collect()
}

/// One word after splitting, as text and as a pattern.
#[derive(Default)]
pub struct Field {
    pub text: String,
    pub pattern: String,
}

pub fn is_blank(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n')
}

#[derive(Default)]
struct Splitter {
    fields: Vec<Field>,
    current: Option<Field>,
    /// Blanks have just ended a field. One other separator may still join them.
    is_after_blank: bool,
}

impl Splitter {
    fn push(&mut self, text: &str, pattern: &str) {
        let field = self.current.get_or_insert_default();
        field.text += text;
        field.pattern += pattern;
        self.is_after_blank = false;
    }

    fn separate(&mut self, separator: char) {
        if let Some(field) = self.current.take() {
            self.fields.push(field);
            self.is_after_blank = is_blank(separator);
        } else if !is_blank(separator) && !std::mem::take(&mut self.is_after_blank) {
            self.fields.push(Field::default());
        }
    }
}

pub fn split(pieces: &[Piece], separators: &str) -> Vec<Field> {
    let mut splitter = Splitter::default();
    for Piece { kind, text } in pieces {
        match kind {
            Kind::Gap => splitter.separate(' '),
            Kind::LooseGap => splitter.separate(separators.chars().next().unwrap_or(' ')),
            Kind::Bare => splitter.push(text, text),
            Kind::Quoted => splitter.push(text, &glob::escape(text)),
            Kind::Loose => {
                for c in text.chars() {
                    if separators.contains(c) {
                        splitter.separate(c);
                    } else {
                        let mut bytes = [0; 4];
                        let text = &*c.encode_utf8(&mut bytes);
                        splitter.push(text, text);
                    }
                }
            }
        }
    }
    splitter.separate(' ');
    splitter.fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blanks_belong_to_the_separator_beside_them() {
        let fields = split(&[Piece::new(Kind::Loose, " a , b c,,d,")], " ,");
        let texts: Vec<String> = fields.into_iter().map(|field| field.text).collect();
        assert_eq!(texts, ["a", "b", "c", "", "d"]);
    }
}
