//! What the first line of a script says of its language.

use crate::script::programs::last_part;

/// A shell comes with the options that the line gives it.
pub enum Language<'a> {
    Bash(Vec<String>),
    /// A shell that is near enough to bash to be read as it, but that differs in details.
    Kindred(&'a str, Vec<String>),
    Other(&'a str),
}

pub fn language(text: &str) -> Language<'_> {
    let Some(line) = text.lines().next().and_then(|line| line.strip_prefix("#!")) else {
        if text.contains('\0') {
            return Language::Other("a binary");
        }
        return Language::Bash(Vec::new());
    };
    let mut words = line
        .split_whitespace()
        .skip_while(|word| last_part(word) == "env" || *word == "-S");
    let name = last_part(words.next().unwrap_or_default());
    let options = words.map(str::to_owned).collect();
    match name {
        "bash" | "sh" | "dash" => Language::Bash(options),
        "ksh" | "zsh" => Language::Kindred(name, options),
        _ => Language::Other(name),
    }
}
