//! The forms of `--cpu-bind` that name CPUs or NUMA nodes themselves.

use super::request::StepRequest;
use super::{Binding, NodeLayout, os_cpus};
use crate::base::{Bits, Errno, SlurmError};
use crate::config::NodeKind;
use crate::release::rules;
use crate::request::CpuForm;

/// How a node's tasks are bound.
pub struct Masks {
    pub binding: Binding,
    /// In OS numbers. Empty if all tasks have the same.
    pub of_tasks: Vec<Bits>,
}

impl Masks {
    pub const UNBOUND: Self = Self {
        binding: Binding::Unbound,
        of_tasks: Vec::new(),
    };
    pub const SHARED: Self = Self {
        binding: Binding::Shared,
        of_tasks: Vec::new(),
    };
}

/// The masks that a form lists, in OS numbers. An empty mask stands for all that are `available`.
fn listed_masks(form: &CpuForm, kind: &NodeKind, available: &Bits) -> Vec<Bits> {
    let threads = kind.cores() * kind.threads;
    // Any number beyond the node's CPUs is as wrong as the first.
    let last = kind.os_index.iter().max();
    let beyond = last.map_or(0, |last| last + 1).max(threads);
    let only = |number: u32| Bits::from_iter([number.min(beyond)]);
    let pus = kind.topology.pus.iter();
    let ldoms = pus.map(|pu| pu.numa + 1).max().unwrap_or(1);
    let of_ldom = |ldom: u32| os_cpus::of_ldoms(kind, &only(ldom % ldoms));
    match form {
        CpuForm::None => Vec::new(),
        CpuForm::Map(cpus) => cpus.iter().copied().map(only).collect(),
        CpuForm::Mask(masks) => masks
            .iter()
            .map(|mask| if mask.is_empty() { available } else { mask })
            .cloned()
            .collect(),
        CpuForm::Rank => (0..threads).map(only).collect(),
        CpuForm::RankLdom => (0..ldoms).map(of_ldom).collect(),
        CpuForm::MapLdom(ids) => ids.iter().copied().map(of_ldom).collect(),
        CpuForm::MaskLdom(masks) => masks
            .iter()
            .map(|mask| os_cpus::of_ldoms(kind, mask))
            .collect(),
    }
}

impl StepRequest<'_> {
    /// The tasks take the listed masks in turn (`recordings/22.05.8/xeon:38`). One that reaches
    /// outside the step fails the launch (`recordings/22.05.8/xeon:25`).
    pub fn explicit_masks(
        &self,
        form: &CpuForm,
        node: &NodeLayout,
        available: &Bits,
    ) -> Result<Masks, SlurmError> {
        let kind = self.job.kind(node.job_node);
        let has_whole_node = node.cores.len() == kind.cores();
        let names_cpus = matches!(form, CpuForm::Map(_) | CpuForm::Mask(_));
        if *form == CpuForm::None {
            return Ok(if has_whole_node {
                Masks::UNBOUND
            } else {
                Masks::SHARED
            });
        }
        if !has_whole_node && !names_cpus {
            let name = form.type_name().trim_end_matches(':');
            return self.cannot_bind(format!("Entire node must be allocated for {name}"));
        }
        if !has_whole_node && !self.has(rules::EXPLICIT_BINDING_ON_PART_OF_NODE) {
            return Ok(Masks::SHARED);
        }
        let mut masks = listed_masks(form, kind, available);
        if names_cpus && masks.iter().any(|mask| !mask.is_subset(available)) {
            if self.has(rules::BAD_BINDING_REFUSED) || matches!(form, CpuForm::Map(_)) {
                let allocated = available.hex(kind.cores() * kind.threads);
                return self.cannot_bind(format!(
                    "CPU binding outside of job step allocation, allocated CPUs are: {allocated}."
                ));
            }
            // Older releases cut each mask to the step's CPUs.
            for mask in &mut masks {
                *mask = if mask.intersects(available) {
                    mask.intersection(available)
                } else {
                    available.clone()
                };
            }
        }
        Ok(Masks {
            binding: Binding::Explicit,
            of_tasks: masks.into_iter().cycle().take(node.tasks.len()).collect(),
        })
    }

    fn cannot_bind(&self, detail: String) -> Result<Masks, SlurmError> {
        if self.has(rules::BAD_BINDING_REFUSED) {
            Err(Errno::CpuBindError.with_detail(detail))
        } else {
            Ok(Masks::SHARED)
        }
    }
}
