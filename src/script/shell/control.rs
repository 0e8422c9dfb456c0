//! Lines, lists, pipelines and traps.

use std::rc::Rc;

use brush_parser::ast::{
    self, AndOr, Command, CommandPrefixOrSuffixItem, CompoundCommand, IoFileRedirectKind,
    IoRedirect, SeparatorOperator, SourceLocation,
};
use futures_lite::FutureExt;
use futures_lite::future::yield_now;

use super::{Flow, Job, Jump, Running, Shell, Source, Then, Trap};
use crate::base::{Exit, Signal, Time};
use crate::script::limits;
use crate::script::stream::Fd;
use crate::script::syntax::has_list_after_document;

impl Shell {
    /// `None`, after the shell's complaint, if the text is not valid.
    pub fn parse(&mut self, text: &str) -> Flow<Option<Rc<ast::Program>>> {
        let error = match self.world.parser.program(text) {
            Ok(program) => return Ok(Some(program)),
            Err(error) => error,
        };
        self.move_to(Some(error.line));
        if error.too_deep {
            return self.give_up(&error.cause);
        }
        self.complain(&error.cause);
        // Bash would have run the lines before the error.
        self.doubt(
            &format!("{}, so none of this text was run", error.cause),
            "mend it, or write it another way if `bash -n` accepts it",
        );
        Ok(None)
    }

    /// Runs text that stands at `source`.
    pub fn run_text<'a>(&'a mut self, text: &'a str, source: Source) -> Running<'a> {
        async move {
            let outer = std::mem::replace(&mut self.source, source);
            let flow = self.run_lines(text).await;
            self.source = outer;
            flow
        }
        .boxed_local()
    }

    async fn run_lines(&mut self, text: &str) -> Flow {
        let Some(program) = self.parse(text)? else {
            return Ok(2);
        };
        if program.complete_commands.is_empty() {
            return Ok(0);
        }
        for list in &program.complete_commands {
            let flow = self.run_list(list).await;
            self.end_line(flow)?;
        }
        Ok(self.status)
    }

    pub(super) fn end_line(&mut self, flow: Flow) -> Flow {
        self.status = match flow {
            Err(Jump::Abandon) if self.options.errexit => return Err(Jump::Exit(1)),
            Err(Jump::Abandon | Jump::Miscalculated) => {
                self.piped = vec![1];
                1
            }
            flow => flow?,
        };
        Ok(self.status)
    }

    /// Runs text that counts as part of the current line.
    pub fn evaluate<'a>(&'a mut self, text: &'a str) -> Running<'a> {
        let source = Source {
            offset: None,
            ..self.source.clone()
        };
        self.run_text(text, source)
    }

    /// The same, as the rest of this process: a lone command takes its place, and so gets its signals.
    pub async fn evaluate_last(&mut self, text: &str) -> Flow {
        self.source.offset = None;
        let Some(program) = self.parse(text)? else {
            return Ok(2);
        };
        match &program.complete_commands[..] {
            [list] => self.run_last(list).await,
            _ => self.evaluate(text).await,
        }
    }

    /// The same for the inside of `$(...)`, where `< file` alone prints the file.
    pub(super) async fn run_substituted(&mut self, text: &str) -> Flow {
        self.source.offset = None;
        let Some(program) = self.parse(text)? else {
            return Ok(2);
        };
        if text.contains("<<") && has_list_after_document(text) {
            self.doubt(
                "bash 5.2 misreads a `;` after the `<<` of a pipeline inside `$(...)`",
                "put the command that follows on a line after the here-document",
            );
        }
        match &program.complete_commands[..] {
            [] => Ok(0),
            [list] if is_lone_input(list) => {
                self.evaluate_last(&format!("command cat {text}")).await
            }
            [list] => self.run_last(list).await,
            lists => {
                for list in lists {
                    self.run_list(list).await?;
                }
                Ok(self.status)
            }
        }
    }

    pub(super) async fn run_last(&mut self, list: &ast::CompoundList) -> Flow {
        match &list.0[..] {
            [ast::CompoundListItem(and_or, SeparatorOperator::Sequence)] => {
                self.run_and_or(and_or, Then::Exit).await
            }
            _ => self.run_list(list).await,
        }
    }

    pub(super) fn move_to(&mut self, line: Option<usize>) {
        if let (Some(offset), Some(line)) = (self.source.offset, line) {
            self.source.place.line = offset + line;
        }
    }

    pub(super) fn run_list<'a>(&'a mut self, list: &'a ast::CompoundList) -> Running<'a> {
        async move {
            for item in &list.0 {
                self.run_item(item).await?;
            }
            Ok(self.status)
        }
        .boxed_local()
    }

    pub(super) async fn run_item(
        &mut self,
        ast::CompoundListItem(and_or, separator): &ast::CompoundListItem,
    ) -> Flow {
        match separator {
            SeparatorOperator::Sequence => self.run_and_or(and_or, Then::GoOn).await,
            SeparatorOperator::Async => self.run_in_background(and_or),
        }
    }

    fn run_in_background(&mut self, and_or: &ast::AndOrList) -> Flow {
        let mut child = self.fork()?;
        if !self.has_own_input {
            child.fds.insert(0, Fd::Null);
        }
        let ignored = [Signal::INT, Signal::QUIT];
        child.process.ignored.borrow_mut().extend(ignored);
        let command = Rc::new(and_or.clone());
        let list = command.clone();
        let process = child.spawn(async move |child| child.run_and_or(&list, Then::Exit).await);
        self.last_job = Some(process.pid);
        self.status = 0;
        let mut jobs = self.jobs.borrow_mut();
        let number = jobs.last().map_or(1, |job| job.number + 1);
        jobs.push(Job {
            number,
            process,
            command,
        });
        Ok(0)
    }

    fn run_and_or<'a>(&'a mut self, list: &'a ast::AndOrList, then: Then) -> Running<'a> {
        async move {
            if list.additional.is_empty() {
                return self.run_pipeline(&list.first, then).await;
            }
            let mut pipeline = Some(&list.first);
            for next in &list.additional {
                if let Some(pipeline) = pipeline {
                    self.testing(async |shell| shell.run_pipeline(pipeline, Then::GoOn).await)
                        .await?;
                }
                pipeline = match next {
                    AndOr::And(next) if self.status == 0 => Some(next),
                    AndOr::Or(next) if self.status != 0 => Some(next),
                    _ => None,
                };
            }
            match pipeline {
                Some(pipeline) => self.run_pipeline(pipeline, Then::GoOn).await,
                None => Ok(self.status),
            }
        }
        .boxed_local()
    }

    /// Runs a condition, and says whether it holds.
    pub(super) async fn testing(
        &mut self,
        condition: impl AsyncFnOnce(&mut Self) -> Flow,
    ) -> Flow<bool> {
        let was_testing = std::mem::replace(&mut self.is_testing, true);
        let flow = condition(self).await;
        self.is_testing = was_testing;
        self.warn_of_status();
        Ok(flow? == 0)
    }

    async fn run_pipeline(&mut self, pipeline: &ast::Pipeline, mut then: Then) -> Flow {
        let start = self.now();
        let was_testing = self.is_testing;
        // Without `set -e`, a trap on ERR still hears of what fails inside `! { ...; }`.
        self.is_testing |= pipeline.bang && self.options.errexit;
        if pipeline.bang || pipeline.timed.is_some() {
            then = Then::GoOn;
        }
        let had_error_trap = self.traps.contains_key(&Trap::Error);
        let statuses = match &pipeline.seq[..] {
            [only] => self
                .run_command(only, then)
                .await
                .map(|status| vec![status]),
            commands => self.run_connected(commands).boxed_local().await,
        };
        self.is_testing = was_testing;
        if matches!(statuses, Err(Jump::Break(_) | Jump::Continue(_))) {
            self.piped = vec![0];
        }
        let statuses = statuses?;
        let counts = |status: &&u8| **status != 0 || !self.options.pipefail;
        self.status = statuses.iter().rfind(counts).copied().unwrap_or(0);
        if pipeline.bang {
            self.status = u8::from(self.status == 0);
        }
        if let Some(timed) = &pipeline.timed {
            self.report_time(timed, start);
        }
        // A compound command fails only through a command within it, which has had its turn.
        let is_own = match &pipeline.seq[..] {
            [
                Command::Compound(CompoundCommand::Subshell(_) | CompoundCommand::Arithmetic(_), _),
            ] => true,
            [Command::Compound(..)] => false,
            _ => true,
        };
        if is_own {
            self.piped = statuses;
        }
        let is_own = std::mem::take(&mut self.has_failed_redirect) || is_own;
        self.run_traps().await?;
        if self.status != 0 && is_own && !pipeline.bang && !self.is_testing {
            if had_error_trap {
                self.run_trap(Trap::Error).await?;
            }
            if self.options.errexit {
                self.warn_of_status();
                return Err(Jump::Exit(self.status));
            }
        }
        Ok(self.status)
    }

    /// No process uses a CPU here.
    fn report_time(&self, timed: &ast::PipelineTimed, start: Time) {
        let seconds = (self.now() - start).as_secs_f64();
        if matches!(timed, ast::PipelineTimed::TimedWithPosixOutput(_)) {
            return self.error(&format!("real {seconds:.2}\nuser 0.00\nsys 0.00"));
        }
        if self.vars.text("TIMEFORMAT").is_some() && self.fd(2).is_pipe() {
            self.unsupported("TIMEFORMAT");
        }
        self.error(&format!(
            "\nreal\t{}m{:.3}s\nuser\t0m0.000s\nsys\t0m0.000s",
            (seconds / 60.0).floor(),
            seconds % 60.0
        ));
    }

    async fn run_connected(&mut self, commands: &[Command]) -> Flow<Vec<u8>> {
        let mut children = Vec::new();
        let mut input = self.fd(0);
        for (index, command) in commands.iter().cloned().enumerate() {
            let (next_input, output) = if index + 1 < commands.len() {
                Fd::pipe()
            } else {
                (Fd::Null, self.fd(1))
            };
            let pipe = next_input.buffer();
            let mut child = self.fork()?;
            child
                .fds
                .insert(0, std::mem::replace(&mut input, next_input));
            child.fds.insert(1, output);
            child.has_own_input |= index > 0;
            child.parent_jobs = Some(self.visible_jobs());
            self.note_command(&command);
            let body = async move |child: &mut Self| child.run_command(&command, Then::Exit).await;
            children.push((child.spawn(body), pipe));
        }
        self.move_to(commands.first().and_then(line_of));
        let mut statuses = Vec::new();
        for (child, _) in &children {
            statuses.push(self.wait_for(child).await);
        }
        for (status, (_, pipe)) in statuses.iter_mut().zip(children) {
            if pipe.is_some_and(|pipe| pipe.has_overflowed()) {
                *status = Exit::Signal(Signal::PIPE).shell_status();
            }
        }
        Ok(statuses)
    }

    pub async fn run_traps(&mut self) -> Flow<()> {
        while self.process.is_interrupted() {
            yield_now().await;
        }
        while !self.in_trap
            && let Some(signal) = self.process.take_signal()
        {
            self.run_trap(Trap::Signal(signal)).await?;
        }
        Ok(())
    }

    async fn run_trap(&mut self, trap: Trap) -> Flow<()> {
        let text = match self.traps.get(&trap) {
            Some(text) if !self.in_trap => text.clone(),
            _ => return Ok(()),
        };
        let status = self.status;
        let piped = self.piped.clone();
        let was_testing = std::mem::take(&mut self.is_testing);
        self.in_trap = true;
        let flow = self.evaluate(&text).await;
        self.in_trap = false;
        self.status = status;
        self.piped = piped;
        self.is_testing = was_testing;
        flow.map(drop)
    }

    /// Runs the trap on EXIT, once, and gives the status to exit with.
    pub(super) async fn run_exit_trap(&mut self, status: u8) -> u8 {
        self.process.lingers.set(false);
        let Some(text) = self.traps.remove(&Trap::Exit) else {
            return status;
        };
        self.status = status;
        self.in_trap = true;
        self.exiting_with = Some(status);
        self.depth = 0;
        self.is_testing = false;
        match self.evaluate(&text).await {
            Err(Jump::Exit(other)) => other,
            _ => status,
        }
    }

    /// The depth of one more nested command.
    pub(super) fn deeper(&self) -> Flow<u32> {
        if self.depth >= limits::DEPTH {
            let limit = limits::DEPTH;
            return self.give_up(&format!(
                "endless recursion: calls are nested deeper than the limit of {limit}"
            ));
        }
        Ok(self.depth + 1)
    }

    fn run_command<'a>(&'a mut self, command: &'a Command, then: Then) -> Running<'a> {
        async move {
            self.move_to(line_of(command));
            self.note_command(command);
            let commands = &self.process.family.commands;
            if commands.replace(commands.get() + 1) >= limits::COMMANDS {
                return self.give_up(&format!(
                    "the script has run the limit of {} commands",
                    limits::COMMANDS
                ));
            }
            self.depth = self.deeper()?;
            let flow = match command {
                Command::Simple(simple) => self.run_simple(simple, then).boxed_local().await,
                Command::Compound(compound, redirects) => {
                    self.run_redirected(compound, redirects).boxed_local().await
                }
                Command::ExtendedTest(test, redirects) => {
                    self.run_test(&test.expr, redirects).boxed_local().await
                }
                Command::Function(definition) => {
                    self.define(definition);
                    Ok(0)
                }
            };
            self.depth = self.depth.saturating_sub(1);
            flow
        }
        .boxed_local()
    }

    /// Only traps have a use for `$BASH_COMMAND`, and printing each command would be slow.
    fn note_command(&mut self, command: &Command) {
        if !self.keeps_command || self.in_trap {
            return;
        }
        self.command = match command {
            Command::Simple(simple) => simple.to_string().into(),
            Command::ExtendedTest(test, _) => format!("[[ {} ]]", test.expr).into(),
            Command::Compound(CompoundCommand::Arithmetic(arithmetic), _) => {
                format!("(({}))", arithmetic.expr.value).into()
            }
            Command::Compound(..) | Command::Function(_) => return,
        };
    }

    async fn run_test(
        &mut self,
        test: &ast::ExtendedTestExpr,
        redirects: &Option<ast::RedirectList>,
    ) -> Flow {
        let redirects = redirects.iter().flat_map(|list| &list.0).collect();
        let mut saved = Vec::new();
        let holds = match self.redirect(redirects, &mut saved).await {
            Ok(true) => self.extended_test(test).await,
            failed => failed,
        };
        self.restore(saved);
        Ok(u8::from(!holds?))
    }
}

fn line_of(command: &Command) -> Option<usize> {
    match command {
        Command::Simple(ast::SimpleCommand {
            word_or_name: Some(name),
            ..
        }) => name.loc.as_ref().map(|span| span.start.line),
        _ => command.location().map(|span| span.start.line),
    }
}

fn is_lone_input(list: &ast::CompoundList) -> bool {
    let [ast::CompoundListItem(and_or, _)] = &list.0[..] else {
        return false;
    };
    let ([Command::Simple(command)], []) = (&and_or.first.seq[..], &and_or.additional[..]) else {
        return false;
    };
    let items = command.prefix.as_ref().map_or(&[][..], |prefix| &prefix.0);
    let [CommandPrefixOrSuffixItem::IoRedirect(redirect)] = items else {
        return false;
    };
    command.word_or_name.is_none()
        && matches!(
            redirect,
            IoRedirect::File(None, IoFileRedirectKind::Read, _)
        )
}
