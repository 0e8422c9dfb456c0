//! Dry runs of job scripts, differences between releases, and the gallery of examples.

mod alternatives;
mod causes;
mod cluster;
mod cures;
mod diff;
mod dry_run;
mod facts;
mod gallery;
mod inputs;
mod pitfalls;
mod problems;
mod recorder;
mod releases;
mod show;
mod story;
mod subject;
mod verdict;

pub use diff::Comparison;
pub use dry_run::{DryRun, declare_common_plugins};
pub use facts::Aspect;
pub use gallery::{Example, example, examples};
pub use inputs::inputs_at;
pub use releases::RuleTable;
pub use show::columns;
pub use story::{StepStory, Story};
pub use subject::Subject;
