//! Changes of options that may let a waiting `srun` start.

use itertools::Itertools;

use super::Cure;
use crate::config::Memory;
use crate::release::{Release, rules};
use crate::request::{GresRequest, Shape};

/// Options to add to the steps that hold, and to the one that waits.
#[derive(Clone, Copy, Debug)]
pub struct Remedy {
    pub holders: &'static [&'static str],
    pub waiter: &'static [&'static str],
}

const OVERLAP: &str = "--overlap";
const EXACT: &str = "--exact";
const NO_MEMORY: &str = "--mem=0";
const NO_GPUS: &str = "--gres=gpu:0";

const fn remedy(holders: &'static [&'static str], waiter: &'static [&'static str]) -> Remedy {
    Remedy { holders, waiter }
}

/// The smallest changes come first.
const REMEDIES: [Remedy; 14] = [
    remedy(&[OVERLAP], &[]),
    remedy(&[], &[OVERLAP]),
    remedy(&[EXACT], &[EXACT]),
    remedy(&[NO_GPUS], &[]),
    remedy(&[NO_MEMORY], &[]),
    remedy(&[], &[NO_MEMORY]),
    remedy(&[OVERLAP], &[OVERLAP]),
    remedy(&[NO_MEMORY, NO_GPUS], &[]),
    remedy(&[], &[OVERLAP, NO_MEMORY]),
    remedy(&[OVERLAP, NO_GPUS], &[OVERLAP]),
    remedy(&[OVERLAP, NO_MEMORY], &[OVERLAP]),
    remedy(&[OVERLAP], &[OVERLAP, NO_MEMORY]),
    remedy(&[OVERLAP, NO_MEMORY, NO_GPUS], &[OVERLAP]),
    remedy(&[OVERLAP, NO_GPUS], &[OVERLAP, NO_MEMORY]),
];

impl Remedy {
    const OFFERED: usize = 3;

    pub fn has(&self, option: &str) -> bool {
        self.holders.contains(&option) || self.waiter.contains(&option)
    }

    pub fn overlaps_on_one_side(&self) -> bool {
        self.holders.contains(&OVERLAP) != self.waiter.contains(&OVERLAP)
    }

    fn includes(&self, other: &Self) -> bool {
        other
            .holders
            .iter()
            .all(|option| self.holders.contains(option))
            && other
                .waiter
                .iter()
                .all(|option| self.waiter.contains(option))
    }

    /// The first few that the release has and that work, leaving out those that only add to
    /// another.
    pub fn search(release: Release, mut attempt: impl FnMut(&Self) -> Option<Cure>) -> Vec<Cure> {
        let mut found: Vec<(Self, Cure)> = Vec::new();
        for remedy in REMEDIES {
            let lacks = |option, rule| remedy.has(option) && !release.has(rule);
            let is_unknown =
                lacks(OVERLAP, rules::OVERLAP_OPTION) || lacks(EXACT, rules::EXACT_OPTION);
            if !is_unknown
                && found.len() < Self::OFFERED
                && !found.iter().any(|(smaller, _)| remedy.includes(smaller))
                && let Some(cure) = attempt(&remedy)
            {
                found.push((remedy, cure));
            }
        }
        found
            .into_iter()
            .map(|(_, cure)| cure)
            .unique_by(|cure| cure.change.clone())
            .collect()
    }

    /// In words, given what to call each side.
    pub fn describe(&self, holders: &str, waiter: &str) -> String {
        if self.holders == self.waiter && holders != waiter {
            return format!(
                "add {} to both {holders} and {waiter}",
                self.waiter.join(" ")
            );
        }
        if holders == waiter {
            return format!(
                "add {} to {waiter}",
                self.holders.iter().chain(self.waiter).unique().join(" ")
            );
        }
        let sides = [(self.holders, holders), (self.waiter, waiter)]
            .into_iter()
            .filter(|(options, _)| !options.is_empty())
            .map(|(options, whom)| format!("{} to {whom}", options.join(" ")))
            .join(", and ");
        format!("add {sides}")
    }
}

/// What an `srun` asks for once it has those options too.
pub(super) fn amended(shape: &Shape, options: &[&str]) -> Shape {
    let mut shape = shape.clone();
    shape.overlap |= options.contains(&OVERLAP);
    shape.exact |= options.contains(&EXACT);
    if options.contains(&NO_MEMORY) {
        shape.memory = Some(Memory::PerNode(0));
    }
    if options.contains(&NO_GPUS) {
        shape.gres = vec![GresRequest {
            name: "gpu".into(),
            ..GresRequest::default()
        }];
    }
    shape
}
