//! Live mode: the engine on the wall clock, with real processes for commands and tasks.
//!
//! ```text
//! sbatch, srun, ... <-socket-> server <-> keeper -forks-> stepd (one for each running step and node) -forks-> tasks
//!              srun <------------------ standard streams ------> stepd
//! ```
//!
//! The keeper and each stepd kill all that descends from them when their socket to the server closes, so nothing
//! outlives the server, however it ends.

pub mod client;
pub mod daemon;
mod family;
mod folder;
mod limits;
mod message;
pub mod os;
// Compiled by build.rs. It is named here so that rustfmt finds it.
#[cfg(any())]
mod preload;
pub mod process;
#[path = "preload/programs.rs"]
pub mod programs;
pub mod server;
pub mod stepd;
mod sysfs;
mod terminal;
mod wire;

pub use folder::Folder;
pub use message::{Call, Control};
