//! Compound commands, other than loops.

use brush_parser::ast::{self, CaseItemPostAction, CompoundCommand};
use futures_lite::FutureExt;

use super::loops::Repeat;
use super::redirect::is_of_input;
use super::{Flow, Jump, Running, Shell};

impl Shell {
    pub(super) async fn run_redirected(
        &mut self,
        compound: &CompoundCommand,
        redirects: &Option<ast::RedirectList>,
    ) -> Flow {
        let redirects: Vec<_> = redirects.iter().flat_map(|list| &list.0).collect();
        let had_own_input = self.has_own_input;
        self.has_own_input |= redirects.iter().any(|redirect| is_of_input(redirect));
        let mut saved = Vec::new();
        let mut flow = match self.redirect(redirects, &mut saved).await {
            Ok(true) => self.run_compound(compound).await,
            Ok(false) => {
                self.has_failed_redirect = true;
                Ok(1)
            }
            Err(jump) => Err(jump),
        };
        // A trap on EXIT runs where the shell exits, with the redirections and local variables of that place.
        if let Err(Jump::Exit(status)) = flow {
            flow = Err(Jump::Exit(self.run_exit_trap(status).await));
        }
        self.restore(saved);
        self.has_own_input = had_own_input;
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
            CompoundCommand::WhileClause(clause) => {
                self.run_while(clause, Repeat::While).boxed_local()
            }
            CompoundCommand::UntilClause(clause) => {
                self.run_while(clause, Repeat::Until).boxed_local()
            }
            CompoundCommand::Arithmetic(command) => {
                self.run_arithmetic(&command.expr.value).boxed_local()
            }
            CompoundCommand::Coprocess(_) => {
                self.unsupported("`coproc`");
                std::future::ready(Ok(0)).boxed_local()
            }
        }
    }

    async fn run_arithmetic(&mut self, text: &str) -> Flow {
        let holds = self
            .try_calculate(text)
            .await?
            .is_some_and(|value| value != 0);
        Ok(u8::from(!self.tested_arithmetic(text, holds)))
    }

    /// For a command, which merely fails on a bad expression.
    pub(super) async fn try_calculate(&mut self, text: &str) -> Flow<Option<i64>> {
        let text = self.expand_expression(text).await?;
        match self.compute(&text) {
            Err(Jump::Abandon | Jump::Miscalculated) => Ok(None),
            value => value.map(Some),
        }
    }

    async fn run_subshell(&mut self, list: ast::CompoundList) -> Flow {
        let mut child = self.fork()?;
        child.loops = 0;
        let child = child.spawn(async move |child| child.run_last(&list).await);
        Ok(self.wait_for(&child).await)
    }

    pub(super) async fn holds(&mut self, condition: &ast::CompoundList) -> Flow<bool> {
        self.testing(async |shell| shell.run_list(condition).await)
            .await
    }

    async fn run_if(&mut self, clause: &ast::IfClauseCommand) -> Flow {
        if self.holds(&clause.condition).await? {
            return self.run_list(&clause.then).await;
        }
        for other in clause.elses.iter().flatten() {
            let holds = match &other.condition {
                Some(condition) => self.holds(condition).await?,
                None => true,
            };
            if holds {
                return self.run_list(&other.body).await;
            }
        }
        Ok(0)
    }

    async fn run_case(&mut self, clause: &ast::CaseClauseCommand) -> Flow {
        let value = self.expand_text(&clause.value.value).await?;
        let mut status = 0;
        let mut falls_through = false;
        for case in &clause.cases {
            if !falls_through && !self.matches_any(&case.patterns, &value).await? {
                continue;
            }
            status = match &case.cmd {
                Some(body) => self.run_list(body).await?,
                None => 0,
            };
            falls_through = match case.post_action {
                CaseItemPostAction::ExitCase => break,
                CaseItemPostAction::ContinueEvaluatingCases => false,
                CaseItemPostAction::UnconditionallyExecuteNextCaseItem => true,
            };
        }
        Ok(status)
    }

    async fn matches_any(&mut self, patterns: &[ast::Word], value: &str) -> Flow<bool> {
        for word in patterns {
            self.check_extglob(&word.value);
            let pattern = self.expand_pattern(&word.value, self.extglob()).await?;
            if self.tested(&[value], self.matches(&pattern, value)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
