//! Resource limits.

use nix::sys::resource::{Resource, getrlimit, setrlimit};

/// Lifts the limit on open files as far as it goes.
pub fn allow_many_files() {
    lower_or_lift(Resource::RLIMIT_NOFILE, u64::MAX);
}

fn lower_or_lift(resource: Resource, soft: u64) {
    let _ = getrlimit(resource).and_then(|(_, hard)| setrlimit(resource, soft.min(hard), hard));
}

const PROPAGATED: [Resource; 10] = {
    use Resource::*;
    [
        RLIMIT_CPU,
        RLIMIT_FSIZE,
        RLIMIT_DATA,
        RLIMIT_STACK,
        RLIMIT_CORE,
        RLIMIT_RSS,
        RLIMIT_NPROC,
        RLIMIT_NOFILE,
        RLIMIT_MEMLOCK,
        RLIMIT_AS,
    ]
};

/// The soft limits that Slurm carries from a command to its tasks, as after `ulimit -s unlimited`.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Limits([u64; PROPAGATED.len()]);

impl Limits {
    pub fn current() -> Self {
        Self(PROPAGATED.map(|resource| getrlimit(resource).map_or(u64::MAX, |(soft, _)| soft)))
    }

    pub fn apply(self) {
        for (resource, soft) in PROPAGATED.into_iter().zip(self.0) {
            lower_or_lift(resource, soft);
        }
    }
}
