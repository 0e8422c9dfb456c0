//! The commands that start jobs and steps, and what their tasks start with.

mod allocation;
mod binding_report;
mod client;
mod environment;
mod export;
mod files;
mod launch;
mod login;
mod multi_prog;
mod salloc;
mod sbatch;
mod srun;
mod step;
mod tasks;

pub use launch::{Input, Program, Sink, TaskLaunch};
pub use login::adopt_login;

use super::Context;

pub(super) async fn sbatch(cx: &Context, args: &[String]) -> u8 {
    sbatch::run(cx, args).await.unwrap_or_else(|status| status)
}

pub(super) async fn srun(cx: &Context, args: &[String]) -> u8 {
    srun::run(cx, args).await.unwrap_or_else(|status| status)
}

pub(super) async fn salloc(cx: &Context, args: &[String]) -> u8 {
    salloc::run(cx, args).await.unwrap_or_else(|status| status)
}
