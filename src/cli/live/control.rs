//! The controls of a running cluster.

use std::time::Duration;

use serde_json::Value;

use super::{Which, speed};
use crate::base::InputError;
use crate::base::span::Span;
use crate::cli::common::{self, Outcome, Stop};
use crate::live::{Call, Control, Folder, client, os};

#[derive(clap::Subcommand)]
pub enum ClockAction {
    /// Jump ahead, firing every timer on the way
    Advance {
        /// How far, such as 90s or 2h
        span: Span,
    },
    /// Change how many times faster than the wall clock time passes
    Speed {
        #[arg(value_parser = speed)]
        factor: f64,
    },
}

impl Which {
    fn folder(&self) -> Result<Folder, InputError> {
        self.name
            .as_deref()
            .map_or_else(Folder::current, Folder::named)
    }

    pub fn ask(&self, control: Control) -> Result<Value, InputError> {
        Ok(client::call(&self.folder()?, Call::Control(control))?.answer)
    }
}

pub fn show(answer: &Value, json: bool, text: impl std::fmt::Display) -> Result<(), Stop> {
    if json {
        common::print_json(answer)
    } else {
        common::print(text)
    }
}

fn text<'a>(answer: &'a Value, key: &str) -> &'a str {
    answer[key].as_str().unwrap_or_default()
}

pub fn announce(status: &Value, name: &str, json: bool) -> Result<(), Stop> {
    let option = match name {
        Folder::DEFAULT_NAME => String::new(),
        _ => format!(" --name {name}"),
    };
    let nodes = &status["nodes"];
    let release = text(status, "slurm");
    let folder = text(status, "folder");
    let lines = format_args!(
        "Slurm {release} is up in {folder}, with a node count of {nodes}.\n\
         Use it with `eval \"$(dryrack env{option})\"`, and stop it with `dryrack down{option}`.\n"
    );
    show(status, json, lines)
}

pub fn env(which: &Which, json: bool) -> Outcome {
    which.ask(Control::Status)?;
    let variables = which.folder()?.variables(&os::env());
    let export = |(name, value): (&String, &String)| {
        format!("export {name}='{}'\n", value.replace('\'', r"'\''"))
    };
    show(
        &serde_json::json!(variables),
        json,
        variables.iter().map(export).collect::<String>(),
    )?;
    Ok(0)
}

pub fn why(which: &Which, subjects: Vec<String>, json: bool) -> Outcome {
    let answer = which.ask(Control::Why(subjects))?;
    show(
        &serde_json::json!({"explanations": answer["explanations"]}),
        json,
        text(&answer, "text"),
    )?;
    Ok(0)
}

pub fn down(which: &Which, remove: bool, json: bool) -> Outcome {
    let status = which.ask(Control::Down)?;
    if remove {
        // The folder of `exec` has gone by itself.
        let _ = std::fs::remove_dir_all(os::string(text(&status, "folder")));
    }
    show(&status, json, "")?;
    Ok(0)
}

pub fn clock(which: &Which, action: Option<ClockAction>, json: bool) -> Outcome {
    let (advance, speed) = match action {
        Some(ClockAction::Advance { span }) => (span.0, None),
        Some(ClockAction::Speed { factor }) => (Duration::ZERO, Some(factor)),
        None => (Duration::ZERO, None),
    };
    let time = which.ask(Control::Clock { advance, speed })?;
    show(&time, json, format_args!("{}\n", text(&time, "date")))?;
    Ok(0)
}

pub fn ssh(which: &Which, node: String, command: Vec<String>) -> Outcome {
    Ok(client::call(&which.folder()?, Call::Ssh { node, command })?.status)
}
