//! Faults, logs and sweeps, through the binary.

mod accounts;
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod input;
mod logs;
mod messages;
mod nodes;
mod story;
mod sweeps;
mod teardown;

use common::{dryrack, in_project, ran};
use story::{Story, assert_has, story};

const OLD: &str = "20.11.7";
const MIDDLE: &str = "22.05.8";
const NEW: &str = "26.05.3";

#[test]
fn the_examples_pass() {
    let pattern = in_project("examples/fault-*.yaml");
    let examples = glob::glob(pattern.to_str().unwrap()).unwrap();
    let examples: Vec<_> = examples.map(Result::unwrap).collect();
    assert!(examples.len() >= 4);
    for example in examples {
        ran(dryrack().arg("run").arg(example)).exits(0);
    }
}
