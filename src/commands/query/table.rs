//! The tables of `sacct`, `sacctmgr` and `sshare`: fixed columns under a rule of dashes, or delimited ones.

use super::Context;
use super::args::Args;
use super::format::pad;
use crate::release::rules;

#[derive(Clone, Copy)]
pub struct Column {
    pub heading: &'static str,
    /// Negative for a column that is left-aligned.
    pub width: i32,
    /// A number is never cut.
    pub is_number: bool,
}

/// Splits `JobName%-20` into the field's name and its width.
pub fn split_width(word: &str) -> (&str, Option<i32>) {
    let (name, width) = word
        .split_once('%')
        .map_or((word, None), |(name, width)| (name, Some(width)));
    (
        name.trim(),
        width.map(|width| width.trim().parse::<i16>().map_or(0, i32::from)),
    )
}

pub struct Table<'a> {
    columns: Vec<Column>,
    /// The delimiter, and whether it also ends a line.
    parsable: Option<(&'a str, bool)>,
    pub text: String,
}

impl<'a> Table<'a> {
    /// Follows `--parsable`, `--parsable2`, `--delimiter` and `--noheader`.
    pub fn new(cx: &Context, args: &Args<'a>, columns: Vec<Column>) -> Self {
        let style = args
            .options
            .iter()
            .rev()
            .find(|(name, _)| name.starts_with("parsable"));
        let parsable =
            style.map(|(name, _)| (args.value("delimiter").unwrap_or("|"), *name == "parsable"));
        let mut table = Self {
            columns,
            parsable,
            text: String::new(),
        };
        if !args.has("noheader") {
            table.write_headings(cx.link.has(rules::HEADINGS_FOLLOW_COLUMNS));
        }
        table
    }

    fn write_headings(&mut self, follow_columns: bool) {
        if self.parsable.is_some() {
            return self.row(
                self.columns
                    .clone()
                    .iter()
                    .map(|column| column.heading.into()),
            );
        }
        let mut rule = String::new();
        for column in &self.columns {
            let width = column.width.unsigned_abs() as usize;
            let heading = &column.heading[..width.min(column.heading.len())];
            pad(
                &mut self.text,
                heading,
                width,
                column.width > 0 || !follow_columns,
            );
            self.text.push(' ');
            rule += &format!("{} ", "-".repeat(width));
        }
        self.text += &format!("\n{rule}\n");
    }

    pub fn row(&mut self, cells: impl Iterator<Item = String>) {
        for (place, (column, cell)) in self.columns.iter().zip(cells).enumerate() {
            match self.parsable {
                Some((delimiter, ends_line)) => {
                    self.text.push_str(&cell);
                    if ends_line || place + 1 < self.columns.len() {
                        self.text.push_str(delimiter);
                    }
                }
                None => write_cell(&mut self.text, column, cell),
            }
        }
        self.text.push('\n');
    }
}

fn write_cell(out: &mut String, column: &Column, mut cell: String) {
    let width = column.width.unsigned_abs() as usize;
    if cell.chars().count() > width && !column.is_number {
        cell = cell
            .chars()
            .take(width.saturating_sub(1))
            .chain((width > 0).then_some('+'))
            .collect();
    }
    pad(out, &cell, width, column.width > 0);
    out.push(' ');
}
