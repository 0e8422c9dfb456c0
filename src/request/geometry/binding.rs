//! The values of `--distribution`, `--cpu-bind`, `--gpu-bind` and `--mem-bind`.

use crate::base::Bits;
use crate::release::rules;
use crate::request::error::ParseError;
use crate::request::options::Options;
use crate::request::row::{Applied, Given};
use crate::request::shape::{
    BindLevel, CpuBind, CpuForm, Distribution, GpuBind, GpuForm, LevelCause, MemBind, MemForm,
    NodeOrder, Order, Tracked,
};

/// No node has more CPUs or tasks than this.
const MAX_ENTRIES: usize = 1 << 13;

pub fn distribution(options: &mut Options, given: Given<'_>) -> Applied {
    let text = given.text().to_ascii_lowercase();
    let default = if given.config.settings.select.block_by_default {
        Order::Block
    } else {
        Order::Cyclic
    };
    options.shape.distribution =
        read_distribution(&text, default).ok_or_else(|| given.invalid())?;
    Ok(())
}

/// `default` is what `*` stands for at the levels below the nodes.
fn read_distribution(text: &str, default: Order) -> Option<Distribution> {
    let mut distribution = Distribution::default();
    for word in text.split(',') {
        let order = |level: &str| match level {
            "*" => Some(default),
            "block" => Some(Order::Block),
            "cyclic" => Some(Order::Cyclic),
            "fcyclic" => Some(Order::FullCyclic),
            _ => None,
        };
        let mut levels = word.split(':');
        distribution.nodes = Some(match levels.next()? {
            pack @ ("pack" | "nopack") => {
                distribution.pack = Some(pack == "pack");
                continue;
            }
            "*" | "block" => NodeOrder::Block,
            "cyclic" => NodeOrder::Cyclic,
            "arbitrary" | "hostfile" => NodeOrder::Arbitrary,
            // `settle` looks for the size in the environment.
            "plane" => NodeOrder::Plane(0),
            plane => NodeOrder::Plane(
                plane
                    .strip_prefix("plane=")?
                    .parse::<u16>()
                    .ok()
                    .filter(|&size| size > 0)?
                    .into(),
            ),
        });
        for slot in [&mut distribution.sockets, &mut distribution.cores] {
            *slot = match levels.next() {
                Some(level) => Some(order(level)?),
                None => None,
            };
        }
        if levels.next().is_some() {
            return None;
        }
    }
    Some(distribution)
}

/// Splits at the commas that are not inside a list of numbers or masks.
fn words(text: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for part in text.split(',') {
        let is_value = part.starts_with(|c: char| c.is_ascii_digit())
            || (!part.is_empty()
                && part
                    .split('*')
                    .all(|half| half.chars().all(|c| c.is_ascii_hexdigit())));
        match words.last_mut() {
            Some(word) if is_value => *word += &format!(",{part}"),
            _ => words.push(part.into()),
        }
    }
    words
}

/// A list in which `x*k` is `x` written `k` times.
fn list<T: Clone>(text: &str, read: impl Fn(&str) -> Option<T>) -> Option<Vec<T>> {
    let mut entries = Vec::new();
    for entry in text.split(',') {
        let (value, times) = entry.split_once('*').unwrap_or((entry, "1"));
        let times = times.parse::<usize>().ok().filter(|&times| times > 0)?;
        entries.extend(std::iter::repeat_n(
            read(value)?,
            times.min(MAX_ENTRIES - entries.len()),
        ));
    }
    Some(entries)
}

/// A decimal number, or a hexadecimal one after `0x`.
fn id(text: &str) -> Option<u32> {
    let number = text
        .strip_prefix("0x")
        .map_or_else(|| text.parse(), |digits| u16::from_str_radix(digits, 16));
    number.ok().map(u32::from)
}

fn just(text: &str) -> Option<Bits> {
    id(text).map(|id| Bits::from_iter([id.min(MAX_ENTRIES as u32)]))
}

fn mask(text: &str) -> Option<Bits> {
    if text.len() > MAX_ENTRIES / 4 {
        return None;
    }
    Bits::parse_hex(text)
}

pub fn cpu_bind(options: &mut Options, given: Given<'_>) -> Applied {
    let kept = options
        .shape
        .cpu_bind
        .level
        .filter(|(_, cause)| *cause == LevelCause::ExtraNodeInfo);
    let mut bind = CpuBind {
        level: kept,
        ..CpuBind::default()
    };
    let release = given.config.release;
    for word in words(given.text()) {
        let Err(cause) = read_cpu_bind(&mut bind, &word) else {
            continue;
        };
        if !release.has(rules::BAD_CPU_BIND_IS_FATAL) {
            return Err(ParseError::bad_value(cause));
        }
        let mut error = ParseError::fatal("Failed to parse --cpu-bind= values.");
        error.lines.insert(0, format!("error: {cause}"));
        return Err(error);
    }
    if bind.form == Some(CpuForm::Rank) && release.has(rules::RANK_BINDING_IGNORED) {
        bind.form = None;
        options
            .notices
            .push("Ignoring --cpu-bind=rank. Rank binding is obsolete.".into());
    }
    options.shape.cpu_bind = bind;
    options.shape.sources.note(Tracked::CpuBind, given.source);
    Ok(())
}

fn read_cpu_bind(bind: &mut CpuBind, word: &str) -> Result<(), String> {
    let lower = word.to_ascii_lowercase();
    let (name, entries) = lower.split_once([':', '=']).unwrap_or((&lower, ""));
    let listed = |name: &str, form: Option<CpuForm>| match form {
        Some(form) => Ok(Some(form)),
        None if entries.is_empty() => Err(format!("missing list for \"--cpu-bind={name}:<list>\"")),
        None => Err(format!(
            "Failed to validate number: {entries}, the offending character is in the list"
        )),
    };
    let level = |level| Some((level, LevelCause::CpuBind));
    match name {
        "q" | "quiet" => bind.verbose = false,
        "v" | "verbose" => bind.verbose = true,
        "one_thread" => bind.one_thread = true,
        "no" | "none" => bind.form = Some(CpuForm::None),
        "rank" => bind.form = Some(CpuForm::Rank),
        "rank_ldom" => bind.form = Some(CpuForm::RankLdom),
        "map_cpu" | "mapcpu" => bind.form = listed("map_cpu", list(entries, id).map(CpuForm::Map))?,
        "mask_cpu" | "maskcpu" => {
            bind.form = listed("mask_cpu", list(entries, mask).map(CpuForm::Mask))?
        }
        "map_ldom" | "mapldom" => {
            bind.form = listed("map_ldom", list(entries, id).map(CpuForm::MapLdom))?
        }
        "mask_ldom" | "maskldom" => {
            bind.form = listed("mask_ldom", list(entries, mask).map(CpuForm::MaskLdom))?
        }
        "thread" | "threads" => bind.level = level(BindLevel::Threads),
        "core" | "cores" => bind.level = level(BindLevel::Cores),
        "socket" | "sockets" => bind.level = level(BindLevel::Sockets),
        "ldom" | "ldoms" => bind.level = level(BindLevel::Ldoms),
        _ => return Err(format!("unrecognized --cpu-bind argument \"{word}\"")),
    }
    Ok(())
}

fn read_gpu_bind(text: &str, given: Given<'_>) -> Option<GpuBind> {
    let has = |rule| given.has(rule);
    let plain = text.strip_prefix("verbose,").unwrap_or(text);
    let count = |text: &str| id(text).filter(|&count| count > 0);
    let form = match plain.split_once(':').unwrap_or((plain, "")) {
        ("closest", "") => GpuForm::Closest,
        ("none", "") if has(rules::GPUS_PER_TASK_BINDS) => GpuForm::None,
        ("per_task", each) if has(rules::GPUS_PER_TASK_BINDS) => GpuForm::PerTask(count(each)?),
        ("single", each) if has(rules::TASKS_PER_GPU_OPTION) => GpuForm::Single(count(each)?),
        ("map_gpu", entries) => GpuForm::Listed(list(entries, just)?),
        ("mask_gpu", entries) => GpuForm::Listed(list(entries, mask)?),
        ("map", entries) if has(rules::TRES_OPTIONS) => GpuForm::Listed(list(entries, just)?),
        ("mask", entries) if has(rules::TRES_OPTIONS) => GpuForm::Listed(list(entries, mask)?),
        _ => return None,
    };
    Some(GpuBind {
        text: text.into(),
        form,
    })
}

pub fn gpu_bind(options: &mut Options, given: Given<'_>) -> Applied {
    let text = given.text();
    let prefix = if given.has(rules::TRES_OPTIONS) {
        ""
    } else {
        "gpu:"
    };
    let invalid = || ParseError::bad_value(format!("Invalid --gpu-bind argument: {prefix}{text}"));
    options.shape.gpu_bind = Some(read_gpu_bind(text, given).ok_or_else(invalid)?);
    Ok(())
}

pub fn tres_bind(options: &mut Options, given: Given<'_>) -> Applied {
    let text = given.text();
    for part in text.split('+') {
        let invalid = || ParseError::bad_value(format!("Invalid --tres-bind argument: {text}"));
        match part
            .strip_prefix("gres/")
            .and_then(|part| part.split_once(':'))
            .ok_or_else(invalid)?
        {
            ("gpu", form) => {
                options.shape.gpu_bind = Some(read_gpu_bind(form, given).ok_or_else(invalid)?)
            }
            (name, _) => options.ignore(format_args!("--tres-bind for {name}")),
        }
    }
    Ok(())
}

pub fn mem_bind(options: &mut Options, given: Given<'_>) -> Applied {
    let mut bind = MemBind {
        verbose: false,
        prefer: false,
        text: "none".into(),
        form: MemForm::None,
    };
    for word in words(&given.text().to_ascii_lowercase()) {
        let form = match word.split_once([':', '=']).unwrap_or((&word, "")) {
            ("q" | "quiet", "") => {
                bind.verbose = false;
                continue;
            }
            ("v" | "verbose", "") => {
                bind.verbose = true;
                continue;
            }
            ("p" | "prefer", "") => {
                bind.prefer = true;
                continue;
            }
            ("sort" | "nosort", "") => continue,
            ("no" | "none", "") => Some(MemForm::None),
            ("rank", "") => Some(MemForm::Rank),
            ("local", "") => Some(MemForm::Local),
            ("map_mem" | "mapmem", entries) => list(entries, just).map(MemForm::Listed),
            ("mask_mem" | "maskmem", entries) => list(entries, mask).map(MemForm::Listed),
            _ => None,
        };
        bind.form = form.ok_or_else(|| {
            ParseError::bad_value(format!("unrecognized --mem-bind argument \"{word}\""))
        })?;
        bind.text = word;
    }
    options.shape.mem_bind = Some(bind);
    Ok(())
}
