//! Brace expansion.

use itertools::Itertools;

use crate::script::limits;
use crate::script::syntax::{Lexer, Quotes};

/// `None` if there would be too many words.
pub fn expand(word: &str) -> Option<Vec<String>> {
    if !word.contains(',') && !word.contains("..") {
        return Some(vec![word.to_owned()]);
    }
    let free = unquoted(word);
    let openers: Vec<usize> = free.iter().positions(|(_, c)| *c == '{').collect();
    if openers.len() > limits::BLOCKS {
        return None;
    }
    let first = openers
        .into_iter()
        .find_map(|opener| marks(word, &free[opener..]));
    let Some(marks @ [open, .., close]) = first.as_deref() else {
        return Some(vec![word.to_owned()]);
    };
    let mut members = Vec::new();
    if marks.len() > 2 {
        for (before, after) in marks.iter().tuple_windows() {
            members.extend(expand(&word[before + 1..*after])?);
            bounded(members.len(), word)?;
        }
    } else {
        let literal = || Some(vec![word[*open..=*close].to_owned()]);
        members = sequence(&word[open + 1..*close]).unwrap_or_else(literal)?;
    }
    let endings = expand(&word[close + 1..])?;
    bounded(members.len().saturating_mul(endings.len()), word)?;
    let words = members.iter().cartesian_product(&endings);
    Some(
        words
            .map(|(member, ending)| format!("{}{member}{ending}", &word[..*open]))
            .collect(),
    )
}

fn bounded(count: usize, word: &str) -> Option<()> {
    (count <= limits::WORDS && count.saturating_mul(word.len()) <= limits::WORD).then_some(())
}

/// Where the brace that `free` starts with, its commas and its closing brace are. Only a brace after a comma or
/// `..` closes it.
fn marks(word: &str, free: &[(usize, char)]) -> Option<Vec<usize>> {
    let (open, _) = *free.first()?;
    if open == 0 && word.starts_with("{}") {
        return None;
    }
    let mut marks = vec![open];
    let mut depth = 0_usize;
    let mut may_close = false;
    for &(at, c) in &free[1..] {
        match c {
            '{' => depth += 1,
            '}' if depth == 0 && may_close => {
                marks.push(at);
                return Some(marks);
            }
            '}' => depth = depth.saturating_sub(1),
            ',' if depth == 0 => {
                marks.push(at);
                may_close = true;
            }
            '.' if depth == 0 => {
                may_close |= word[at..].starts_with("..") && !word[at..].starts_with("..}")
            }
            _ => {}
        }
    }
    None
}

/// The characters that are outside quotes and substitutions.
fn unquoted(word: &str) -> Vec<(usize, char)> {
    let mut lexer = Lexer::new(word);
    let mut free = Vec::new();
    while let Ok(enclosed) = lexer.enclosed(Quotes::All) {
        if enclosed.is_none() {
            let at = word.len() - lexer.rest().len();
            let Some(c) = lexer.next_char() else {
                break;
            };
            free.push((at, c));
        }
    }
    free
}

/// `None` if the text is not a sequence such as `1..9..2`, and `Some(None)` if it is too long a one.
fn sequence(text: &str) -> Option<Option<Vec<String>>> {
    let (first, last, step) = match text.splitn(4, "..").collect::<Vec<_>>()[..] {
        [first, last] => (first, last, 1),
        [first, last, step] => (first, last, step.parse::<i64>().ok()?.unsigned_abs().max(1)),
        _ => return None,
    };
    let letter = |text: &str| {
        text.parse::<char>()
            .ok()
            .filter(char::is_ascii_alphabetic)
            .map(|c| c as i64)
    };
    let letters = letter(first).zip(letter(last));
    let (from, to) = letters.or_else(|| first.parse().ok().zip(last.parse().ok()))?;
    let is_padded = |text: &str| {
        let digits = text.trim_start_matches('-');
        digits.starts_with('0') && digits.len() > 1
    };
    let width = if is_padded(first) || is_padded(last) {
        first.len().max(last.len())
    } else {
        0
    };
    let member = |index: u64| {
        let value = if from <= to {
            from.wrapping_add_unsigned(index * step)
        } else {
            from.wrapping_sub_unsigned(index * step)
        };
        if letters.is_some() {
            char::from(value as u8).to_string()
        } else {
            format!("{value:0width$}")
        }
    };
    let steps = from.abs_diff(to) / step;
    Some(
        (steps < (limits::WORDS.min(limits::WORD / width.max(1))) as u64)
            .then(|| (0..=steps).map(member).collect()),
    )
}
