//! `sed`, as far as one-liners go.

mod script;

use std::collections::VecDeque;
use std::rc::Rc;

use itertools::Itertools;
use script::{Action, Address, Edit, Insert, Substitution};

use super::input::{self, or_standard};
use super::{Flags, Halt, Ran};
use crate::script::files::Node;
use crate::script::shell::Shell;
use crate::script::stream::{Buffer, Fd};
use crate::script::syntax::posix::Syntax;
use crate::script::syntax::regex::span;

/// The status when an input cannot be read.
const UNREADABLE: u8 = 2;

pub async fn sed(shell: &mut Shell, args: &[String]) -> Ran {
    let spec = "E/regexp-extended r i/in-place? n/quiet u/unbuffered e/expression=";
    let mut flags = Flags::parse(args, spec)?;
    let text = match flags.operands[..] {
        _ if flags.has('e') => flags.values('e').join("\n"),
        [] => return Err("no script".into()),
        _ => flags.operands.remove(0).to_owned(),
    };
    let syntax = if flags.has_any("Er") {
        Syntax::Extended
    } else {
        Syntax::Basic
    };
    let edits = script::parse(&shell.world.parser, &text, syntax)
        .ok_or_else(|| format!("the script `{text:.60}`"))?;
    // A job array that starts at 0 often picks its line with `sed -n "${SLURM_ARRAY_TASK_ID}p"`.
    for edit in &edits {
        if let (Some(Address::Line(0)), None | Some(Address::Line(_) | Address::Last)) =
            (&edit.first, &edit.last)
        {
            shell.error("sed: -e expression #1: invalid usage of line address 0");
            return Ok(1);
        }
    }
    let paths = or_standard(&flags.operands);
    if flags
        .operands
        .iter()
        .any(|path| shell.world.files.is_folder(&shell.path(path)))
    {
        return Err("a folder".into());
    }
    let Some(suffix) = flags.value('i') else {
        let fds = paths
            .iter()
            .filter_map(|path| input::open(shell, "sed", path))
            .collect_vec();
        let status = if fds.len() < paths.len() {
            UNREADABLE
        } else {
            0
        };
        let quit = Editor::new(&edits, &flags).run(shell, fds.into()).await?;
        if quit && status != 0 {
            return Err("`q` and a missing file".into());
        }
        return Ok(status);
    };
    let quits = edits.iter().any(|edit| matches!(edit.action, Action::Quit));
    if flags.operands.is_empty() || suffix.contains(['*', '/']) || (quits && paths.len() > 1) {
        return Err("this use of -i".into());
    }
    let mut status = 0;
    for path in paths {
        let Some(fd) = input::open(shell, "sed", path) else {
            status = UNREADABLE;
            continue;
        };
        // The edited text is a new file, which takes the old one's name.
        let output = Rc::<Buffer>::default();
        shell.fds.insert(1, Fd::writing(output.clone(), None));
        Editor::new(&edits, &flags)
            .run(shell, [fd.clone()].into())
            .await?;
        let files = &shell.world.files;
        if let Some(old) = fd.buffer() {
            output.is_plain.set(old.is_plain.get());
            files.put(&shell.path(&format!("{path}{suffix}")), Node::File(old));
        }
        files.put(&shell.path(path), Node::File(output));
    }
    Ok(status)
}

/// What becomes of a line.
#[derive(PartialEq, Eq)]
enum Ending {
    Keep,
    Delete,
    Quit,
}

/// Where an edit with two addresses stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Range {
    Before,
    Within,
    After,
}

struct Editor<'a> {
    edits: &'a [Edit],
    ranges: Vec<Range>,
    is_quiet: bool,
    line: String,
    number: usize,
    is_last: bool,
    /// A last line with no newline is printed with none, unless more follows it.
    is_ended: bool,
    owes_newline: bool,
}

/// The next line of the first input that has one, with its newline if it has one.
async fn next_line(shell: &mut Shell, fds: &mut VecDeque<Fd>) -> Option<String> {
    loop {
        match shell.read(fds.front()?, Some('\n')).await {
            line if line.is_empty() => fds.pop_front(),
            line => return Some(line),
        };
    }
}

impl<'a> Editor<'a> {
    fn new(edits: &'a [Edit], flags: &Flags<'_>) -> Self {
        let range = |edit: &Edit| match edit.first {
            Some(Address::Line(0)) => Range::Within,
            _ => Range::Before,
        };
        Self {
            edits,
            ranges: edits.iter().map(range).collect(),
            is_quiet: flags.has('n'),
            line: String::new(),
            number: 0,
            is_last: false,
            is_ended: true,
            owes_newline: false,
        }
    }

    /// Says whether it quit.
    async fn run(&mut self, shell: &mut Shell, mut fds: VecDeque<Fd>) -> Result<bool, Halt> {
        let mut addresses = self.edits.iter().flat_map(|edit| [&edit.first, &edit.last]);
        let looks_ahead = addresses.any(|address| matches!(address, Some(Address::Last)));
        let mut next = next_line(shell, &mut fds).await;
        while let Some(line) = next.take() {
            if looks_ahead {
                next = next_line(shell, &mut fds).await;
                self.is_last = next.is_none();
            }
            self.number += 1;
            self.is_ended = line.ends_with('\n');
            line.trim_end_matches('\n').clone_into(&mut self.line);
            let ending = self.edit_line(shell)?;
            if ending != Ending::Delete && !self.is_quiet {
                self.print(shell);
            }
            if ending == Ending::Quit {
                // Quitting ends the last line.
                if self.owes_newline {
                    shell.write("\n");
                }
                if let Some(fd) = fds.front() {
                    fd.lose_block();
                }
                return Ok(true);
            }
            if !looks_ahead {
                next = next_line(shell, &mut fds).await;
            }
        }
        Ok(false)
    }

    fn print(&mut self, shell: &Shell) {
        let before = if self.owes_newline { "\n" } else { "" };
        let after = if self.is_ended { "\n" } else { "" };
        shell.write(&format!("{before}{}{after}", self.line));
        self.owes_newline = !self.is_ended;
    }

    fn edit_line(&mut self, shell: &Shell) -> Result<Ending, Halt> {
        let mut place = 0;
        while let Some(edit) = self.edits.get(place) {
            let applies = self.is_addressed(place)? != edit.is_negated;
            place += 1;
            match &edit.action {
                Action::Block(end) if !applies => place = *end,
                _ if !applies => {}
                Action::Block(_) => {}
                Action::Print => self.print(shell),
                Action::Delete => return Ok(Ending::Delete),
                Action::Quit => return Ok(Ending::Quit),
                Action::Substitute(substitution) => self.substitute(shell, substitution)?,
            }
        }
        Ok(Ending::Keep)
    }

    fn is_at(&self, address: &Address) -> Result<bool, Halt> {
        Ok(match address {
            Address::Line(number) => self.number == *number,
            Address::Last => self.is_last,
            Address::Matching(regex) => regex.is_match(&self.line)?,
        })
    }

    /// An edit may not see the very line that a number names, if an earlier one has deleted it.
    fn is_addressed(&mut self, place: usize) -> Result<bool, Halt> {
        let edit = &self.edits[place];
        let (first, last) = match (&edit.first, &edit.last) {
            (None, _) => return Ok(true),
            (Some(only), None) => return self.is_at(only),
            (Some(first), Some(last)) => (first, last),
        };
        let range = self.ranges[place];
        let starts = match first {
            _ if range == Range::Within => false,
            Address::Line(number) => range == Range::Before && self.number >= *number,
            _ => self.is_at(first)?,
        };
        if !starts && range != Range::Within {
            return Ok(false);
        }
        let (is_within, ends) = match last {
            Address::Line(end) => {
                let is_first = starts && self.is_at(first)?;
                (self.number <= *end || is_first, self.number >= *end)
            }
            _ => (true, !starts && self.is_at(last)?),
        };
        self.ranges[place] = if ends { Range::After } else { Range::Within };
        Ok(is_within)
    }

    fn substitute(&mut self, shell: &Shell, substitution: &Substitution) -> Result<(), Halt> {
        let most = if substitution.is_global {
            usize::MAX
        } else {
            substitution.first
        };
        let found = substitution.regex.matches(&self.line, most)?;
        if found.len() < substitution.first {
            return Ok(());
        }
        let mut done = String::new();
        let mut copied = 0;
        for captures in &found[substitution.first - 1..] {
            done += &self.line[copied..span(captures).start];
            copied = span(captures).end;
            for insert in &substitution.replacement {
                match insert {
                    Insert::Char(c) => done.push(*c),
                    Insert::Group(number) => {
                        done.extend(captures.get(*number).map(|group| group.as_str()));
                    }
                }
                shell.bounded(done.len())?;
            }
        }
        self.line = done + &self.line[copied..];
        if substitution.prints {
            self.print(shell);
        }
        Ok(())
    }
}
