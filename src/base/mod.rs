//! Small values that every other module shares.

mod bits;
mod dates;
mod errno;
mod error;
pub mod hostlist;
mod ids;
mod process;
pub mod random;
pub mod size;
pub mod span;
pub mod text;
mod time;
mod tres;
pub mod units;
mod verdict;

pub use bits::Bits;
pub use errno::{Errno, Refusal, SlurmError};
pub use error::{InputError, nearest, strerror};
pub use ids::{JobId, NodeId, PartitionId, RunId, StepId};
pub use process::{Env, Exit, Signal, User};
pub use time::{Calendar, Time};
pub use tres::{Resource, Tres, TresOrder, TresUpdate};
pub use verdict::{Doubt, Verdict};
