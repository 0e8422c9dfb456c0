//! Turns words into text: quotes, tildes, substitutions, splitting and file names.

use std::rc::Rc;

use brush_parser::word::{WordPiece, WordPieceWithSource};
use futures_lite::FutureExt;

use super::pattern::{self, Pattern};
use super::{Flow, Jump, Running, Shell, Value, braces};
use crate::script::builtins::unescape;
use crate::script::limits;
use crate::script::stream::Fd;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// As typed: its wildcards count.
    Bare,
    Quoted,
    /// From a substitution outside quotes: it is split as well.
    Loose,
    /// Between the words of `$@`. Its text joins them where there can be only one.
    Gap,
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

    pub fn substituted(text: String, is_quoted: bool) -> Self {
        Self::new(if is_quoted { Kind::Quoted } else { Kind::Loose }, text)
    }
}

/// One word after splitting, as text and as a pattern.
#[derive(Default)]
struct Field {
    text: String,
    pattern: String,
}

fn is_plain(word: &str) -> bool {
    !word.contains(['$', '`', '\'', '"', '\\', '~'])
}

fn joined(pieces: Vec<Piece>) -> String {
    pieces.into_iter().map(|piece| piece.text).collect()
}

impl Shell {
    /// The arguments that a word stands for.
    pub async fn expand_fields(&mut self, word: &str) -> Flow<Vec<String>> {
        if is_plain(word) && !word.contains('{') && !pattern::is_wild(word) {
            return Ok(vec![word.to_owned()]);
        }
        let Some(words) = braces::expand(word) else {
            return self.give_up(&format!(
                "a word has more than {} braces, or stands for more than {} words",
                limits::BLOCKS,
                limits::WORDS
            ));
        };
        let mut arguments = Vec::new();
        for word in words {
            let pieces = self.expand_word(&word).await?;
            for field in self.split(pieces) {
                let is_wild = !self.options.noglob && pattern::is_wild(&field.pattern);
                let paths = if is_wild {
                    self.glob(&field.pattern)
                } else {
                    Vec::new()
                };
                if paths.is_empty() && is_wild && self.is_in_job() && field.text.contains('*') {
                    self.warn(&format!(
                        "no file here matches `{:.60}`, and none is assumed to",
                        field.text
                    ));
                }
                let is_kept = paths.is_empty() && !(is_wild && self.options.nullglob);
                arguments.extend(paths.into_iter().chain(is_kept.then_some(field.text)));
            }
        }
        Ok(arguments)
    }

    /// A word as one piece of text.
    pub async fn expand_text(&mut self, word: &str) -> Flow<String> {
        Ok(if is_plain(word) {
            word.to_owned()
        } else {
            joined(self.expand_word(word).await?)
        })
    }

    /// The same for the right side of an assignment, where a tilde may also follow a colon.
    pub(super) async fn expand_value(&mut self, word: &str) -> Flow<String> {
        let has_tilde = word.contains(":~/") && !word.contains(['\'', '"']);
        self.expand_text(&if has_tilde {
            word.replace(":~/", ":${HOME}/")
        } else {
            word.to_owned()
        })
        .await
    }

    pub(super) async fn expand_document(&mut self, text: &str) -> Flow<String> {
        let mut pieces = Vec::new();
        let joined_lines = text
            .split("\\\\")
            .map(|part| part.replace("\\\n", ""))
            .collect::<Vec<_>>()
            .join("\\\\");
        self.expand_into(&joined_lines, true, true, &mut pieces)
            .await?;
        Ok(joined(pieces))
    }

    pub(super) async fn expand_pattern(&mut self, word: &str) -> Flow<Pattern> {
        let text = self.expand_escaping(word, pattern::escape).await?;
        Ok(self.pattern(&text))
    }

    /// A word as one piece of text, with `escape` applied to what was quoted.
    pub(super) async fn expand_escaping(
        &mut self,
        word: &str,
        escape: fn(&str) -> String,
    ) -> Flow<String> {
        let text = |piece: Piece| {
            if piece.kind == Kind::Quoted {
                escape(&piece.text)
            } else {
                piece.text
            }
        };
        Ok(self
            .expand_word(word)
            .await?
            .into_iter()
            .map(text)
            .collect())
    }

    /// The key that a subscript stands for.
    pub async fn expand_key(&mut self, name: &str, index: &str) -> Flow<String> {
        match self.vars.get(name).map(|variable| &variable.value) {
            Some(Value::Associative(_)) => self.expand_text(index).await,
            _ => Ok(self.calculate(index).await?.to_string()),
        }
    }

    async fn expand_word(&mut self, word: &str) -> Flow<Vec<Piece>> {
        let mut pieces = Vec::new();
        let rest = match word
            .strip_prefix('~')
            .filter(|rest| rest.is_empty() || rest.starts_with('/'))
        {
            Some(rest) => {
                pieces.push(Piece::new(
                    Kind::Quoted,
                    self.vars.text("HOME").unwrap_or("~"),
                ));
                rest
            }
            None => word,
        };
        self.expand_into(rest, false, false, &mut pieces).await?;
        Ok(pieces)
    }

    pub(super) fn expand_into<'a>(
        &'a mut self,
        word: &'a str,
        is_quoted: bool,
        in_document: bool,
        out: &'a mut Vec<Piece>,
    ) -> Running<'a, ()> {
        async move {
            let Some(parsed) = self.world.parser.word(word, in_document) else {
                self.complain(&format!("{word}: bad substitution"));
                return Err(Jump::Abandon);
            };
            self.depth = self.deeper()?;
            let flow = self.expand_pieces(&parsed, is_quoted, out).await;
            self.depth -= 1;
            flow
        }
        .boxed_local()
    }

    async fn expand_pieces(
        &mut self,
        parsed: &[WordPieceWithSource],
        is_quoted: bool,
        out: &mut Vec<Piece>,
    ) -> Flow<()> {
        let mut length = 0;
        for (index, WordPieceWithSource { piece, .. }) in parsed.iter().enumerate() {
            let first = out.len();
            match piece {
                WordPiece::Text(text) => {
                    if text == "$"
                        && matches!(parsed.get(index + 1).map(|next| &next.piece), Some(WordPiece::Text(next)) if next.starts_with('{'))
                    {
                        self.warn(
                            "a `${...}` here is not valid, or not emulated, and is taken literally",
                        );
                    }
                    out.push(Piece::new(
                        if is_quoted { Kind::Quoted } else { Kind::Bare },
                        text,
                    ));
                }
                WordPiece::SingleQuotedText(text) if is_quoted => {
                    out.push(Piece::new(Kind::Quoted, format!("'{text}'")))
                }
                WordPiece::SingleQuotedText(text) => out.push(Piece::new(Kind::Quoted, text)),
                WordPiece::AnsiCQuotedText(text) => {
                    out.push(Piece::new(Kind::Quoted, unescape(text)))
                }
                WordPiece::EscapeSequence(text) => out.push(Piece::new(Kind::Quoted, &text[1..])),
                WordPiece::DoubleQuotedSequence(inner)
                | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    out.extend(inner.is_empty().then(|| Piece::new(Kind::Quoted, "")));
                    self.expand_pieces(inner, true, out).boxed_local().await?;
                }
                WordPiece::ParameterExpansion(expression) => {
                    self.expand_parameter(expression, is_quoted, out)
                        .boxed_local()
                        .await?
                }
                WordPiece::CommandSubstitution(text)
                | WordPiece::BackquotedCommandSubstitution(text) => {
                    out.push(Piece::substituted(
                        self.substitute(text).boxed_local().await?,
                        is_quoted,
                    ));
                }
                WordPiece::ArithmeticExpression(expression) => {
                    out.push(Piece::substituted(
                        self.calculate(&expression.value).await?.to_string(),
                        is_quoted,
                    ));
                }
                WordPiece::TildeExpansion(_) => {}
            }
            length += out[first..]
                .iter()
                .map(|piece| piece.text.len() + 1)
                .sum::<usize>();
            self.bounded(length)?;
        }
        Ok(())
    }

    /// `$(text)`.
    async fn substitute(&mut self, text: &str) -> Flow<String> {
        let ((reader, writer), mut child) = (Fd::pipe(), self.fork()?);
        child.fds.insert(1, writer);
        child.options.errexit = false;
        // `$(jobs -p)` sees the jobs of its parent.
        if text.trim_start().starts_with("jobs") {
            child.jobs = Rc::new(self.jobs.as_ref().clone());
        }
        let text = if text.trim_start().starts_with('<') {
            format!("cat {text}")
        } else {
            text.to_owned()
        };
        let child = child.spawn(async move |child| child.evaluate_last(&text).await);
        let output = reader.read_until(None).await;
        self.status = self.wait_for(&child).await;
        self.substituted = Some(self.status);
        self.warn_of_output(reader.guess());
        Ok(output.trim_end_matches('\n').to_owned())
    }

    pub fn separators(&self) -> &str {
        self.vars.text("IFS").unwrap_or(" \t\n")
    }

    fn split(&self, pieces: Vec<Piece>) -> Vec<Field> {
        let (separators, mut fields, mut current) = (self.separators(), Vec::new(), None::<Field>);
        // Blanks around another separator belong to it.
        let mut after_blank = false;
        for Piece { kind, text } in pieces {
            match kind {
                Kind::Gap => fields.extend(current.take()),
                Kind::Bare | Kind::Quoted => {
                    let field = current.get_or_insert_default();
                    field.pattern += &if kind == Kind::Quoted {
                        pattern::escape(&text)
                    } else {
                        text.clone()
                    };
                    field.text += &text;
                }
                Kind::Loose => text.chars().for_each(|c| {
                    if !separators.contains(c) {
                        let field = current.get_or_insert_default();
                        field.text.push(c);
                        field.pattern.push(c);
                    } else if c.is_whitespace() {
                        after_blank |= current.is_some();
                        fields.extend(current.take());
                    } else if !std::mem::take(&mut after_blank) || current.is_some() {
                        fields.push(current.take().unwrap_or_default());
                    }
                }),
            }
        }
        fields.extend(current);
        fields
    }
}
