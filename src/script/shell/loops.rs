//! Loops, and how an endless one is stopped.

use std::time::Duration;

use brush_parser::ast;
use futures_lite::future::yield_now;

use super::{Flow, Jump, Shell};
use crate::base::{InputError, Time};
use crate::script::limits;

/// A loop that has looked at the clock, the queue or a file this often at one instant is waiting for it to change.
const SPINS: u64 = 1000;
/// Each of its rounds then takes this long.
const SPIN: Duration = Duration::from_millis(100);
const ROUNDS_PER_TURN: u64 = 256;
/// A round that calls Slurm counts as this many.
const SLURM_CALL_EFFORT: u64 = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Repeat {
    While,
    Until,
}

fn is_read(command: &ast::Command) -> bool {
    let ast::Command::Simple(simple) = command else {
        return false;
    };
    simple
        .word_or_name
        .as_ref()
        .is_some_and(|name| name.value == "read")
}

/// Whether a loop goes on after a jump, if the jump ends at this loop.
fn goes_on_after(jump: Jump) -> Flow<bool> {
    match jump {
        Jump::Continue(1) => Ok(true),
        Jump::Break(1) => Ok(false),
        Jump::Break(levels) => Err(Jump::Break(levels - 1)),
        Jump::Continue(levels) => Err(Jump::Continue(levels - 1)),
        jump => Err(jump),
    }
}

/// How a loop has gone so far.
#[derive(Default)]
struct Progress {
    line: usize,
    /// It counts, or reads its input.
    looks_finite: bool,
    status: u8,
    rounds: u64,
    /// Rounds, with those that call Slurm counted tenfold: in all, and since time last passed.
    effort: u64,
    effort_at_once: u64,
    spins: u64,
    /// What the last round ended with.
    time: Time,
    looks: u64,
    slurm_calls: u64,
}

impl Shell {
    pub(super) async fn run_for(&mut self, clause: &ast::ForClauseCommand) -> Flow {
        let mut values = if clause.values.is_none() {
            self.args.to_vec()
        } else {
            Vec::new()
        };
        for word in clause.values.iter().flatten() {
            values.extend(self.expand_fields(&word.value).await?);
        }
        let name = &clause.variable_name;
        if self.vars.target(name) != name {
            self.unsupported("a reference as the variable of a `for`");
        }
        let mut progress = self.begin_loop();
        for value in values {
            match self.assign(name, None, value) {
                Err(Jump::Abandon) => return Ok(1),
                flow => flow?,
            }
            if !self.run_round(&clause.body.list, &mut progress).await? {
                break;
            }
        }
        Ok(progress.status)
    }

    pub(super) async fn run_while(
        &mut self,
        clause: &ast::WhileOrUntilClauseCommand,
        kind: Repeat,
    ) -> Flow {
        let ast::WhileOrUntilClauseCommand(condition, body, _) = clause;
        let mut commands = condition.0.iter().flat_map(|item| &item.0.first.seq);
        let mut progress = Progress {
            looks_finite: kind == Repeat::While && commands.any(is_read),
            ..self.begin_loop()
        };
        loop {
            self.loops += 1;
            let holds = self.holds(condition).await;
            self.loops -= 1;
            let goes_on = match holds {
                Ok(holds) if holds != (kind == Repeat::While) => false,
                Ok(_) => self.run_round(&body.list, &mut progress).await?,
                Err(jump) => goes_on_after(jump)?,
            };
            if !goes_on {
                return Ok(progress.status);
            }
            self.pace(&mut progress).await?;
        }
    }

    pub(super) async fn run_counted(&mut self, clause: &ast::ArithmeticForClauseCommand) -> Flow {
        let [start, condition, update] = [&clause.initializer, &clause.condition, &clause.updater]
            .map(|part| match part {
                Some(part) if !part.value.trim().is_empty() => part.value.trim(),
                _ => "1",
            });
        let mut progress = Progress {
            looks_finite: condition != "1",
            ..self.begin_loop()
        };
        let mut step = start;
        loop {
            if self.try_calculate(step).await?.is_none() {
                return Ok(1);
            }
            match self.try_calculate(condition).await? {
                None => return Ok(1),
                Some(0) => return Ok(progress.status),
                Some(_) => {}
            }
            if !self.run_round(&clause.body.list, &mut progress).await? {
                return Ok(progress.status);
            }
            self.pace(&mut progress).await?;
            step = update;
        }
    }

    fn begin_loop(&self) -> Progress {
        Progress {
            line: self.source.place.line,
            time: self.now(),
            looks: self.process.family.looks.get(),
            slurm_calls: self.process.family.slurm_calls.get(),
            ..Progress::default()
        }
    }

    /// Whether the loop goes on.
    async fn run_round(&mut self, body: &ast::CompoundList, progress: &mut Progress) -> Flow<bool> {
        self.loops += 1;
        let flow = self.run_list(body).await;
        self.loops -= 1;
        progress.status = flow.unwrap_or(0);
        progress.rounds += 1;
        // Whoever reads its output gets a turn, and may close the pipe.
        if progress.rounds.is_multiple_of(ROUNDS_PER_TURN) {
            yield_now().await;
        }
        flow.map_or_else(goes_on_after, |_| Ok(true))
    }

    async fn pace(&mut self, progress: &mut Progress) -> Flow<()> {
        let family = self.process.family.clone();
        let has_looked =
            std::mem::replace(&mut progress.looks, family.looks.get()) != family.looks.get();
        let has_called = std::mem::replace(&mut progress.slurm_calls, family.slurm_calls.get())
            != family.slurm_calls.get();
        let effort = if has_called { SLURM_CALL_EFFORT } else { 1 };
        if progress.time == self.now() && has_looked {
            progress.spins += 1;
            if progress.spins > SPINS {
                self.process.link.sleep(SPIN).await;
            }
        }
        let is_at_once = std::mem::replace(&mut progress.time, self.now()) == self.now();
        progress.effort += effort;
        progress.effort_at_once = if is_at_once {
            progress.effort_at_once + effort
        } else {
            0
        };
        let limit = |is_bounded| {
            if is_bounded || progress.looks_finite {
                limits::BOUNDED_ROUNDS
            } else {
                limits::ROUNDS
            }
        };
        if progress.effort_at_once < limit(false) && progress.effort < limit(family.has_time_limit)
        {
            return Ok(());
        }
        self.source.place.line = progress.line;
        let (when, fix) = if is_at_once {
            (
                "in which no time passed",
                "if a program in it takes time, say how long with --program or `programs`",
            )
        } else {
            (
                "and it had not ended",
                "give the job a time limit, or the loop a way out",
            )
        };
        let cause = format!(
            "endless loop: stopped after {} rounds, {when}",
            progress.rounds
        );
        self.world
            .give_up(&self.source.place, InputError::new(cause).with_fix(fix));
        Err(Jump::Exit(2))
    }
}
