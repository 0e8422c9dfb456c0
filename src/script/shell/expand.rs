//! Turns words into text: quotes, tildes, substitutions, splitting and file names.

use futures_lite::FutureExt;

use super::fields::{self, Field, Kind, Piece, joined};
use super::pattern::Pattern;
use super::{Flow, ParentJobs, Running, Shell, braces};
use crate::script::assumptions::Assumed;
use crate::script::limits;
use crate::script::stream::Fd;
use crate::script::syntax::escapes::{Escapes, unescape};
use crate::script::syntax::glob::{self, Extglob};
use crate::script::syntax::word::{Content, Part, Quoting};
use crate::script::syntax::{Lexer, Quotes, is_name};

/// Where in a word a tilde stands for a folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tildes {
    AtStart,
    /// Also after each colon, as in the value of an assignment.
    AfterColons,
    /// After the first `=`, and after each colon, in an argument that looks like an assignment.
    AfterName,
}

fn is_plain(word: &str) -> bool {
    !word.contains(['$', '`', '\'', '"', '\\', '~'])
}

impl Shell {
    /// The arguments that a word stands for.
    pub async fn expand_fields(&mut self, word: &str) -> Flow<Vec<String>> {
        if is_plain(word) && !word.contains('{') && !glob::may_be_wild(word) {
            return Ok(vec![word.to_owned()]);
        }
        let Some(words) = braces::expand(word) else {
            return self.give_up(&format!(
                "a word has more than {} braces, or stands for more than {} words",
                limits::BLOCKS,
                limits::WORDS
            ));
        };
        self.check_extglob(word);
        let tildes = match word.split_once('=') {
            Some((name, _)) if is_name(name) => Tildes::AfterName,
            _ => Tildes::AtStart,
        };
        let mut arguments = Vec::new();
        for word in words {
            let pieces = self.expand_word(&word, tildes).await?;
            for field in fields::split(&pieces, self.separators()) {
                self.push_paths(field, &mut arguments);
            }
        }
        Ok(arguments)
    }

    /// The lexer takes `@(a|b)` for part of a word even where bash would refuse the line.
    pub(super) fn check_extglob(&self, word: &str) {
        if !self.options.extglob
            && word.contains('(')
            && Lexer::new(word).until('(', Quotes::All).is_ok()
        {
            self.doubt(
                &format!("`{word:.60}` is a syntax error while extglob is off"),
                "put `shopt -s extglob` on a line before it",
            );
        }
    }

    fn push_paths(&self, field: Field, arguments: &mut Vec<String>) {
        if self.options.noglob || !self.is_wild(&field.pattern) {
            return arguments.push(field.text);
        }
        let mut paths = self.glob(&field.pattern);
        if paths.is_empty() && self.is_in_job() && field.text.contains('*') {
            self.assume(Assumed::NoMatch, &field.text);
            paths = self.glob(&field.pattern);
        }
        if paths.is_empty() && !self.options.nullglob {
            paths.push(field.text);
        }
        arguments.append(&mut paths);
    }

    /// A word as one piece of text.
    pub async fn expand_text(&mut self, word: &str) -> Flow<String> {
        if is_plain(word) {
            return Ok(word.to_owned());
        }
        Ok(joined(self.expand_word(word, Tildes::AtStart).await?))
    }

    /// The same for the right side of an assignment.
    pub(super) async fn expand_value(&mut self, word: &str) -> Flow<String> {
        if is_plain(word) {
            return Ok(word.to_owned());
        }
        Ok(joined(self.expand_word(word, Tildes::AfterColons).await?))
    }

    /// The same for text that counts as quoted, such as a here-document.
    pub(super) async fn expand_quoted(&mut self, text: &str, quoting: Quoting) -> Flow<String> {
        let mut pieces = Vec::new();
        self.expand_into(text, quoting, Tildes::AtStart, &mut pieces)
            .await?;
        Ok(joined(pieces))
    }

    pub(super) async fn expand_pattern(&mut self, word: &str, extglob: Extglob) -> Flow<Pattern> {
        let text = self.expand_escaping(word, glob::escape).await?;
        Ok(self.pattern(&text, extglob))
    }

    /// A word as one piece of text, with `escape` applied to what was quoted.
    pub(super) async fn expand_escaping(
        &mut self,
        word: &str,
        escape: fn(&str) -> String,
    ) -> Flow<String> {
        let mut pieces = self.expand_word(word, Tildes::AtStart).await?;
        for piece in &mut pieces {
            if piece.kind == Kind::Quoted {
                piece.text = escape(&piece.text);
            }
        }
        Ok(joined(pieces))
    }

    /// The key that a subscript stands for.
    pub async fn expand_key(&mut self, name: &str, subscript: &str) -> Flow<String> {
        if self.vars.is_associative(name) {
            self.expand_text(subscript).await
        } else {
            Ok(self.calculate(subscript).await?.to_string())
        }
    }

    pub(super) async fn expand_word(&mut self, word: &str, tildes: Tildes) -> Flow<Vec<Piece>> {
        let mut pieces = Vec::new();
        self.expand_into(word, Quoting::Unquoted, tildes, &mut pieces)
            .await?;
        Ok(pieces)
    }

    pub(super) fn expand_into<'a>(
        &'a mut self,
        word: &'a str,
        quoting: Quoting,
        tildes: Tildes,
        out: &'a mut Vec<Piece>,
    ) -> Running<'a, ()> {
        async move {
            let parts = match self.world.parser.word(word, quoting) {
                Ok(parts) => parts,
                Err(error) => {
                    self.unsupported(&format!("the text `{word:.60}`"));
                    return self.abandon(&error.cause);
                }
            };
            self.depth = self.deeper()?;
            let flow = self.expand_parts(&parts, tildes, out).await;
            self.depth -= 1;
            flow
        }
        .boxed_local()
    }

    async fn expand_parts(
        &mut self,
        parts: &[Part],
        tildes: Tildes,
        out: &mut Vec<Piece>,
    ) -> Flow<()> {
        let mut length = 0;
        for (index, part) in parts.iter().enumerate() {
            let first = out.len();
            let kind = if part.is_quoted {
                Kind::Quoted
            } else {
                Kind::Loose
            };
            match &part.content {
                Content::Text(text) if part.is_quoted => out.push(Piece::new(kind, text)),
                Content::Text(text) if text.contains('~') => {
                    self.push_with_tildes(text, index, parts.len(), tildes, out);
                }
                Content::Text(text) => out.push(Piece::new(Kind::Bare, text)),
                Content::AnsiC(text) => {
                    let bytes = unescape(text, Escapes::AnsiC).bytes;
                    out.push(Piece::new(
                        Kind::Quoted,
                        self.unescaped(std::slice::from_ref(text), bytes),
                    ));
                }
                Content::Parameter(parameter) => {
                    self.expand_parameter(parameter, kind, out)
                        .boxed_local()
                        .await?;
                }
                Content::BadSubstitution(text) => {
                    return self.abandon(&format!("${{{text}}}: bad substitution"));
                }
                Content::Command(text) => {
                    out.push(Piece::new(kind, self.substitute(text).boxed_local().await?));
                }
                Content::Arithmetic(text) => {
                    out.push(Piece::new(kind, self.calculate(text).await?.to_string()));
                }
            }
            for piece in &out[first..] {
                length += piece.text.len() + 1;
            }
            self.bounded(length)?;
        }
        Ok(())
    }

    /// `text` is unquoted, and is the part at `index` of a word that has `count` parts.
    fn push_with_tildes(
        &self,
        mut text: &str,
        index: usize,
        count: usize,
        tildes: Tildes,
        out: &mut Vec<Piece>,
    ) {
        if index == 0
            && tildes == Tildes::AfterName
            && let Some(equals) = text.find('=')
        {
            out.push(Piece::new(Kind::Bare, &text[..=equals]));
            text = &text[equals + 1..];
        }
        for (place, segment) in text.split_inclusive(':').enumerate() {
            let may_expand = match place {
                0 => index == 0,
                _ => tildes != Tildes::AtStart,
            };
            // What is quoted or substituted cannot be part of the name after a tilde.
            let end = segment.find(['/', ':']);
            let is_whole = end.is_some() || index + 1 == count;
            let (prefix, mut rest) = segment.split_at(end.unwrap_or(segment.len()));
            if may_expand
                && is_whole
                && let Some(folder) = self.tilde_folder(prefix)
            {
                out.push(Piece::new(Kind::Quoted, folder));
            } else {
                rest = segment;
            }
            out.push(Piece::new(Kind::Bare, rest));
        }
    }

    fn tilde_folder(&self, prefix: &str) -> Option<&str> {
        match prefix.strip_prefix('~')? {
            "+" => Some(&self.cwd),
            "-" => self.vars.text("OLDPWD"),
            name if name.is_empty() || name == self.seat.user.name => {
                Some(self.vars.text("HOME").unwrap_or(crate::script::HOME))
            }
            name if name.starts_with(|c: char| c.is_ascii_lowercase()) && self.is_in_job() => {
                self.warn(&format!(
                    "the folder `{prefix}` is unknown, and keeps that name"
                ));
                None
            }
            _ => None,
        }
    }

    /// `$(text)`.
    async fn substitute(&mut self, text: &str) -> Flow<String> {
        let (reader, writer) = Fd::pipe();
        let mut child = self.fork()?;
        child.fds.insert(1, writer);
        child.options.errexit &= self.options.inherit_errexit;
        child.trace_level += 1;
        child.parent_jobs = Some(ParentJobs {
            is_substitution: true,
            ..self.visible_jobs()
        });
        let text = text.to_owned();
        let child = child.spawn(async move |child| child.run_substituted(&text).await);
        let mut output = reader.read_until(None).await;
        self.status = self.wait_for(&child).await;
        self.substituted = Some(self.status);
        if let Some(other) = self.other_output(reader.guess()) {
            output = other.into();
        }
        output.retain(|c| c != '\0');
        Ok(output.trim_end_matches('\n').to_owned())
    }
}
