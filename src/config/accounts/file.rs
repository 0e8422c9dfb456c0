//! `sacctmgr.txt`: one `sacctmgr` command a line, or the lines of `sacctmgr dump`, or both.

use super::Accounts;
use super::error::{AccountError, Wording};
use super::load::{DumpLine, Loader};
use crate::base::InputError;
use crate::release::Release;

/// A line may be written as it would be typed, with these.
const SKIPPED_WORDS: [&str; 5] = ["sacctmgr", "-i", "--immediate", "-Q", "--quiet"];

impl Accounts {
    pub fn from_commands(text: &str) -> Result<Self, InputError> {
        let mut accounts = Self::default();
        let mut loader = Loader::default();
        for (number, line) in (1..).zip(text.lines()) {
            let done = if let Some(line) = DumpLine::parse(line) {
                loader.read(&mut accounts, number, &line)
            } else {
                let mut words = shlex::split(line)
                    .ok_or_else(|| InputError::new("unclosed quote").at_line(number))?;
                words.retain(|word| !SKIPPED_WORDS.contains(&word.as_str()));
                if words.is_empty() {
                    continue;
                }
                loader.run(&mut accounts, &words)
            };
            if let Err(error) = done
                && !error.is_repetition()
            {
                return Err(bad_line(&error).at_line(number));
            }
        }
        let changes = loader
            .finish(&mut accounts)
            .map_err(|(number, error)| bad_line(&error).at_line(number))?;
        for notice in changes.iter().flat_map(|change| change.notices()) {
            accounts.warnings.push(format!("sacctmgr: {notice}"));
        }
        Ok(accounts)
    }
}

fn bad_line(error: &AccountError) -> InputError {
    let text = error.text(Wording {
        cluster: "cluster",
        release: Release::default(),
    });
    let cause = text.lines().next().unwrap_or_default().trim();
    InputError::new(format!("sacctmgr: {cause}"))
        .with_fix("write one command a line, such as `add qos high Priority=100`")
}
