//! Writes the GRES that a job or step asks for.

use itertools::Itertools;

use crate::config::Memory;
use crate::release::{Release, rules};
use crate::request::{GresRequest, Shape};

/// The fields that hold such requests, by `scontrol`'s names and in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter)]
pub enum RequestField {
    CpusPerTres,
    MemPerTres,
    TresBind,
    TresPerJob,
    TresPerNode,
    TresPerSocket,
    TresPerTask,
}

impl RequestField {
    /// Empty if that was not asked for.
    pub fn of(self, shape: &Shape, release: Release) -> String {
        let write = |gres| request(gres, ':', release);
        let per_gpu = |amount: u64| format!("{}gpu:{amount}", prefix(release));
        match self {
            Self::CpusPerTres => shape
                .cpus_per_gpu
                .map(|cpus| per_gpu(cpus.into()))
                .unwrap_or_default(),
            Self::MemPerTres => match shape.memory {
                Some(Memory::PerGpu(size)) => per_gpu(size),
                _ => String::new(),
            },
            Self::TresBind => shape.tres_bind(release).unwrap_or_default(),
            Self::TresPerJob => shape.gpus.iter().map(write).join(","),
            Self::TresPerNode => shape
                .gpus_per_node
                .iter()
                .chain(&shape.gres)
                .map(write)
                .join(","),
            Self::TresPerSocket => shape.gpus_per_socket.iter().map(write).join(","),
            Self::TresPerTask if release.has(rules::TRES_PER_TASK_LISTS_CPUS) => {
                let has_equals = release.has(rules::TRES_PER_TASK_SHOWN_WITH_EQUALS);
                let sign = if has_equals { '=' } else { ':' };
                let cpus = shape.cpus_per_task.map(|cpus| format!("cpu{sign}{cpus}"));
                let gpus = shape
                    .gpus_per_task
                    .as_ref()
                    .map(|gpus| request(gpus, sign, release));
                [cpus, gpus].iter().flatten().join(",")
            }
            Self::TresPerTask => shape.gpus_per_task.iter().map(write).join(","),
        }
    }
}

fn prefix(release: Release) -> &'static str {
    if release.has(rules::GRES_REQUESTS_USE_SLASH) {
        "gres/"
    } else if release.has(rules::GRES_REQUESTS_PREFIXED) {
        "gres:"
    } else {
        ""
    }
}

/// `gres/gpu:a100:2`, where `separator` is the sign before the count.
fn request(gres: &GresRequest, separator: char, release: Release) -> String {
    let mut text = format!("{}{}", prefix(release), gres.name);
    if let Some(model) = &gres.model {
        text += &format!(":{model}");
    }
    if !gres.is_uncounted {
        text += &format!("{separator}{}", gres.count);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_release_has_its_own_spelling() {
        let gpus = GresRequest {
            name: "gpu".into(),
            model: Some("a100".into()),
            count: 2,
            is_uncounted: false,
        };
        let shape = Shape {
            gres: vec![gpus.clone()],
            gpus_per_task: Some(gpus),
            cpus_per_task: Some(4),
            ..Shape::default()
        };
        for (release, per_node, per_task) in [
            ("20.11", "gpu:a100:2", "gpu:a100:2"),
            ("22.05", "gres:gpu:a100:2", "gres:gpu:a100:2"),
            ("23.11", "gres/gpu:a100:2", "cpu:4,gres/gpu:a100:2"),
            ("26.05", "gres/gpu:a100:2", "cpu=4,gres/gpu:a100=2"),
        ] {
            let release = release.parse().unwrap();
            assert_eq!(RequestField::TresPerNode.of(&shape, release), per_node);
            assert_eq!(RequestField::TresPerTask.of(&shape, release), per_task);
            assert_eq!(RequestField::TresPerJob.of(&shape, release), "");
        }
    }
}
