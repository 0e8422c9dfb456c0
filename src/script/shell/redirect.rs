//! Redirections, here-documents and process substitution.

use brush_parser::ast::{
    self, IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect,
};

use super::{Flow, Shell};
use crate::script::files::Node;
use crate::script::stream::{Buffer, Fd};

/// What was open before, for [`Shell::restore`].
pub type Saved = Vec<(i32, Option<Fd>)>;

impl Shell {
    /// False, after the shell's complaint, if one fails.
    pub(super) async fn redirect(
        &mut self,
        redirects: Vec<&IoRedirect>,
        saved: &mut Saved,
    ) -> Flow<bool> {
        for redirect in redirects {
            match Box::pin(self.resolve(redirect)).await? {
                Ok((numbers, fd)) => saved.extend(
                    numbers
                        .into_iter()
                        .map(|n| (n, self.fds.insert(n, fd.clone()))),
                ),
                Err(message) => {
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

    /// The descriptors that a redirection sets, and what to.
    async fn resolve(&mut self, redirect: &IoRedirect) -> Flow<Result<(Vec<i32>, Fd), String>> {
        let holding = |number: &Option<i32>, text| {
            Ok((
                vec![number.unwrap_or(0)],
                Fd::reading(Buffer::holding(text)),
            ))
        };
        Ok(match redirect {
            IoRedirect::HereString(number, word) => {
                holding(number, self.expand_text(&word.value).await? + "\n")
            }
            IoRedirect::HereDocument(number, document) if document.requires_expansion => {
                holding(number, self.expand_document(&document.doc.value).await?)
            }
            IoRedirect::HereDocument(number, document) => {
                holding(number, document.doc.value.clone())
            }
            IoRedirect::OutputAndError(word, append) => {
                let path = self.expand_text(&word.value).await?;
                self.open_for_writing(&path, *append)
                    .map(|fd| (vec![1, 2], fd))
            }
            IoRedirect::File(number, kind, target) => {
                let reads = matches!(kind, Kind::Read | Kind::ReadAndWrite | Kind::DuplicateInput);
                let mut numbers = vec![number.unwrap_or(i32::from(!reads))];
                let fd = match target {
                    Target::Fd(other) => Ok(self.fd(*other)),
                    Target::ProcessSubstitution(kind, subshell) => {
                        Ok(self.substitute_process(kind, subshell)?)
                    }
                    Target::Filename(word) => match self.expand_text(&word.value).await? {
                        path if reads => self.open_or_assume(&path),
                        path => self.open_for_writing(&path, matches!(kind, Kind::Append)),
                    },
                    Target::Duplicate(word) => match self.expand_text(&word.value).await? {
                        text if text == "-" => Ok(Fd::Null),
                        text if text.parse::<i32>().is_ok() => self
                            .device(&format!("/dev/fd/{text}"))
                            .ok_or(format!("{text}: Bad file descriptor")),
                        path => {
                            numbers.push(2);
                            self.open_for_writing(&path, false)
                        }
                    },
                };
                fd.map(|fd| (numbers, fd))
            }
        })
    }

    /// Starts the command, and gives this side's end of the pipe.
    pub(super) fn substitute_process(
        &self,
        kind: &ast::ProcessSubstitutionKind,
        subshell: &ast::SubshellCommand,
    ) -> Flow<Fd> {
        let ((reader, writer), mut child, list) = (Fd::pipe(), self.fork()?, subshell.list.clone());
        let (ours, theirs) = match kind {
            ast::ProcessSubstitutionKind::Read => (reader, (1, writer)),
            ast::ProcessSubstitutionKind::Write => (writer, (0, reader)),
        };
        child.fds.extend([theirs]);
        child.spawn(async move |child| child.run_last(&list).await);
        Ok(ours)
    }

    fn device(&self, path: &str) -> Option<Fd> {
        match path.strip_prefix("/dev/")? {
            "null" => Some(Fd::Null),
            "stdin" => Some(self.fd(0)),
            "stdout" | "tty" => Some(self.fd(1)),
            "stderr" => Some(self.fd(2)),
            other => {
                let number = other.strip_prefix("fd/")?.parse().ok()?;
                (number < 3 || self.fds.contains_key(&number)).then(|| self.fd(number))
            }
        }
    }

    /// The error names the path, and says what is wrong with it.
    pub fn open_for_reading(&self, path: &str) -> Result<Fd, String> {
        self.look();
        match self
            .device(path)
            .ok_or_else(|| self.world.files.look_up(&self.path(path)))
        {
            Ok(fd) => Ok(fd),
            Err(Some(Node::File(buffer))) => Ok(Fd::reading(buffer)),
            Err(Some(Node::Folder)) if !path.is_empty() => Err(format!("{path}: Is a directory")),
            Err(_) => Err(format!("{path}: No such file or directory")),
        }
    }

    /// Whether a job names a file that may well exist on the real cluster.
    pub fn is_unknown(&self, path: &str) -> bool {
        self.is_in_job()
            && self.device(path).is_none()
            && self.world.files.look_up(&self.path(path)).is_none()
    }

    pub fn open_or_assume(&self, path: &str) -> Result<Fd, String> {
        if self.is_unknown(path) {
            self.warn(&format!(
                "`{path}` was not found here, and is assumed to be empty"
            ));
            return Ok(Fd::Null);
        }
        self.open_for_reading(path)
    }

    pub fn open_for_writing(&self, path: &str, append: bool) -> Result<Fd, String> {
        let absolute = self.path(path);
        match self.device(path) {
            Some(fd) => Ok(fd),
            None if path.is_empty() => Err(": No such file or directory".into()),
            None if self.world.files.is_folder(&absolute) => Err(format!("{path}: Is a directory")),
            None => Ok(Fd::writing(
                self.world.files.create(&absolute, append),
                None,
            )),
        }
    }
}
