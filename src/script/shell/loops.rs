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
        let mut progress = self.begin_loop();
        for value in values {
            self.assign(&clause.variable_name, None, value, false)?;
            if !self.run_round(&clause.body.list, &mut progress).await? {
                break;
            }
        }
        Ok(progress.status)
    }

    pub(super) async fn run_while(
        &mut self,
        clause: &ast::WhileOrUntilClauseCommand,
        wanted: bool,
    ) -> Flow {
        let reads = |command: &ast::Command| matches!(command, ast::Command::Simple(ast::SimpleCommand { word_or_name: Some(name), .. }) if name.value == "read");
        let looks_finite = wanted
            && clause
                .0
                .0
                .iter()
                .flat_map(|item| &item.0.first.seq)
                .any(reads);
        let mut progress = Progress {
            looks_finite,
            ..self.begin_loop()
        };
        while self
            .testing(async |shell| shell.run_list(&clause.0).await)
            .await?
            == wanted
            && self.run_round(&clause.1.list, &mut progress).await?
        {
            self.pace(&mut progress).await?;
        }
        Ok(progress.status)
    }

    pub(super) async fn run_counted(&mut self, clause: &ast::ArithmeticForClauseCommand) -> Flow {
        let [start, condition, update] = [&clause.initializer, &clause.condition, &clause.updater]
            .map(|part| {
                part.as_ref()
                    .map(|part| part.value.trim())
                    .filter(|text| !text.is_empty())
                    .unwrap_or("1")
            });
        let mut progress = Progress {
            looks_finite: condition != "1",
            ..self.begin_loop()
        };
        self.calculate(start).await?;
        while self.calculate(condition).await? != 0
            && self.run_round(&clause.body.list, &mut progress).await?
        {
            self.calculate(update).await?;
            self.pace(&mut progress).await?;
        }
        Ok(progress.status)
    }

    fn begin_loop(&self) -> Progress {
        let (looks, slurm_calls) = (
            self.process.family.looks.get(),
            self.process.family.slurm_calls.get(),
        );
        Progress {
            line: self.source.place.line,
            time: self.now(),
            looks,
            slurm_calls,
            ..Progress::default()
        }
    }

    /// Whether the loop goes on.
    async fn run_round(&mut self, body: &ast::CompoundList, progress: &mut Progress) -> Flow<bool> {
        self.loops += 1;
        let flow = self.run_list(body).await;
        self.loops -= 1;
        (progress.status, progress.rounds) = (flow.unwrap_or(0), progress.rounds + 1);
        // Whoever reads its output gets a turn, and may close the pipe.
        if progress.rounds.is_multiple_of(256) {
            yield_now().await;
        }
        match flow {
            Ok(_) | Err(Jump::Continue(1)) => Ok(true),
            Err(Jump::Break(1)) => Ok(false),
            Err(Jump::Break(levels)) => Err(Jump::Break(levels - 1)),
            Err(Jump::Continue(levels)) => Err(Jump::Continue(levels - 1)),
            Err(jump) => Err(jump),
        }
    }

    async fn pace(&mut self, progress: &mut Progress) -> Flow<()> {
        let family = self.process.family.clone();
        let has_looked =
            std::mem::replace(&mut progress.looks, family.looks.get()) != family.looks.get();
        let has_called = std::mem::replace(&mut progress.slurm_calls, family.slurm_calls.get())
            != family.slurm_calls.get();
        let effort = if has_called { 10 } else { 1 };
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
        let (when, fix) = match is_at_once {
            true => (
                "in which no time passed",
                "if a program in it takes time, say how long with --program or `programs`",
            ),
            false => (
                "and it had not ended",
                "give the job a time limit, or the loop a way out",
            ),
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
