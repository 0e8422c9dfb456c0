//! The tables of `sacct`, `sacctmgr` and `sshare`: fixed columns under a rule of dashes, or
//! delimited ones.

use super::Context;
use super::format::{Align, pad};
use super::options::{Args, Options};
use crate::release::rules;

/// The options by which a command chooses the form of its table.
pub trait TableOptions: Options {
    const PARSABLE: Self;
    const PARSABLE2: Self;
    const NO_HEADER: Self;
    const DELIMITER: Option<Self> = None;
}

#[derive(Clone, Copy)]
pub struct Column {
    pub heading: &'static str,
    /// Negative for a column that is left-aligned.
    pub width: i32,
    /// A number is never cut.
    pub is_number: bool,
}

impl Column {
    fn room(&self) -> usize {
        self.width.unsigned_abs() as usize
    }

    fn align(&self) -> Align {
        if self.width > 0 {
            Align::Right
        } else {
            Align::Left
        }
    }
}

/// Splits `JobName%-20` into the field's name and its width.
pub fn split_width(word: &str) -> (&str, Option<i32>) {
    match word.split_once('%') {
        Some((name, width)) => (
            name.trim(),
            Some(width.trim().parse::<i16>().map_or(0, i32::from)),
        ),
        None => (word.trim(), None),
    }
}

#[derive(Clone, Copy)]
enum Layout<'a> {
    Fixed,
    /// `--parsable`: the delimiter follows every cell.
    Terminated(&'a str),
    /// `--parsable2`: the delimiter stands between cells.
    Separated(&'a str),
}

pub struct Table<'a> {
    columns: Vec<Column>,
    layout: Layout<'a>,
    pub text: String,
}

impl<'a> Table<'a> {
    /// A table in the form that the options ask for, with its headings.
    pub fn start<O: TableOptions>(args: &Args<'a, O>, columns: Vec<Column>) -> Self {
        let delimiter = O::DELIMITER
            .and_then(|option| args.value(option))
            .unwrap_or("|");
        let layout = match args.last_of(&[O::PARSABLE, O::PARSABLE2]) {
            None => Layout::Fixed,
            Some(option) if option == O::PARSABLE => Layout::Terminated(delimiter),
            Some(_) => Layout::Separated(delimiter),
        };
        let mut table = Self {
            columns,
            layout,
            text: String::new(),
        };
        if !args.has(O::NO_HEADER) {
            table.write_headings(args.cx);
        }
        table
    }

    fn write_headings(&mut self, cx: &Context) {
        if !matches!(self.layout, Layout::Fixed) {
            let headings: Vec<String> = self
                .columns
                .iter()
                .map(|column| column.heading.into())
                .collect();
            return self.row(headings.into_iter());
        }
        let follows_column = cx.config().release.has(rules::HEADINGS_FOLLOW_COLUMNS);
        let mut rule = String::new();
        for column in &self.columns {
            let heading = &column.heading[..column.room().min(column.heading.len())];
            let align = if follows_column {
                column.align()
            } else {
                Align::Right
            };
            pad(&mut self.text, heading, column.room(), align);
            self.text.push(' ');
            rule += &format!("{} ", "-".repeat(column.room()));
        }
        self.text += &format!("\n{rule}\n");
    }

    pub fn row(&mut self, cells: impl Iterator<Item = String>) {
        for (index, (column, cell)) in self.columns.iter().zip(cells).enumerate() {
            match self.layout {
                Layout::Fixed => write_cell(&mut self.text, column, cell),
                Layout::Terminated(delimiter) => self.text.extend([&cell, delimiter]),
                Layout::Separated(delimiter) if index > 0 => self.text.extend([delimiter, &cell]),
                Layout::Separated(_) => self.text.push_str(&cell),
            }
        }
        self.text.push('\n');
    }
}

/// A text that is too long is cut, and ends in `+`.
fn write_cell(out: &mut String, column: &Column, mut cell: String) {
    let room = column.room();
    if cell.chars().count() > room && !column.is_number {
        cell = cell.chars().take(room.saturating_sub(1)).collect();
        if room > 0 {
            cell.push('+');
        }
    }
    pad(out, &cell, room, column.align());
    out.push(' ');
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(layout: Layout) -> String {
        let column = |width, is_number| Column {
            heading: "",
            width,
            is_number,
        };
        let columns = vec![column(-4, false), column(4, false), column(2, true)];
        let mut table = Table {
            columns,
            layout,
            text: String::new(),
        };
        table.row(["é", "lengthy", "1234"].map(String::from).into_iter());
        table.text
    }

    #[test]
    fn only_text_in_fixed_columns_is_cut() {
        assert_eq!(line(Layout::Fixed), "é    len+ 1234 \n");
        assert_eq!(line(Layout::Terminated("|")), "é|lengthy|1234|\n");
        assert_eq!(line(Layout::Separated(";")), "é;lengthy;1234\n");
    }

    #[test]
    fn a_width_follows_a_percent_sign() {
        assert_eq!(split_width("JobName%-20"), ("JobName", Some(-20)));
        assert_eq!(split_width("State%x"), ("State", Some(0)));
        assert_eq!(split_width(" State"), ("State", None));
    }
}
