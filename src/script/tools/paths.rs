//! Tools for the names of files.

use super::{Flags, Ran, print_all};
use crate::script::assumptions::Assumed;
use crate::script::files::Node;
use crate::script::shell::Shell;

pub fn last_part(path: &str) -> &str {
    match path.trim_end_matches('/') {
        "" if !path.is_empty() => "/",
        trimmed => trimmed.rsplit('/').next().unwrap_or(trimmed),
    }
}

fn refuse(shell: &Shell, tool: &str, why: &str) -> Ran {
    shell.error(&format!("{tool}: {why}"));
    Ok(1)
}

pub fn basename(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::leading(args, "a/multiple s/suffix=")?;
    let (paths, suffix) = match flags.operands[..] {
        [] => return refuse(shell, "basename", "missing operand"),
        _ if flags.has_any("as") => (&flags.operands[..], flags.value('s').unwrap_or_default()),
        [_] => (&flags.operands[..], ""),
        [_, suffix] => (&flags.operands[..1], suffix),
        _ => return refuse(shell, "basename", "extra operand"),
    };
    for path in paths {
        let name = last_part(path);
        let stem = name.strip_suffix(suffix).filter(|stem| !stem.is_empty());
        shell.print(stem.unwrap_or(name));
    }
    Ok(0)
}

fn folder_part(path: &str) -> &str {
    let before = path.trim_end_matches('/').trim_end_matches(|c| c != '/');
    match before.trim_end_matches('/') {
        "" if path.starts_with('/') => "/",
        "" => ".",
        folder => folder,
    }
}

pub fn dirname(shell: &mut Shell, args: &[String]) -> Ran {
    let paths = Flags::parse(args, "")?.operands;
    if paths.is_empty() {
        return refuse(shell, "dirname", "missing operand");
    }
    print_all(shell, paths.into_iter().map(folder_part));
    Ok(0)
}

pub fn realpath(shell: &mut Shell, args: &[String]) -> Ran {
    resolve(shell, "realpath", &Flags::parse(args, "e m s")?)
}

pub fn readlink(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::parse(args, "e f/canonicalize m")?;
    if !flags.has_any("efm") {
        return Err("no -f".into());
    }
    resolve(shell, "readlink", &flags)
}

fn resolve(shell: &Shell, tool: &str, flags: &Flags<'_>) -> Ran {
    if flags.operands.is_empty() {
        return refuse(shell, tool, "missing operand");
    }
    let mut status = 0;
    for path in &flags.operands {
        if flags.has('e') && shell.is_unknown(path) {
            shell.assume(Assumed::File, path);
        }
        let exists = match shell.node(path) {
            _ if path.is_empty() => false,
            Some(Node::File(buffer)) if buffer.linked_path.borrow().is_some() => {
                return Err("a link".into());
            }
            Some(_) => true,
            None if flags.has('e') => shell.is_unknown(path),
            None => flags.has('m') || shell.check_folder_of(path).is_ok(),
        };
        if exists {
            shell.print(&shell.path(path));
        } else {
            status = 1;
            if tool == "realpath" {
                shell.error(&format!("realpath: {path}: No such file or directory"));
            }
        }
    }
    Ok(status)
}
