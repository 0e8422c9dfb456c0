//! Reads the lines of `sacctmgr dump` as the commands that would bring about what they describe.

use super::change::AccountChange;
use super::error::AccountError;
use super::{Accounts, ROOT};

/// Applies the lines of a dump one by one. It adds what is new, changes what is there, and leaves the rest.
#[derive(Default)]
pub(super) struct Loader {
    parent: Option<String>,
    /// Commands that may name something which a later line adds, each with its line's number.
    deferred: Vec<(usize, Vec<String>)>,
    made: Vec<AccountChange>,
}

/// A line such as `User - 'ann':Fairshare=2`.
pub(super) struct DumpLine<'a> {
    kind: Kind,
    name: &'a str,
    settings: Vec<(&'a str, &'a str)>,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(ascii_case_insensitive)]
enum Kind {
    Qos,
    Cluster,
    Parent,
    Account,
    User,
}

impl<'a> DumpLine<'a> {
    pub(super) fn parse(line: &'a str) -> Option<Self> {
        let (kind, rest) = line.split_once('-')?;
        let kind = kind.trim().parse().ok()?;
        let unquoted = |text: &'a str| text.trim().trim_matches(['\'', '"']);
        let mut fields = fields(rest).into_iter();
        let name = unquoted(fields.next()?);
        let pairs = fields.map(|field| field.split_once('=').unwrap_or((field, "")));
        Some(Self {
            kind,
            name,
            settings: pairs
                .map(|(key, value)| (key.trim(), unquoted(value)))
                .collect(),
        })
    }
}

/// Splits at each colon that is neither within quotes nor part of a type such as `gres/gpu:a100`.
fn fields(text: &str) -> Vec<&str> {
    let mut fields = Vec::new();
    let mut start = 0;
    let mut quote = None;
    for (at, letter) in text.char_indices() {
        let word = || {
            text[start..at]
                .rsplit(['=', ','])
                .next()
                .unwrap_or_default()
        };
        match letter {
            '\'' | '"' if quote == Some(letter) => quote = None,
            '\'' | '"' if quote.is_none() => quote = Some(letter),
            ':' if quote.is_none() && !word().starts_with("gres/") => {
                fields.push(&text[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    fields.push(&text[start..]);
    fields.retain(|field| !field.trim().is_empty());
    fields
}

fn words(start: &[&str], rest: &[String]) -> Vec<String> {
    let start = start.iter().map(|&word| word.into());
    start.chain(rest.iter().cloned()).collect()
}

impl Loader {
    pub(super) fn read(
        &mut self,
        all: &mut Accounts,
        number: usize,
        line: &DumpLine,
    ) -> Result<(), AccountError> {
        let name = format!("name={}", line.name);
        let parent = self.parent.as_deref().unwrap_or(ROOT);
        let mut partition = "partition=".to_owned();
        let mut settings = Vec::new();
        for &(key, value) in &line.settings {
            let setting = format!("{key}={value}");
            let mut defer = |command: &[&str]| self.deferred.push((number, words(command, &[])));
            match key.to_ascii_lowercase().as_str() {
                "partition" => partition = setting,
                "coordinator" => defer(&["add", "coordinator", &name, &format!("account={value}")]),
                "defaultaccount" => defer(&["modify", "user", &name, "set", &setting]),
                "preempt" => defer(&["modify", "qos", &name, "set", &setting]),
                "preemptexempttime" => settings.push(format!("{key}=0:{value}")),
                _ => settings.push(setting),
            }
        }
        let account = format!("account={parent}");
        let subject = match line.kind {
            Kind::Parent => {
                let parent = all
                    .account(line.name)
                    .ok_or_else(|| AccountError::NoSuchParent(line.name.into()))?;
                self.parent = Some(parent.name.clone());
                return Ok(());
            }
            Kind::Cluster => vec!["account", ROOT],
            Kind::Qos => vec!["qos", &name],
            Kind::Account => {
                settings.push(format!("parent={parent}"));
                vec!["account", &name]
            }
            Kind::User => vec!["user", &name, &account, &partition],
        };
        match self.run(all, &words(&[&["add"], &subject[..]].concat(), &settings)) {
            Err(error) if error.is_repetition() && settings.is_empty() => Ok(()),
            Err(error) if error.is_repetition() => self.run(
                all,
                &words(&[&["modify"], &subject[..], &["set"]].concat(), &settings),
            ),
            result => result,
        }
    }

    /// Applies a command, which may leave `all` unsettled.
    pub(super) fn run(&mut self, all: &mut Accounts, words: &[String]) -> Result<(), AccountError> {
        let change = AccountChange::parse(words)?;
        all.apply_in_place(&change)?;
        self.made.push(change);
        Ok(())
    }

    /// Gives the changes that were made, or else the number of the line that failed.
    pub(super) fn finish(
        mut self,
        all: &mut Accounts,
    ) -> Result<Vec<AccountChange>, (usize, AccountError)> {
        for (number, words) in std::mem::take(&mut self.deferred) {
            self.run(all, &words).map_err(|error| (number, error))?;
        }
        all.settle();
        Ok(self.made)
    }
}

impl Accounts {
    /// The changes that `sacctmgr load` makes for a file, or else the line that it cannot apply.
    pub fn changes_to_load(&self, text: &str) -> Result<Vec<AccountChange>, (usize, AccountError)> {
        let mut all = self.clone();
        let mut loader = Loader::default();
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let line =
                DumpLine::parse(line).ok_or((number, AccountError::InvalidKeyword(line.into())))?;
            loader
                .read(&mut all, number, &line)
                .map_err(|error| (number, error))?;
        }
        loader.finish(&mut all)
    }
}
