//! Ranks as text.

use std::fmt::{Display, Write};

use anstyle::Style;
use itertools::Itertools;

use super::trial::{Placed, Row, Trial};
use crate::base::Bits;
use crate::placement::step::NodeLayout;

const BOLD: Style = Style::new().bold();
/// A step on more nodes than this shows like nodes once.
const MAX_UNFOLDED_NODES: usize = 2;

/// Options and scripts are the user's text, which must not steer the terminal.
fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub fn heading(title: &str) -> String {
    format!("{BOLD}{}{BOLD:#}\n\n", plain(title))
}

pub fn list(title: &str, items: impl IntoIterator<Item = impl Display>) -> String {
    let items = items
        .into_iter()
        .map(|item| format!("- {}\n", item.to_string().replace('\n', "\n  ")))
        .join("");
    if items.is_empty() {
        items
    } else {
        format!("{BOLD}{title}{BOLD:#}\n{items}\n")
    }
}

/// Aligns the columns under a heading, leaving out those that are empty throughout.
fn align(head: &[String], rows: &[Vec<String>]) -> String {
    let filled = (0..head.len()).filter(|&column| rows.iter().any(|row| !row[column].is_empty()));
    let width = |column: usize| {
        rows.iter()
            .map(|row| &row[column])
            .chain([&head[column]])
            .map(|cell| cell.chars().count())
            .max()
    };
    let columns: Vec<(usize, usize)> = filled
        .map(|column| (column, width(column).unwrap_or(0)))
        .collect();
    let line = |cells: &[String]| {
        columns
            .iter()
            .map(|&(column, width)| format!("{:width$}", cells[column]))
            .join("  ")
            .trim_end()
            .to_owned()
    };
    format!(
        "{BOLD}{}{BOLD:#}\n{}",
        line(head),
        rows.iter().map(|row| line(row) + "\n").join("")
    )
}

fn groups(placed: &Placed, all: bool) -> Vec<Vec<&NodeLayout>> {
    placed.like_nodes(all || placed.layout.nodes.len() <= MAX_UNFOLDED_NODES)
}

fn cells(row: &Row, renumbered: bool) -> Vec<String> {
    let shown = |bits: &Bits| bits.to_string();
    vec![
        row.rank.to_string(),
        row.node.clone(),
        shown(&row.cpus),
        shown(&row.sockets),
        shown(&row.numa_nodes),
        row.gpus.clone().unwrap_or_default(),
        row.physical_gpus
            .clone()
            .filter(|_| renumbered)
            .unwrap_or_default(),
        row.memory_nodes.as_ref().map(shown).unwrap_or_default(),
        row.mask.clone(),
    ]
}

/// One row for each rank. Of like nodes, the first stands for all.
pub fn ranks(placed: &Placed, all: bool) -> String {
    let groups = groups(placed, all);
    let rows = groups
        .iter()
        .flat_map(|nodes| placed.rows_of(nodes[0]))
        .sorted_by_key(|row| row.rank)
        .collect_vec();
    let renumbered = rows.iter().any(|row| row.gpus != row.physical_gpus);
    let head = [
        "RANK",
        "NODE",
        "CPUS",
        "SOCKET",
        "NUMA",
        "GPUS",
        "PHYSICAL GPUS",
        "MEMORY",
        "MASK",
    ]
    .map(String::from);
    let mut text = align(
        &head,
        &rows.iter().map(|row| cells(row, renumbered)).collect_vec(),
    );
    for nodes in groups.iter().filter(|nodes| nodes.len() > 1) {
        let (first, others) = (placed.names(&nodes[..1]), placed.names(&nodes[1..]));
        let ranks: usize = nodes[1..].iter().map(|node| node.tasks.len()).sum();
        let _ = writeln!(
            text,
            "{others}: like {first}, with {ranks} more ranks (--all shows them)"
        );
    }
    text
}

fn summary(row: &Row) -> String {
    let gpus = row.physical_gpus.as_ref().filter(|_| row.gpus.is_some());
    format!(
        "{} {}{}",
        row.node,
        row.cpus,
        gpus.map(|gpus| format!(" gpu {gpus}")).unwrap_or_default()
    )
}

/// A column for each trial, and a mark on the ranks in which they differ.
pub fn comparison(trials: &[Trial], all: bool) -> String {
    let placed = || {
        trials
            .iter()
            .filter_map(|trial| trial.outcome.as_ref().ok())
    };
    let columns = trials
        .iter()
        .map(|trial| {
            trial
                .outcome
                .as_ref()
                .map(|placed| placed.rows().iter().map(summary).collect_vec())
        })
        .collect_vec();
    let cell = |column: &Result<Vec<String>, _>, rank: usize| match column {
        Ok(cells) => cells.get(rank).cloned().unwrap_or_else(|| "-".into()),
        Err(_) => "(no step)".into(),
    };
    let total = placed()
        .map(|placed| placed.layout.tasks as usize)
        .max()
        .unwrap_or(0);
    let differs = |rank: usize| !columns.iter().map(|column| cell(column, rank)).all_equal();
    let firsts = placed().flat_map(|placed| {
        groups(placed, all)
            .into_iter()
            .flat_map(|nodes| &nodes[0].tasks)
    });
    let shown: Bits = firsts.map(|task| task.rank).collect();
    let row = |rank: usize| {
        let cells = columns.iter().map(|column| cell(column, rank));
        [rank.to_string()]
            .into_iter()
            .chain(cells)
            .chain([if differs(rank) { "*" } else { "" }.into()])
            .collect_vec()
    };
    let (releases, steps) = (
        !trials.iter().map(|trial| trial.release).all_equal(),
        !trials.iter().map(|trial| &trial.step).all_equal(),
    );
    let label = |trial: &Trial| {
        let step = steps.then(|| plain(format!("srun {}", trial.step).trim_end()));
        (releases || !steps)
            .then(|| trial.release.to_string())
            .into_iter()
            .chain(step)
            .join(" ")
    };
    let head = ["RANK".into()]
        .into_iter()
        .chain(trials.iter().map(label))
        .chain([String::new()])
        .collect_vec();
    let verdict = match (0..total).filter(|&rank| differs(rank)).count() {
        _ if total == 0 => return String::new(),
        0 => format!("All {total} ranks are placed alike."),
        count => format!("{count} of {total} ranks differ (*)."),
    };
    let folded = if (shown.len() as usize) < total {
        " Like nodes are shown once (--all shows all)."
    } else {
        ""
    };
    format!(
        "{}{verdict}{folded}\n\n",
        align(
            &head,
            &shown.iter().map(|rank| row(rank as usize)).collect_vec()
        )
    )
}
