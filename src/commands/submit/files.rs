//! Paths, and the patterns in the names of a task's files.

use crate::base::StepId;
use crate::protocol::{Outbox, Payload};
use crate::release::rules;

/// What `%a` is outside an array.
const NO_INDEX: u32 = 4_294_967_294;

pub(super) fn absolute(folder: &str, path: &str) -> String {
    if path.starts_with('/') {
        path.into()
    } else {
        format!("{}/{path}", folder.trim_end_matches('/'))
    }
}

pub(super) fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Fills in a pattern for one task. A backslash anywhere turns the filling off.
pub(super) fn expand(pattern: &str, payload: &Payload, rank: u32, outbox: &Outbox) -> String {
    if pattern.contains('\\') {
        return pattern.replace('\\', "");
    }
    let mut name = String::new();
    let mut rest = pattern;
    while let Some((before, after)) = rest.split_once('%') {
        name.push_str(before);
        let (digits, tail) = after.split_at(after.bytes().take_while(u8::is_ascii_digit).count());
        let width = if digits.is_empty() {
            0
        } else {
            digits.parse().unwrap_or(usize::MAX).min(10)
        };
        match tail
            .chars()
            .next()
            .and_then(|letter| field(letter, width, payload, rank, outbox))
        {
            Some(value) => {
                name.push_str(&value);
                rest = &tail[1..];
            }
            None => {
                name.push('%');
                rest = after;
            }
        }
    }
    name + rest
}

fn field(
    letter: char,
    width: usize,
    payload: &Payload,
    rank: u32,
    outbox: &Outbox,
) -> Option<String> {
    let step = &payload.step;
    let run = &step.run;
    let padded = |number: u32| format!("{number:0width$}");
    let index = run.array.map(|array| array.index);
    let unset = if step.id != StepId::Batch && outbox.has(rules::STEP_FILE_INDEX_ZERO) {
        0
    } else {
        NO_INDEX
    };
    Some(match (letter, step.id) {
        ('%', _) => "%".into(),
        ('A', _) => padded(run.array.map_or(run.id.job, |array| array.id).0),
        ('a', _) => padded(index.unwrap_or(unset)),
        ('b', _) if outbox.has(rules::FILE_PATTERN_HAS_INDEX_DIGIT) => {
            padded(index.unwrap_or(unset) % 10)
        }
        ('j', _) | ('J', StepId::Batch) => padded(run.id.job.0),
        ('J', id) => format!("{}.{id}", padded(run.id.job.0)),
        ('N', _) => outbox.config().node(payload.key().node).name.clone(),
        ('n', _) => padded(payload.place),
        ('r', _) if outbox.has(rules::FILE_PATTERN_HAS_RESTARTS) => padded(run.id.restarts),
        ('s', StepId::Numbered(number)) => padded(number),
        ('s', id) => id.to_string(),
        ('t', _) => padded(rank),
        ('u', _) => run.spec.user.name.clone(),
        ('x', _) => run.terms.name.clone(),
        _ => return None,
    })
}
