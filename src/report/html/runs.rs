//! The bars of the timeline: runs of jobs, their steps, and pictures of how those were bound.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Data, escaped, millis, stretches};
use crate::base::{Bits, RunId, StepId, Time};
use crate::config::Config;
use crate::draw::{self, Picture, Rank};
use crate::protocol::event::{Event, JobEvent, StepEvent};
use crate::records::{Run, Step};

const MAX_RUNS: usize = 150_000;
const MAX_STEPS: usize = 40_000;
/// Of all runs and steps, so that scattered jobs cannot fill the memory.
const MAX_STRETCHES: usize = 4_000_000;
const RUN_BYTES: usize = 5_800_000;
const STEP_BYTES: usize = 1_000_000;
const TEXT_BYTES: usize = 300_000;
const PICTURE_BYTES: usize = 1_000_000;

/// What a run and a step have in common. Texts are indices in [`Runs::texts`].
struct Bar {
    name: usize,
    start: i64,
    /// With the state that it ended in.
    end: Option<(i64, usize)>,
    nodes: Vec<u32>,
}

struct RunBar {
    id: RunId,
    bar: Bar,
    owner: usize,
    submit: i64,
    cpus: u32,
}

struct StepBar {
    run: usize,
    id: StepId,
    bar: Bar,
    picture: Option<usize>,
}

#[derive(Default)]
pub struct Runs {
    runs: Vec<RunBar>,
    steps: Vec<StepBar>,
    /// Run, start and end.
    suspensions: Vec<(usize, i64, Option<i64>)>,
    /// Indices in those three, of what has not ended.
    open_runs: FxHashMap<RunId, usize>,
    open_steps: FxHashMap<(RunId, StepId), usize>,
    open_suspensions: FxHashMap<RunId, usize>,
    texts: IndexSet<String, FxBuildHasher>,
    /// By kind of node, ranks, and the job's cores there.
    pictures: IndexMap<(usize, Vec<Rank>, Bits), String, FxBuildHasher>,
    picture_bytes: usize,
    stretches: usize,
    run_count: usize,
    step_count: usize,
}

impl Runs {
    pub fn observe(&mut self, time: Time, event: &Event, config: &Config) {
        let now = millis(time);
        match event {
            Event::Job(JobEvent::Started { run, submit, .. }) => self.start_run(run, *submit),
            Event::Job(JobEvent::Suspended { run, .. }) if self.suspensions.len() < MAX_STEPS => {
                let Some(&index) = self.open_runs.get(run) else {
                    return;
                };
                self.open_suspensions.insert(*run, self.suspensions.len());
                self.suspensions.push((index, now, None));
            }
            Event::Job(JobEvent::Resumed { run, .. }) => self.resume(*run, now),
            Event::Job(JobEvent::Ended(ending)) => {
                let Some(index) = self.open_runs.remove(&ending.id) else {
                    return;
                };
                self.runs[index].bar.end = Some((now, self.text(ending.state.name())));
                self.resume(ending.id, now);
            }
            Event::Step(StepEvent::Started(step))
                if !matches!(step.id, StepId::Batch | StepId::Extern) =>
            {
                self.start_step(step, now, config);
            }
            Event::Step(StepEvent::Ended {
                run, step, state, ..
            })
            | Event::Job(JobEvent::StepRecorded {
                run, step, state, ..
            }) => {
                let Some(index) = self.open_steps.remove(&(*run, *step)) else {
                    return;
                };
                self.steps[index].bar.end =
                    Some((now, self.text(escaped(state).trim_matches('"'))));
            }
            _ => {}
        }
    }

    fn text(&mut self, text: &str) -> usize {
        let text = text
            .char_indices()
            .nth(100)
            .map_or(text, |(end, _)| &text[..end]);
        self.texts
            .get_index_of(text)
            .unwrap_or_else(|| self.texts.insert_full(text.to_owned()).0)
    }

    fn bar(&mut self, name: &str, start: i64, nodes: Vec<u32>) -> Bar {
        self.stretches += nodes.len();
        Bar {
            name: self.text(name),
            start,
            end: None,
            nodes,
        }
    }

    fn start_run(&mut self, run: &Arc<Run>, submit: Time) {
        self.run_count += 1;
        if self.runs.len() < MAX_RUNS && self.stretches < MAX_STRETCHES {
            let bar = self.bar(
                &run.spec.name,
                millis(run.start),
                stretches(run.nodes.iter().copied()),
            );
            let owner = self.text(&format!("{} in {}", run.spec.user.name, run.partition_name));
            self.open_runs.insert(run.id, self.runs.len());
            self.runs.push(RunBar {
                id: run.id,
                bar,
                owner,
                submit: millis(submit),
                cpus: run.cpus(),
            });
        }
    }

    fn resume(&mut self, run: RunId, now: i64) {
        if let Some(index) = self.open_suspensions.remove(&run) {
            self.suspensions[index].2 = Some(now);
        }
    }

    fn start_step(&mut self, step: &Step, now: i64, config: &Config) {
        self.step_count += 1;
        if self.steps.len() >= MAX_STEPS || self.stretches >= MAX_STRETCHES {
            return;
        }
        let Some(&run) = self.open_runs.get(&step.run.id) else {
            return;
        };
        // No nodes stands for all of the job's.
        let nodes = if step.node_count() == step.run.nodes.len() {
            Vec::new()
        } else {
            stretches(step.nodes())
        };
        let bar = self.bar(&step.name(), now, nodes);
        let picture = self.picture(step, config);
        self.open_steps
            .insert((step.run.id, step.id), self.steps.len());
        self.steps.push(StepBar {
            run,
            id: step.id,
            bar,
            picture,
        });
    }

    /// The index of the picture of a step's first node. Steps that are bound alike share one.
    fn picture(&mut self, step: &Step, config: &Config) -> Option<usize> {
        let layout = step.layout.as_ref()?.nodes.first()?;
        let node = step.node(0);
        let share = &step.run.shares[layout.job_node as usize];
        let ranks = layout.tasks.iter().map(|task| Rank {
            rank: task.rank,
            cpus: task.cpus.clone(),
            gpus: task.gpus.clone().unwrap_or_default(),
        });
        let key = (
            config.node(node).kind,
            ranks.collect::<Vec<_>>(),
            share.held.cores.clone(),
        );
        if self.picture_bytes < PICTURE_BYTES && !self.pictures.contains_key(&key) {
            let kind = config.kind(node);
            let cpus = (0..)
                .zip(&kind.os_index)
                .filter(|(cpu, _)| key.2.contains(cpu / kind.threads));
            let allocated = cpus.map(|(_, &os_index)| os_index).collect();
            let svg = draw::svg(&[Picture {
                title: "The step's first node".into(),
                kind,
                ranks: key.1.clone(),
                allocated,
            }]);
            self.picture_bytes += svg.len();
            return Some(self.pictures.insert_full(key, svg).0);
        }
        self.pictures.get_index_of(&key)
    }

    /// Returns what had to be left out, in words. The script names the columns.
    pub fn write(&mut self, data: &mut Data, end: Time) -> impl Iterator<Item = String> + use<> {
        let end = millis(end);
        let running = self.text("RUNNING");
        let close = |bar: &Bar| {
            bar.end.map_or((end - bar.start, running), |(end, state)| {
                (end - bar.start, state)
            })
        };
        let runs = self.runs.iter().map(
            |RunBar {
                 id,
                 bar,
                 owner,
                 submit,
                 cpus,
             }| {
                let (length, state) = close(bar);
                (
                    id.job,
                    id.restarts,
                    bar.name,
                    owner,
                    bar.start,
                    length,
                    bar.start - submit,
                    state,
                    cpus,
                    &bar.nodes,
                )
            },
        );
        let runs = data.put_rows("runs", RUN_BYTES, runs);
        let steps = self.steps.iter().filter(|step| step.run < runs).map(
            |StepBar {
                 run,
                 id,
                 bar,
                 picture,
             }| {
                let (length, state) = close(bar);
                (
                    run, id, bar.name, bar.start, length, state, picture, &bar.nodes,
                )
            },
        );
        let steps = data.put_rows("steps", STEP_BYTES, steps);
        let suspensions = self
            .suspensions
            .iter()
            .map(|&(run, start, until)| (run, start, until.unwrap_or(end) - start));
        let suspensions = data.put_rows("suspensions", TEXT_BYTES / 3, suspensions);
        let texts = data.put_rows("texts", TEXT_BYTES, &self.texts);
        // With other brackets and quotes an SVG needs no escapes. Users' text in it has only entities.
        let pictures = self.pictures.values().map(|svg| {
            svg.replace('\'', "&#39;")
                .replace('"', "'")
                .replace('`', "&#96;")
                .replace('<', "`")
        });
        data.put_rows("pictures", PICTURE_BYTES, pictures);
        let counts = [
            (runs, self.run_count, "runs of jobs"),
            (steps, self.step_count, "steps"),
            (suspensions, self.suspensions.len(), "suspensions"),
            (texts, self.texts.len(), "names"),
        ];
        counts
            .into_iter()
            .filter(|(shown, all, _)| shown < all)
            .map(|(shown, all, what)| format!("the first {shown} of {all} {what}"))
    }
}
