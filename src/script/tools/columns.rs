//! Tools that count, cut, join and translate text.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::input::{self, lines, or_standard, read_lines};
use super::{Flags, Halt, Ran, print_all};
use crate::script::shell::Shell;
use crate::script::syntax::cursor::{eat, next_char};
use crate::script::syntax::escapes::{Escapes, push_escape, unescape};

/// How wide `wc` makes its columns when it cannot know the size of its input.
const PIPE_WIDTH: usize = 7;

pub async fn wc(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::parse(args, "l/lines w/words m/chars c/bytes")?;
    let mut letters = "lwmc"
        .chars()
        .filter(|letter| flags.has(*letter))
        .collect_vec();
    if letters.is_empty() {
        letters = vec!['l', 'w', 'c'];
    }
    let paths = or_standard(&flags.operands);
    let mut rows = Vec::new();
    let mut totals = vec![0; letters.len()];
    let mut size = 0;
    let mut width = 1;
    for path in paths {
        if shell.world.files.is_folder(&shell.path(path)) {
            return Err("a folder".into());
        }
        let Some(fd) = input::open(shell, "wc", path) else {
            continue;
        };
        let text = shell.read(&fd, None).await;
        match fd.buffer() {
            Some(file) if !fd.is_pipe() => size += file.text.borrow().len(),
            _ => width = PIPE_WIDTH,
        }
        let mut counts = Vec::new();
        for (letter, total) in letters.iter().zip(&mut totals) {
            let count = count(shell, *letter, &text)?;
            *total += count;
            counts.push(count);
        }
        rows.push((counts, *path));
    }
    let status = u8::from(rows.len() < paths.len());
    width = match (letters.len(), paths.len()) {
        (1, 1) => 1,
        _ => width.max(size.to_string().len()),
    };
    if paths.len() > 1 {
        rows.push((totals, "total"));
    }
    for (counts, name) in rows {
        let mut cells = counts
            .iter()
            .map(|count| format!("{count:width$}"))
            .collect_vec();
        if !flags.operands.is_empty() {
            cells.push(name.to_owned());
        }
        shell.print(&cells.join(" "));
    }
    Ok(status)
}

fn count(shell: &Shell, letter: char, text: &str) -> Result<usize, Halt> {
    if letter == 'w' || letter == 'm' {
        shell.check_characters(text);
    }
    Ok(match letter {
        'l' => text.matches('\n').count(),
        'w' => {
            let words = text.split_whitespace();
            words
                .filter(|word| !word.chars().all(char::is_control))
                .count()
        }
        'm' => text.chars().count(),
        _ => input::bytes(text)?.len(),
    })
}

/// `1,3-5,7-`, counted from 1.
fn ranges(list: &str) -> Option<Vec<RangeInclusive<usize>>> {
    let bound = |text: &str, open| match text {
        "" => Some(open),
        _ if text.starts_with('+') => None,
        _ => text.parse().ok().filter(|number| *number > 0),
    };
    let range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let range = bound(first, 1)?..=bound(last, usize::MAX)?;
        (!range.is_empty() && !matches!(text, "" | "-")).then_some(range)
    };
    list.split(',').map(range).collect()
}

pub async fn cut(shell: &mut Shell, args: &[String]) -> Ran {
    let spec = "s/only-delimited b/bytes= c/characters= d/delimiter= f/fields=";
    let flags = Flags::parse(args, spec)?;
    let lists = "bcf".chars().flat_map(|letter| flags.values(letter));
    let list = lists.exactly_one().map_err(|_| "anything but one list")?;
    let ranges = ranges(list).ok_or_else(|| format!("the list `{list}`"))?;
    let separator = flags.value('d').unwrap_or("\t");
    if separator.len() != 1 || separator == "\n" || (flags.has_any("ds") && !flags.has('f')) {
        return Err("this delimiter".into());
    }
    let is_wanted = |place: usize| ranges.iter().any(|range| range.contains(&place));
    let (text, status) = read_lines(shell, "cut", &flags.operands).await;
    if flags.has('c') && !text.is_ascii() {
        return Err("-c and text outside ASCII".into());
    }
    let mut done = Vec::new();
    for line in lines(&text) {
        if !flags.has('f') {
            let bytes = (1..)
                .zip(input::bytes(line)?)
                .filter(|(place, _)| is_wanted(*place));
            done.push(shell.text_of(bytes.map(|(_, byte)| *byte).collect()));
        } else if line.contains(separator) {
            let fields = (1..)
                .zip(line.split(separator))
                .filter(|(place, _)| is_wanted(*place));
            done.push(fields.map(|(_, field)| field).join(separator));
        } else if !flags.has('s') {
            done.push(line.to_owned());
        }
    }
    print_all(shell, done);
    Ok(status)
}

pub async fn paste(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::parse(args, "s/serial d/delimiters=")?;
    let list = flags.value('d').unwrap_or("\t");
    let has_other_escape = ["\\\\", "\\n", "\\t"]
        .iter()
        .fold(list.to_owned(), |list, escape| list.replace(escape, ""))
        .contains('\\');
    if has_other_escape || !list.is_ascii() {
        return Err("these delimiters".into());
    }
    let delimiters = unescape(list, Escapes::Tool).bytes;
    let print_joined = |shell: &Shell, cells: &[String]| {
        let mut delimiters = delimiters.iter().cycle();
        let mut line = String::new();
        for (index, cell) in cells.iter().enumerate() {
            if index > 0 {
                line.extend(delimiters.next().map(|byte| char::from(*byte)));
            }
            line += cell;
        }
        shell.print(&line);
    };
    let paths = or_standard(&flags.operands);
    let fds = paths
        .iter()
        .filter_map(|path| input::open(shell, "paste", path))
        .collect_vec();
    let status = u8::from(fds.len() < paths.len());
    if flags.has('s') {
        for fd in fds {
            let text = shell.read(&fd, None).await;
            print_joined(shell, &lines(&text).map(str::to_owned).collect_vec());
        }
        return Ok(status);
    }
    if status != 0 {
        return Ok(status);
    }
    loop {
        let mut row = Vec::new();
        for fd in &fds {
            row.push(shell.read_line(fd).await);
        }
        if row.iter().all(Option::is_none) {
            return Ok(0);
        }
        print_joined(
            shell,
            &row.into_iter().map(Option::unwrap_or_default).collect_vec(),
        );
    }
}

type Class = (&'static str, fn(&char) -> bool);

const CLASSES: [Class; 10] = [
    ("[:alnum:]", char::is_ascii_alphanumeric),
    ("[:alpha:]", char::is_ascii_alphabetic),
    ("[:blank:]", |c| matches!(c, ' ' | '\t')),
    ("[:cntrl:]", char::is_ascii_control),
    ("[:digit:]", char::is_ascii_digit),
    ("[:lower:]", char::is_ascii_lowercase),
    ("[:print:]", |c| matches!(c, ' '..='~')),
    ("[:punct:]", char::is_ascii_punctuation),
    ("[:space:]", |c| matches!(c, ' ' | '\t'..='\r')),
    ("[:upper:]", char::is_ascii_uppercase),
];

/// `None` for repeats, classes of equivalents, and anything outside ASCII.
fn character_set(mut rest: &str) -> Option<Vec<char>> {
    fn member(rest: &mut &str) -> Option<char> {
        let mut bytes = Vec::new();
        if eat(rest, "\\") {
            *rest = push_escape(rest, Escapes::Tool, &mut bytes);
        }
        let c = bytes.pop().map(char::from).or_else(|| next_char(rest));
        c.filter(char::is_ascii)
    }
    let mut set = Vec::new();
    while !rest.is_empty() {
        if let Some((_, is_member)) = CLASSES.iter().find(|(name, _)| eat(&mut rest, name)) {
            set.extend(('\0'..='\x7f').filter(is_member));
            continue;
        }
        if rest.starts_with('[') && [":]", "=]", "*"].iter().any(|sign| rest.contains(sign)) {
            return None;
        }
        let first = member(&mut rest)?;
        let mut last = first;
        if rest.len() > 1 && eat(&mut rest, "-") {
            last = member(&mut rest).filter(|last| *last >= first)?;
        }
        set.extend(first..=last);
    }
    Some(set)
}

pub async fn tr(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::leading(args, "c/complement d/delete s/squeeze-repeats")?;
    let deletes = flags.has('d');
    let squeezes = flags.has('s');
    let is_case = |set: &str| set == "[:lower:]" || set == "[:upper:]";
    let (from, to) = match flags.operands[..] {
        [from] if deletes != squeezes => (from, None),
        [from, to] if deletes && squeezes => (from, Some(to)),
        [from, to] if deletes || to.is_empty() => return Err(format!("`{from}` and `{to}`").into()),
        [from, to] if !to.contains("[:") || (is_case(from) && is_case(to) && !flags.has('c')) => {
            (from, Some(to))
        }
        _ => return Err("these sets".into()),
    };
    let mut from = character_set(from).ok_or("this set")?;
    let to = to
        .map(|to| character_set(to).ok_or("this set"))
        .transpose()?;
    let text = shell.read(&shell.fd(0), None).await;
    if flags.has('c') {
        if !text.is_ascii() {
            return Err("-c and text outside ASCII".into());
        }
        from = ('\0'..='\x7f').filter(|c| !from.contains(c)).collect();
    }
    let translate = |c: char| match (from.iter().rposition(|known| *known == c), &to) {
        (Some(_), _) if deletes => None,
        (Some(place), Some(to)) => to.get(place).or(to.last()).copied(),
        _ => Some(c),
    };
    let squeezed = to.as_ref().unwrap_or(&from);
    let is_repeat = |a: &char, b: &char| squeezes && a == b && squeezed.contains(a);
    let done = text.chars().filter_map(translate).dedup_by(is_repeat);
    shell.write(&done.collect::<String>());
    Ok(0)
}
