//! Pure functions from requests and free resources to nodes, cores, GPUs, task layouts and masks.
//!
//! [`job`] follows what `select/cons_tres` decides for a job. [`step`] follows what `srun`, the
//! controller and `task/affinity` decide for a step within it.
//!
//! Cores and threads have Slurm's abstract numbers, which count socket by socket, unless a name says
//! `os`. Comments cite recordings of real Slurm: `wider/22.05.8/xeon:12` is line 12 of
//! `tests/binding/wider/22.05.8/xeon.jsonl`.

mod gres;
pub mod job;
mod sockets;
pub mod step;
#[cfg(test)]
mod tests;
