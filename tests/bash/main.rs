//! The virtual shell against real bash and GNU's tools: the same output and status, or else a doubt.
//!
//! To draw other scripts, or more of them, set `DRYRACK_BASH_SEED` and `DRYRACK_BASH_SCRIPTS`.

#[path = "../common/mod.rs"]
mod common;
mod compare;
mod doubts;
mod grammar;

use std::fs::read_to_string;

use common::in_project;
use compare::{Comparison, compare};
use grammar::Grammar;

const SCRIPTS: u64 = 80;
/// Of every hundred drawn scripts, at most this many may be in doubt.
const MOST_DOUBTS: usize = 10;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

#[track_caller]
fn assert_right(comparisons: &[Comparison]) {
    let mut wrong: Vec<_> = comparisons.iter().filter(|it| it.is_wrong()).collect();
    wrong.sort_by_key(|it| it.script.len());
    for it in &wrong {
        println!("--- {}", it.script);
        println!("real:     {:?}\nemulated: {:?}", it.real, it.emulated);
    }
    assert!(wrong.is_empty(), "{} scripts differ", wrong.len());
}

/// Draws scripts from a rule of the grammar.
#[track_caller]
fn assert_exact(rule: &str) {
    let mut grammar = Grammar::new(setting("DRYRACK_BASH_SEED", 1));
    let count = setting("DRYRACK_BASH_SCRIPTS", SCRIPTS);
    let scripts: Vec<String> = (0..count).map(|_| grammar.draw(rule)).collect();
    let comparisons = compare(&scripts);
    let doubts: Vec<&String> = comparisons.iter().flat_map(|it| &it.doubt).collect();
    for doubt in &doubts {
        println!("in doubt: {doubt}");
    }
    let wrong = comparisons.iter().filter(|it| it.is_wrong()).count();
    println!(
        "{rule}: {count} scripts, {wrong} differ, {} in doubt",
        doubts.len()
    );
    assert_right(&comparisons);
    assert!(
        doubts.len() * 100 <= scripts.len() * MOST_DOUBTS,
        "too many doubts"
    );
}

macro_rules! drawn {
    ($($(#[$attribute:meta])* $rule:ident,)*) => {$(
        #[test]
        $(#[$attribute])*
        fn $rule() {
            assert_exact(stringify!($rule));
        }
    )*};
}

drawn! {
    expansions,
    quoting,
    arithmetic,
    conditions,
    control_flow,
    redirections,
    here_documents,
    arrays,
    variables,
    printing,
    reading,
    patterns,
    line_tools,
    sorting,
    counting,
    file_tools,
    pipelines,
    #[ignore = "needs gawk"]
    awk,
    #[ignore = "needs bc"]
    bc,
}

#[test]
fn the_written_scripts_are_exact_and_in_no_doubt() {
    let paths = in_project("tests/bash/language").read_dir().unwrap();
    let paths = itertools::sorted(paths.map(|entry| entry.unwrap().path()));
    let scripts: Vec<String> = paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "sh"))
        .map(|path| read_to_string(path).unwrap())
        .collect();
    assert!(scripts.len() >= 5);
    let comparisons = compare(&scripts);
    assert_right(&comparisons);
    for comparison in comparisons {
        assert_eq!(comparison.doubt, None);
    }
}

#[test]
fn a_host_list_needs_no_quotes() {
    let scripts = [
        "echo n[01-04] gpu[001-128,200] n[9-1]",
        "touch n0 n1 n4 n5 n9; echo n[01-04] n[9-1] n[!9-1] n[5-10]",
        "for n in n1 n0 n-; do case $n in n[1-0]) echo a;; n[1-00]) echo b;; *) echo c;; esac; done",
    ];
    let comparisons = compare(&scripts.map(String::from));
    assert!(comparisons.iter().all(|it| it.doubt.is_none()));
    assert_right(&comparisons);
}
