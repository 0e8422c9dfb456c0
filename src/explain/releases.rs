//! The table of release rules, for the terminal and for the manual.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use crate::release::{self, Release, Rule};
use crate::why::releases_of;
use crate::{commands, request};

/// Every rule with its area: the named ones, and then the rows of tables that have a date of their own.
pub fn all_rules() -> impl Iterator<Item = (&'static str, &'static Rule)> {
    let options = request::dated_rows().map(|rule| ("submit options", rule));
    let fields = commands::dated_rows().map(|rule| ("query options and fields", rule));
    let rows = options.chain(fields);
    release::table().chain(rows.unique_by(|(_, rule)| rule.name()))
}

#[derive(Serialize)]
pub struct RuleTable {
    /// The last patch of each series, and the releases that have recordings.
    series: Vec<Release>,
    recorded: &'static [Release],
    rules: Vec<RuleRow>,
}

#[derive(Serialize)]
struct RuleRow {
    name: String,
    area: &'static str,
    description: &'static str,
    releases: String,
    /// Those of the releases asked about that have it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    applies_to: Vec<Release>,
}

impl RuleTable {
    /// All rules, those of one release, or those in which several differ. `words` must all be in a rule's text.
    pub fn new(releases: &[Release], words: &[String]) -> Self {
        let rows = all_rules().map(|(area, rule)| RuleRow {
            name: rule.name(),
            area,
            description: rule.description(),
            releases: releases_of(rule),
            applies_to: releases
                .iter()
                .copied()
                .filter(|release| release.has(rule))
                .collect(),
        });
        let is_wanted = |row: &RuleRow| {
            let text = format!("{} {} {}", row.name, row.area, row.description).to_lowercase();
            let is_chosen =
                releases.is_empty() || (1..releases.len().max(2)).contains(&row.applies_to.len());
            is_chosen && words.iter().all(|word| text.contains(&word.to_lowercase()))
        };
        Self {
            series: Release::series().collect(),
            recorded: Release::recorded(),
            rules: rows.filter(is_wanted).collect(),
        }
    }

    pub fn markdown(&self) -> String {
        let areas = self.rules.iter().chunk_by(|row| row.area);
        let row = |row: &RuleRow| {
            format!(
                "| `{}` | {} | {} |\n",
                row.name,
                row.releases,
                row.description.replace('|', "\\|")
            )
        };
        let heading = "| Rule | Releases | Meaning |\n|---|---|---|";
        areas
            .into_iter()
            .map(|(area, rows)| {
                format!("### Area: {area}\n\n{heading}\n{}", rows.map(row).join(""))
            })
            .join("\n")
    }
}

impl fmt::Display for RuleTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "Series, by their last patch: {}",
            self.series.iter().join(" ")
        )?;
        writeln!(
            f,
            "Compared with recordings:    {}",
            self.recorded.iter().join(" ")
        )?;
        let width = self
            .rules
            .iter()
            .map(|row| row.name.len())
            .max()
            .unwrap_or(0);
        for (area, rows) in &self.rules.iter().chunk_by(|row| row.area) {
            writeln!(f, "\n{}", area.to_uppercase())?;
            for row in rows {
                writeln!(f, "  {:width$}  {}", row.name, row.releases)?;
                writeln!(f, "      {}", row.description)?;
            }
        }
        Ok(())
    }
}
