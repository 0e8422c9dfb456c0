//! The formats of `squeue`, `sinfo` and `sprio`: `-o '%.8j %T'` and `-O Name:.8,State`.

use super::Context;
use crate::release::Rule;

/// `F` makes the field's text from a row.
pub struct Field<F> {
    /// Its names under `-O`, separated by spaces.
    pub names: &'static str,
    /// Its letter under `-o`, or a space.
    pub letter: char,
    pub heading: &'static str,
    pub rule: Option<&'static Rule>,
    pub value: F,
}

impl<F: Copy> Field<F> {
    pub const fn new(letter: char, names: &'static str, heading: &'static str, value: F) -> Self {
        Self {
            names,
            letter,
            heading,
            rule: None,
            value,
        }
    }

    /// Only releases that have `rule` know this field.
    pub const fn under(self, rule: &'static Rule) -> Self {
        Self {
            rule: Some(rule),
            ..self
        }
    }
}

pub struct Column<F: 'static> {
    /// `None` for text that stands alone.
    pub field: Option<&'static Field<F>>,
    pub width: usize,
    right: bool,
    suffix: String,
}

pub struct Format<F: 'static> {
    pub columns: Vec<Column<F>>,
}

/// The fields that a command knows, and how it complains of others under `-o` and under `-O`.
pub struct Catalogue<F: 'static> {
    pub fields: &'static [Field<F>],
    pub bad_letter: &'static str,
    pub bad_name: &'static str,
}

/// No terminal is that wide, and a width is padded in memory.
const MAX_WIDTH: usize = 1 << 14;

/// Splits `.8rest` into whether it is right-aligned, its width, and the rest.
fn take_width(text: &str) -> (bool, usize, &str) {
    let (right, text) = text
        .strip_prefix('.')
        .map_or((false, text), |rest| (true, rest));
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    (right, digits.parse().unwrap_or(0).min(MAX_WIDTH), rest)
}

fn literal<F>(text: &str) -> Column<F> {
    Column {
        field: None,
        width: 0,
        right: false,
        suffix: text.into(),
    }
}

impl<F> Catalogue<F> {
    fn known<'a>(&self, cx: &'a Context) -> impl Iterator<Item = &'static Field<F>> + use<'a, F> {
        self.fields
            .iter()
            .filter(|field| field.rule.is_none_or(|rule| cx.link.has(rule)))
    }

    pub fn by_letter(&self, cx: &Context, letter: char) -> Option<&'static Field<F>> {
        self.known(cx)
            .find(|field| field.letter == letter && letter != ' ')
    }

    /// Reads `-o`.
    pub fn short(&self, cx: &Context, text: &str) -> Format<F> {
        if text.eq_ignore_ascii_case("%all") {
            let letters = ('a'..='z')
                .chain('A'..='Z')
                .filter(|&letter| self.by_letter(cx, letter).is_some());
            return self.short(
                cx,
                &itertools::join(letters.map(|letter| format!("%{letter}")), "|"),
            );
        }
        let mut parts = text.split('%');
        let mut columns = vec![literal(parts.next().unwrap_or_default())];
        for part in parts.filter(|part| !part.is_empty()) {
            let (right, width, rest) = take_width(part);
            let letter = rest.chars().next().unwrap_or(' ');
            columns.push(match self.by_letter(cx, letter) {
                Some(field) => Column {
                    field: Some(field),
                    width,
                    right,
                    suffix: rest[1..].into(),
                },
                None => {
                    cx.error(&format!("{}{letter}", self.bad_letter));
                    literal(&format!("%{part}"))
                }
            });
        }
        Format { columns }
    }

    /// Reads `-O`.
    pub fn long(&self, cx: &Context, text: &str) -> Format<F> {
        let column = |part: &str| {
            let (name, layout) = part.split_once(':').unwrap_or((part, "20"));
            let (right, width, suffix) = take_width(layout);
            let is_named = |field: &&Field<F>| {
                field
                    .names
                    .split(' ')
                    .any(|own| own.eq_ignore_ascii_case(name))
            };
            let field = self.known(cx).find(is_named).filter(|_| !name.is_empty());
            if field.is_none() {
                cx.error(&format!("{}{name}", self.bad_name));
            }
            Column {
                field,
                width: field.map_or(0, |_| width),
                right,
                suffix: suffix.into(),
            }
        };
        Format {
            columns: text
                .split(',')
                .filter(|part| !part.is_empty())
                .map(column)
                .collect(),
        }
    }

    /// For `--helpFormat`.
    pub fn names(&self, cx: &Context) -> String {
        let names = self
            .known(cx)
            .filter_map(|field| field.names.split(' ').next())
            .filter(|name| !name.is_empty());
        itertools::join(names, "\n")
    }
}

impl<F> Format<F> {
    pub fn fields(&self) -> impl Iterator<Item = &'static Field<F>> {
        self.columns.iter().filter_map(|column| column.field)
    }

    pub fn heading(&self, out: &mut String) {
        self.line(out, |field| field.heading.into());
    }

    pub fn line(&self, out: &mut String, value: impl Fn(&Field<F>) -> String) {
        for column in &self.columns {
            if let Some(field) = column.field {
                let text = value(field);
                // A right-aligned list of nodes is never cut, though a reason in its place is.
                let is_whole =
                    column.right && field.heading.starts_with("NODELIST") && !text.starts_with('(');
                let end = text
                    .char_indices()
                    .nth(column.width)
                    .filter(|_| column.width > 0 && !is_whole);
                pad(
                    out,
                    &text[..end.map_or(text.len(), |(end, _)| end)],
                    column.width,
                    if column.right {
                        Align::Right
                    } else {
                        Align::Left
                    },
                );
            }
            out.push_str(&column.suffix);
        }
        out.push('\n');
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

pub fn pad(out: &mut String, text: &str, width: usize, align: Align) {
    let spaces = std::iter::repeat_n(' ', width.saturating_sub(text.chars().count()));
    if align == Align::Right {
        out.extend(spaces);
        out.push_str(text);
    } else {
        out.push_str(text);
        out.extend(spaces);
    }
}

/// What rows are sorted by.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum SortKey {
    Number(i64, i64),
    Text(String),
}

/// One letter of `--sort`, with the sign before it.
#[derive(Clone, Copy)]
pub struct SortBy {
    pub letter: char,
    pub sign: char,
}

/// The keys of `P,-t`, the least significant first: sorting by each in turn gives the order.
pub fn sort_passes(text: &str) -> Vec<SortBy> {
    let signs = std::iter::once('+').chain(text.chars());
    let keys = text
        .chars()
        .zip(signs)
        .filter(|(letter, _)| !",+-#".contains(*letter));
    let mut passes: Vec<SortBy> = keys.map(|(letter, sign)| SortBy { letter, sign }).collect();
    passes.reverse();
    passes
}

impl SortBy {
    /// Rows with equal keys keep their order.
    pub fn sort<T>(self, rows: &mut [T], key: impl Fn(&T) -> SortKey) {
        if self.sign == '-' {
            rows.sort_by_cached_key(|row| std::cmp::Reverse(key(row)));
        } else {
            rows.sort_by_cached_key(key);
        }
    }
}
