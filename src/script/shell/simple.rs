//! Simple commands: their words, and the choice between a function, a builtin and a program.

use brush_parser::ast::{self, AssignmentName, AssignmentValue, CommandPrefixOrSuffixItem as Item};
use futures_lite::FutureExt;
use itertools::Itertools;

use super::assign::Items;
use super::redirect::{Saved, is_of_input};
use super::variables::ScopeKind;
use super::{Flow, Jump, Running, Shell};
use crate::base::{Exit, Signal};
use crate::script::syntax::escapes::quote;
use crate::script::syntax::is_name;
use crate::script::{find_builtin, run_program};

/// These take assignments as arguments, which are then not split into words.
const DECLARERS: [&str; 5] = ["declare", "export", "local", "readonly", "typeset"];

/// Bash gives process substitutions this descriptor, and then those below it.
const FIRST_SUBSTITUTED: i32 = 63;

/// Whether the process has more to do after a command. If not, a program takes its place, and so gets its signals.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Then {
    GoOn,
    Exit,
}

/// A simple command with its words expanded.
#[derive(Default)]
struct Expanded<'a> {
    argv: Vec<String>,
    assignments: Vec<&'a ast::Assignment>,
    /// Those in `declare -a list=(a b)`, which are made once the builtin has declared the name.
    arrays: Vec<(&'a ast::Assignment, Items)>,
    redirects: Vec<&'a ast::IoRedirect>,
}

impl Shell {
    pub(super) async fn run_simple(&mut self, command: &ast::SimpleCommand, then: Then) -> Flow {
        let mut saved = Vec::new();
        let flow = self.expand_and_run(command, then, &mut saved).await;
        self.restore(saved);
        flow
    }

    async fn expand_and_run(
        &mut self,
        command: &ast::SimpleCommand,
        then: Then,
        saved: &mut Saved,
    ) -> Flow {
        self.substituted = None;
        let expanded = self.expand_command(command, saved).boxed_local().await?;
        let Some(last_argument) = expanded.argv.last() else {
            return self.run_nameless(expanded, saved).boxed_local().await;
        };
        self.trace(|| expanded.argv.iter().map(|word| quote(word)).join(" "));
        if !self.redirect(expanded.redirects, saved).await? {
            return Ok(1);
        }
        if expanded.argv == ["exec"] {
            saved.clear();
        }
        let mut names = expanded
            .arrays
            .iter()
            .map(|(array, _)| array.name.to_string());
        if let Some(name) = names.find(|name| self.vars.is_readonly(name)) {
            self.unsupported(&format!("declaring the read-only array `{name}` again"));
        }
        self.vars.enter(ScopeKind::Command);
        let flow = self
            .run_with(&expanded.assignments, &expanded.argv, then)
            .await;
        self.vars.leave();
        self.last_argument.clone_from(last_argument);
        for (assignment, items) in expanded.arrays {
            // `readonly list=(a b)` has made the name read-only before its items are in.
            let name = assignment.name.to_string();
            let is_readonly = std::mem::take(&mut self.vars.edit(&name).readonly);
            self.assign_items(assignment, items)?;
            self.vars.edit(&name).readonly = is_readonly;
        }
        flow
    }

    /// Assignments and redirections with no command.
    async fn run_nameless(&mut self, expanded: Expanded<'_>, saved: &mut Saved) -> Flow {
        for assignment in expanded.assignments {
            self.run_assignment(assignment).await?;
        }
        if self.substituted.is_none() {
            self.guess = None;
        }
        self.last_argument.clear();
        // Bash redirects input in a child, whose status then counts.
        if expanded
            .redirects
            .iter()
            .any(|redirect| is_of_input(redirect))
        {
            self.substituted = None;
        }
        if !self.redirect(expanded.redirects, saved).await? {
            return Ok(1);
        }
        Ok(self.substituted.take().unwrap_or(0))
    }

    async fn run_with(
        &mut self,
        assignments: &[&ast::Assignment],
        argv: &[String],
        then: Then,
    ) -> Flow {
        for assignment in assignments {
            self.export_for_command(assignment).boxed_local().await?;
        }
        self.guess = None;
        match self.functions.get(&argv[0]).cloned() {
            Some(function) => self.call(&function, argv).boxed_local().await,
            None => self.run_builtin_or_program(argv, then).await,
        }
    }

    async fn export_for_command(&mut self, assignment: &ast::Assignment) -> Flow<()> {
        let (AssignmentName::VariableName(name), AssignmentValue::Scalar(word)) =
            (&assignment.name, &assignment.value)
        else {
            self.unsupported("assigning to an array before a command");
            return Ok(());
        };
        let mut text = self.expand_value(&word.value).await?;
        if assignment.append {
            text.insert_str(0, self.vars.text(name).unwrap_or_default());
        }
        if self.check_writable(name).is_ok() {
            self.vars.make_local(name, ScopeKind::Command);
            self.vars.export(name, text);
        }
        Ok(())
    }

    async fn expand_command<'a>(
        &mut self,
        command: &'a ast::SimpleCommand,
        saved: &mut Saved,
    ) -> Flow<Expanded<'a>> {
        let mut expanded = Expanded::default();
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            match item {
                Item::AssignmentWord(assignment, _) => expanded.assignments.push(assignment),
                Item::IoRedirect(redirect) => expanded.redirects.push(redirect),
                _ => {}
            }
        }
        let Some(name) = &command.word_or_name else {
            return Ok(expanded);
        };
        expanded.argv = self.expand_fields(&name.value).await?;
        let mut previous = name.value.as_str();
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            match item {
                Item::IoRedirect(redirect) => {
                    let braced = previous
                        .strip_prefix('{')
                        .and_then(|rest| rest.strip_suffix('}'));
                    if braced.is_some_and(is_name) {
                        self.unsupported(&format!("the descriptor `{previous}`"));
                    }
                    expanded.redirects.push(redirect);
                }
                Item::AssignmentWord(assignment, word)
                    if DECLARERS.contains(&name.value.as_str()) =>
                {
                    let (target, value) = word.value.split_once('=').unwrap_or((&word.value, ""));
                    let argument = if let AssignmentValue::Array(words) = &assignment.value {
                        let items = self.expand_items(words).await?;
                        expanded.arrays.push((assignment, items));
                        assignment.name.to_string()
                    } else {
                        format!("{target}={}", self.expand_value(value).await?)
                    };
                    expanded.argv.push(argument);
                }
                Item::AssignmentWord(_, word) | Item::Word(word) => {
                    previous = &word.value;
                    expanded.argv.extend(self.expand_fields(&word.value).await?);
                }
                Item::ProcessSubstitution(kind, subshell) => {
                    let fd = self.substitute_process(kind, subshell)?;
                    let mut numbers = (3..=FIRST_SUBSTITUTED).rev().chain(FIRST_SUBSTITUTED..);
                    let number = numbers.find(|number| !self.fds.contains_key(number));
                    let number = number.unwrap_or(FIRST_SUBSTITUTED);
                    saved.push((number, self.fds.insert(number, fd)));
                    expanded.argv.push(format!("/dev/fd/{number}"));
                }
            }
        }
        Ok(expanded)
    }

    pub fn run_builtin_or_program<'a>(&'a mut self, argv: &'a [String], then: Then) -> Running<'a> {
        match find_builtin(&argv[0]) {
            Some(builtin) => builtin(self, &argv[1..]),
            None if argv[0].is_empty() => {
                self.complain(": command not found");
                std::future::ready(Ok(127)).boxed_local()
            }
            None if then == Then::Exit && self.traps.is_empty() => self.exec(argv),
            None => self.run_program(argv.to_vec()).boxed_local(),
        }
    }

    /// Runs a program in a child process.
    pub async fn run_program(&mut self, argv: Vec<String>) -> Flow {
        let typed = argv.join(" ");
        let child = self
            .fork()?
            .spawn(async move |child| child.exec(&argv).await);
        let status = self.wait_for(&child).await;
        match child.exit() {
            Some(Exit::Signal(Signal::INT | Signal::PIPE)) => {}
            Some(Exit::Signal(Signal::TERM)) => self.error(&Signal::TERM.description()),
            Some(Exit::Signal(signal)) => self.complain(&format!(
                "{:5} {:<24}{typed}",
                child.pid,
                signal.description()
            )),
            _ => {}
        }
        Ok(status)
    }

    /// Makes this process a program.
    pub fn exec<'a>(&'a mut self, argv: &'a [String]) -> Running<'a> {
        async move {
            let depth = self.deeper()?;
            if let Some(program) = argv.first()
                && program.contains('/')
            {
                self.check_executable(program);
            }
            self.become_program();
            self.depth = depth;
            Err(Jump::Exit(super::status_of(run_program(self, argv).await)))
        }
        .boxed_local()
    }

    pub(super) fn trace(&self, line: impl FnOnce() -> String) {
        if self.options.xtrace {
            self.error(&format!("{} {}", "+".repeat(self.trace_level + 1), line()));
        }
    }
}
