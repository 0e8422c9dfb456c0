//! Tools that describe the process, its node and the time, and that count.

use super::{Flags, Ran, print_all};
use crate::base::Bits;
use crate::script::builtins::format_once;
use crate::script::limits;
use crate::script::shell::Shell;

pub fn hostname(shell: &mut Shell, args: &[String]) -> Ran {
    Flags::parse(args, "s/short f/fqdn")?;
    shell.print(&shell.seat.hostname);
    Ok(0)
}

pub fn id(shell: &mut Shell, args: &[String]) -> Ran {
    let (flags, user) = (Flags::parse(args, "u g n")?, &shell.seat.user);
    shell.print(&match (flags.has('u'), flags.has('g'), flags.has('n')) {
        (true, _, true) => user.name.clone(),
        (true, _, false) => user.uid.to_string(),
        (_, true, true) => user.group.clone(),
        (_, true, false) => user.gid.to_string(),
        _ => format!(
            "uid={}({}) gid={2}({3}) groups={2}({3})",
            user.uid, user.name, user.gid, user.group
        ),
    });
    Ok(0)
}

pub fn printenv(shell: &mut Shell, names: &[String]) -> Ran {
    if names.is_empty() {
        print_all(
            shell,
            shell
                .vars
                .env()
                .iter()
                .map(|(name, text)| format!("{name}={text}")),
        );
    }
    print_all(shell, names.iter().filter_map(|name| shell.vars.text(name)));
    Ok(names
        .iter()
        .any(|name| shell.vars.text(name).is_none())
        .into())
}

fn node_cpus(shell: &Shell) -> Option<Bits> {
    let config = shell.process.link.config();
    Some(
        config
            .kind(config.node_id(&shell.seat.hostname)?)
            .os_index
            .iter()
            .copied()
            .collect(),
    )
}

/// The process's affinity. The login node's is not known.
pub fn cpus(shell: &Shell) -> Option<Bits> {
    shell.seat.cpus.clone().or_else(|| node_cpus(shell))
}

pub fn nproc(shell: &mut Shell, args: &[String]) -> Ran {
    let all = Flags::parse(args, "a/all")?.has('a');
    let cpus =
        if all { node_cpus(shell) } else { cpus(shell) }.ok_or("the CPUs of the login node")?;
    let threads = shell
        .vars
        .text("OMP_NUM_THREADS")
        .and_then(|text| text.parse().ok())
        .filter(|count| !all && *count > 0);
    shell.print(&threads.unwrap_or(cpus.len()).to_string());
    Ok(0)
}

pub fn date(shell: &mut Shell, args: &[String]) -> Ran {
    let iso = args
        .iter()
        .find(|arg| arg.starts_with("-I") || arg.starts_with("--iso"));
    let others: Vec<String> = args
        .iter()
        .filter(|arg| Some(*arg) != iso)
        .cloned()
        .collect();
    let (flags, calendar) = (
        Flags::parse(&others, "u/utc d/date=")?,
        shell.process.link.calendar(),
    );
    let time = match flags.value('d').map(|text| {
        (
            text.strip_prefix('@')
                .and_then(|unix| unix.parse::<i32>().ok()),
            text,
        )
    }) {
        None => shell.now(),
        Some((Some(unix), _)) => calendar.at_unix(unix.into()),
        Some((None, text)) => {
            let relative = text.starts_with(['+', '-']).then(|| format!("now{text}"));
            calendar
                .parse(
                    &relative.as_deref().unwrap_or(text).replace(' ', ""),
                    shell.now(),
                    true,
                )
                .ok_or("this date")?
        }
    };
    let format = match (flags.operands.first(), iso) {
        (Some(format), _) => format.strip_prefix('+').ok_or("a date to set")?,
        (None, Some(iso)) if iso.len() > 2 && !iso.ends_with("8601") => "%FT%T%:z",
        (None, Some(_)) => "%F",
        (None, None) => "%a %b %e %T %Z %Y",
    };
    shell.look();
    shell.print(
        &jiff::fmt::strtime::format(format, &calendar.zoned(time)).map_err(|_| "this format")?,
    );
    Ok(0)
}

pub fn seq(shell: &mut Shell, args: &[String]) -> Ran {
    let is_negative = |arg: &String| arg.starts_with('-') && arg.parse::<f64>().is_ok();
    let (options, negative) =
        args.split_at(args.iter().position(is_negative).unwrap_or(args.len()));
    let flags = Flags::leading(options, "w/equal-width f/format= s/separator=")?;
    let texts = [&flags.command(0), negative].concat();
    let numbers: Option<Vec<f64>> = texts
        .iter()
        .map(|text| text.parse().ok().filter(|number: &f64| number.is_finite()))
        .collect();
    let (first, step, last) = match numbers.as_deref() {
        Some(&[last]) => (1.0, 1.0, last),
        Some(&[first, last]) => (first, 1.0, last),
        Some(&[first, step, last]) if step != 0.0 => (first, step, last),
        _ => {
            shell.error(if texts.is_empty() {
                "seq: missing operand"
            } else {
                "seq: invalid argument"
            });
            return Ok(1);
        }
    };
    let count = ((last - first) / step + 1e-9).floor() + 1.0;
    if count > limits::WORDS as f64 {
        shell.give_up::<()>(&format!(
            "`seq` would print more than the limit of {} numbers",
            limits::WORDS
        ))?;
    }
    let decimals = texts[..texts.len() - 1]
        .iter()
        .filter_map(|text| Some(text.split_once('.')?.1.len().min(20)))
        .max()
        .unwrap_or(0);
    let widths = [first, last]
        .map(|number| format!("{number:.decimals$}").len())
        .into_iter()
        .chain(texts.iter().map(String::len));
    let width = widths
        .max()
        .filter(|_| flags.has('w'))
        .unwrap_or(0)
        .min(400);
    let mut text = String::new();
    for index in 0..count as u32 {
        let number = format!("{:0width$.decimals$}", first + step * f64::from(index));
        let formatted = flags
            .value('f')
            .and_then(|format| format_once(format, &mut [number.as_str()].into_iter()));
        text += &formatted.unwrap_or(number);
        text += flags
            .value('s')
            .filter(|_| index + 1 < count as u32)
            .unwrap_or("\n");
        shell.bounded(text.len())?;
    }
    shell.write(&text);
    Ok(0)
}

pub fn expr(shell: &mut Shell, args: &[String]) -> Ran {
    let word = |word: &String| match word.as_str() {
        "=" => Some("==".to_owned()),
        "+" | "-" | "*" | "/" | "%" | "(" | ")" | "<" | "<=" | ">" | ">=" | "!=" => {
            Some(word.clone())
        }
        number => number.parse::<i64>().ok().map(|number| number.to_string()),
    };
    let words: Vec<String> = args
        .iter()
        .map(word)
        .collect::<Option<_>>()
        .ok_or("anything but integers")?;
    let Ok(value) = shell.compute(&words.join(" ")) else {
        return Ok(2);
    };
    shell.print(&value.to_string());
    Ok((value == 0).into())
}
