//! `dryrack fault`.

use std::path::Path;

use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Which;
use super::control::show;
use crate::base::InputError;
use crate::cli::common::{Outcome, Stop};
use crate::live::Control;
use crate::protocol::fault::{Fault, Kind};
use crate::scenario::Document;

const EXAMPLES: &str = "\
Examples:
  dryrack fault slow_epilog nodes=n[1-2] delay=5m for=1h
  dryrack fault '{slow_epilog: {nodes: n1, delay: 5m}}'
  dryrack fault heal slow_epilog nodes=n1
  dryrack fault heal all
  dryrack fault kinds
  dryrack fault";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// A kind of fault and its settings, in words or as in a scenario; `heal` and what to heal; or `kinds`
    #[arg(value_name = "KIND [KEY=VALUE]")]
    words: Vec<String>,
}

pub fn run(Args { which, words }: Args, json: bool) -> Outcome {
    match &words.iter().map(String::as_str).collect_vec()[..] {
        [] => {
            let faults = which.ask(Control::Faults)?;
            show(&faults, json, list(&faults))
        }
        ["kinds"] => show_kinds(json),
        ["heal"] => heal(&which, &["all"], json),
        ["heal", what @ ..] => heal(&which, what, json),
        fault => show(&which.ask(Control::Inject(read(fault)?))?, json, ""),
    }?;
    Ok(0)
}

fn show_kinds(json: bool) -> Result<(), Stop> {
    let mut kinds = Vec::new();
    let mut lines = String::new();
    for kind in Kind::ALL.iter() {
        let name = kind.name();
        let description = kind.description().trim();
        let settings = kind.settings().collect_vec();
        kinds.push(json!({"kind": name, "description": description, "settings": settings}));
        lines += &format!("{name:24}{description}\n");
    }
    show(&json!({"kinds": kinds}), json, lines)
}

fn heal(which: &Which, what: &[&str], json: bool) -> Result<(), Stop> {
    let answer = which.ask(Control::Heal(read(what)?))?;
    show(
        &answer,
        json,
        format_args!("Faults healed: {}\n", answer["healed"]),
    )
}

/// Reads `kind key=value ...`, or YAML.
fn read<T: DeserializeOwned>(words: &[&str]) -> Result<T, InputError> {
    if words[0].contains(['{', ':']) {
        let unplaced = |error| InputError {
            file: None,
            line: None,
            ..error
        };
        return Document::new(&words.join(" "), Path::new(""))
            .and_then(|document| document.read())
            .map_err(unplaced);
    }
    let setting = |word: &&str| {
        let malformed = || {
            InputError::new(format!("`{word}` is no setting"))
                .with_fix("write KEY=VALUE, such as delay=5m")
        };
        let (key, value) = word.split_once('=').ok_or_else(malformed)?;
        let plain = serde_json::from_str(value)
            .ok()
            .filter(|value: &Value| value.is_number() || value.is_boolean());
        Ok((key.to_owned(), plain.unwrap_or_else(|| value.into())))
    };
    let settings: serde_json::Map<_, _> = words[1..]
        .iter()
        .map(setting)
        .collect::<Result<_, InputError>>()?;
    serde_json::from_value(json!({words[0]: settings}))
        .map_err(|error| InputError::new(error.to_string()))
}

fn list(faults: &Value) -> String {
    let each = |key: &str| faults[key].as_array().cloned().unwrap_or_default();
    let name = |fault: &Value| {
        serde_json::from_value(fault.clone())
            .map_or_else(|_| fault.to_string(), |it: Fault| it.to_string())
    };
    let mut lines = String::new();
    for active in each("active") {
        lines += &name(&active["fault"]);
        if let Some(nodes) = active["nodes"].as_str() {
            lines += &format!(" on {nodes}");
        }
        lines += &format!(", strikes so far: {}\n", active["strikes"]);
    }
    for fault in each("armed") {
        lines += &format!("{}, waiting for its trigger\n", name(&fault));
    }
    lines
}
