//! Tools that copy, count, cut and order lines.

use std::cmp::Ordering;

use itertools::Itertools;

use super::{Flags, Halt, Ran, inputs, print_all, read_all};
use crate::script::builtins::unescape;
use crate::script::shell::Shell;
use crate::script::stream::Fd;

/// Copies line by line, so that what follows sees each as it comes.
async fn copy(shell: &mut Shell, from: &Fd, to: &[Fd], mut most: usize) {
    while let (1.., line) = (
        most,
        if most > 0 {
            shell.read(from, Some('\n')).await
        } else {
            String::new()
        },
    ) {
        if line.is_empty() {
            break;
        }
        to.iter().for_each(|fd| shell.write_to(fd, &line));
        most -= 1;
    }
}

pub async fn cat(shell: &mut Shell, args: &[String]) -> Ran {
    let (fds, has_failed) = inputs(shell, "cat", &Flags::parse(args, "")?.operands);
    for fd in fds {
        copy(shell, &fd, &[shell.fd(1)], usize::MAX).await;
    }
    Ok(has_failed.into())
}

pub async fn tee(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::parse(args, "a/append i")?;
    let mut fds = flags
        .operands
        .iter()
        .map(|path| shell.open_for_writing(path, flags.has('a')))
        .collect::<Result<Vec<_>, _>>()?;
    fds.push(shell.fd(1));
    copy(shell, &shell.fd(0), &fds, usize::MAX).await;
    shell
        .guess
        .iter()
        .cartesian_product(&fds)
        .for_each(|(program, fd)| fd.lacks_output_of(program));
    Ok(0)
}

pub async fn yes(shell: &mut Shell, args: &[String]) -> Ran {
    let lines = format!(
        "{}\n",
        if args.is_empty() {
            "y".into()
        } else {
            args.join(" ")
        }
    );
    let lines = lines.repeat(4096usize.div_ceil(lines.len()));
    loop {
        shell.write(&lines);
        futures_lite::future::yield_now().await;
    }
}

/// `-5` is `-n5`.
fn with_count(args: &[String]) -> Vec<String> {
    let is_count = |index: usize| {
        args[index].starts_with('-') && args[index][1..].parse::<u64>().is_ok() && index == 0
    };
    (0..args.len())
        .map(|index| {
            if is_count(index) {
                format!("-n{}", &args[index][1..])
            } else {
                args[index].clone()
            }
        })
        .collect()
}

pub async fn head(shell: &mut Shell, args: &[String]) -> Ran {
    let args = with_count(args);
    let flags = Flags::parse(&args, "q n/lines= c/bytes=")?;
    if let Some(count) = flags.number('c')? {
        let (text, status) = read_all(shell, "head", &flags.operands).await;
        shell.write(&text.chars().take(count).collect::<String>());
        return Ok(status);
    }
    let (fds, has_failed) = inputs(shell, "head", &flags.operands);
    for fd in fds {
        copy(shell, &fd, &[shell.fd(1)], flags.number('n')?.unwrap_or(10)).await;
    }
    Ok(has_failed.into())
}

pub async fn tail(shell: &mut Shell, args: &[String]) -> Ran {
    let args = with_count(args);
    let flags = Flags::parse(&args, "q f/follow n/lines= c/bytes=")?;
    let unit = if flags.has('c') { 'c' } else { 'n' };
    let count = flags.number(unit)?.unwrap_or(10);
    if flags.has('f') && flags.operands == ["/dev/null"] {
        std::future::pending::<()>().await;
    } else if flags.has('f') {
        return Err("-f".into());
    }
    let (text, status) = read_all(shell, "tail", &flags.operands).await;
    let parts = text.split_inclusive(|c| unit == 'c' || c == '\n');
    let is_start = flags
        .value(unit)
        .is_some_and(|count| count.starts_with('+'));
    let skipped = if is_start {
        count.saturating_sub(1)
    } else {
        parts.clone().count().saturating_sub(count)
    };
    shell.write(&parts.skip(skipped).collect::<String>());
    Ok(status)
}

pub async fn wc(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::parse(args, "l/lines w/words c/bytes m/chars")?;
    if flags.operands.len() > 1 {
        return Err("several files".into());
    }
    let (text, status) = read_all(shell, "wc", &flags.operands).await;
    let counts = [
        ('l', text.matches('\n').count()),
        ('w', text.split_whitespace().count()),
        ('m', text.chars().count()),
        ('c', text.len()),
    ];
    let is_default = !counts.iter().any(|(letter, _)| flags.has(*letter));
    let shown = counts
        .iter()
        .filter(|(letter, _)| flags.has(*letter) || (is_default && *letter != 'm'))
        .collect_vec();
    let width = if shown.len() == 1 {
        0
    } else if flags.operands.is_empty() {
        7
    } else {
        text.len().to_string().len()
    };
    let words = shown
        .iter()
        .map(|(_, count)| format!("{count:width$}"))
        .chain(flags.command(0));
    print_all(shell, (status == 0).then(|| { words }.join(" ")));
    Ok(status)
}

/// The number that a text starts with.
pub fn leading_number(text: &str) -> f64 {
    let text = text.trim_start();
    let length = text
        .chars()
        .take(40)
        .take_while(|c| c.is_ascii_digit() || "+-.eE".contains(*c))
        .count();
    (1..=length)
        .rev()
        .find_map(|end| text[..end].parse().ok())
        .unwrap_or(0.0)
}

/// Runs of digits compare as numbers.
fn version(text: &str) -> Vec<(u64, String)> {
    let runs = text.chars().chunk_by(char::is_ascii_digit);
    let runs = runs.into_iter().map(|(_, run)| run.collect::<String>());
    runs.map(|run| {
        run.parse()
            .map_or((u64::MAX, run), |number| (number, String::new()))
    })
    .collect()
}

pub async fn sort(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::parse(
        args,
        "g n/numeric-sort r/reverse s/stable u/unique V/version-sort k/key= t=",
    )?;
    let mut keys = Vec::new();
    for key in flags
        .values('k')
        .chain(flags.value('k').is_none().then_some("1"))
    {
        let (mut letters, fields): (String, String) =
            key.chars().partition(char::is_ascii_alphabetic);
        let (first, last) = ranges(&if fields.contains(',') {
            fields.replace(',', "-")
        } else {
            fields + "-"
        })?[0];
        letters.extend(
            "gnrV"
                .chars()
                .filter(|letter| flags.has(*letter) && !key.contains(char::is_alphabetic)),
        );
        keys.push((first, last, letters));
    }
    let by_key = |a: &str, b: &str, (first, last, letters): &(usize, usize, String)| {
        let [a, b] = [a, b].map(|line| match flags.value('t') {
            Some(separator) => line
                .split(separator)
                .take(*last)
                .skip(first - 1)
                .join(separator),
            None if (*first, *last) == (1, usize::MAX) => line.to_owned(),
            None => line
                .split_whitespace()
                .take(*last)
                .skip(first - 1)
                .join(" "),
        });
        let order = match (letters.contains(['n', 'g']), letters.contains('V')) {
            (true, _) => leading_number(&a).total_cmp(&leading_number(&b)),
            (_, true) => version(&a).cmp(&version(&b)),
            _ => a.cmp(&b),
        };
        if letters.contains('r') {
            order.reverse()
        } else {
            order
        }
    };
    let by_keys = |a: &str, b: &str| {
        keys.iter().fold(Ordering::Equal, |order, key| {
            order.then_with(|| by_key(a, b, key))
        })
    };
    let as_last_resort = |a: &str, b: &str| match (flags.has('s') || flags.has('u'), flags.has('r'))
    {
        (true, _) => Ordering::Equal,
        (_, true) => b.cmp(a),
        _ => a.cmp(b),
    };
    let (text, status) = read_all(shell, "sort", &flags.operands).await;
    let lines = text
        .lines()
        .sorted_by(|a, b| by_keys(a, b).then_with(|| as_last_resort(a, b)));
    print_all(
        shell,
        lines.dedup_by(|a, b| flags.has('u') && by_keys(a, b).is_eq()),
    );
    Ok(status * 2)
}

pub async fn uniq(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::parse(args, "c/count d u")?;
    let (text, status) = read_all(shell, "uniq", &flags.operands).await;
    let runs = text
        .lines()
        .dedup_with_count()
        .filter(|(count, _)| !flags.has(if *count == 1 { 'd' } else { 'u' }));
    print_all(
        shell,
        runs.map(|(count, line)| {
            if flags.has('c') {
                format!("{count:7} {line}")
            } else {
                line.into()
            }
        }),
    );
    Ok(status)
}

/// `1,3-5,7-`, counted from 1.
fn ranges(list: &str) -> Result<Vec<(usize, usize)>, Halt> {
    let bound = |text: &str, open| {
        if text.is_empty() {
            Some(open)
        } else {
            text.parse().ok().filter(|number| *number > 0)
        }
    };
    let range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        bound(first, 1).zip(bound(last, usize::MAX))
    };
    Ok(list
        .split(',')
        .map(range)
        .collect::<Option<_>>()
        .ok_or_else(|| format!("the list `{list}`"))?)
}

pub async fn cut(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::parse(args, "s b= c/characters= d/delimiter= f/fields=")?;
    let ranges = ranges(
        "fcb"
            .chars()
            .find_map(|letter| flags.value(letter))
            .ok_or("no list")?,
    )?;
    let is_wanted = |index: usize| {
        ranges
            .iter()
            .any(|(first, last)| (*first..=*last).contains(&(index + 1)))
    };
    let (separator, (text, status)) = (
        flags.value('d').unwrap_or("\t"),
        read_all(shell, "cut", &flags.operands).await,
    );
    let cut = |line: &str| match (flags.has('f'), line.contains(separator)) {
        (false, _) => Some(
            line.chars()
                .enumerate()
                .filter(|(index, _)| is_wanted(*index))
                .map(|(_, c)| c)
                .collect(),
        ),
        (_, false) => (!flags.has('s')).then(|| line.to_owned()),
        _ => Some(
            line.split(separator)
                .enumerate()
                .filter(|(index, _)| is_wanted(*index))
                .map(|(_, field)| field)
                .join(separator),
        ),
    };
    print_all(shell, text.lines().filter_map(cut));
    Ok(status)
}

pub async fn paste(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::parse(args, "s/serial d/delimiters=")?;
    if !flags.has('s') {
        return Err("columns".into());
    }
    let (text, status) = read_all(shell, "paste", &flags.operands).await;
    shell.print(
        &text
            .lines()
            .join(&unescape(flags.value('d').unwrap_or("\t"))),
    );
    Ok(status)
}

fn character_set(text: &str) -> Vec<char> {
    let classes = [
        ("lower", "a-z"),
        ("upper", "A-Z"),
        ("digit", "0-9"),
        ("alpha", "A-Za-z"),
        ("alnum", "0-9A-Za-z"),
        ("space", "\t-\r "),
        ("blank", "\t "),
    ];
    let text = classes
        .iter()
        .fold(unescape(text), |text, (name, members)| {
            text.replace(&format!("[:{name}:]"), members)
        });
    let (chars, mut set) = (text.chars().collect_vec(), Vec::new());
    let mut rest = &chars[..];
    loop {
        let (members, after) = match rest {
            [first, '-', last, after @ ..] if last.is_ascii() => (*first..=*last, after),
            [only, after @ ..] => (*only..=*only, after),
            [] => return set,
        };
        set.extend(members);
        rest = after;
    }
}

pub async fn tr(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::leading(args, "c d/delete s/squeeze-repeats")?;
    let [from, to] = [0, 1].map(|index| {
        flags
            .operands
            .get(index)
            .map(|text| character_set(text))
            .unwrap_or_default()
    });
    let place = |c: char| match (from.iter().position(|known| *known == c), flags.has('c')) {
        (place, false) => place,
        (place, true) => place.is_none().then_some(usize::MAX),
    };
    let translate = |c: char| match place(c) {
        Some(_) if flags.has('d') => None,
        Some(place) => Some(*to.get(place).or(to.last()).unwrap_or(&c)),
        None => Some(c),
    };
    let is_squeezed = |c: char| {
        flags.has('s')
            && if to.is_empty() {
                place(c).is_some()
            } else {
                to.contains(&c)
            }
    };
    let text = shell.read(&shell.fd(0), None).await;
    shell.write(
        &text
            .chars()
            .filter_map(translate)
            .dedup_by(|a, b| a == b && is_squeezed(*a))
            .collect::<String>(),
    );
    Ok(0)
}
