//! Slurm's host lists: `n[01-03,07],login`.

use std::cmp::Ordering;
use std::fmt::Write;

/// Why a host list cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HostlistError {
    #[error("invalid range `{0}`")]
    BadRange(String),
    #[error("unbalanced brackets")]
    Unbalanced,
    #[error("more than {MAX_HOSTS} hosts")]
    TooMany,
    #[error("a host name is longer than {MAX_NAME} characters")]
    TooLong,
}

pub const MAX_HOSTS: usize = 1 << 20;
const MAX_NAME: usize = 255;
/// The most digits that always fit a `u64`.
const MAX_DIGITS: usize = 18;

/// `08-11`: the first number gives the width of all.
struct Range {
    first: u64,
    last: u64,
    width: usize,
}

impl Range {
    fn parse(text: &str) -> Result<Self, HostlistError> {
        let (low, high) = match text.split_once('-') {
            Some((low, "")) => (low, low),
            bounds => bounds.unwrap_or((text, text)),
        };
        match (number(low.trim()), number(high.trim())) {
            (Some(first), Some(last)) if first <= last => Ok(Self {
                first,
                last,
                width: low.trim().len(),
            }),
            _ => Err(HostlistError::BadRange(
                text.chars().take(MAX_NAME).collect(),
            )),
        }
    }

    fn numbers(&self) -> impl Iterator<Item = String> {
        (self.first..=self.last).map(|number| format!("{number:0width$}", width = self.width))
    }
}

fn number(digits: &str) -> Option<u64> {
    if digits.len() > MAX_DIGITS || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    digits.parse().ok()
}

/// One item of a list, such as `r[1-2]n[1-4]-ib`.
struct Pattern<'a> {
    /// Each bracket, with the text before it.
    brackets: Vec<(&'a str, Vec<Range>)>,
    tail: &'a str,
}

impl<'a> Pattern<'a> {
    fn parse(mut text: &'a str) -> Result<Self, HostlistError> {
        let mut brackets = Vec::new();
        let mut length = 0;
        while let Some((before, rest)) = text.split_once('[') {
            let (inside, after) = rest.split_once(']').ok_or(HostlistError::Unbalanced)?;
            let ranges = inside
                .split(',')
                .map(Range::parse)
                .collect::<Result<Vec<_>, _>>()?;
            length += before.len() + ranges.iter().map(|range| range.width).max().unwrap_or(0);
            if length > MAX_NAME {
                return Err(HostlistError::TooLong);
            }
            brackets.push((before, ranges));
            text = after;
        }
        if text.contains(']') || brackets.iter().any(|(before, _)| before.contains(']')) {
            return Err(HostlistError::Unbalanced);
        }
        if length + text.len() > MAX_NAME {
            return Err(HostlistError::TooLong);
        }
        Ok(Self {
            brackets,
            tail: text,
        })
    }

    fn count(&self) -> u64 {
        let size = |ranges: &[Range]| {
            ranges
                .iter()
                .map(|range| range.last - range.first + 1)
                .fold(0, u64::saturating_add)
        };
        self.brackets
            .iter()
            .map(|(_, ranges)| size(ranges))
            .fold(1, u64::saturating_mul)
    }

    /// In Slurm's order: the last bracket turns fastest, and after it the first, the second and so on.
    fn expand_into(&self, names: &mut Vec<String>) {
        let Some(((stem, last), others)) = self.brackets.split_last() else {
            return names.push(self.tail.to_owned());
        };
        let mut prefixes = vec![String::new()];
        for (before, ranges) in others {
            let mut longer = Vec::new();
            for number in ranges.iter().flat_map(Range::numbers) {
                for prefix in &prefixes {
                    longer.push([prefix, *before, &number].concat());
                }
            }
            prefixes = longer;
        }
        for prefix in &prefixes {
            names.extend(
                last.iter()
                    .flat_map(Range::numbers)
                    .map(|number| [prefix, *stem, &number, self.tail].concat()),
            );
        }
    }
}

/// The items of a list: what lies between the commas and blanks that are outside brackets.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut inside = false;
    list.split(move |c: char| {
        inside = c == '[' || inside && c != ']';
        !inside && (c == ',' || c.is_whitespace())
    })
    .filter(|item| !item.is_empty())
}

/// How many names a list holds, without building them.
pub fn count(list: &str) -> Result<usize, HostlistError> {
    let mut sum: u64 = 0;
    for item in items(list) {
        sum = sum.saturating_add(Pattern::parse(item)?.count());
        if sum > MAX_HOSTS as u64 {
            return Err(HostlistError::TooMany);
        }
    }
    Ok(sum as usize)
}

/// The names in the order written, duplicates included.
pub fn expand(list: &str) -> Result<Vec<String>, HostlistError> {
    let mut names = Vec::with_capacity(count(list)?);
    for item in items(list) {
        Pattern::parse(item)?.expand_into(&mut names);
    }
    Ok(names)
}

/// Whether an item has text after its last bracket, as `n[1-2]-ib` has. Older releases refuse that.
pub fn has_suffix(list: &str) -> bool {
    items(list).any(|item| item.contains('[') && !item.ends_with(']'))
}

/// A name's prefix and final digits. The digits are empty if there are none, or too many to count.
fn split(name: &str) -> (&str, &str) {
    let digits = name.bytes().rev().take_while(u8::is_ascii_digit).count();
    name.split_at(name.len() - if digits > MAX_DIGITS { 0 } else { digits })
}

/// Folds names in the order given.
pub fn fold<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    let mut folded = String::new();
    let mut prefix = String::new();
    let mut ranges = Vec::<Range>::new();
    for name in names {
        let (stem, digits) = split(name.as_ref());
        let value = number(digits);
        if value.is_none() || stem != prefix {
            write_group(&mut folded, &prefix, &mut ranges);
            stem.clone_into(&mut prefix);
        }
        let fits = |width: usize| {
            digits.len() == width || digits.len() > width && !digits.starts_with('0')
        };
        match (value, ranges.last_mut()) {
            (None, _) => folded.extend([stem, ","]),
            (Some(value), Some(range)) if value == range.last + 1 && fits(range.width) => {
                range.last = value
            }
            (Some(value), _) => ranges.push(Range {
                first: value,
                last: value,
                width: digits.len(),
            }),
        }
    }
    write_group(&mut folded, &prefix, &mut ranges);
    folded.pop();
    folded
}

/// Writes `prefix[ranges],` and empties `ranges`.
fn write_group(folded: &mut String, prefix: &str, ranges: &mut Vec<Range>) {
    let bracketed = match ranges.as_slice() {
        [] => return,
        [only] => only.last > only.first,
        _ => true,
    };
    folded.extend([prefix, if bracketed { "[" } else { "" }]);
    for Range { first, last, width } in ranges.drain(..) {
        let _ = if last > first {
            write!(folded, "{first:0width$}-{last:0width$},")
        } else {
            write!(folded, "{first:0width$},")
        };
    }
    if bracketed {
        folded.pop();
        folded.push_str("],");
    }
}

/// Sorts names as Slurm does: by prefix, and then by number.
pub fn sort<S: AsRef<str>>(names: &mut [S]) {
    names.sort_by(|a, b| {
        let (a, a_digits) = split(a.as_ref());
        let (b, b_digits) = split(b.as_ref());
        natural_order(a, b).then((a_digits.len(), a_digits).cmp(&(b_digits.len(), b_digits)))
    });
}

/// Compares runs of digits by value, except that one with a leading zero is read as a fraction: `08`, `1`, `9`, `10`.
pub fn natural_order(a: &str, b: &str) -> Ordering {
    fn runs(text: &str) -> impl Iterator<Item = (u8, usize, &[u8])> {
        text.as_bytes()
            .chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit())
            .map(|run| match run[0] {
                b'1'..=b'9' => (b'1', run.len(), run),
                other => (other, 0, run),
            })
    }
    if a == b {
        Ordering::Equal
    } else {
        runs(a).cmp(runs(b))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn lists_expand_in_the_order_that_scontrol_prints() {
        for (list, names) in [
            ("n[08-11]", "n08 n09 n10 n11"),
            ("a1,b[2,4-5] c,,", "a1 b2 b4 b5 c"),
            ("n[3,1,2,1]", "n3 n1 n2 n1"),
            ("n[9-10]-ib", "n9-ib n10-ib"),
            ("n[1-003],m[001-2],k[1-]", "n1 n2 n3 m001 m002 k1"),
            (
                "a[1-2]b[1-2]c[1-2]",
                "a1b1c1 a1b1c2 a2b1c1 a2b1c2 a1b2c1 a1b2c2 a2b2c1 a2b2c2",
            ),
        ] {
            assert_eq!(expand(list).unwrap().join(" "), names);
        }
        assert_eq!(
            ["n[1-2]-ib", "r[1-2]n[1-2],login"].map(has_suffix),
            [true, false]
        );
    }

    #[test]
    fn names_fold_and_sort_as_scontrol_does() {
        for (list, folded, sorted) in [
            ("n1,n1,n2", "n[1,1-2]", "n[1,1-2]"),
            ("n08,n09,n10,n9", "n[08-10,9]", "n[9,08-10]"),
            ("a1,b1,a2", "a1,b1,a2", "a[1-2],b1"),
            (
                "n10,n9,n010,n09,n,n1",
                "n[10,9,010,09],n,n1",
                "n,n[1,9,09-10,010]",
            ),
            ("a10b1,a2b1,a1b1", "a10b1,a2b1,a1b1", "a1b1,a2b1,a10b1"),
            ("n99,n100,n,n", "n[99-100],n,n", "n,n,n[99-100]"),
            ("1,2,3", "[1-3]", "[1-3]"),
        ] {
            let mut names = expand(list).unwrap();
            assert_eq!(fold(&names), folded);
            sort(&mut names);
            assert_eq!(fold(&names), sorted);
        }
    }

    #[test]
    fn bad_and_huge_lists_are_refused() {
        assert_eq!(expand("n[3-1]"), Err(HostlistError::BadRange("3-1".into())));
        assert_eq!(expand("n[1-2"), Err(HostlistError::Unbalanced));
        assert_eq!(expand("n[1-99999999999]"), Err(HostlistError::TooMany));
        assert_eq!(expand(&"n[1-9999]".repeat(9)), Err(HostlistError::TooMany));
        assert_eq!(
            expand(&format!("{}[1-9]", "n".repeat(300))),
            Err(HostlistError::TooLong)
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn folding_loses_nothing(names in prop::collection::vec("[ab](1x)?[019]{0,3}", 0..12)) {
            prop_assert_eq!(expand(&fold(&names)).unwrap(), names);
        }
    }
}
