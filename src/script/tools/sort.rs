//! `sort` and `uniq`.

use std::cmp::Ordering;

use itertools::Itertools;

use super::input::{lines, read_lines};
use super::{Flags, Ran, print_all};
use crate::script::shell::Shell;
use crate::script::syntax::cursor::{eat, take_while};
use crate::script::syntax::format::leading_real;

const BLANKS: [char; 2] = [' ', '\t'];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Text,
    Numeric,
    General,
    Version,
}

struct Key {
    /// Fields count from 1.
    first: usize,
    last: usize,
    order: Order,
    is_reversed: bool,
}

impl Key {
    /// A key with no letters of its own takes the global ones.
    fn parse(text: &str, global: &str) -> Option<Self> {
        let (mut letters, fields): (String, String) =
            text.chars().partition(char::is_ascii_alphabetic);
        if letters.is_empty() {
            letters = global.to_owned();
        }
        let (first, last) = match fields.split_once(',') {
            Some((first, last)) => (first.parse().ok()?, last.parse().ok()?),
            None => (fields.parse().ok()?, usize::MAX),
        };
        let order = match letters.replace('r', "").as_str() {
            "" => Order::Text,
            "n" => Order::Numeric,
            "g" => Order::General,
            "V" => Order::Version,
            _ => return None,
        };
        (first > 0 && last >= first).then_some(Self {
            first,
            last,
            order,
            is_reversed: letters.contains('r'),
        })
    }

    /// With no separator, the blanks before a field are part of it.
    fn of<'a>(&self, line: &'a str, separator: Option<&str>) -> &'a str {
        let end_of = |count: usize| {
            let mut rest = line;
            for index in 0..count {
                if rest.is_empty() {
                    break;
                }
                if let Some(separator) = separator {
                    rest = &rest[usize::from(index > 0)..];
                    rest = &rest[rest.find(separator).unwrap_or(rest.len())..];
                } else {
                    rest = rest.trim_start_matches(BLANKS);
                    rest = rest.trim_start_matches(|c| !BLANKS.contains(&c));
                }
            }
            line.len() - rest.len()
        };
        let start = end_of(self.first - 1) + usize::from(separator.is_some() && self.first > 1);
        line.get(start..end_of(self.last)).unwrap_or_default()
    }

    fn compare(&self, left: &str, right: &str) -> Ordering {
        let order = match self.order {
            Order::Text => left.cmp(right),
            Order::Numeric => compare_decimals(left, right),
            Order::General => general(left)
                .partial_cmp(&general(right))
                .unwrap_or(Ordering::Equal),
            Order::Version => compare_versions(left, right),
        };
        if self.is_reversed {
            order.reverse()
        } else {
            order
        }
    }
}

/// `-n` reads digits of any length, and no exponent or `+`.
fn compare_decimals(left: &str, right: &str) -> Ordering {
    fn decimal(text: &str) -> (bool, (usize, &str, &str)) {
        let mut rest = text.trim_start_matches(BLANKS);
        let has_minus = eat(&mut rest, "-");
        let whole = take_while(&mut rest, |c| c.is_ascii_digit()).trim_start_matches('0');
        let mut fraction = "";
        if eat(&mut rest, ".") {
            fraction = take_while(&mut rest, |c| c.is_ascii_digit()).trim_end_matches('0');
        }
        let is_zero = whole.is_empty() && fraction.is_empty();
        (has_minus && !is_zero, (whole.len(), whole, fraction))
    }
    match (decimal(left), decimal(right)) {
        ((false, left), (false, right)) => left.cmp(&right),
        ((true, left), (true, right)) => right.cmp(&left),
        ((left, _), (right, _)) => right.cmp(&left),
    }
}

/// What is not a number comes first.
fn general(text: &str) -> Option<f64> {
    leading_real(text.trim_start()).parse().ok()
}

/// As the manual of coreutils has it: names with a leading dot come first, and suffixes such as `.tar.gz` count last.
fn compare_versions(left: &str, right: &str) -> Ordering {
    let rank = |text: &str| match text {
        "" => 0,
        "." => 1,
        ".." => 2,
        _ if text.starts_with('.') => 3,
        _ => 4,
    };
    rank(left)
        .cmp(&rank(right))
        .then_with(|| compare_runs(without_suffix(left), without_suffix(right)))
        .then_with(|| compare_runs(left, right))
}

fn without_suffix(mut name: &str) -> &str {
    while let Some((stem, suffix)) = name.rsplit_once('.')
        && !stem.is_empty()
        && suffix.starts_with(|c: char| c.is_ascii_alphabetic() || c == '~')
        && suffix
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '~')
    {
        name = stem;
    }
    name
}

/// Runs of digits compare as numbers. In the text between them, `~` comes before the end, and letters before signs.
fn compare_runs(mut left: &str, mut right: &str) -> Ordering {
    fn next_runs<'a>(rest: &mut &'a str) -> (Vec<i32>, usize, &'a str) {
        let weight = |byte: u8| match byte {
            b'~' => -1,
            _ if byte.is_ascii_alphabetic() => i32::from(byte),
            _ => i32::from(byte) + 256,
        };
        let text = take_while(rest, |c| !c.is_ascii_digit());
        let weights = text.bytes().map(weight).chain([0]).collect();
        let digits = take_while(rest, |c| c.is_ascii_digit()).trim_start_matches('0');
        (weights, digits.len(), digits)
    }
    let mut order = Ordering::Equal;
    while order.is_eq() && !(left.is_empty() && right.is_empty()) {
        order = next_runs(&mut left).cmp(&next_runs(&mut right));
    }
    order
}

pub async fn sort(shell: &mut Shell, args: &[String]) -> Ran {
    let spec = "g/general-numeric-sort n/numeric-sort r/reverse s/stable u/unique V/version-sort \
                k/key= t/field-separator=";
    let flags = Flags::parse(args, spec)?;
    let global: String = "gnrV".chars().filter(|letter| flags.has(*letter)).collect();
    let mut texts = flags.values('k').collect_vec();
    if texts.is_empty() {
        texts.push("1");
    }
    let keys: Option<Vec<Key>> = texts.iter().map(|text| Key::parse(text, &global)).collect();
    let keys = keys.ok_or("these keys")?;
    let separator = flags.value('t');
    if separator.is_some_and(|separator| separator.len() != 1) {
        return Err("this separator".into());
    }
    let (text, status) = read_lines(shell, "sort", &flags.operands).await;
    if status != 0 {
        return Ok(2);
    }
    if keys.iter().any(|key| key.order == Order::General) {
        let lower = text.to_lowercase();
        if ["0x", "inf", "nan"]
            .iter()
            .any(|number| lower.contains(number))
        {
            return Err("-g and numbers that are not decimal".into());
        }
    }
    // The first key in which two lines differ, and how.
    let deciding = |a: &str, b: &str| {
        let mut orders = keys
            .iter()
            .map(|key| (key, key.compare(key.of(a, separator), key.of(b, separator))));
        orders.find(|(_, order)| order.is_ne())
    };
    let is_stable = flags.has_any("su");
    let mut sorted = lines(&text).collect_vec();
    sorted.sort_by(|a, b| match deciding(a, b) {
        Some((_, order)) => order,
        None if is_stable => Ordering::Equal,
        None if flags.has('r') => b.cmp(a),
        None => a.cmp(b),
    });
    if flags.has('u') {
        sorted.dedup_by(|a, b| deciding(a, b).is_none());
    }
    let by_text = sorted
        .iter()
        .tuple_windows()
        .filter_map(|(a, b)| match deciding(a, b) {
            Some((key, _)) if key.order == Order::Text => {
                Some((key.of(a, separator), key.of(b, separator)))
            }
            None if !is_stable => Some((*a, *b)),
            _ => None,
        });
    shell.check_order(by_text);
    print_all(shell, sorted);
    Ok(0)
}

pub async fn uniq(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::parse(args, "c/count d/repeated u/unique")?;
    if flags.operands.len() > 1 {
        return Err("an output file".into());
    }
    let (text, status) = read_lines(shell, "uniq", &flags.operands).await;
    for (count, line) in lines(&text).dedup_with_count() {
        if flags.has(if count == 1 { 'd' } else { 'u' }) {
            continue;
        }
        if flags.has('c') {
            shell.write(&format!("{count:7} "));
        }
        shell.print(line);
    }
    Ok(status)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_order_numbers_and_leave_suffixes_for_last() {
        let names = [".z", "a~", "a.txt", "a2", "a10", "ab", "a-1"];
        assert!(names.is_sorted_by(|a, b| compare_versions(a, b).is_lt()));
    }
}
