//! What came of one step on one release.

use serde_json::{Value, json};

use super::advice::Advice;
use super::explain;
use super::placed::{Detail, Failure, Placed};
use crate::draw::{Picture, Rank};
use crate::placement::step::{NodeLayout, TaskLayout};
use crate::release::Release;

/// How many different nodes of a step are drawn, unless all are asked for.
const MAX_PICTURES: usize = 4;

pub struct Trial {
    pub release: Release,
    /// The options of `sbatch` and of `srun`.
    pub job: Option<String>,
    pub step: String,
    /// Where a script has the `srun`.
    pub line: Option<usize>,
    pub warnings: Vec<String>,
    pub outcome: Result<Placed, Failure>,
    pub advice: Vec<Advice>,
}

impl Trial {
    pub fn title(&self) -> String {
        let job = self
            .job
            .as_ref()
            .map(|job| format!("sbatch {job}").trim_end().to_owned() + " / ")
            .unwrap_or_default();
        let line = self
            .line
            .map(|line| format!("line {line}: "))
            .unwrap_or_default();
        format!(
            "Slurm {}: {job}{line}{}",
            self.release,
            format!("srun {}", self.step).trim_end()
        )
    }

    pub fn pictures(&self, detail: Detail) -> Vec<Picture<'_>> {
        let Ok(placed) = &self.outcome else {
            return Vec::new();
        };
        let picture = |nodes: &Vec<&NodeLayout>| {
            let rank = |task: &TaskLayout| Rank {
                rank: task.rank,
                cpus: task.cpus.clone(),
                gpus: task.gpus.clone().unwrap_or_default(),
            };
            let node = nodes[0];
            let others = &nodes[1..];
            let like = if others.is_empty() {
                String::new()
            } else {
                format!(", and {} like it", placed.names(others))
            };
            Picture {
                title: format!("{}{like}", placed.names(&[node])),
                kind: placed.kind(node),
                ranks: node.tasks.iter().map(rank).collect(),
                allocated: placed.job_cpus(node),
            }
        };
        let mut groups = placed.groups(detail);
        if detail == Detail::LikeNodesOnce {
            groups.truncate(MAX_PICTURES);
        }
        groups.iter().map(picture).collect()
    }

    /// `tasks` or `error`, and the warnings if there are any.
    pub fn answer(&self) -> Value {
        let mut answer = match &self.outcome {
            Ok(placed) => json!({ "tasks": placed.rows() }),
            Err(failure) => {
                json!({ "error": failure.to_string(), "waits": matches!(failure, Failure::Waits(_)) })
            }
        };
        if !self.warnings.is_empty() {
            answer["warnings"] = json!(self.warnings);
        }
        answer
    }

    pub fn to_json(&self) -> Value {
        let decisions = self
            .outcome
            .as_ref()
            .map(explain::decisions)
            .unwrap_or_default();
        let mut result =
            json!({ "slurm": self.release, "job": self.job, "step": self.step, "line": self.line });
        if let (Value::Object(result), Value::Object(answer)) = (&mut result, self.answer()) {
            result.extend(answer);
        }
        result["advice"] = json!(self.advice);
        result["explanation"] = json!(decisions);
        result
    }
}
