//! `dryrack bind --batch`: a line of JSON for each line of JSON.

use std::io::{self, BufRead, Read};
use std::sync::Arc;

use serde_json::json;

use super::experiment::Experiment;
use crate::base::{InputError, text};
use crate::cli::common::{self, Outcome};
use crate::config::Config;

const MAX_LINE_BYTES: u64 = 16 << 20;

/// A line that cannot be used gets an error for its answer, so that the others keep their places.
pub fn run(config: &Arc<Config>) -> Outcome {
    let mut stdin = io::stdin().lock();
    let mut first_error = None;
    for number in 1.. {
        let located = |error: InputError| error.at_line(number).in_file("standard input");
        let mut bytes = Vec::new();
        let read = stdin
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut bytes);
        let length =
            read.map_err(|error| located(InputError::new(format!("cannot read: {error}"))))?;
        if length == 0 {
            break;
        } else if length as u64 == MAX_LINE_BYTES {
            return Err(located(InputError::new("the line is longer than 16 MiB")).into());
        } else if bytes.trim_ascii().is_empty() {
            continue;
        }
        match read_case(&text::decode(&bytes))
            .and_then(|experiment| experiment.run(config))
            .map_err(located)
        {
            Ok(trial) => common::print_json(&trial.answer())?,
            Err(error) => {
                common::print_json(&json!({ "error": error.to_string() }))?;
                first_error.get_or_insert(error);
            }
        }
    }
    first_error.map_or(Ok(0), |error| Err(error.into()))
}

fn read_case(line: &str) -> Result<Experiment, InputError> {
    let invalid = |cause: String| {
        InputError::new(cause)
            .with_fix(r#"write lines like {"job": "-n2 -c4", "step": "--cpu-bind=cores"}"#)
    };
    let value: serde_json::Value =
        serde_json::from_str(line).map_err(|error| invalid(format!("not JSON: {error}")))?;
    if value.get("job").is_none() && value.get("step").is_none() {
        return Err(invalid("neither \"job\" nor \"step\" is given".into()));
    }
    serde_json::from_value(value).map_err(|error| invalid(error.to_string()))
}
