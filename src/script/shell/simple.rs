//! Simple commands: assignments, and the choice between a function, a builtin and a program.

use brush_parser::ast::{self, AssignmentName, AssignmentValue, CommandPrefixOrSuffixItem as Item};
use futures_lite::FutureExt;

use super::redirect::Saved;
use super::{Flow, Jump, Running, Shell, Value};
use crate::base::{Exit, Signal};
use crate::script::{builtins, limits, tools};

/// These take assignments as arguments, which are then not split into words.
const DECLARERS: [&str; 5] = ["declare", "export", "local", "readonly", "typeset"];

/// A simple command with its words expanded.
#[derive(Default)]
struct Expanded<'a> {
    argv: Vec<String>,
    assignments: Vec<&'a ast::Assignment>,
    /// Those in `declare -a list=(a b)`, which are made once the builtin has declared the name.
    arrays: Vec<&'a ast::Assignment>,
    redirects: Vec<&'a ast::IoRedirect>,
}

impl Shell {
    pub(super) async fn run_simple(&mut self, command: &ast::SimpleCommand, is_last: bool) -> Flow {
        let mut saved = Vec::new();
        let flow = self.expand_and_run(command, is_last, &mut saved).await;
        self.restore(saved);
        flow
    }

    async fn expand_and_run(
        &mut self,
        command: &ast::SimpleCommand,
        is_last: bool,
        saved: &mut Saved,
    ) -> Flow {
        self.substituted = None;
        let Expanded {
            argv,
            assignments,
            arrays,
            redirects,
        } = self.expand_command(command, saved).boxed_local().await?;
        if argv.is_empty() {
            for assignment in assignments {
                self.run_assignment(assignment).boxed_local().await?;
            }
            let status = self.substituted.take();
            self.guess = self.guess.take().filter(|_| status.is_some());
            return Ok(if self.redirect(redirects, saved).await? {
                status.unwrap_or(0)
            } else {
                1
            });
        }
        self.trace(|| {
            argv.iter()
                .map(|word| quote(word))
                .collect::<Vec<_>>()
                .join(" ")
        });
        if !self.redirect(redirects, saved).await? {
            return Ok(1);
        }
        if argv == ["exec"] {
            saved.clear();
        }
        self.vars.enter(false);
        let flow = self.run_with(&assignments, &argv, is_last).await;
        self.vars.leave();
        for array in arrays {
            self.run_assignment(array).boxed_local().await?;
        }
        flow
    }

    async fn run_with(
        &mut self,
        assignments: &[&ast::Assignment],
        argv: &[String],
        is_last: bool,
    ) -> Flow {
        for assignment in assignments {
            if let (AssignmentName::VariableName(name), AssignmentValue::Scalar(word)) =
                (&assignment.name, &assignment.value)
            {
                let text = self.expand_value(&word.value).await?;
                let before = self
                    .vars
                    .text(name)
                    .filter(|_| assignment.append)
                    .unwrap_or_default()
                    .to_owned();
                self.vars.make_local(name, false);
                self.vars.export(name, before + &text);
            }
        }
        self.guess = None;
        match self.functions.get(&argv[0]).cloned() {
            Some(function) => self.call(&function, argv).boxed_local().await,
            None => self.run_builtin_or_program(argv, is_last).await,
        }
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
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            match item {
                Item::IoRedirect(redirect) => expanded.redirects.push(redirect),
                Item::AssignmentWord(assignment, word)
                    if DECLARERS.contains(&name.value.as_str()) =>
                {
                    let (name, value) = word.value.split_once('=').unwrap_or((&word.value, ""));
                    if let AssignmentValue::Array(_) = assignment.value {
                        expanded.arrays.push(assignment);
                        expanded.argv.push(name.trim_end_matches('+').to_owned());
                    } else {
                        expanded
                            .argv
                            .push(format!("{name}={}", self.expand_value(value).await?));
                    }
                }
                Item::AssignmentWord(_, word) | Item::Word(word) => {
                    expanded.argv.extend(self.expand_fields(&word.value).await?)
                }
                Item::ProcessSubstitution(kind, subshell) => {
                    let (fd, number) = (
                        self.substitute_process(kind, subshell)?,
                        63 + saved.len() as i32,
                    );
                    saved.push((number, self.fds.insert(number, fd)));
                    expanded.argv.push(format!("/dev/fd/{number}"));
                }
            }
        }
        Ok(expanded)
    }

    pub fn run_builtin_or_program<'a>(
        &'a mut self,
        argv: &'a [String],
        is_last: bool,
    ) -> Running<'a> {
        match builtins::find(&argv[0]) {
            Some(builtin) => builtin(self, &argv[1..]),
            None if is_last && self.traps.is_empty() => self.exec(argv),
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
            self.become_program();
            self.depth = depth;
            Err(Jump::Exit(super::status_of(tools::run(self, argv).await)))
        }
        .boxed_local()
    }

    fn trace(&self, line: impl FnOnce() -> String) {
        if self.options.xtrace {
            self.error(&format!("+ {}", line()));
        }
    }

    async fn run_assignment(&mut self, assignment: &ast::Assignment) -> Flow<()> {
        let (name, key) = match &assignment.name {
            AssignmentName::VariableName(name) => (name, None),
            AssignmentName::ArrayElementName(name, index) => {
                (name, Some(self.expand_key(name, index).await?))
            }
        };
        let items = match &assignment.value {
            AssignmentValue::Array(items) => items,
            AssignmentValue::Scalar(word) => {
                let text = self.expand_value(&word.value).await?;
                self.trace(|| format!("{}={}", assignment.name, quote(&text)));
                return self.assign(name, key.as_deref(), text, assignment.append);
            }
        };
        let mut entries = Vec::new();
        for (index, word) in items {
            match index {
                Some(index) => entries.push((
                    Some(self.expand_key(name, &index.value).await?),
                    self.expand_value(&word.value).await?,
                )),
                None => entries.extend(
                    self.expand_fields(&word.value)
                        .await?
                        .into_iter()
                        .map(|text| (None, text)),
                ),
            }
        }
        let value = &mut self.vars.edit(name).value;
        match value {
            _ if assignment.append => value.make_array(),
            Value::Associative(items) => items.clear(),
            _ => *value = Value::list([]),
        }
        for (key, text) in entries {
            value.set_element(&key.unwrap_or_else(|| value.end().to_string()), text);
        }
        if value.len() > limits::WORDS {
            return self.give_up(&format!(
                "an array has grown past the limit of {} elements",
                limits::WORDS
            ));
        }
        Ok(())
    }

    /// Sets a variable or one of its elements, as its attributes have it.
    pub fn assign(
        &mut self,
        name: &str,
        key: Option<&str>,
        mut text: String,
        append: bool,
    ) -> Flow<()> {
        let variable = self.vars.get(name);
        if variable.is_some_and(|variable| variable.readonly) {
            self.complain(&format!("{name}: readonly variable"));
            return Err(Jump::Abandon);
        }
        let before = variable
            .filter(|_| append)
            .and_then(|variable| variable.value.element(key.unwrap_or("0")));
        let before = before.unwrap_or_default().to_owned();
        if variable.is_some_and(|variable| variable.integer) {
            text = self
                .compute(&before)?
                .wrapping_add(self.compute(&text)?)
                .to_string();
        } else {
            text.insert_str(0, &before);
        }
        self.bounded(text.len())?;
        match key {
            Some(key) => self.vars.edit(name).value.set_element(key, text),
            None if name == "SECONDS" => {
                self.started = self
                    .now()
                    .earlier_by(std::time::Duration::from_secs(text.parse().unwrap_or(0)));
            }
            None => self.vars.set(name, text),
        }
        if self.options.allexport {
            self.vars.edit(name).exported = true;
        }
        Ok(())
    }
}

/// A word as the shell would read it back.
pub fn quote(word: &str) -> String {
    if !word.is_empty()
        && word
            .chars()
            .all(|c| c.is_alphanumeric() || "%+,-./:=@_".contains(c))
    {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', "'\\''"))
}
