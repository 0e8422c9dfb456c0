//! Tools for files and their names. None of them changes a real file.

use super::{Flags, Ran, print_all};
use crate::script::files::Node;
use crate::script::shell::Shell;

fn last_part(path: &str) -> &str {
    path.trim_end_matches('/')
        .rsplit('/')
        .next()
        .filter(|name| !name.is_empty())
        .unwrap_or(&path[..path.len().min(usize::from(path.starts_with('/')))])
}

pub fn basename(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::leading(args, "s/suffix=")?;
    let name = last_part(flags.operands.first().ok_or("no operand")?);
    let suffix = flags
        .value('s')
        .or(flags.operands.get(1).copied())
        .filter(|suffix| *suffix != name);
    shell.print(
        suffix
            .and_then(|suffix| name.strip_suffix(suffix))
            .unwrap_or(name),
    );
    Ok(0)
}

pub fn dirname(shell: &mut Shell, args: &[String]) -> Ran {
    let folders = Flags::leading(args, "")?.operands.into_iter().map(|path| {
        match path.trim_end_matches('/').rsplit_once('/') {
            Some((folder, _)) if !folder.is_empty() => folder,
            _ if path.starts_with('/') => "/",
            _ => ".",
        }
    });
    print_all(shell, folders);
    Ok(0)
}

pub fn realpath(shell: &mut Shell, args: &[String]) -> Ran {
    print_all(
        shell,
        Flags::parse(args, "e f m s")?
            .operands
            .iter()
            .map(|path| shell.path(path)),
    );
    Ok(0)
}

pub fn touch(shell: &mut Shell, args: &[String]) -> Ran {
    Flags::parse(args, "")?
        .operands
        .iter()
        .for_each(|path| drop(shell.open_for_writing(path, true)));
    Ok(0)
}

pub fn mkdir(shell: &mut Shell, args: &[String]) -> Ran {
    let (flags, mut status) = (Flags::parse(args, "p/parents v m=")?, 0);
    for path in &flags.operands {
        match shell.world.files.look_up(&shell.path(path)) {
            None | Some(Node::Removed) => shell.world.files.put(&shell.path(path), Node::Folder),
            Some(Node::Folder) if flags.has('p') => {}
            Some(_) => {
                shell.error(&format!(
                    "mkdir: cannot create directory '{path}': File exists"
                ));
                status = 1;
            }
        }
    }
    Ok(status)
}

pub fn mktemp(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::parse(args, "d/directory q t p=")?;
    let template = flags.operands.first().unwrap_or(&"tmp.XXXXXXXXXX");
    let stem = template.trim_end_matches('X');
    let name = format!(
        "{stem}{:01$}",
        shell.process.pid,
        (template.len() - stem.len()).min(64)
    );
    let folder = flags
        .value('p')
        .or((flags.operands.is_empty() || flags.has('t'))
            .then(|| shell.vars.text("TMPDIR").unwrap_or("/tmp")));
    let path = folder.map_or(name.clone(), |folder| format!("{folder}/{name}"));
    shell.world.files.put(
        &shell.path(&path),
        if flags.has('d') {
            Node::Folder
        } else {
            Node::File(Default::default())
        },
    );
    shell.print(&path);
    Ok(0)
}

/// What is at a path. If nothing is, a job's file is assumed to exist, and anyone else's is an error.
fn existing(shell: &Shell, path: &str, error: &str, status: &mut u8) -> Option<Node> {
    let node = shell
        .world
        .files
        .look_up(&shell.path(path))
        .filter(|node| !matches!(node, Node::Removed));
    if shell.is_unknown(path) {
        shell.warn(&format!(
            "`{path}` was not found here, and is assumed to exist"
        ));
    } else if node.is_none() {
        shell.error(&format!("{error} '{path}': No such file or directory"));
        *status = 1;
    }
    node
}

pub fn rm(shell: &mut Shell, args: &[String]) -> Ran {
    let (flags, mut status) = (Flags::parse(args, "f/force r/recursive R v")?, 0);
    for path in flags.operands.iter().filter(|path| !path.is_empty()) {
        if !flags.has('f') {
            existing(shell, path, "rm: cannot remove", &mut status);
        }
        shell.world.files.remove(&shell.path(path));
    }
    Ok(status)
}

/// A folder is copied without what it holds, which is then unknown.
pub fn copy(shell: &mut Shell, args: &[String], moves: bool) -> Ran {
    let (flags, files, mut status) = (
        Flags::parse(args, "a f L n p r R s u v")?,
        &shell.world.files,
        0,
    );
    let (target, sources) = flags.operands.split_last().ok_or("no operand")?;
    for source in sources {
        let inside = target.ends_with('/') || files.is_folder(&shell.path(target));
        let to = shell.path(&if inside {
            format!("{target}/{}", last_part(source))
        } else {
            (*target).to_owned()
        });
        match existing(
            shell,
            source,
            if moves {
                "mv: cannot stat"
            } else {
                "cp: cannot stat"
            },
            &mut status,
        ) {
            Some(Node::File(buffer)) if to != shell.path(source) => {
                let (text, guess) = (buffer.text.borrow().clone(), buffer.guess.borrow().clone());
                shell
                    .open_for_writing(&to, false)
                    .into_iter()
                    .for_each(|fd| {
                        shell.write_to(&fd, &text);
                        guess.iter().for_each(|program| fd.lacks_output_of(program));
                    });
            }
            Some(Node::Folder) => files.put(&to, Node::Folder),
            _ => continue,
        }
        if moves {
            files.remove(&shell.path(source));
        }
    }
    Ok(status)
}

pub fn ls(shell: &mut Shell, args: &[String]) -> Ran {
    let (flags, mut status) = (Flags::parse(args, "1 d")?, 0);
    shell.look();
    for path in if flags.operands.is_empty() {
        &["."]
    } else {
        &flags.operands[..]
    } {
        match existing(shell, path, "ls: cannot access", &mut status) {
            Some(Node::Folder) if !flags.has('d') => {
                print_all(
                    shell,
                    shell
                        .world
                        .files
                        .list(&shell.path(path))
                        .iter()
                        .filter(|name| !name.starts_with('.')),
                );
            }
            Some(_) => shell.print(path),
            None => {}
        }
    }
    Ok(status * 2)
}
