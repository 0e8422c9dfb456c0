//! Tools that make, list and remove files. None of them changes a real file.

use std::rc::Rc;

use itertools::Itertools;

use super::{Flags, Ran, print_all};
use crate::script::assumptions::Assumed;
use crate::script::files::Node;
use crate::script::shell::Shell;

/// Does something with each path, and fails after a complaint about each for which that fails.
pub fn each(
    shell: &Shell,
    tool: &str,
    paths: &[&str],
    act: impl Fn(&str) -> Result<(), String>,
) -> u8 {
    let mut status = 0;
    if paths.is_empty() {
        shell.error(&format!("{tool}: missing operand"));
        status = 1;
    }
    for path in paths {
        if let Err(message) = act(path) {
            shell.error(&format!("{tool}: {message}"));
            status = 1;
        }
    }
    status
}

/// What is at a path. `None` for a job's file that is not here, and is assumed to exist on the cluster.
pub fn existing(shell: &Shell, path: &str, action: &str) -> Result<Option<Node>, String> {
    if !path.is_empty() && shell.is_unknown(path) {
        shell.assume(Assumed::File, path);
    }
    match shell.node(path) {
        None if path.is_empty() || !shell.is_unknown(path) => Err(format!(
            "cannot {action} '{path}': No such file or directory"
        )),
        node => Ok(node),
    }
}

/// A link is a second name for its file here, and would outlast it.
pub fn remove(shell: &Shell, absolute: &str) {
    if let Some(file) = shell.world.files.open(absolute)
        && file.linked_path.borrow().as_deref() == Some(absolute)
    {
        file.flaw
            .replace(Some("a link to a file that is gone".into()));
    }
    shell.world.files.remove(absolute);
}

pub fn touch(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::parse(args, "a m")?;
    Ok(each(shell, "touch", &flags.operands, |path| {
        match shell.node(path) {
            Some(_) => Ok(()),
            None => shell.open_to_append(path).map(drop),
        }
    }))
}

/// Of a file's mode, only whether a new one has been made executable is kept.
pub fn chmod(shell: &mut Shell, args: &[String]) -> Ran {
    let mut words = args.iter().map(String::as_str).filter(|word| *word != "-R");
    let mode = words.next().ok_or("no mode")?;
    let paths = words.collect_vec();
    if mode.starts_with("--") || paths.iter().any(|path| path.starts_with('-')) {
        return Err("these options".into());
    }
    let (takes_away, lets_run) = match u32::from_str_radix(mode, 8) {
        Ok(bits) => (bits & 0o600 != 0o600, bits & 0o100 != 0),
        Err(_) => (
            mode.contains('-') && !mode.starts_with(['g', 'o']),
            mode.contains('x'),
        ),
    };
    if takes_away {
        shell.warn("the modes of files are assumed never to forbid anything");
    }
    Ok(each(shell, "chmod", &paths, |path| {
        if let Some(Node::File(file)) = existing(shell, path, "access")?
            && lets_run
        {
            file.is_plain.set(takes_away && mode.contains('-'));
        }
        Ok(())
    }))
}

pub fn mkdir(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::parse(args, "p/parents v/verbose m/mode=")?;
    if flags.has('v') {
        shell.omit_output("mkdir -v");
    }
    let files = &shell.world.files;
    Ok(each(shell, "mkdir", &flags.operands, |path| {
        let absolute = shell.path(path);
        let refusal = |why| Err(format!("cannot create directory '{path}': {why}"));
        let mut above = absolute
            .match_indices('/')
            .skip(1)
            .map(|(end, _)| &absolute[..end]);
        match files.look_up(&absolute) {
            _ if path.is_empty() => return refusal("No such file or directory"),
            Some(Node::Folder) if flags.has('p') => return Ok(()),
            Some(Node::Folder | Node::File(_)) => return refusal("File exists"),
            _ if above.any(|folder| files.open(folder).is_some()) => {
                return refusal("Not a directory");
            }
            _ if flags.has('p') || shell.check_folder_of(path).is_ok() => {}
            _ => return refusal("No such file or directory"),
        }
        files.put(&absolute, Node::Folder);
        Ok(())
    }))
}

pub fn mktemp(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::parse(
        args,
        "d/directory q/quiet t u/dry-run p= T/tmpdir? S/suffix=",
    )?;
    let template = match flags.operands[..] {
        [] => "tmp.XXXXXXXXXX",
        [template] => template,
        _ => return Err("several templates".into()),
    };
    let end = template.rfind('X').map_or(0, |last| last + 1);
    let stem = template[..end].trim_end_matches('X');
    let width = end - stem.len();
    if width < 3 {
        shell.error(&format!("mktemp: too few X's in template '{template}'"));
        return Ok(1);
    }
    let suffix = flags.value('S').unwrap_or(&template[end..]);
    let mut path = format!(
        "{stem}{:01$}{suffix}",
        shell.process.pid,
        width.min(u8::MAX.into())
    );
    if flags.operands.is_empty() || flags.has_any("ptT") {
        let folders = [
            flags.value('p'),
            flags.value('T'),
            shell.vars.text("TMPDIR"),
        ];
        let folder = folders
            .into_iter()
            .flatten()
            .find(|folder| !folder.is_empty());
        path = format!("{}/{path}", folder.unwrap_or("/tmp").trim_end_matches('/'));
    }
    if !flags.has('u') {
        if let Err(message) = shell.check_folder_of(&path) {
            shell.error(&format!("mktemp: {message}"));
            return Ok(1);
        }
        let node = if flags.has('d') {
            Node::Folder
        } else {
            Node::File(Rc::default())
        };
        shell.world.files.put(&shell.path(&path), node);
    }
    shell.print(&path);
    Ok(0)
}

pub fn rm(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::parse(args, "f/force r/recursive R v/verbose")?;
    if flags.has('f') && flags.operands.is_empty() {
        return Ok(0);
    }
    if flags.has('v') {
        shell.omit_output("rm -v");
    }
    Ok(each(shell, "rm", &flags.operands, |path| {
        let node = if flags.has('f') {
            shell.node(path)
        } else {
            existing(shell, path, "remove")?
        };
        let last = path.trim_end_matches('/').rsplit('/').next();
        match node {
            Some(Node::Folder) if !flags.has_any("rR") => {
                return Err(format!("cannot remove '{path}': Is a directory"));
            }
            Some(_) if matches!(last, Some("" | "." | "..")) => {
                return Err(format!("refusing to remove '{path}'"));
            }
            None if path.is_empty() || shell.world.files.open(&shell.path(path)).is_some() => {}
            _ => remove(shell, &shell.path(path)),
        }
        Ok(())
    }))
}

pub fn rmdir(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::parse(args, "")?;
    let files = &shell.world.files;
    Ok(each(shell, "rmdir", &flags.operands, |path| {
        let why = match existing(shell, path, "remove")? {
            Some(Node::File(_)) => "Not a directory",
            _ if !files.list(&shell.path(path)).is_empty() => "Directory not empty",
            _ => {
                files.remove(&shell.path(path));
                return Ok(());
            }
        };
        Err(format!("failed to remove '{path}': {why}"))
    }))
}

pub fn ls(shell: &mut Shell, args: &[String]) -> Ran {
    let spec =
        "1 a/all A/almost-all d/directory r/reverse F h/human-readable l R/recursive S t C/color?";
    let flags = Flags::parse(args, spec)?;
    let paths = match &flags.operands[..] {
        [] => &["."],
        paths => paths,
    };
    shell.look();
    let mut files = Vec::new();
    let mut folders = Vec::new();
    let mut status = 0;
    for path in paths {
        match existing(shell, path, "access") {
            Ok(Some(Node::Folder)) if !flags.has('d') => folders.push((*path).to_owned()),
            Ok(Some(_)) => files.push((*path).to_owned()),
            Ok(None) => shell.fd(1).lacks_output_of(&"ls".into()),
            Err(message) => {
                shell.error(&format!("ls: {message}"));
                status = 2;
            }
        }
    }
    // Files have no sizes, owners or ages here. Only the order of several depends on their ages.
    let needs_details =
        flags.has_any("ClFR") || (flags.has_any("St") && files.len() + 2 * folders.len() > 1);
    if needs_details {
        shell.omit_output(&format!("ls {}", args.join(" ")));
        return Ok(status);
    }
    let in_order = |mut names: Vec<String>| {
        names.sort();
        shell.check_order(names.iter().map(String::as_str).tuple_windows());
        if flags.has('r') {
            names.reverse();
        }
        names
    };
    let mut gap = if files.is_empty() { "" } else { "\n" };
    print_all(shell, in_order(files));
    for folder in in_order(folders) {
        if paths.len() > 1 {
            shell.print(&format!("{gap}{folder}:"));
            gap = "\n";
        }
        let list = || shell.world.files.list(&shell.path(&folder));
        // A program that was not run may have filled it.
        if shell.is_in_job() && list().is_empty() {
            shell.assume(Assumed::NoMatch, &format!("{folder}/*"));
        }
        let mut names = list();
        match flags.last_of("aA") {
            None => names.retain(|name| !name.starts_with('.')),
            Some('a') => names.extend([".".into(), "..".into()]),
            Some(_) => {}
        }
        print_all(shell, in_order(names));
    }
    Ok(status)
}
