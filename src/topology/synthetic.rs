//! hwloc's synthetic descriptions: `pack:2 numa:4 core:16 pu:2`.

use itertools::Itertools;

use super::{MAX_INDEX, MAX_PUS, Topology, hwloc};
use crate::base::InputError;

const MAX_LEVELS: usize = 16;

pub fn load(description: &str) -> Result<Topology, InputError> {
    let refusal = |why: String| {
        let shown: String = description.chars().take(80).collect();
        InputError::new(format!("bad synthetic topology `{shown}`: {why}"))
            .with_fix("write levels from the outside in and end with threads, as in \"pack:2 numa:1 core:8 pu:2\"")
    };
    let tidy = description.split_whitespace().join(" ");
    check(&tidy).map_err(refusal)?;
    let mut topology =
        hwloc::from_synthetic(&tidy).ok_or_else(|| refusal("hwloc refuses it".into()))?;
    if !tidy.contains("memory=") {
        // libhwloc makes up a gigabyte for each NUMA node.
        topology.memory_mb = 0;
    }
    Ok(topology)
}

/// Refuses what would make libhwloc run for long, or abort.
fn check(description: &str) -> Result<(), String> {
    let mut bare = String::new();
    for (index, piece) in description.split(['(', ')']).enumerate() {
        if index % 2 == 0 {
            bare.extend([piece, " "]);
        } else {
            for attribute in piece.split(' ') {
                if let Some(indexes) = attribute.strip_prefix("indexes=") {
                    check_indexes(indexes)?;
                }
            }
        }
    }
    let brackets: String = description
        .chars()
        .filter(|c| matches!(c, '(' | ')'))
        .collect();
    if brackets.split("()").any(|rest| !rest.is_empty()) {
        return Err("unbalanced parentheses".into());
    }
    if bare.matches('[').count() > MAX_LEVELS {
        return Err(format!("more than {MAX_LEVELS} kinds of memory"));
    }
    let levels: Vec<&str> = bare
        .split(['[', ']'])
        .step_by(2)
        .flat_map(str::split_whitespace)
        .collect();
    if levels.len() > MAX_LEVELS {
        return Err(format!("more than {MAX_LEVELS} levels"));
    }
    let mut pus = 1_usize;
    for level in levels {
        let (name, count) = level.split_once(':').unwrap_or(("", level));
        if name.to_ascii_lowercase().starts_with("mem")
            || !name.chars().all(|c| c.is_ascii_alphanumeric())
        {
            return Err(format!("`{name}` cannot be a level"));
        }
        pus = pus.saturating_mul(
            positive(count).ok_or_else(|| format!("`{level}` needs a count above 0"))?,
        );
    }
    if pus > MAX_PUS {
        return Err(format!("more than the limit of {MAX_PUS} threads"));
    }
    Ok(())
}

/// Digits alone: libhwloc would read a sign, and a leading zero as octal.
fn positive(digits: &str) -> Option<usize> {
    let plain =
        digits.bytes().all(|byte| byte.is_ascii_digit()) && digits.starts_with(|c| c != '0');
    plain.then(|| digits.parse().unwrap_or(usize::MAX))
}

/// The two forms that `lstopo --of synthetic` writes: a list, `0,2,1,3`, and loops, `2*2:1*2`.
fn check_indexes(indexes: &str) -> Result<(), String> {
    let small = |digits: &str| positive(digits).filter(|&number| number < MAX_INDEX as usize);
    let sound = if indexes.contains('*') {
        let loops = indexes.split(':').map(|part| {
            let (step, count) = part.split_once('*')?;
            small(step).and(small(count))
        });
        loops
            .into_iter()
            .try_fold(1_usize, |all, count| all.checked_mul(count?))
            .is_some_and(|all| all <= MAX_PUS)
    } else {
        indexes
            .split(',')
            .all(|index| index == "0" || small(index).is_some())
            && indexes.split(',').all_unique()
    };
    if sound {
        Ok(())
    } else {
        Err("`indexes=` takes different numbers, as in 0,2,1,3, or loops, as in 2*2:1*2".into())
    }
}
