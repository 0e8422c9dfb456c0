//! The files of a folder import one way. Only its mod.rs may be on both sides.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex_lite::Regex;

use crate::{files, read, top};

type Module = Vec<String>;

/// `a::{b, c::d}` as `a::b` and `a::c::d`.
fn expand(tree: &str) -> Vec<String> {
    let Some((prefix, rest)) = tree.split_once('{') else {
        return vec![tree.split(" as ").next().unwrap().trim().to_owned()];
    };
    let mut items = vec![String::new()];
    let mut depth = 0;
    for c in rest[..rest.rfind('}').unwrap()].chars() {
        depth += i32::from(c == '{') - i32::from(c == '}');
        match c {
            ',' if depth == 0 => items.push(String::new()),
            c => items.last_mut().unwrap().push(c),
        }
    }
    items.retain(|item| !item.trim().is_empty());
    let paths = items.iter().flat_map(|item| expand(item));
    paths
        .map(|path| format!("{}{path}", prefix.trim()))
        .collect()
}

/// The code of every module, without comments and tests.
fn modules() -> BTreeMap<Module, String> {
    let mut modules = BTreeMap::new();
    for path in files("src/**/*.rs") {
        let name = path
            .strip_prefix(top().join("src"))
            .unwrap()
            .with_extension("");
        let name = if name.ends_with("mod") {
            name.parent().unwrap()
        } else {
            &name
        };
        if name.ends_with("tests") || name == Path::new("lib") {
            continue;
        }
        let text = read(&path);
        let lines = text
            .split("#[cfg(test)]\nmod tests {")
            .next()
            .unwrap()
            .lines();
        let code = lines.filter(|line| !line.trim_start().starts_with("//"));
        let module = name.iter().map(|part| part.to_str().unwrap().to_owned());
        modules.insert(module.collect(), itertools::join(code, "\n"));
    }
    modules
}

/// The whole path of everything that a module names in the crate.
fn imports(module: &Module, code: &str) -> Vec<Module> {
    let statement = Regex::new(r"(?m)^\s*(?:pub\S* )?use ([^;]+);").unwrap();
    let inline = Regex::new(r"\b(crate|super)(::\w+)+").unwrap();
    let mut paths: Vec<String> = statement
        .captures_iter(code)
        .flat_map(|found| expand(&found[1]))
        .collect();
    paths.extend(
        inline
            .find_iter(code)
            .map(|found| found.as_str().to_owned()),
    );
    let absolute = |path: &String| {
        let mut whole = module.clone();
        for part in path.split("::") {
            match part {
                "crate" => whole.clear(),
                "super" => drop(whole.pop()),
                "self" => {}
                part => whole.push(part.to_owned()),
            }
        }
        whole
    };
    paths.iter().map(absolute).collect()
}

/// For each folder, which of its files or subfolders import which. A name that mod.rs merely passes
/// on counts as that of the file which defines it.
fn graphs(modules: &BTreeMap<Module, String>) -> BTreeMap<Module, BTreeSet<(String, String)>> {
    let imports: BTreeMap<_, _> = modules
        .iter()
        .map(|(module, code)| (module, imports(module, code)))
        .collect();
    let child_with = |folder: &[String], name: &String| {
        let child = [folder, std::slice::from_ref(name)].concat();
        if modules.contains_key(&child) {
            return Some(name.clone());
        }
        let defines = Regex::new(&format!(
            r"(?m)^pub\S* (struct|enum|type|trait|fn|const) {}\b",
            regex_lite::escape(name)
        ))
        .unwrap();
        let passed_on = imports.get(&folder.to_vec())?.iter().find(|path| {
            let (last, from) = path.split_last().unwrap();
            let is_meant = last == name
                || (last == "*" && modules.get(from).is_some_and(|code| defines.is_match(code)));
            is_meant
                && from.len() > folder.len()
                && from.starts_with(folder)
                && modules.contains_key(from)
        })?;
        Some(passed_on[folder.len()].clone())
    };
    let mut graphs: BTreeMap<Module, BTreeSet<_>> = BTreeMap::new();
    for (module, paths) in &imports {
        for path in paths {
            let shared = module.iter().zip(path).take_while(|(a, b)| a == b).count();
            if let (Some(from), Some(name)) = (module.get(shared), path.get(shared))
                && let Some(to) = child_with(&module[..shared], name)
                && to != *from
            {
                graphs
                    .entry(module[..shared].to_vec())
                    .or_default()
                    .insert((from.clone(), to));
            }
        }
    }
    graphs
}

/// What is left when files that import nothing, or that nothing imports, are taken away in turn.
fn in_cycles(mut edges: BTreeSet<(String, String)>) -> BTreeSet<(String, String)> {
    loop {
        let all = edges.clone();
        edges.retain(|(from, to)| {
            all.iter().any(|edge| edge.0 == *to) && all.iter().any(|edge| edge.1 == *from)
        });
        if edges == all {
            return edges;
        }
    }
}

fn cycles(modules: &BTreeMap<Module, String>) -> Vec<String> {
    let mut found = Vec::new();
    for (folder, edges) in graphs(modules) {
        for (from, to) in in_cycles(edges) {
            found.push(format!("src/{}: {from} imports {to}", folder.join("/")));
        }
    }
    found
}

#[test]
fn no_folder_has_an_import_cycle() {
    let modules = modules();
    assert!(modules.len() > 300);
    let mut found = cycles(&modules);
    // A shell is recursive: `type` asks after tools, and `env` starts builtins. They meet in mod.rs.
    found.retain(|edge| {
        ![
            "src/script: builtins imports tools",
            "src/script: tools imports builtins",
        ]
        .contains(&edge.as_str())
    });
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn a_cycle_through_a_name_that_mod_rs_passes_on_is_found() {
    let sample = [
        ("f", "pub use a::A;\npub use b::*;"),
        ("f/a", "use super::{B, c};"),
        ("f/b", "use crate::f::A;\npub struct B;"),
        ("f/c", "use super::Own;"),
    ];
    let modules =
        sample.map(|(name, code)| (name.split('/').map(String::from).collect(), code.to_owned()));
    assert_eq!(
        cycles(&modules.into()),
        ["src/f: a imports b", "src/f: b imports a"]
    );
}
