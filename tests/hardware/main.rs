//! Clusters' folders, hardware, pictures and the HTML report, through the `dryrack` program.

#[path = "../common/mod.rs"]
mod common;

mod config;
mod gaps;
mod lab;
mod limits;
mod pitfalls;
mod report;
mod sites;
mod startup;
mod topology;
