//! Brace expansion. The parser's own loses the zeros of `{01..10}`.

use crate::script::limits;

/// `None` if there would be too many words.
pub fn expand(word: &str) -> Option<Vec<String>> {
    if unquoted(word).iter().filter(|(_, c)| *c == '{').count() > limits::BLOCKS {
        return None;
    }
    let (mut done, mut left, mut bytes) = (Vec::new(), vec![word.to_owned()], 0);
    while let Some(word) = left.pop() {
        let Some((start, end, members)) = first_braces(&word) else {
            done.push(word);
            continue;
        };
        let members = members?;
        bytes += members.len() * word.len();
        if done.len() + left.len() + members.len() > limits::WORDS || bytes > limits::WORD {
            return None;
        }
        left.extend(
            members
                .iter()
                .rev()
                .map(|member| format!("{}{member}{}", &word[..start], &word[end + 1..])),
        );
    }
    Some(done)
}

/// Where the first braces that expand open and close, and their members if they are not too many.
fn first_braces(word: &str) -> Option<(usize, usize, Option<Vec<String>>)> {
    let (mut open, mut found) = (Vec::<Vec<usize>>::new(), None);
    for (at, c) in unquoted(word) {
        match (c, open.last_mut()) {
            ('{', _) => open.push(vec![at]),
            (',', Some(marks)) => marks.push(at),
            ('}', Some(marks)) => {
                marks.push(at);
                let parts: Vec<String> = marks
                    .windows(2)
                    .map(|pair| word[pair[0] + 1..pair[1]].to_owned())
                    .collect();
                let members = if parts.len() > 1 {
                    Some(Some(parts))
                } else {
                    sequence(&parts[0])
                };
                found = members.map(|members| (marks[0], at, members)).or(found);
                open.pop();
                if open.is_empty() && found.is_some() {
                    break;
                }
            }
            _ => {}
        }
    }
    found
}

/// The characters that are outside quotes and substitutions.
fn unquoted(word: &str) -> Vec<(usize, char)> {
    let (mut closers, mut free, mut previous) = (Vec::new(), Vec::new(), ' ');
    let mut chars = word.char_indices();
    while let Some((at, c)) = chars.next() {
        match (c, closers.last().copied()) {
            (_, Some(closer)) if c == closer => drop(closers.pop()),
            (_, Some('\'')) => {}
            ('\\', _) => drop(chars.next()),
            ('{', inside) if previous == '$' || inside == Some('}') => closers.push('}'),
            ('(', inside) if previous == '$' || inside == Some(')') => closers.push(')'),
            ('\'', Some('"')) => {}
            ('\'' | '"' | '`', _) => closers.push(c),
            (_, None) => free.push((at, c)),
            _ => {}
        }
        previous = c;
    }
    free
}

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
    let is_padded = |text: &str| text.trim_start_matches('-').starts_with('0') && text.len() > 1;
    let width = if is_padded(first) || is_padded(last) {
        first.len().max(last.len()).min(64)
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
    Some((steps < limits::WORDS as u64).then(|| (0..=steps).map(member).collect()))
}
