//! The project's own rules: the order of modules, the manual, and the library's interface.

#[path = "../common/mod.rs"]
mod common;

mod cycles;
mod library;
mod manual;
mod modules;
mod preemption;

use std::path::{Path, PathBuf};

use common::dryrack;

fn top() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files(pattern: &str) -> Vec<PathBuf> {
    let pattern = format!(
        "{}/{pattern}",
        glob::Pattern::escape(top().to_str().unwrap())
    );
    let found: Vec<_> = glob::glob(&pattern).unwrap().map(Result::unwrap).collect();
    assert!(!found.is_empty(), "nothing matches {pattern}");
    found
}

fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap()
}
