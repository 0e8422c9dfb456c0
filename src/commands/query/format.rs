//! The formats of `squeue`, `sinfo` and `sprio`: `-o '%.8j %T'` and `-O Name:.8,State`.

use itertools::Itertools;

use super::Context;
use crate::release::{Release, Rule};

/// No terminal is that wide, and a width is padded in memory.
const MAX_WIDTH: usize = 1 << 14;

/// The layout of a field of `-O` that has none of its own.
const DEFAULT_LAYOUT: &str = "20";

/// One row of a command's table of fields. `F` makes the field's text.
pub struct Field<F> {
    /// Its letter under `-o`, or a space.
    pub letter: char,
    /// Its names under `-O`, separated by spaces.
    names: &'static str,
    heading: &'static str,
    pub value: F,
    rule: Option<&'static Rule>,
    is_node_list: bool,
    is_emulated: bool,
}

impl<F: Copy> Field<F> {
    pub const fn new(letter: char, names: &'static str, heading: &'static str, value: F) -> Self {
        Self {
            letter,
            names,
            heading,
            value,
            rule: None,
            is_node_list: false,
            is_emulated: true,
        }
    }

    /// Only releases that have `rule` know this field.
    pub const fn under(self, rule: &'static Rule) -> Self {
        Self {
            rule: Some(rule),
            ..self
        }
    }

    /// Its text only stands in for what Slurm measures, so a run that asks for it cannot pass.
    pub const fn not_emulated(self) -> Self {
        Self {
            is_emulated: false,
            ..self
        }
    }

    /// A right-aligned list of nodes is never cut.
    pub const fn node_list(self) -> Self {
        Self {
            is_node_list: true,
            ..self
        }
    }
}

/// The fields that a command knows, and how it complains of others under `-o` and under `-O`.
pub struct Catalogue<F: 'static> {
    pub command: &'static str,
    pub fields: &'static [Field<F>],
    pub bad_letter: &'static str,
    pub bad_name: &'static str,
}

/// A format as it was given.
#[derive(Clone, Copy)]
pub enum FormatText<'a> {
    /// `-o`.
    Letters(&'a str),
    /// `-O`.
    Names(&'a str),
}

pub struct Format<F: 'static> {
    pub columns: Vec<Column<F>>,
    /// One for each field that is unknown. Slurm prints them, and goes on.
    complaints: Vec<String>,
}

pub struct Column<F: 'static> {
    /// `None` for text that stands alone.
    pub field: Option<&'static Field<F>>,
    /// Zero is as wide as each text.
    pub width: usize,
    align: Align,
    suffix: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

impl<F> Catalogue<F> {
    pub fn dated_rows(&self) -> impl Iterator<Item = &'static Rule> + use<F> {
        self.fields.iter().filter_map(|field| field.rule)
    }

    fn known(&self, release: Release) -> impl Iterator<Item = &'static Field<F>> {
        self.fields
            .iter()
            .filter(move |field| field.rule.is_none_or(|rule| release.has(rule)))
    }

    pub fn by_letter(&self, release: Release, letter: char) -> Option<&'static Field<F>> {
        self.known(release)
            .find(|field| field.letter == letter && letter != ' ')
    }

    fn by_name(&self, release: Release, name: &str) -> Option<&'static Field<F>> {
        self.known(release).find(|field| {
            field
                .names
                .split_whitespace()
                .any(|own| own.eq_ignore_ascii_case(name))
        })
    }

    /// For `--helpFormat`.
    pub fn names(&self, release: Release) -> String {
        self.known(release)
            .filter_map(|field| field.names.split_whitespace().next())
            .join("\n")
    }

    /// Reads a format, and prints what is wrong with it.
    pub fn read(&self, cx: &Context, text: FormatText) -> Format<F> {
        let format = self.parse(cx.config().release, text);
        for complaint in &format.complaints {
            cx.error(complaint);
        }
        for field in format.fields().filter(|field| !field.is_emulated) {
            cx.not_emulated(&format!("{}: the field {}", self.command, field.heading));
        }
        format
    }

    fn parse(&self, release: Release, text: FormatText) -> Format<F> {
        match text {
            FormatText::Letters(text) if text.eq_ignore_ascii_case("%all") => {
                let all = ('a'..='z')
                    .chain('A'..='Z')
                    .filter(|&letter| self.by_letter(release, letter).is_some())
                    .map(|letter| format!("%{letter}"))
                    .join("|");
                self.parse_letters(release, &all)
            }
            FormatText::Letters(text) => self.parse_letters(release, text),
            FormatText::Names(text) => self.parse_names(release, text),
        }
    }

    fn parse_letters(&self, release: Release, text: &str) -> Format<F> {
        let mut parts = text.split('%');
        let mut columns = vec![Column::literal(parts.next().unwrap_or_default())];
        let mut complaints = Vec::new();
        for part in parts.filter(|part| !part.is_empty()) {
            let (align, width, rest) = split_layout(part);
            let letter = rest.chars().next().unwrap_or(' ');
            let field = self.by_letter(release, letter);
            if field.is_some() {
                columns.push(Column {
                    field,
                    width,
                    align,
                    suffix: rest[1..].into(),
                });
            } else {
                complaints.push(format!("{}{letter}", self.bad_letter));
                columns.push(Column::literal(&format!("%{part}")));
            }
        }
        Format {
            columns,
            complaints,
        }
    }

    fn parse_names(&self, release: Release, text: &str) -> Format<F> {
        let mut columns = Vec::new();
        let mut complaints = Vec::new();
        for part in text.split(',').filter(|part| !part.is_empty()) {
            let (name, layout) = part.split_once(':').unwrap_or((part, DEFAULT_LAYOUT));
            let (align, width, suffix) = split_layout(layout);
            let field = self.by_name(release, name);
            if field.is_some() {
                columns.push(Column {
                    field,
                    width,
                    align,
                    suffix: suffix.into(),
                });
            } else {
                complaints.push(format!("{}{name}", self.bad_name));
                columns.push(Column::literal(suffix));
            }
        }
        Format {
            columns,
            complaints,
        }
    }
}

/// Splits `.8rest` into an alignment, a width, and the rest.
fn split_layout(text: &str) -> (Align, usize, &str) {
    let (align, text) = match text.strip_prefix('.') {
        Some(rest) => (Align::Right, rest),
        None => (Align::Left, text),
    };
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    (align, digits.parse().unwrap_or(0).min(MAX_WIDTH), rest)
}

impl<F> Column<F> {
    fn literal(text: &str) -> Self {
        Self {
            field: None,
            width: 0,
            align: Align::Left,
            suffix: text.into(),
        }
    }

    fn cut<'t>(&self, field: &Field<F>, text: &'t str) -> &'t str {
        // A pending job's reason stands in brackets in the place of its nodes, and that is cut.
        let stays_whole =
            field.is_node_list && self.align == Align::Right && !text.starts_with('(');
        match text.char_indices().nth(self.width) {
            Some((end, _)) if self.width > 0 && !stays_whole => &text[..end],
            _ => text,
        }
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
                pad(
                    out,
                    column.cut(field, &value(field)),
                    column.width,
                    column.align,
                );
            }
            out.push_str(&column.suffix);
        }
        out.push('\n');
    }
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

#[cfg(test)]
mod tests {
    use super::FormatText::{Letters, Names};
    use super::*;
    use crate::release::since;

    const CATALOGUE: Catalogue<&str> = Catalogue {
        command: "test",
        bad_letter: "no letter ",
        bad_name: "no name ",
        fields: &[
            Field::new('j', "Name JobName", "NAME", "café-au-lait"),
            Field::new('N', "NodeList", "NODELIST", "n[1-4,9]").node_list(),
            Field::new('n', "New", "NEW", "yes").under(since!("23.02.0", "New")),
        ],
    };

    /// Its complaints, and then its line.
    fn printed(release: &str, text: FormatText) -> String {
        let format = CATALOGUE.parse(release.parse().unwrap(), text);
        let mut out = format
            .complaints
            .iter()
            .map(|text| format!("{text}\n"))
            .collect();
        format.line(&mut out, |field| field.value.into());
        out
    }

    #[test]
    fn a_width_pads_and_cuts_by_characters() {
        assert_eq!(
            printed("26.05", Letters("<%4j|%.5n|%5n>")),
            "<café|  yes|yes  >\n"
        );
        assert_eq!(
            printed("26.05", Names("jobname:4|,new")),
            format!("café|{:20}\n", "yes")
        );
    }

    #[test]
    fn a_right_aligned_node_list_stays_whole() {
        assert_eq!(printed("26.05", Letters("%3N %.3N")), "n[1 n[1-4,9]\n");
    }

    #[test]
    fn a_field_is_unknown_before_its_release() {
        assert_eq!(printed("22.05", Letters("%n!")), "no letter n\n%n!\n");
        assert_eq!(printed("22.05", Names("New:3!")), "no name New\n!\n");
        assert_eq!(printed("22.05", Letters("%all")), "café-au-lait|n[1-4,9]\n");
    }
}
