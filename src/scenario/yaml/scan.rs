//! What must be done to the text before the parser sees it: its brackets are bounded, and tabs in
//! its indentation, which YAML forbids, become spaces.

use std::borrow::Cow;

use crate::base::InputError;

/// The parser takes quadratic time over open brackets, so they are counted before it starts.
const MAX_BRACKETS: usize = 200;
const TAB_WIDTHS: [usize; 3] = [2, 4, 8];

/// Tabs are accepted if every width at which the lines line up nests them in the same way.
pub fn prepare(text: &str) -> Result<Cow<'_, str>, InputError> {
    let mut open = 0;
    for (number, line) in (1..).zip(text.lines()) {
        open = open_brackets(line, open).map_err(|error| error.at_line(number))?;
    }
    let lines = classify(text)?;
    let Some(first_tab) = lines.iter().position(Line::is_placed_by_tab) else {
        return Ok(text.into());
    };
    let mut readings = TAB_WIDTHS
        .into_iter()
        .filter_map(|width| Some((width, depths(&lines, width)?)));
    let cause = match readings.next() {
        Some((width, first)) if readings.all(|(_, other)| other == first) => {
            let expand = |line: &Line| " ".repeat(line.column(width)) + line.rest;
            return Ok(lines.iter().map(expand).collect::<String>().into());
        }
        Some(_) => "a tab in the indentation, where the nesting depends on the width of a tab",
        None => "a tab in the indentation, and no width of a tab lines up the lines",
    };
    let error = InputError::new(cause).with_fix("indent with spaces");
    Err(error.at_line(first_tab + 1))
}

struct Line<'a> {
    indent: &'a str,
    rest: &'a str,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// It starts with a key or an item of a list.
    Entry,
    /// More of the value of the entry above it.
    Text,
    /// It is blank, a comment or inside brackets, so its indentation means nothing.
    Free,
}

impl Line<'_> {
    fn is_placed_by_tab(&self) -> bool {
        self.role != Role::Free && self.indent.contains('\t')
    }

    fn column(&self, width: usize) -> usize {
        self.indent.chars().fold(0, |column, c| match c {
            '\t' => (column / width + 1) * width,
            _ => column + 1,
        })
    }

    /// Without its comment.
    fn code(&self) -> &str {
        self.rest.split(" #").next().unwrap_or_default().trim_end()
    }

    fn awaits_value(&self) -> bool {
        let code = self.code();
        let last_word = code.rsplit(' ').next().unwrap_or(code);
        code.ends_with(':') || last_word == "-" || last_word.starts_with('&')
    }

    fn opens_block_of_text(&self) -> bool {
        let is_option = |c: char| c.is_ascii_digit() || "+-".contains(c);
        let code = self.code().trim_end_matches(is_option);
        code.ends_with(" |") || code.ends_with(" >")
    }
}

/// In a block of text, only the margin is indentation. Tabs after it are the text's own.
fn classify(text: &str) -> Result<Vec<Line<'_>>, InputError> {
    let mut lines = Vec::new();
    let mut brackets = 0;
    let mut opener_indent = None;
    let mut margin = None;
    for whole in text.split_inclusive('\n') {
        let rest = whole.trim_start_matches([' ', '\t']);
        let indent = &whole[..whole.len() - rest.len()];
        let is_blank = rest.trim().is_empty();
        if !is_blank && let Some(opener) = opener_indent.take() {
            margin = (!str::starts_with(opener, indent)).then_some(indent);
        }
        let mut line = Line {
            indent,
            rest,
            role: Role::Free,
        };
        if let Some(margin) = margin
            && let Some(rest) = whole.strip_prefix(margin)
        {
            line = Line {
                indent: margin,
                rest,
                role: Role::Text,
            };
        } else if !is_blank && !rest.starts_with('#') {
            let code = line.code();
            let is_entry = code.starts_with('-') || code.ends_with(':') || code.contains(": ");
            if brackets == 0 {
                line.role = if is_entry { Role::Entry } else { Role::Text };
            }
            brackets = open_brackets(whole, brackets)?;
            margin = None;
            opener_indent = line.opens_block_of_text().then_some(indent);
        }
        lines.push(line);
    }
    Ok(lines)
}

/// How deep each entry is with tabs of this width, unless some line then fits nowhere.
fn depths(lines: &[Line], width: usize) -> Option<Vec<usize>> {
    let mut depths = Vec::new();
    let mut open_columns: Vec<usize> = Vec::new();
    // Those of the open columns that have only items of a list.
    let mut list_columns: Vec<usize> = Vec::new();
    let mut may_go_deeper = true;
    for line in lines {
        let mut column = line.column(width);
        let is_deeper = open_columns.last().is_none_or(|&last| column > last);
        match line.role {
            Role::Free => continue,
            Role::Text if is_deeper => continue,
            Role::Text => return None,
            Role::Entry if is_deeper && !may_go_deeper => return None,
            Role::Entry if is_deeper => open_columns.push(column),
            Role::Entry => {
                let level = open_columns.binary_search(&column).ok()?;
                open_columns.truncate(level + 1);
            }
        }
        let is_item = line.rest.starts_with('-');
        list_columns.retain(|&list| list <= column);
        if is_deeper && is_item && line.code() != "---" {
            list_columns.push(column);
        } else if !is_item && list_columns.last() == Some(&column) {
            return None;
        }
        depths.push(open_columns.len());
        // The keys of an item line up after its dash.
        let mut rest = line.rest;
        while let Some(after_dash) = rest.strip_prefix("- ") {
            let item = after_dash.trim_start_matches(' ');
            column += rest.len() - item.len();
            rest = item;
            if rest.contains(':') {
                open_columns.push(column);
            }
        }
        may_go_deeper = line.awaits_value() || line.code() == "---";
    }
    Some(depths)
}

/// How many brackets are open after a line, with `open` open before it.
fn open_brackets(line: &str, mut open: usize) -> Result<usize, InputError> {
    let mut quote = None;
    let mut previous = ' ';
    for c in line.chars() {
        match (quote, c) {
            (Some(mark), _) if c == mark && previous != '\\' => quote = None,
            (None, '"' | '\'') if !previous.is_alphanumeric() => quote = Some(c),
            (None, '#') if previous.is_whitespace() => break,
            (None, '[' | '{') => open += 1,
            (None, ']' | '}') => open = open.saturating_sub(1),
            _ => {}
        }
        if open > MAX_BRACKETS {
            let cause = format!("brackets are nested deeper than the limit of {MAX_BRACKETS}");
            return Err(InputError::new(cause));
        }
        previous = c;
    }
    Ok(open)
}
