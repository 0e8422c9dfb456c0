//! How the shell reports what it assumes, and learns whether this run takes the opposite.

use super::assumptions::{Assumed, Assumption, OTHER_LINE, OTHER_VALUE};
use super::files::Node;
use super::programs::Role;
use super::shell::Shell;
use super::stream::Guess;

impl Shell {
    fn assumption(&self, kind: Assumed, subject: &str) -> Assumption {
        Assumption {
            kind,
            place: self.source.place.clone(),
            subject: subject.to_owned(),
        }
    }

    /// Notes an assumption without a warning, and says whether this run overturns it.
    pub fn is_overturned(&self, kind: Assumed, subject: &str) -> bool {
        self.world.assume(self.assumption(kind, subject))
    }

    /// The same with a warning.
    fn warn_unless_overturned(&self, kind: Assumed, subject: &str) -> bool {
        let assumption = self.assumption(kind, subject);
        self.warn(&assumption.statement());
        self.world.assume(assumption)
    }

    /// For a path of which nothing is known. It exists afterwards if the user has said so, or if
    /// this run overturns the assumption.
    pub fn assume(&self, kind: Assumed, path: &str) {
        let files = &self.world.files;
        let mut absolute = self.path(path);
        if kind == Assumed::NoMatch {
            absolute = absolute.replace('*', OTHER_VALUE).replace('?', "1");
        }
        if matches!(kind, Assumed::File | Assumed::Folder | Assumed::Sourced) {
            files.note_unseen_changes();
        }
        if kind == Assumed::Sourced {
            self.process.family.lacks_variables.set(true);
            self.world
                .findings
                .note_sourced(self.assumption(kind, path));
        }
        let is_promised = files.is_promised(&absolute);
        if !is_promised && !self.warn_unless_overturned(kind, path) {
            return;
        }
        match kind {
            Assumed::Sourced => {}
            Assumed::NoFolder | Assumed::Folder => files.put(&absolute, Node::Folder),
            _ if is_promised => files.put_unseen(&absolute, "\n"),
            _ => files.put_unseen(&absolute, OTHER_LINE),
        }
    }

    /// For a variable that is read and has no value. Slurm's own are known, and a name in small
    /// letters is the script's own unless a file that was sourced is missing.
    pub fn assume_unset(&self, name: &str) {
        let is_of_site = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && !name.starts_with("SLURM")
            && (!name.contains(char::is_lowercase) || self.world.findings.lacks_sourced_file());
        if is_of_site && self.is_in_job() {
            self.is_overturned(Assumed::Unset, name);
        }
    }

    /// For text that the script reads. Gives what to take in its place, if it rests on a guess that
    /// this run overturns.
    pub fn other_output(&self, guess: Guess) -> Option<&'static str> {
        let source = guess?;
        // What these print is meant for `eval`, and only sets variables.
        if Role::of(&source, &[]) == Role::SetUp {
            return None;
        }
        let kind = if self.world.files.is_unseen(&source) {
            Assumed::EmptyFile
        } else {
            Assumed::Output
        };
        self.warn_unless_overturned(kind, &source)
            .then_some(OTHER_LINE)
    }

    /// The same for `read`, which gets one line and then the end.
    pub fn other_line(&self, guess: Guess) -> Option<&'static str> {
        let line = self.other_output(guess)?;
        self.is_first(Assumed::Output).then_some(line)
    }

    fn is_first(&self, kind: Assumed) -> bool {
        self.world
            .with_assumptions(|all| all.is_first(self.process.pid, kind, &self.source.place))
    }

    /// The result of a test. No value that is tried can satisfy every test, so one whose words come
    /// from an overturned assumption can be overturned in its turn.
    pub fn tested(&self, words: &[&str], holds: bool) -> bool {
        let is_turned = self
            .world
            .with_assumptions(|all| all.is_test_affected(&self.source.place, words))
            && self.is_overturned(Assumed::Test, "")
            && self.is_first(Assumed::Test);
        holds != is_turned
    }

    /// The same for `(( text ))`, whose words are the values of its variables.
    pub fn tested_arithmetic(&self, text: &str, holds: bool) -> bool {
        let words: Vec<&str> = text
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
            .map(|word| self.vars.text(word).unwrap_or(word))
            .collect();
        self.tested(&words, holds)
    }
}
