//! `sacctmgr.txt`: one `sacctmgr` command a line.

use super::Accounts;
use super::change::AccountChange;
use super::error::{AccountError, Wording};
use crate::base::InputError;
use crate::release::Release;

/// A line may be written as it would be typed, with these.
const SKIPPED_WORDS: [&str; 5] = ["sacctmgr", "-i", "--immediate", "-Q", "--quiet"];

impl Accounts {
    pub fn from_commands(text: &str) -> Result<Self, InputError> {
        let mut accounts = Self::default();
        for (number, line) in (1..).zip(text.lines()) {
            let mut words = shlex::split(line)
                .ok_or_else(|| InputError::new("unclosed quote").at_line(number))?;
            words.retain(|word| !SKIPPED_WORDS.contains(&word.as_str()));
            if !words.is_empty()
                && let Err(error) = accounts.run(&words)
                && !error.is_repetition()
            {
                return Err(bad_line(&error).at_line(number));
            }
        }
        accounts.settle();
        Ok(accounts)
    }

    fn run(&mut self, words: &[String]) -> Result<(), AccountError> {
        let change = AccountChange::parse(words)?;
        self.apply_in_place(&change)?;
        for notice in change.notices() {
            self.warnings.push(format!("sacctmgr: {notice}"));
        }
        Ok(())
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
