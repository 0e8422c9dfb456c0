//! The values of the options that count things.

use std::ops::RangeInclusive;
use std::path::Path;

use itertools::Itertools;

use crate::base::{Errno, SlurmError, hostlist, text, units};
use crate::release::rules;
use crate::request::command::{Command, Source};
use crate::request::error::ParseError;
use crate::request::options::Options;
use crate::request::row::{Applied, Given, turns_on};
use crate::request::shape::{BindLevel, GresRequest, LevelCause, Tracked};

const MAX_HOST_FILE_BYTES: u64 = 16 << 20;

fn number(option: &str, text: &str, range: RangeInclusive<u32>) -> Result<u32, ParseError> {
    match text.trim_start().parse() {
        Ok(number) if range.contains(&number) => Ok(number),
        _ => Err(ParseError::refused(format_args!(
            "Invalid numeric value \"{text}\" for --{option}."
        ))),
    }
}

pub fn count(option: &str, text: &str) -> Result<u32, ParseError> {
    number(option, text, 1..=i32::MAX as u32)
}

/// A count that Slurm keeps in 16 bits.
pub fn small_count(option: &str, text: &str) -> Result<u32, ParseError> {
    number(option, text, 1..=0xFFFF)
}

pub fn count_or_zero(option: &str, text: &str) -> Result<u32, ParseError> {
    number(option, text, 0..=0xFFFF)
}

pub fn cpus_per_task(options: &mut Options, given: Given<'_>) -> Applied {
    let cpus = small_count(given.name, given.text())?;
    if let Some(before) = options.shape.cpus_per_task.replace(cpus)
        && before < cpus
        && given.command == Command::Srun
        && given.has(rules::LARGER_CPUS_PER_TASK_REMARKED)
    {
        options.notices.push(format!(
            "Job step's --cpus-per-task value exceeds that of job ({cpus} > {before}). Job step may never run."
        ));
    }
    let sources = &mut options.shape.sources;
    sources.note(Tracked::CpusPerTask, given.source);
    sources.note(Tracked::PlainCpusPerTask, given.source);
    Ok(())
}

pub fn text(_option: &str, text: &str) -> Result<String, ParseError> {
    Ok(text.into())
}

pub fn megabytes(given: Given<'_>) -> Result<u64, ParseError> {
    units::parse_megabytes(given.text()).ok_or_else(|| given.invalid())
}

pub fn tmp_disk(options: &mut Options, given: Given<'_>) -> Applied {
    options.shape.tmp_disk_mb = megabytes(given)?;
    Ok(())
}

/// A number that may end in a binary multiplier, such as `2k`.
fn scaled(text: &str) -> Option<u64> {
    let (digits, suffix) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(text.len()),
    );
    let power = ["", "k", "m", "g", "t", "p"]
        .iter()
        .position(|unit| suffix.eq_ignore_ascii_case(unit))?;
    digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
}

pub fn nodes(options: &mut Options, given: Given<'_>) -> Applied {
    if given.text().contains([',', ':']) && given.has(rules::NODE_COUNT_LISTS) {
        return Err(ParseError::not_emulated("a list of sizes in --nodes"));
    }
    options.shape.nodes = Some(node_range(given.text())?);
    options.shape.sources.note(Tracked::Nodes, given.source);
    Ok(())
}

fn node_range(text: &str) -> Result<(u32, u32), ParseError> {
    let nodes = |part: &str| {
        let count = scaled(part.trim()).filter(|&count| count <= i32::MAX as u64);
        count
            .map(|count| count as u32)
            .ok_or_else(|| ParseError::bad_value(format!("\"{part}\" is not a valid node count")))
    };
    let (least, most) = text
        .split_once('-')
        .filter(|(least, _)| !least.is_empty())
        .unwrap_or((text, text));
    let (least, most) = (nodes(least)?, nodes(most)?);
    if most < least {
        return Err(ParseError::bad_value(format!(
            "Maximum node count {most} is less than minimum node count {least}"
        )));
    }
    Ok((least, most))
}

/// A host list, or the name of a file of them if it holds a `/`.
pub fn hosts(option: &str, list: &str) -> Result<String, ParseError> {
    if list.contains('/') {
        return host_file(option, list);
    }
    hostlist::expand(list).map_err(|_| ParseError::bad_value("Invalid node list specified"))?;
    Ok(list.into())
}

pub fn host_file(_option: &str, path: &str) -> Result<String, ParseError> {
    if !Path::new(path).exists() {
        return Err(ParseError::refused(format_args!(
            "slurm_allocate_resources error opening file {path}, No such file or directory"
        )));
    }
    let text = text::read(Path::new(path), MAX_HOST_FILE_BYTES).map_err(ParseError::bad_value)?;
    let list = text
        .lines()
        .flat_map(|line| {
            line.split('#')
                .next()
                .unwrap_or_default()
                .split_whitespace()
        })
        .join(",");
    hostlist::expand(&list).map_err(|_| ParseError::bad_value("Invalid node list specified"))?;
    Ok(list)
}

/// `-B sockets[:cores[:threads]]`.
pub fn extra_node_info(options: &mut Options, given: Given<'_>) -> Applied {
    let shape = &mut options.shape;
    let fields: Vec<&str> = given.text().splitn(3, ':').collect();
    let slots = [
        &mut shape.sockets_per_node,
        &mut shape.cores_per_socket,
        &mut shape.threads_per_core,
    ];
    for (slot, field) in slots.into_iter().zip(&fields) {
        let least = field.split('-').next().unwrap_or_default();
        *slot = match least {
            "*" | "" => None,
            _ => Some(small_count(given.name, least).map_err(|_| given.invalid())?),
        };
    }
    shape.sources.note(Tracked::ExtraNodeInfo, given.source);
    if given.command == Command::Srun && !shape.sources.typed(Tracked::CpuBind) {
        let level = [BindLevel::Sockets, BindLevel::Cores, BindLevel::Threads][fields.len() - 1];
        shape.cpu_bind.level = Some((level, LevelCause::ExtraNodeInfo));
    }
    Ok(())
}

fn bad_gres() -> ParseError {
    SlurmError::from(Errno::InvalidGres).into()
}

/// `name[:type][:count]`.
fn gres_request(text: &str) -> Result<GresRequest, ParseError> {
    let text = text
        .strip_prefix("gres:")
        .or_else(|| text.strip_prefix("gres/"))
        .unwrap_or(text);
    let (name, model, count) = match *text.split([':', '=']).collect::<Vec<_>>() {
        [name] => (name, None, Some(1)),
        [name, count] if scaled(count).is_some() => (name, None, scaled(count)),
        [name, model] if !model.is_empty() && !model.starts_with('-') => {
            (name, Some(model), Some(1))
        }
        [name, model, count] => (name, Some(model), scaled(count)),
        _ => return Err(bad_gres()),
    };
    let is_uncounted = text.split([':', '=']).count() == 1 + usize::from(model.is_some());
    Ok(GresRequest {
        name: name.into(),
        model: model.map(Into::into),
        count: count.ok_or_else(bad_gres)?,
        is_uncounted,
    })
}

pub fn gres(options: &mut Options, given: Given<'_>) -> Applied {
    let text = given.text();
    options.shape.no_gres = text.eq_ignore_ascii_case("none");
    options.shape.gres.clear();
    if !options.shape.no_gres {
        for request in text.split(',').filter(|request| !request.is_empty()) {
            options.shape.gres.push(gres_request(request)?);
        }
    }
    Ok(())
}

pub fn gpus(option: &str, text: &str) -> Result<GresRequest, ParseError> {
    if text.contains(',') {
        return Err(ParseError::not_emulated(format_args!(
            "--{option} with several GPU types"
        )));
    }
    gres_request(&format!("gpu:{text}"))
}

pub fn gres_flags(options: &mut Options, given: Given<'_>) -> Applied {
    for flag in given.text().to_ascii_lowercase().split(',') {
        match flag {
            "enforce-binding" => options.shape.enforce_binding = true,
            "disable-binding" => options.shape.enforce_binding = false,
            "allow-task-sharing" | "one-task-per-sharing" | "multiple-tasks-per-sharing" => {
                options.ignore(format_args!("--gres-flags={flag}"));
            }
            _ if given.has(rules::TRES_OPTIONS) => {
                return Err(ParseError::bad_value(format!(
                    "Invalid --gres-flags specification: {flag}"
                )));
            }
            _ => return Err(given.invalid()),
        }
    }
    Ok(())
}

pub fn tres_per_task(options: &mut Options, given: Given<'_>) -> Applied {
    // The option's first form stood apart from `-c` and `--gpus-per-task`, and has no recordings.
    if !given.has(rules::TRES_OPTIONS) {
        options.ignore("--tres-per-task on this release");
        return Ok(());
    }
    let shape = &mut options.shape;
    shape.sources.note(Tracked::TresPerTask, given.source);
    for text in given.text().split(',') {
        let request = gres_request(text)?;
        if request.is_gpu() {
            shape.gpus_per_task = Some(request);
        } else if request.name != "cpu" {
            return Err(ParseError::not_emulated(format_args!(
                "--tres-per-task={text}"
            )));
        } else if given.source == Source::Typed || shape.cpus_per_task.is_none() {
            shape.cpus_per_task = Some(small_count("tres-per-task", &request.count.to_string())?);
            shape.sources.note(Tracked::CpusPerTask, given.source);
            shape.sources.note(Tracked::TresCpusPerTask, given.source);
        }
    }
    Ok(())
}

pub fn exclusive(options: &mut Options, given: Given<'_>) -> Applied {
    options.shape.sources.forget(Tracked::ExclusiveAllocation);
    match given.text().to_ascii_lowercase().as_str() {
        "" | "exclusive" => {
            options.shape.exclusive = true;
            options.shape.oversubscribe = false;
        }
        "allocation" if given.has(rules::EXCLUSIVE_ALLOCATION_OPTION) => {
            options.shape.exclusive = true;
            options.shape.oversubscribe = false;
            options
                .shape
                .sources
                .note(Tracked::ExclusiveAllocation, given.source);
        }
        "oversubscribe" => options.shape.oversubscribe = true,
        "user" => options.exclusive_user = true,
        scope @ ("mcs" | "topo") => options.ignore(format_args!("--exclusive={scope}")),
        _ => return Err(given.invalid()),
    }
    options.shape.sources.note(Tracked::Exclusive, given.source);
    // The last of the two wins, which lets `--exclusive` undo `SLURM_OVERLAP` where an overlapping step holds CPUs.
    options.shape.overlap &= given.has(rules::OVERLAP_SHARES_MEMORY);
    Ok(())
}

/// It undoes an earlier `--exclusive`, where the two may be given together.
pub fn oversubscribe(options: &mut Options, given: Given<'_>) -> Applied {
    options.shape.exclusive = false;
    options.shape.oversubscribe = true;
    options
        .shape
        .sources
        .note(Tracked::Oversubscribe, given.source);
    Ok(())
}

pub fn overlap(options: &mut Options, given: Given<'_>) -> Applied {
    let takes_value = given.has(rules::OVERLAP_SHARES_MEMORY);
    match (given.source, given.value) {
        (Source::Typed, Some(_)) if !takes_value => {
            let message = "option '--overlap' doesn't allow an argument";
            return Err(ParseError::unreadable(vec![message.into()], None));
        }
        (Source::Environment, Some(value)) if !takes_value && !turns_on(value) => return Ok(()),
        _ => {}
    }
    options.shape.overlap = true;
    options.shape.sources.note(Tracked::Overlap, given.source);
    Ok(())
}
