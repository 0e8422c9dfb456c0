//! Where the result depends on the locale. The shell counts characters, and orders text by its bytes.

use std::cmp::Ordering;

use super::Shell;

const REMEDY: &str = "set LC_ALL=C.UTF-8 in the script";

impl Shell {
    fn locale(&self, category: &str) -> Option<&str> {
        ["LC_ALL", category, "LANG"]
            .into_iter()
            .find_map(|name| self.vars.text(name).filter(|locale| !locale.is_empty()))
    }

    /// Called before counting the characters of `text`, or changing their case.
    pub fn check_characters(&self, text: &str) {
        if !text.is_ascii() && !self.locale("LC_CTYPE").is_some_and(is_utf8) {
            self.doubt("the locale decides how text outside ASCII is read", REMEDY);
        }
    }

    /// The text of the bytes that the escapes in `words` gave. `\u` needs a locale that has the character.
    pub fn unescaped(&self, words: &[String], bytes: Vec<u8>) -> String {
        let has_escape = |word: &String| word.contains("\\u") || word.contains("\\U");
        if !bytes.is_ascii()
            && self
                .locale("LC_CTYPE")
                .is_some_and(|locale| !is_utf8(locale))
            && words.iter().any(has_escape)
        {
            self.doubt("the locale decides what `\\u` stands for", REMEDY);
        }
        self.text_of(bytes)
    }

    /// Called with texts that have been put in order by their bytes, each with the next.
    pub fn check_order<'a>(&self, neighbours: impl IntoIterator<Item = (&'a str, &'a str)>) {
        let locale = self.locale("LC_COLLATE");
        if locale.is_some_and(|name| ["C", "POSIX"].contains(&name) || name.starts_with("C.")) {
            return;
        }
        let mut neighbours = neighbours.into_iter();
        if neighbours.all(|(left, right)| is_ordered_alike_everywhere(left, right)) {
            return;
        }
        match locale {
            Some(name) => {
                self.doubt(
                    &format!("the order of text in {name} is not emulated"),
                    REMEDY,
                );
            }
            None if self.is_in_job() => {
                self.warn("text is put in order by its bytes, as no locale is set");
            }
            None => {}
        }
    }
}

fn is_utf8(locale: &str) -> bool {
    locale.to_lowercase().replace('-', "").ends_with("utf8")
}

/// Languages put `a` before `B`, and may pass over punctuation at first.
fn is_ordered_alike_everywhere(left: &str, right: &str) -> bool {
    let letters = |text: &str| {
        text.replace(|c: char| !c.is_alphanumeric(), "")
            .to_lowercase()
    };
    let differing = left.bytes().zip(right.bytes()).find(|(a, b)| a != b);
    let by_letters = letters(left).cmp(&letters(right));
    match differing {
        None => true,
        Some((a, b)) => {
            a.is_ascii_alphanumeric()
                && b.is_ascii_alphanumeric()
                && by_letters != Ordering::Equal
                && by_letters == a.cmp(&b)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_punctuation_make_an_order_local() {
        assert!(is_ordered_alike_everywhere("run_10.in", "run_20.in"));
        assert!(is_ordered_alike_everywhere("n1", "n10"));
        assert!(!is_ordered_alike_everywhere("B", "a"));
        assert!(!is_ordered_alike_everywhere("1.in", "10.in"));
    }
}
