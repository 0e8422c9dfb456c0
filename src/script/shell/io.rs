//! Reading, writing, and what the shell tells the user about a script.

use super::{Flow, Jump, Shell};
use crate::base::{InputError, Signal};
use crate::script::limits;
use crate::script::stream::Fd;
use crate::script::syntax::regex::Inexact;

const REMEDY: &str = "write that line another way, or run the script for real with `dryrack exec`";

impl Shell {
    pub fn fd(&self, number: i32) -> Fd {
        self.fds.get(&number).cloned().unwrap_or_default()
    }

    pub fn write_to(&self, fd: &Fd, text: &str) {
        let written = &self.world.written;
        written.set(written.get() + text.len());
        if written.get() > limits::WRITTEN {
            let limit = limits::WRITTEN >> 20;
            let _ = self.give_up::<()>(&format!("more than the limit of {limit} MiB was written"));
        }
        if self.process.exit().is_none() && !text.is_empty() && !fd.write(text) {
            if self.process.ignored.borrow().contains(&Signal::PIPE) {
                self.unsupported("writing to a closed pipe while SIGPIPE is ignored");
            }
            self.world.signal(&self.process, Signal::PIPE);
        }
    }

    pub fn write(&self, text: &str) {
        self.write_to(&self.fd(1), text);
    }

    pub fn print(&self, line: &str) {
        self.write(&format!("{line}\n"));
    }

    pub fn error(&self, line: &str) {
        self.write_to(&self.fd(2), &format!("{line}\n"));
    }

    /// An error in the shell's own name.
    pub fn complain(&self, message: &str) {
        let line = self.source.place.line;
        self.error(&format!("{}: line {line}: {message}", self.name));
    }

    /// The same for an error that ends the commands of this line.
    pub fn abandon<T>(&self, message: &str) -> Flow<T> {
        self.complain(message);
        Err(Jump::Abandon)
    }

    /// Reads on behalf of a tool, whose own output then rests on whatever its input does.
    pub async fn read(&mut self, fd: &Fd, delimiter: Option<char>) -> String {
        let text = fd.read_until(delimiter).await;
        if let Some(program) = fd.guess() {
            self.fd(1).lacks_output_of(&program);
            self.guess = Some(program);
        }
        text
    }

    /// The next line without its newline, or `None` at the end.
    pub async fn read_line(&mut self, fd: &Fd) -> Option<String> {
        let line = self.read(fd, Some('\n')).await;
        (!line.is_empty()).then(|| line.trim_end_matches('\n').to_owned())
    }

    /// For an ordinary assumption of a dry run.
    pub fn warn(&self, message: &str) {
        self.world
            .warn(&self.process.link, &self.source.place, message);
    }

    /// For what the shell cannot follow exactly. The run then has no verdict.
    pub fn doubt(&self, what: &str, remedy: &str) {
        self.world
            .doubt(&self.process.link, &self.source.place, what, remedy);
    }

    /// A doubt about something that bash has and this shell lacks.
    pub fn unsupported(&self, what: &str) {
        self.doubt(&format!("{what} is not emulated"), REMEDY);
    }

    /// The result of matching a pattern, or else a doubt and no match.
    pub fn matched<T: Default>(&self, result: Result<T, Inexact>) -> T {
        result.unwrap_or_else(|why| {
            self.unsupported(&format!("matching with {why}"));
            T::default()
        })
    }

    /// For a command that only reports, such as `ulimit -a`, and whose report cannot be emulated. That is no doubt
    /// while it merely goes to a file of a job, and becomes one when that file is read.
    pub fn omit_output(&self, command: &str) {
        let fd = self.fd(1);
        let Some(buffer) = fd.buffer() else {
            return;
        };
        if fd.is_pipe() || !self.is_in_job() {
            self.unsupported(&format!("the output of `{command}`"));
        } else {
            buffer
                .flaw
                .replace(Some(format!("the output of `{command}`")));
            self.warn(&format!("the output of `{command}` is left out"));
        }
    }

    /// Files and variables hold text, so any other bytes are a doubt.
    pub fn text_of(&self, bytes: Vec<u8>) -> String {
        String::from_utf8(bytes).unwrap_or_else(|error| {
            self.unsupported("text that is not UTF-8");
            String::from_utf8_lossy(error.as_bytes()).into_owned()
        })
    }

    /// Called where the flow turns on the last status.
    pub(super) fn warn_of_status(&mut self) {
        if let Some(program) = self.guess.take() {
            let status = self.status;
            self.warn(&format!(
                "this depends on `{program}`, which is not run: status {status} is assumed"
            ));
        }
    }

    /// Ends the whole run as bad input.
    pub fn give_up<T>(&self, cause: &str) -> Flow<T> {
        self.world
            .give_up(&self.source.place, InputError::new(cause));
        Err(Jump::Exit(2))
    }

    pub fn bounded(&self, length: usize) -> Flow<()> {
        if length > limits::WORD {
            let limit = limits::WORD >> 20;
            return self.give_up(&format!("a value has grown past the limit of {limit} MiB"));
        }
        Ok(())
    }
}
