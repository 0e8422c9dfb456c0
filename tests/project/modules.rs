use regex_lite::Regex;

use crate::{files, read, top};

/// The modules in the order in which lib.rs declares them.
fn order() -> Vec<String> {
    let declared = Regex::new(r"(?m)^mod (\w+);").unwrap();
    declared
        .captures_iter(&read(&top().join("src/lib.rs")))
        .map(|found| found[1].to_owned())
        .collect()
}

/// The code of a module's files, without their tests.
fn sources(module: &str) -> Vec<(String, String)> {
    let pattern = if top().join(format!("src/{module}.rs")).exists() {
        ".rs"
    } else {
        "/**/*.rs"
    };
    let code = |path| read(path).split("#[cfg(test)]").next().unwrap().to_owned();
    let mut paths = files(&format!("src/{module}{pattern}"));
    paths.retain(|path| !path.ends_with("tests.rs") && !path.ends_with("actors/bench.rs"));
    paths
        .iter()
        .map(|path| (path.display().to_string(), code(path)))
        .collect()
}

#[test]
fn a_module_imports_only_from_those_above_it() {
    let (order, import) = (order(), Regex::new(r"crate::(\w+|\{[^;]*)").unwrap());
    assert!(order.len() > 15);
    for (place, module) in order.iter().enumerate() {
        for (file, code) in sources(module) {
            for found in import.captures_iter(&code) {
                let words: Vec<&str> = found[1].split(|c: char| !c.is_alphanumeric()).collect();
                let below = order[place + 1..]
                    .iter()
                    .find(|below| words.contains(&below.as_str()));
                assert_eq!(below, None, "{file} imports from below");
            }
        }
    }
}

#[test]
fn actors_know_each_other_only_by_messages() {
    let import =
        Regex::new(r"crate::actors|super::(super::)?(controller|job|node|step)::").unwrap();
    for (file, code) in sources("actors") {
        assert!(!import.is_match(&code), "{file} imports another actor");
    }
}

#[test]
fn the_core_has_no_wall_clock_threads_or_random_hashing() {
    let outside =
        Regex::new(r"Instant::now|SystemTime|Timestamp::now|std::thread|std::process::Command|collections::Hash")
            .unwrap();
    for module in order().iter().take_while(|module| *module != "workload") {
        for (file, code) in sources(module) {
            assert_eq!(
                outside.find(&code).map(|found| found.as_str()),
                None,
                "in {file}"
            );
        }
    }
}
