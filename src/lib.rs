//! An in-memory emulator of a Slurm cluster that answers as real Slurm does, release by release.
//!
//! A test builds a [`Cluster`], submits jobs, injects faults, moves the clock, and asks Slurm's own commands:
//!
//! ```
//! use std::time::Duration;
//!
//! let mut cluster = dryrack::Cluster::builder()
//!     .slurm("22.05")
//!     .topology("pack:2 core:4 pu:2")
//!     .conf("PrologFlags=Contain\nNodeName=n[1-2]\nPartitionName=batch Nodes=ALL Default=YES")
//!     .build()?;
//! cluster.inject("slow_extern: {nodes: n1, delay: 5m}")?;
//! let job = cluster.submit("-w n1 --wrap 'sleep 50'")?;
//!
//! cluster.advance(Duration::from_secs(60));
//! assert_eq!(cluster.state(job), Some("COMPLETING"));
//! assert_eq!(cluster.run("sinfo -h -n n1 -o %T")?.text, "completing\n");
//!
//! cluster.finish();
//! assert_eq!(cluster.state(job), Some("COMPLETED"));
//! # Ok::<(), dryrack::InputError>(())
//! ```

// A module imports only from those above it.
mod base;

mod release;
mod topology;

mod config;

mod request;

mod placement;

mod records;

mod select;

mod schedule;

mod views;

mod protocol;

mod actors;

mod engine;

mod gaps;

mod commands;

mod why;

mod script;

mod workload;

mod check;
mod draw;

mod report;

mod scenario;

mod explain;

mod live;

mod api;
mod cli;

pub use api::{Builder, Cluster, Output};
pub use base::InputError;
#[doc(hidden)]
pub use cli::{Allocator, main};

/// For this repository's benchmarks and fuzz targets. It is no part of the interface, and may change in any release.
#[doc(hidden)]
pub mod internals {
    pub use crate::base::hostlist;
    pub use crate::base::{Calendar, NodeId, RunId, Time};
    pub use crate::config::Config;
    pub use crate::engine::{Driver, Engine, Link, Setup};
    pub use crate::protocol::{ControllerMessage, Effect, Message, NodeMessage, Request};
    pub use crate::release::Release;
    pub use crate::scenario::Scenario;
    pub use crate::workload::trace::Trace;
}
