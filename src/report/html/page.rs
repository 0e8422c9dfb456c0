//! The page around the timeline: headline figures and tables.

use std::time::Duration;

use itertools::Itertools;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::json;

use super::health::LOSSES;
use super::load::WAIT_CLASSES;
use super::{Data, Report, millis};
use crate::base::units::short_clock;
use crate::base::{Time, hostlist};
use crate::report::run::Outcome;

const NODE_BYTES: usize = 200_000;
const MAX_NOTES: usize = 30;
/// The page may run its own script and nothing else, and may fetch nothing.
const POLICY: &str =
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";

pub fn render(report: &mut Report, title: &str, end: Time, outcome: &Outcome) -> String {
    let (data, left_out) = data(report, end);
    let class = outcome.verdict.to_string().to_lowercase();
    let verdict = if outcome.interrupted {
        "interrupted"
    } else {
        &class
    };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (title) " - dryrack" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header {
                    h1 { (title) " " span class=(class) { (verdict) } }
                    p { "Slurm " (report.config.release) ", emulated by dryrack, from " (report.calendar.date(Time::ZERO)) }
                }
                (figures(report, end, outcome))
                (notes("failures", outcome.failures.iter().map(ToString::to_string)))
                (notes("doubts", outcome.open_questions().into_iter()))
                (timeline(&left_out))
                div.columns { (states(outcome)) (waits(report)) (losses(report)) }
                section #details hidden {
                    h2 #details-title {}
                    p #details-text {}
                    div #steps {}
                    img #picture alt="The CPUs and GPUs of each rank on the step's first node";
                }
                (notes("warnings", report.config.warnings.iter().chain(&outcome.warnings).unique().cloned()))
                div #tip hidden {}
                script #data type="application/json" { (PreEscaped(data)) }
                script { (PreEscaped(include_str!("model.js"))) (PreEscaped(include_str!("timeline.js"))) (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    page.0 + "\n"
}

/// What the script reads, and what did not fit in it. The parts' limits add up to under 10 MB.
fn data(report: &mut Report, end: Time) -> (String, Vec<String>) {
    let mut data = Data::default();
    let config = &report.config;
    data.put("end", &json!(millis(end)));
    data.put("cpus", &json!(config.total_cpus()));
    data.put("nodeCount", &json!(config.nodes.len()));
    data.put("losses", &json!(LOSSES));
    let names = hostlist::fold(config.nodes.iter().map(|node| &node.name));
    data.put_rows("hosts", NODE_BYTES, hostlist::items(&names));
    report.load.write(&mut data);
    let left_out = report
        .runs
        .write(&mut data, end)
        .chain(report.health.write(&mut data))
        .collect();
    (data.finish(), left_out)
}

fn hours(span: Duration) -> String {
    format!("{:.2}", span.as_secs_f64() / 3600.0)
}

fn figures(report: &Report, end: Time, outcome: &Outcome) -> Markup {
    let lost = report
        .health
        .lost
        .iter()
        .map(|lost| lost.to_faults)
        .fold(Duration::ZERO, Duration::saturating_add);
    let figures = [
        ("nodes", report.config.nodes.len().to_string()),
        ("jobs", outcome.summary.jobs.to_string()),
        ("emulated time", short_clock(end.secs_since(Time::ZERO))),
        (
            "of CPUs in use",
            format!(
                "{:.1}%",
                100.0 * report.load.mean_cpus() / report.config.total_cpus() as f64
            ),
        ),
        (
            "mean wait",
            short_clock(outcome.summary.mean_wait_seconds.round() as u64),
        ),
        ("deepest queue", report.load.deepest_queue.to_string()),
        ("node-hours lost to faults", hours(lost)),
    ];
    html! { ul #figures { @for (name, value) in figures { li { b { (value) } " " (name) } } } }
}

fn notes(kind: &str, notes: impl Iterator<Item = String>) -> Markup {
    let notes: Vec<String> = notes
        .take(MAX_NOTES)
        .map(|note| note.chars().take(600).collect())
        .collect();
    html! { @if !notes.is_empty() { ul class=(kind) { @for note in notes { li { (note) } } } } }
}

fn timeline(left_out: &[String]) -> Markup {
    html! {
        section {
            div.toolbar {
                h2 { "Timeline" }
                span #legend {}
                input #find placeholder="Job id or node" aria-label="Go to a job or a node" size="11";
                button #zoom-in aria-label="Zoom in" { "+" }
                button #zoom-out aria-label="Zoom out" { "−" }
                button #reset { "Show all" }
            }
            canvas #timeline role="img" aria-label="Jobs, steps and faults by node over time, CPUs in use and queue depth" {}
            p.hint {
                span #view {}
                " Scroll to zoom in time, with Shift in nodes. Drag to move. Click a job for its steps and their binding."
            }
            @if !left_out.is_empty() {
                p #left-out .hint { "The timeline holds " (left_out.join(", ")) ". Figures and charts cover the whole run." }
            }
        }
    }
}

/// A table of counts, each with a bar.
fn counts(title: &str, rows: &[(&str, u64)]) -> Markup {
    let most = rows
        .iter()
        .map(|(_, count)| *count)
        .max()
        .unwrap_or(0)
        .max(1);
    html! {
        section {
            h2 { (title) }
            table { @for (name, count) in rows {
                tr { th { (name) } td { (count) } td.bar { div style=(format!("width:{}%", 100 * count / most)) {} } }
            } }
        }
    }
}

fn states(outcome: &Outcome) -> Markup {
    counts(
        "Final states",
        &outcome
            .summary
            .states
            .iter()
            .map(|(state, count)| (state.name(), *count))
            .collect::<Vec<_>>(),
    )
}

fn waits(report: &Report) -> Markup {
    let rows: Vec<(&str, u64)> = WAIT_CLASSES
        .iter()
        .map(|(_, name)| *name)
        .zip(report.load.waits)
        .collect();
    let used = rows
        .iter()
        .rposition(|(_, count)| *count > 0)
        .map_or(0, |last| last + 1);
    counts("Waits before the first start", &rows[..used])
}

fn losses(report: &Report) -> Markup {
    html! {
        section {
            h2 { "Node-hours lost" }
            table #losses {
                tr { th {} td { "to faults" } td { "in all" } }
                @for (name, lost) in LOSSES.iter().zip(report.health.lost) {
                    tr { th { (name) } td { (hours(lost.to_faults)) } td { (hours(lost.all)) } }
                }
            }
        }
    }
}
