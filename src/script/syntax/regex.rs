//! Regular expressions that match as POSIX has it: the longest of the leftmost matches.

use regex_lite::Captures;

/// Why a result would not be exact. It reads well after "with".
pub type Inexact = &'static str;

/// Looking for a longer match takes time with the square of this many bytes.
const LONGEST_SEARCH: usize = 2048;

pub struct Regex {
    /// It prefers the first alternative, as Perl does.
    first: regex_lite::Regex,
    /// Only where the first match need not be the longest.
    ending: Option<Ending>,
    has_word_boundary: bool,
    /// It would match a character of several bytes differently in another locale.
    depends_on_locale: bool,
}

/// The expression, held to the end of the text that it is given.
struct Ending {
    of_whole_text: regex_lite::Regex,
    /// Here `$` cannot match.
    of_shortened_text: regex_lite::Regex,
}

impl Regex {
    /// `source` comes from `posix` or `glob`, which write every literal sign as a code and `$` as `\z`.
    pub fn longest(source: &str) -> Option<Self> {
        let mut regex = Self::perl(source)?;
        // Without alternatives and repeated groups, the greedy match is the longest.
        if ["|", ")*", ")+", ")?", "){"]
            .iter()
            .any(|sign| source.contains(sign))
        {
            let ending = |source: &str| regex_lite::Regex::new(&format!(r"(?s:{source})\z")).ok();
            regex.ending = Some(Ending {
                of_whole_text: ending(source)?,
                of_shortened_text: ending(&source.replace(r"\z", r"\b\B"))?,
            });
        }
        Some(regex)
    }

    pub fn perl(source: &str) -> Option<Self> {
        Some(Self {
            first: regex_lite::Regex::new(&format!("(?s:{source})")).ok()?,
            ending: None,
            has_word_boundary: source.contains(r"\b") || source.contains(r"\B"),
            depends_on_locale: depends_on_locale(source),
        })
    }

    /// The number of groups, without the whole match.
    pub fn groups(&self) -> usize {
        self.first.captures_len() - 1
    }

    fn check(&self, text: &str) -> Result<(), Inexact> {
        if self.depends_on_locale && !text.is_ascii() {
            return Err("a pattern that meets text outside ASCII");
        }
        Ok(())
    }

    pub fn is_match(&self, text: &str) -> Result<bool, Inexact> {
        self.check(text)?;
        Ok(self.first.is_match(text))
    }

    pub fn first_match<'t>(&self, text: &'t str) -> Result<Option<Captures<'t>>, Inexact> {
        self.check(text)?;
        self.match_from(text, 0)
    }

    fn match_from<'t>(&self, text: &'t str, from: usize) -> Result<Option<Captures<'t>>, Inexact> {
        let Some(first) = self.first.captures_at(text, from) else {
            return Ok(None);
        };
        let Some(ending) = &self.ending else {
            return Ok(Some(first));
        };
        let found = span(&first);
        if text.len() - found.end > LONGEST_SEARCH {
            return Err("alternatives in a pattern that meets a very long line");
        }
        for end in (found.end + 1..=text.len()).rev() {
            let Some(shortened) = text.get(..end) else {
                continue;
            };
            let regex = if end == text.len() {
                &ending.of_whole_text
            } else {
                &ending.of_shortened_text
            };
            if let Some(longer) = regex.captures_at(shortened, found.start)
                && span(&longer).start == found.start
            {
                // The cut may have made a word end where none does.
                let is_cut_in_word =
                    text[end..].starts_with(|c: char| c.is_alphanumeric() || c == '_');
                if self.has_word_boundary && is_cut_in_word {
                    return Err("alternatives and word boundaries in one pattern");
                }
                return Ok(Some(longer));
            }
        }
        Ok(Some(first))
    }

    /// Up to `most` matches from left to right. An empty one does not count right after another.
    pub fn matches<'t>(&self, text: &'t str, most: usize) -> Result<Vec<Captures<'t>>, Inexact> {
        self.check(text)?;
        let mut all: Vec<Captures<'t>> = Vec::new();
        let mut from = 0;
        while from <= text.len() && all.len() < most {
            let Some(captures) = self.match_from(text, from)? else {
                break;
            };
            let found = span(&captures);
            from = found.end;
            if found.is_empty() {
                if !text.is_ascii() {
                    return Err("an empty match in text outside ASCII");
                }
                from += 1;
            }
            if all.last().is_none_or(|last| span(last).end != found.end) {
                all.push(captures);
            }
        }
        Ok(all)
    }
}

/// Where the whole match lies.
pub fn span(captures: &Captures<'_>) -> std::ops::Range<usize> {
    captures.get(0).map_or(0..0, |whole| whole.range())
}

/// A run of "anything" or of "anything but" takes the same text whether it counts bytes or characters.
fn depends_on_locale(source: &str) -> bool {
    let is_run = |after: &str| after.starts_with(['*', '+']);
    let has_single_dot = source.split('.').skip(1).any(|after| !is_run(after));
    let has_single_exception = source.split("[^").skip(1).any(|after| {
        after
            .split_once(']')
            .is_none_or(|(_, after)| !is_run(after))
    });
    let has_class = [
        "[:alpha", "[:alnum", "[:upper", "[:lower", "[:print", "[:graph", "[:punct",
    ]
    .iter()
    .chain(&[r"\w", r"\W", r"\b", r"\B"])
    .any(|class| source.contains(class));
    let has_wide_member =
        !source.is_ascii() && source.replace("(?", "").contains(['[', '*', '+', '?', '{']);
    has_single_dot || has_single_exception || has_class || has_wide_member
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(source: &str, text: &str) -> Vec<String> {
        let matches = Regex::longest(source).unwrap().matches(text, 9).unwrap();
        matches.iter().map(|found| found[0].to_owned()).collect()
    }

    #[test]
    fn the_longest_match_wins() {
        assert_eq!(found("foo|foobar", "foobar foo"), ["foobar", "foo"]);
        assert_eq!(found("a?(ab)?", "ab"), ["ab"]);
    }

    #[test]
    fn the_end_of_the_text_is_only_at_its_end() {
        assert_eq!(found(r"a|ab\z", "abab"), ["a", "ab"]);
    }
}
