//! `getopts`.

use super::{MISUSED, or_failed};
use crate::script::shell::{Flow, Shell};

pub fn getopts(shell: &mut Shell, args: &[String]) -> Flow {
    let [spec, name, given @ ..] = args else {
        return Ok(MISUSED);
    };
    let words = if given.is_empty() {
        shell.args.clone()
    } else {
        given.into()
    };
    let found = next_option(shell, spec, &words);
    let status = u8::from(found.is_none());
    let (letter, argument) = found.unwrap_or(('?', None));
    match argument {
        Some(text) => shell.vars.set("OPTARG", text),
        None => shell.vars.edit("OPTARG").value = Default::default(),
    }
    or_failed(shell.assign(name, None, letter.into()).map(|()| status))
}

/// The option's letter, or the sign for an error, and what goes into OPTARG.
fn next_option(shell: &mut Shell, spec: &str, words: &[String]) -> Option<(char, Option<String>)> {
    let index = shell.vars.text("OPTIND").and_then(|text| text.parse().ok());
    let mut index = index.unwrap_or(1_usize).clamp(1, words.len() + 1);
    let word = words.get(index - 1).map_or("", String::as_str);
    let read = std::mem::take(&mut shell.option_letters_read);
    let mut letters = match word.strip_prefix('-') {
        Some(cluster) if word != "--" => cluster.chars(),
        _ => "".chars(),
    };
    let Some(letter) = letters.nth(read) else {
        index += usize::from(word == "--");
        shell.vars.set("OPTIND", index.to_string());
        return None;
    };
    let is_known = letter != ':' && spec.contains(letter);
    let takes_value = is_known && spec.contains(&format!("{letter}:"));
    let rest = letters.as_str();
    let mut value = None;
    if rest.is_empty() {
        index += 1;
        if takes_value {
            value = words.get(index - 1).cloned();
            index += usize::from(value.is_some());
        }
    } else if takes_value {
        index += 1;
        value = Some(rest.to_owned());
    } else {
        shell.option_letters_read = read + 1;
    }
    shell.vars.set("OPTIND", index.to_string());
    let (sign, problem) = match value {
        _ if !is_known => ('?', "illegal option"),
        None if takes_value => (':', "option requires an argument"),
        _ => return Some((letter, value)),
    };
    if spec.starts_with(':') {
        return Some((sign, Some(letter.into())));
    }
    if shell.vars.text("OPTERR") != Some("0") {
        shell.error(&format!("{}: {problem} -- {letter}", shell.name));
    }
    Some(('?', None))
}
