//! Lists, pipelines, compound commands, functions and traps.

use std::rc::Rc;

use brush_parser::ast::{
    self, AndOr, CaseItemPostAction, Command, CompoundCommand, SeparatorOperator, SourceLocation,
};
use futures_lite::FutureExt;
use futures_lite::future::yield_now;

use super::{Flow, Function, Job, Jump, Shell, Source, Trap, Value};
use crate::base::Signal;
use crate::script::limits;
use crate::script::stream::Fd;

pub type Running<'a, T = u8> = std::pin::Pin<Box<dyn Future<Output = Flow<T>> + 'a>>;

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
        self.warn(&format!("{}, so none of this text was run", error.cause));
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
            Err(Jump::Abandon) => 1,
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

    pub(super) async fn run_last(&mut self, list: &ast::CompoundList) -> Flow {
        match &list.0[..] {
            [ast::CompoundListItem(and_or, SeparatorOperator::Sequence)] => {
                self.run_and_or(and_or, true).await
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
        if matches!(separator, SeparatorOperator::Sequence) {
            return self.run_and_or(and_or, false).await;
        }
        let (mut child, and_or) = (self.fork()?, and_or.clone());
        child.fds.insert(0, Fd::Null);
        child
            .process
            .ignored
            .borrow_mut()
            .extend([Signal::INT, Signal::QUIT]);
        let process = child.spawn(async move |child| child.run_and_or(&and_or, true).await);
        let mut jobs = self.jobs.borrow_mut();
        let number = jobs.last().map_or(1, |job| job.number + 1);
        (self.last_job, self.status) = (Some(process.pid), 0);
        jobs.push(Job { number, process });
        Ok(0)
    }

    /// `is_last` says that this process has nothing left to do afterwards.
    fn run_and_or<'a>(&'a mut self, list: &'a ast::AndOrList, is_last: bool) -> Running<'a> {
        async move {
            let mut pipeline = Some(&list.first);
            for next in &list.additional {
                if let Some(pipeline) = pipeline {
                    self.testing(async |shell| shell.run_pipeline(pipeline, false).await)
                        .await?;
                }
                pipeline = match next {
                    AndOr::And(next) => Some(next).filter(|_| self.status == 0),
                    AndOr::Or(next) => Some(next).filter(|_| self.status != 0),
                };
            }
            match pipeline {
                Some(pipeline) => {
                    self.run_pipeline(pipeline, is_last && list.additional.is_empty())
                        .await
                }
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

    async fn run_pipeline(&mut self, pipeline: &ast::Pipeline, is_last: bool) -> Flow {
        let (start, was_testing) = (self.now(), self.is_testing);
        self.is_testing |= pipeline.bang;
        let statuses = match &pipeline.seq[..] {
            [only] => {
                let is_last = is_last && !pipeline.bang && pipeline.timed.is_none();
                self.run_command(only, is_last)
                    .await
                    .map(|status| vec![status])
            }
            commands => self.run_connected(commands).boxed_local().await,
        };
        self.is_testing = was_testing;
        let statuses = statuses?;
        let status = statuses
            .iter()
            .rfind(|status| **status != 0 || !self.options.pipefail)
            .copied()
            .unwrap_or(0);
        self.status = if pipeline.bang {
            u8::from(status == 0)
        } else {
            status
        };
        if pipeline.timed.is_some() {
            let seconds = (self.now() - start).as_secs_f64();
            self.error(&format!(
                "\nreal\t{}m{:.3}s\nuser\t0m0.000s\nsys\t0m0.000s",
                (seconds / 60.0).floor(),
                seconds % 60.0
            ));
        }
        // A compound command fails only through a command within it, which has had its turn.
        let is_own = match &pipeline.seq[..] {
            [Command::Compound(compound, _)] => {
                matches!(
                    compound,
                    CompoundCommand::Subshell(_) | CompoundCommand::Arithmetic(_)
                )
            }
            _ => true,
        };
        if is_own {
            self.piped = statuses;
        }
        self.run_traps().await?;
        if self.status != 0 && is_own && !pipeline.bang && !self.is_testing {
            self.run_trap(Trap::Error).await?;
            if self.options.errexit {
                self.warn_of_status();
                return Err(Jump::Exit(self.status));
            }
        }
        Ok(self.status)
    }

    async fn run_connected(&mut self, commands: &[Command]) -> Flow<Vec<u8>> {
        let (mut children, mut input) = (Vec::new(), self.fd(0));
        for (index, command) in commands.iter().cloned().enumerate() {
            let (next_input, output) = if index + 1 < commands.len() {
                Fd::pipe()
            } else {
                (Fd::Null, self.fd(1))
            };
            let mut child = self.fork()?;
            child
                .fds
                .extend([(0, std::mem::replace(&mut input, next_input)), (1, output)]);
            // `jobs | wc -l` sees the jobs of its parent.
            child.jobs = Rc::new(self.jobs.as_ref().clone());
            children.push(child.spawn(async move |child| child.run_command(&command, true).await));
        }
        self.move_to(
            commands
                .first()
                .and_then(Command::location)
                .map(|span| span.start.line),
        );
        let mut statuses = Vec::new();
        for child in children {
            statuses.push(self.wait_for(&child).await);
        }
        Ok(statuses)
    }

    pub async fn run_traps(&mut self) -> Flow<()> {
        while self.process.is_interrupted() {
            yield_now().await;
        }
        while !self.in_trap {
            let Some(signal) = self.process.take_signal() else {
                break;
            };
            self.run_trap(Trap::Signal(signal)).await?;
        }
        Ok(())
    }

    async fn run_trap(&mut self, trap: Trap) -> Flow<()> {
        let Some(text) = self.traps.get(&trap).filter(|_| !self.in_trap).cloned() else {
            return Ok(());
        };
        let (status, was_testing) = (self.status, std::mem::take(&mut self.is_testing));
        self.in_trap = true;
        let flow = self.evaluate(&text).await;
        (self.status, self.is_testing, self.in_trap) = (status, was_testing, false);
        flow.map(drop)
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

    fn run_command<'a>(&'a mut self, command: &'a Command, is_last: bool) -> Running<'a> {
        async move {
            self.move_to(line_of(command));
            let commands = &self.process.family.commands;
            if commands.replace(commands.get() + 1) >= limits::COMMANDS {
                return self.give_up(&format!(
                    "the script has run the limit of {} commands",
                    limits::COMMANDS
                ));
            }
            self.depth = self.deeper()?;
            let flow = match command {
                Command::Simple(simple) => self.run_simple(simple, is_last).boxed_local().await,
                Command::Compound(compound, redirects) => {
                    self.run_redirected(compound, redirects).boxed_local().await
                }
                Command::ExtendedTest(test, _) => self
                    .extended_test(&test.expr)
                    .await
                    .map(|holds| u8::from(!holds)),
                Command::Function(definition) => {
                    let function = Function {
                        body: definition.body.clone(),
                        source: self.source.clone(),
                    };
                    Rc::make_mut(&mut self.functions)
                        .insert(definition.fname.value.clone(), Rc::new(function));
                    Ok(0)
                }
            };
            self.depth = self.depth.saturating_sub(1);
            flow
        }
        .boxed_local()
    }

    async fn run_redirected(
        &mut self,
        compound: &CompoundCommand,
        redirects: &Option<ast::RedirectList>,
    ) -> Flow {
        let mut saved = Vec::new();
        let flow = match self
            .redirect(
                redirects.iter().flat_map(|list| &list.0).collect(),
                &mut saved,
            )
            .await
        {
            Ok(true) => self.run_compound(compound).await,
            failed => failed.map(|_| 1),
        };
        self.restore(saved);
        flow
    }

    fn run_compound<'a>(&'a mut self, compound: &'a CompoundCommand) -> Running<'a> {
        match compound {
            CompoundCommand::BraceGroup(group) => self.run_list(&group.list),
            CompoundCommand::Subshell(subshell) => {
                self.run_subshell(subshell.list.clone()).boxed_local()
            }
            CompoundCommand::IfClause(clause) => self.run_if(clause).boxed_local(),
            CompoundCommand::CaseClause(clause) => self.run_case(clause).boxed_local(),
            CompoundCommand::ForClause(clause) => self.run_for(clause).boxed_local(),
            CompoundCommand::ArithmeticForClause(clause) => self.run_counted(clause).boxed_local(),
            CompoundCommand::WhileClause(clause) => self.run_while(clause, true).boxed_local(),
            CompoundCommand::UntilClause(clause) => self.run_while(clause, false).boxed_local(),
            CompoundCommand::Arithmetic(command) => async move {
                match self.calculate(&command.expr.value).await {
                    Err(Jump::Abandon) => Ok(1),
                    value => Ok(u8::from(value? == 0)),
                }
            }
            .boxed_local(),
            CompoundCommand::Coprocess(_) => {
                async move { self.give_up("`coproc` is not emulated") }.boxed_local()
            }
        }
    }

    async fn run_subshell(&mut self, list: ast::CompoundList) -> Flow {
        let child = self
            .fork()?
            .spawn(async move |child| child.run_last(&list).await);
        Ok(self.wait_for(&child).await)
    }

    async fn run_if(&mut self, clause: &ast::IfClauseCommand) -> Flow {
        let others = clause
            .elses
            .iter()
            .flatten()
            .map(|other| (other.condition.as_ref(), &other.body));
        for (condition, body) in [(Some(&clause.condition), &clause.then)]
            .into_iter()
            .chain(others)
        {
            let holds = match condition {
                Some(condition) => {
                    self.testing(async |shell| shell.run_list(condition).await)
                        .await?
                }
                None => true,
            };
            if holds {
                return self.run_list(body).await;
            }
        }
        Ok(0)
    }

    async fn run_case(&mut self, clause: &ast::CaseClauseCommand) -> Flow {
        let (value, mut status, mut is_matched) =
            (self.expand_text(&clause.value.value).await?, 0, false);
        for case in &clause.cases {
            for pattern in &case.patterns {
                is_matched =
                    is_matched || self.expand_pattern(&pattern.value).await?.matches(&value);
            }
            if !is_matched {
                continue;
            }
            if let Some(body) = &case.cmd {
                status = self.run_list(body).await?;
            }
            match case.post_action {
                CaseItemPostAction::ExitCase => break,
                CaseItemPostAction::ContinueEvaluatingCases => is_matched = false,
                CaseItemPostAction::UnconditionallyExecuteNextCaseItem => {}
            }
        }
        Ok(status)
    }

    pub(super) async fn call(&mut self, function: &Function, argv: &[String]) -> Flow {
        let args = std::mem::replace(&mut self.args, argv[1..].into());
        let source = std::mem::replace(&mut self.source, function.source.clone());
        let loops = std::mem::take(&mut self.loops);
        let on_error = if self.options.errtrace {
            None
        } else {
            self.traps.remove(&Trap::Error)
        };
        self.vars.enter(true);
        self.vars.make_local("FUNCNAME", true);
        self.vars.edit("FUNCNAME").value = Value::Text(argv[0].clone());
        let flow = self
            .run_redirected(&function.body.0, &function.body.1)
            .await;
        self.vars.leave();
        if let Some(text) = on_error {
            self.traps.entry(Trap::Error).or_insert(text);
        }
        (self.args, self.source, self.loops) = (args, source, loops);
        match flow {
            Err(Jump::Return(status)) => Ok(status),
            flow => flow,
        }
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
