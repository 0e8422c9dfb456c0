//! Stored formats, which later versions must keep.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::{Desk, project_file};

/// For each event, its keys with the JSON type of each.
fn shapes(log: &str) -> BTreeMap<String, BTreeSet<String>> {
    let mut shapes = BTreeMap::<_, BTreeSet<_>>::new();
    for line in log.lines() {
        let event: Value = serde_json::from_str(line).unwrap();
        let typed =
            |(key, value): (&String, &Value)| format!("{key}: {:?}", std::mem::discriminant(value));
        assert_eq!(event["version"], 1);
        shapes
            .entry(event["event"].as_str().unwrap().into())
            .or_default()
            .extend(event.as_object().unwrap().iter().map(typed));
    }
    shapes
}

#[test]
fn scenario_format_1_runs_and_writes_all_that_event_format_1_had() {
    let desk = Desk::with("s.yaml", include_str!("data/format-1.yaml"));
    desk.dryrack("run s.yaml --events e")
        .exits(0)
        .says("3 of 3 expectations held");
    let now = shapes(&desk.read("e"));
    for (event, keys) in shapes(include_str!("data/format-1.jsonl")) {
        assert!(
            now.get(&event).is_some_and(|now| now.is_superset(&keys)),
            "{event} had {keys:?}"
        );
    }
}

#[test]
fn the_manual_lists_every_event() {
    let manual = project_file("docs/scenarios.md");
    let source = project_file("src/report/run/events.rs");
    let names = regex_lite::Regex::new(r#"\.(?:event|of_run|of_key|of_fault)\("(\w+)""#).unwrap();
    let names: Vec<_> = names
        .captures_iter(&source)
        .map(|found| format!("`{}`", &found[1]))
        .collect();
    assert!(names.len() > 30);
    assert_eq!(
        names
            .iter()
            .filter(|name| !manual.contains(*name))
            .collect::<Vec<_>>(),
        [""; 0]
    );
}

#[test]
fn the_schema_is_current() {
    let schema = Desk::new().dryrack("schema").exits(0).out;
    assert!(
        schema == project_file("docs/scenario.schema.json"),
        "run: dryrack schema > docs/scenario.schema.json"
    );
}
