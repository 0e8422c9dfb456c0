//! Tools that pass on all or a part of their input.

use super::input::{self, STANDARD, or_standard};
use super::{Flags, Halt, Ran};
use crate::script::shell::Shell;
use crate::script::stream::Fd;

const DEFAULT_LINES: usize = 10;
/// How many bytes `yes` writes before its reader gets a turn.
const YES_BLOCK: usize = 4096;

/// Copies line by line, so that what follows sees each as it comes.
async fn copy_lines(shell: &mut Shell, from: &Fd, to: &[Fd], most: usize) {
    for _ in 0..most {
        let line = shell.read(from, Some('\n')).await;
        if line.is_empty() {
            return;
        }
        for fd in to {
            shell.write_to(fd, &line);
        }
    }
}

pub async fn cat(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::parse(args, "u")?;
    let mut status = 0;
    for path in or_standard(&flags.operands) {
        let Some(fd) = input::open(shell, "cat", path) else {
            status = 1;
            continue;
        };
        if let (Some(from), Some(to)) = (fd.buffer(), shell.fd(1).buffer())
            && std::rc::Rc::ptr_eq(&from, &to)
            && !from.text.borrow().is_empty()
        {
            shell.error(&format!("cat: {path}: input file is output file"));
            status = 1;
            continue;
        }
        copy_lines(shell, &fd, &[shell.fd(1)], usize::MAX).await;
    }
    Ok(status)
}

pub async fn tee(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::parse(args, "a/append i/ignore-interrupts")?;
    let mut fds = vec![shell.fd(1)];
    let mut status = 0;
    for path in &flags.operands {
        let opened = if flags.has('a') {
            shell.open_to_append(path)
        } else {
            shell.open_to_replace(path)
        };
        match opened {
            Ok(fd) => fds.push(fd),
            Err(message) => {
                shell.error(&format!("tee: {message}"));
                status = 1;
            }
        }
    }
    copy_lines(shell, &shell.fd(0), &fds, usize::MAX).await;
    if let Some(program) = &shell.guess {
        for fd in &fds {
            fd.lacks_output_of(program);
        }
    }
    Ok(status)
}

pub async fn yes(shell: &mut Shell, args: &[String]) -> Ran {
    let line = match &Flags::parse(args, "")?.operands[..] {
        [] => "y\n".to_owned(),
        words => words.join(" ") + "\n",
    };
    let block = line.repeat(YES_BLOCK.div_ceil(line.len()));
    loop {
        shell.write(&block);
        futures_lite::future::yield_now().await;
    }
}

/// A first argument of `-5` is `-n5`.
fn with_count(args: &[String]) -> Vec<String> {
    let mut args = args.to_vec();
    if let Some(first) = args.first_mut()
        && first
            .strip_prefix('-')
            .is_some_and(|count| count.parse::<u64>().is_ok())
    {
        first.insert(1, 'n');
    }
    args
}

/// What `head` or `tail` is to take.
struct Count {
    number: usize,
    /// `-` for `head` and `+` for `tail` count from the other end.
    sign: Option<char>,
    is_of_bytes: bool,
}

impl Count {
    fn of(flags: &Flags<'_>) -> Result<Self, Halt> {
        let letter = flags.last_of("cn");
        let text = letter.and_then(|letter| flags.value(letter));
        let sign = text.and_then(|text| text.chars().next().filter(|c| "+-".contains(*c)));
        let number = match text {
            Some(text) => text.strip_prefix('-').unwrap_or(text).parse(),
            None => Ok(DEFAULT_LINES),
        };
        Ok(Self {
            number: number.map_err(|_| format!("the count `{}`", text.unwrap_or_default()))?,
            sign,
            is_of_bytes: letter == Some('c'),
        })
    }

    /// Writes the lines or bytes in the range that `pick` makes of their number.
    fn write(
        &self,
        shell: &Shell,
        text: &str,
        pick: impl Fn(usize) -> std::ops::Range<usize>,
    ) -> Result<(), Halt> {
        if self.is_of_bytes {
            let part = text.get(pick(input::bytes(text)?.len()));
            shell.write(part.ok_or("a part of a character")?);
        } else {
            let lines: Vec<&str> = text.split_inclusive('\n').collect();
            shell.write(&lines[pick(lines.len())].concat());
        }
        Ok(())
    }
}

/// Calls `take` with each input, under a heading if there are several.
async fn each_input(
    shell: &mut Shell,
    tool: &str,
    flags: &Flags<'_>,
    take: impl AsyncFn(&mut Shell, Fd) -> Result<(), Halt>,
) -> Ran {
    let mut status = 0;
    let mut gap = "";
    for path in or_standard(&flags.operands) {
        if shell.world.files.is_folder(&shell.path(path)) {
            return Err("a folder".into());
        }
        let Some(fd) = input::open(shell, tool, path) else {
            status = 1;
            continue;
        };
        if flags.operands.len() > 1 && !flags.has('q') {
            let name = if *path == STANDARD {
                "standard input"
            } else {
                path
            };
            shell.print(&format!("{gap}==> {name} <=="));
            gap = "\n";
        }
        take(shell, fd).await?;
    }
    Ok(status)
}

pub async fn head(shell: &mut Shell, args: &[String]) -> Ran {
    let args = with_count(args);
    let flags = Flags::parse(&args, "q/quiet n/lines= c/bytes=")?;
    let count = Count::of(&flags)?;
    let number = count.number;
    let take = async |shell: &mut Shell, fd: Fd| {
        if count.sign == Some('-') {
            let text = shell.read(&fd, None).await;
            return count.write(shell, &text, |all| 0..all.saturating_sub(number));
        }
        if !count.is_of_bytes {
            copy_lines(shell, &fd, &[shell.fd(1)], number).await;
            if number > 0 {
                fd.lose_block();
            }
            return Ok(());
        }
        let mut text = String::new();
        while text.len() < number {
            match shell.read(&fd, Some('\n')).await {
                line if line.is_empty() => break,
                line => text += &line,
            }
        }
        fd.unread(text.len().saturating_sub(number));
        count.write(shell, &text, |all| 0..all.min(number))
    };
    each_input(shell, "head", &flags, take).await
}

pub async fn tail(shell: &mut Shell, typed: &[String]) -> Ran {
    let args = with_count(typed);
    let flags = Flags::parse(&args, "f/follow F q/quiet n/lines= c/bytes=")?;
    let has_old_count = args != typed && args.len() > 2;
    if has_old_count || flags.operands.iter().any(|word| word.starts_with('+')) {
        return Err("a count in the old style".into());
    }
    if flags.has_any("fF") {
        return follow(shell, &flags).await;
    }
    let count = Count::of(&flags)?;
    let number = count.number;
    if number == 0 && count.sign != Some('+') {
        return Ok(0);
    }
    let take = async |shell: &mut Shell, fd: Fd| {
        let text = shell.read(&fd, None).await;
        count.write(shell, &text, |all| match count.sign {
            Some('+') => number.saturating_sub(1).min(all)..all,
            _ => all.saturating_sub(number)..all,
        })
    };
    each_input(shell, "tail", &flags, take).await
}

/// `tail -f` runs until it is killed.
async fn follow(shell: &Shell, flags: &Flags<'_>) -> Ran {
    if flags.operands != ["/dev/null"] {
        let is_there = |path: &&str| shell.node(path).is_some();
        if flags.operands.is_empty()
            || !flags.operands.iter().all(is_there)
            || shell.fd(1).is_pipe()
        {
            return Err("-f".into());
        }
        shell.omit_output("tail -f");
    }
    std::future::pending().await
}
