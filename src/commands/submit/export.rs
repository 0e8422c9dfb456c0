//! Which of the submitter's variables reach a job or step: `--export` and `--export-file`.

use crate::base::Env;
use crate::commands::Context;

const LOGIN_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// The items of a list, which quotes protect from its commas.
fn items(list: &str) -> Vec<&str> {
    let mut items = Vec::new();
    let mut start = 0;
    let mut quote = None;
    for (index, letter) in list.char_indices() {
        match (quote, letter) {
            (Some(open), _) if open == letter => quote = None,
            (None, '"' | '\'') => quote = Some(letter),
            (None, ',') => {
                items.push(&list[start..index]);
                start = index + 1;
            }
            _ => {}
        }
    }
    items.push(&list[start..]);
    items
}

/// Slurm's own variables always pass.
pub(super) fn select(env: &Env, list: Option<&str>) -> Env {
    let Some(list) = list else { return env.clone() };
    let named = items(list);
    let all = named.iter().any(|item| item.eq_ignore_ascii_case("all"));
    let passes = |name: &str| all || name.starts_with("SLURM") || named.contains(&name);
    let inherited = env
        .iter()
        .filter(|(name, _)| passes(name))
        .map(|(name, value)| (name.as_str(), value.as_str()));
    let given = named.iter().filter_map(|item| item.split_once('='));
    inherited
        .chain(given)
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

/// `NAME=value` entries, each ended by a null byte.
pub(super) fn from_file(bytes: &[u8]) -> Env {
    let text = String::from_utf8_lossy(bytes);
    text.split('\0')
        .filter_map(|entry| entry.split_once('='))
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

/// What a fresh login has. No profile is run for it.
pub(super) fn login(cx: &Context) -> Env {
    let user = cx.user.name.as_str();
    let home = cx
        .var("HOME")
        .map_or_else(|| format!("/home/{user}"), String::from);
    let shell = cx.var("SHELL").unwrap_or("/bin/bash");
    let variables = [
        ("HOME", &*home),
        ("LOGNAME", user),
        ("USER", user),
        ("SHELL", shell),
        ("PATH", LOGIN_PATH),
    ];
    variables
        .into_iter()
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}
