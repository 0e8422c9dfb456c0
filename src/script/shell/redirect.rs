//! Redirections, here-documents and process substitution.

use brush_parser::ast::{
    self, IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect,
};

use super::{Flow, Jump, Shell};
use crate::script::files::Node;
use crate::script::stream::{Buffer, Fd};
use crate::script::syntax::word::Quoting;

/// What was open before, for [`Shell::restore`].
pub type Saved = Vec<(i32, Option<Fd>)>;

/// Why a redirection was not made.
enum Failure {
    /// The shell's complaint.
    Refused(String),
    Jump(Jump),
}

impl From<Jump> for Failure {
    fn from(jump: Jump) -> Self {
        Self::Jump(jump)
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::Refused(message)
    }
}

/// Whether a redirection replaces standard input.
pub(super) fn is_of_input(redirect: &IoRedirect) -> bool {
    match redirect {
        IoRedirect::HereString(number, _)
        | IoRedirect::HereDocument(number, _)
        | IoRedirect::File(number, Kind::Read | Kind::DuplicateInput, _) => {
            number.unwrap_or(0) == 0
        }
        _ => false,
    }
}

impl Shell {
    /// False, after the shell's complaint, if one fails.
    pub(super) async fn redirect(
        &mut self,
        redirects: Vec<&IoRedirect>,
        saved: &mut Saved,
    ) -> Flow<bool> {
        for redirect in redirects {
            match Box::pin(self.make_redirect(redirect, saved)).await {
                Ok(()) => {}
                Err(Failure::Jump(jump)) => return Err(jump),
                Err(Failure::Refused(message)) => {
                    self.complain(&message);
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    pub(super) fn restore(&mut self, saved: Saved) {
        for (number, fd) in saved.into_iter().rev() {
            match fd {
                Some(fd) => self.fds.insert(number, fd),
                None => self.fds.remove(&number),
            };
        }
    }

    async fn make_redirect(
        &mut self,
        redirect: &IoRedirect,
        saved: &mut Saved,
    ) -> Result<(), Failure> {
        let input = |number: &Option<i32>, text| {
            (vec![number.unwrap_or(0)], Fd::reading(Buffer::pipe(text)))
        };
        let (numbers, fd) = match redirect {
            IoRedirect::HereString(number, word) => {
                input(number, self.expand_text(&word.value).await? + "\n")
            }
            IoRedirect::HereDocument(number, document) if document.requires_expansion => {
                match self
                    .expand_quoted(&document.doc.value, Quoting::Document)
                    .await
                {
                    Ok(text) => input(number, text),
                    Err(jump) => {
                        // Whether the shell goes on depends on whether bash has forked by then.
                        self.unsupported("an error inside a here-document");
                        return Err(jump.into());
                    }
                }
            }
            IoRedirect::HereDocument(number, document) => input(number, document.doc.value.clone()),
            IoRedirect::OutputAndError(word, append) => {
                let path = self.expand_path(word).await?;
                let kind = if *append { Kind::Append } else { Kind::Write };
                (vec![1, 2], self.open_as(&kind, &path)?)
            }
            IoRedirect::File(number, kind, target) => {
                let reads = matches!(kind, Kind::Read | Kind::ReadAndWrite | Kind::DuplicateInput);
                let number = number.unwrap_or(i32::from(!reads));
                let fd = match target {
                    Target::Fd(other) => self.fd(*other),
                    Target::ProcessSubstitution(kind, subshell) => {
                        self.substitute_process(kind, subshell)?
                    }
                    Target::Filename(word) => {
                        let path = self.expand_path(word).await?;
                        self.open_as(kind, &path)?
                    }
                    Target::Duplicate(word) => {
                        let other = self.expand_path(word).await?;
                        return Ok(self.duplicate(number, &other, saved)?);
                    }
                };
                (vec![number], fd)
            }
        };
        for number in numbers {
            saved.push((number, self.fds.insert(number, fd.clone())));
        }
        Ok(())
    }

    async fn expand_path(&mut self, word: &ast::Word) -> Result<String, Failure> {
        match <[String; 1]>::try_from(self.expand_fields(&word.value).await?) {
            Ok([path]) => Ok(path),
            Err(_) => Err(format!("{}: ambiguous redirect", word.value).into()),
        }
    }

    fn open_as(&self, kind: &Kind, path: &str) -> Result<Fd, String> {
        let is_file = || {
            matches!(
                self.world.files.look_up(&self.path(path)),
                Some(Node::File(_))
            )
        };
        match kind {
            Kind::Write if self.options.noclobber && is_file() => {
                Err(format!("{path}: cannot overwrite existing file"))
            }
            Kind::Write | Kind::Clobber | Kind::DuplicateOutput => self.open_to_replace(path),
            Kind::Append => self.open_to_append(path),
            Kind::Read | Kind::DuplicateInput => self.open_or_assume(path),
            Kind::ReadAndWrite => {
                self.unsupported("the redirection `<>`");
                self.open_or_assume(path)
            }
        }
    }

    /// `number>&other`.
    fn duplicate(&mut self, number: i32, other: &str, saved: &mut Saved) -> Result<(), String> {
        let fd = match other.parse::<i32>() {
            Ok(0) => self.fd(0),
            Ok(open) => self
                .fds
                .get(&open)
                .cloned()
                .ok_or(format!("{other}: Bad file descriptor"))?,
            Err(_) if other.ends_with('-') => {
                if other != "-" || number == 1 {
                    self.unsupported(&format!("the redirection `{number}>&{other}`"));
                }
                saved.push((number, self.fds.remove(&number)));
                return Ok(());
            }
            Err(_) if number == 1 => {
                let fd = self.open_as(&Kind::Write, other)?;
                saved.push((2, self.fds.insert(2, fd.clone())));
                fd
            }
            Err(_) => return Err(format!("{other}: ambiguous redirect")),
        };
        if matches!((number, &fd), (0, Fd::Write(_)) | (1, Fd::Read(_))) {
            self.unsupported("using a descriptor against its direction");
        }
        saved.push((number, self.fds.insert(number, fd)));
        Ok(())
    }

    /// Starts the command, and gives this side's end of the pipe.
    pub(super) fn substitute_process(
        &mut self,
        kind: &ast::ProcessSubstitutionKind,
        subshell: &ast::SubshellCommand,
    ) -> Flow<Fd> {
        let (reader, writer) = Fd::pipe();
        let mut child = self.fork()?;
        let ours = match kind {
            ast::ProcessSubstitutionKind::Read => {
                child.fds.insert(1, writer);
                reader
            }
            ast::ProcessSubstitutionKind::Write => {
                child.fds.insert(0, reader);
                writer
            }
        };
        let list = subshell.list.clone();
        child.spawn(async move |child| child.run_last(&list).await);
        Ok(ours)
    }
}
