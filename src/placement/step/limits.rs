//! The controller's refusals of a step that do not depend on which nodes it would get.

use super::NotPlaced;
use super::request::StepRequest;
use crate::base::{Errno, SlurmError};
use crate::config::Memory;
use crate::release::rules;

impl StepRequest<'_> {
    pub fn check_limits(&self) -> Result<(), SlurmError> {
        let demand = self.job.demand;
        if !self.gpus.is_empty()
            && self.has(rules::STEP_GRES_CHECKED_AGAINST_REQUEST)
            && let Some(detail) = self.excess_of_gpus()
        {
            return Err(if self.has(rules::STEP_GRES_REFUSAL_EXPLAINED) {
                Errno::InvalidGres.with_detail(detail)
            } else {
                Errno::InvalidGres.into()
            });
        }
        let most_threads = demand
            .shape
            .threads_per_core
            .unwrap_or(self.job.kind(0).cpus_per_core());
        if self.has(rules::THREAD_LIMIT_CHECKED)
            && self
                .thread_limit
                .is_some_and(|threads| threads > most_threads)
        {
            return Err(Errno::BadThreadPerCore.into());
        }
        match (self.memory, demand.memory) {
            (Some(Memory::PerNode(asked)), Some(Memory::PerNode(held @ 1..))) if asked > held => {
                let old_exclusive = self.exact && !self.has(rules::STEPS_WAIT_FOR_CPUS);
                Err(if old_exclusive {
                    Errno::RequestedNodeConfigUnavailable.into()
                } else {
                    Errno::InvalidTaskMemory.into()
                })
            }
            _ => Ok(()),
        }
    }

    pub fn check_task_count(&self, nodes: u32) -> Result<(), NotPlaced> {
        let each = self.job.config.settings.max_tasks_per_node;
        if self.tasks > nodes.saturating_mul(each) {
            Err(Errno::BadTaskCount.into())
        } else {
            Ok(())
        }
    }

    /// How the step's GPUs go beyond what the job asked for.
    fn excess_of_gpus(&self) -> Option<String> {
        let step = &self.gpus;
        let demand = self.job.demand;
        let job = &demand.gpus;
        let whole = demand.whole_nodes
            && self
                .job
                .shares
                .iter()
                .any(|share| !share.held.gpus.is_empty());
        if job.is_empty() && !whole {
            return Some("Step requested GRES but job doesn't have GRES".into());
        }
        let unknown =
            |(model, _): &&(String, u32)| job.models.iter().all(|(known, _)| known != model);
        if !whole && let Some((model, _)) = step.models.iter().find(unknown) {
            return Some(format!(
                "Step requested GRES (gpu:{model}) not found in the job"
            ));
        }
        if (1..self.min_nodes).contains(&step.total) {
            return Some(format!(
                "Step requested gres=gpu:{} is less than the requested min nodes={}",
                step.total, self.min_nodes
            ));
        }
        let counts = [
            ("gres", step.total, job.total),
            ("gres_per_node", step.per_node, job.per_node),
            ("gres_per_socket", step.per_socket, job.per_socket),
            ("gres_per_task", step.per_task, job.per_task),
        ];
        let (name, asked, held) = counts
            .into_iter()
            .find(|&(_, asked, held)| held > 0 && asked > held)?;
        Some(format!(
            "Step requested {name}=gpu:{asked} is more than the job's {name}=gpu:{held}"
        ))
    }
}
