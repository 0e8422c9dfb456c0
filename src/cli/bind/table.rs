//! Ranks as text.

use std::fmt::{Display, Write};

use anstyle::Style;
use comfy_table::{ColumnConstraint, Table, presets};
use itertools::Itertools;

use super::placed::{Detail, Placed, Row};
use super::trial::Trial;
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
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(head)
        .add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if rows.iter().all(|row| row[index].is_empty()) {
            column.set_constraint(ColumnConstraint::Hidden);
        }
    }
    let text = table.trim_fmt();
    let (head, rows) = text.split_once('\n').unwrap_or((&text, ""));
    format!("{BOLD}{head}{BOLD:#}\n{rows}\n")
}

fn groups(placed: &Placed, detail: Detail) -> Vec<Vec<&NodeLayout>> {
    if placed.layout.nodes.len() <= MAX_UNFOLDED_NODES {
        placed.groups(Detail::EveryNode)
    } else {
        placed.groups(detail)
    }
}

fn cells(row: Row) -> Vec<String> {
    vec![
        row.rank.to_string(),
        row.node,
        row.cpus.to_string(),
        row.sockets.to_string(),
        row.numa_nodes.to_string(),
        row.gpus.unwrap_or_default(),
        row.physical_gpus.unwrap_or_default(),
        row.memory_nodes.unwrap_or_default().to_string(),
        row.mask,
    ]
}

/// One row for each rank. Of like nodes, the first stands for all.
pub fn ranks(placed: &Placed, detail: Detail) -> String {
    let groups = groups(placed, detail);
    let mut rows = groups
        .iter()
        .flat_map(|nodes| placed.rows_of(nodes[0]))
        .sorted_by_key(|row| row.rank)
        .collect_vec();
    if rows.iter().all(|row| row.gpus == row.physical_gpus) {
        for row in &mut rows {
            row.physical_gpus = None;
        }
    }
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
    let mut text = align(&head, &rows.into_iter().map(cells).collect_vec());
    for nodes in groups.iter().filter(|nodes| nodes.len() > 1) {
        let first = placed.names(&nodes[..1]);
        let others = placed.names(&nodes[1..]);
        let ranks: usize = nodes[1..].iter().map(|node| node.tasks.len()).sum();
        let _ = writeln!(
            text,
            "{others}: like {first}, with {ranks} more ranks (--all shows them)"
        );
    }
    text
}

fn summary(row: &Row) -> String {
    match (&row.gpus, &row.physical_gpus) {
        (Some(_), Some(gpus)) => format!("{} {} gpu {gpus}", row.node, row.cpus),
        _ => format!("{} {}", row.node, row.cpus),
    }
}

/// What tells each trial from the others: its release, its step, or both.
fn labels(trials: &[Trial]) -> Vec<String> {
    let same_release = trials.iter().map(|trial| trial.release).all_equal();
    let same_step = trials.iter().map(|trial| &trial.step).all_equal();
    let label = |trial: &Trial| {
        let step = plain(format!("srun {}", trial.step).trim_end());
        if same_step {
            trial.release.to_string()
        } else if same_release {
            step
        } else {
            format!("{} {step}", trial.release)
        }
    };
    trials.iter().map(label).collect()
}

/// A column for each trial, and a mark on the ranks in which they differ.
pub fn comparison(trials: &[Trial], detail: Detail) -> String {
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
    if total == 0 {
        return String::new();
    }
    let differs = |rank: usize| !columns.iter().map(|column| cell(column, rank)).all_equal();
    let firsts = placed().flat_map(|placed| {
        groups(placed, detail)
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
    let head = [vec!["RANK".into()], labels(trials), vec![String::new()]].concat();
    let verdict = match (0..total).filter(|&rank| differs(rank)).count() {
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
