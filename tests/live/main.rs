//! Live mode, driven through the binary.

#[path = "../common/mod.rs"]
mod common;

mod controls;
mod docs;
mod guard;
mod lab;
mod node;
mod platform;
mod programs;
mod safety;
mod starvation;
mod streams;
mod transcripts;
