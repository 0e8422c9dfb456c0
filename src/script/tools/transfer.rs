//! `cp`, `mv` and `ln`.

use std::collections::VecDeque;

use super::files::{each, existing, remove};
use super::paths::last_part;
use super::{Flags, Ran};
use crate::script::files::{Node, absolute};
use crate::script::shell::Shell;

/// Of a folder, this many files and this many bytes of real files are taken. The rest is unknown at the new place.
const MOST_FILES: usize = 10_000;
const MOST_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
enum Tool {
    Cp,
    Mv,
    Ln,
}

pub fn cp(shell: &mut Shell, args: &[String]) -> Ran {
    let spec = "a/archive f/force L/dereference p/preserve? r/recursive R u/update v/verbose";
    transfer(shell, Tool::Cp, &Flags::parse(args, spec)?)
}

pub fn mv(shell: &mut Shell, args: &[String]) -> Ran {
    transfer(shell, Tool::Mv, &Flags::parse(args, "f/force v/verbose")?)
}

pub fn ln(shell: &mut Shell, args: &[String]) -> Ran {
    let mut flags = Flags::parse(args, "f/force n/no-dereference s/symbolic v/verbose")?;
    if flags.operands.len() == 1 {
        flags.operands.push(".");
    }
    transfer(shell, Tool::Ln, &flags)
}

fn transfer(shell: &Shell, tool: Tool, flags: &Flags<'_>) -> Ran {
    let name: &str = tool.into();
    let Some((target, sources)) = flags.operands.split_last() else {
        return Ok(each(shell, name, &[], |_| Ok(())));
    };
    if target.is_empty() {
        shell.error(&format!("{name}: target '': No such file or directory"));
        return Ok(1);
    }
    if flags.has('v') {
        shell.omit_output(&format!("{name} -v"));
    }
    let is_folder = matches!(shell.node(target), Some(Node::Folder));
    if is_folder && flags.has('n') && !matches!(*target, "." | "./") {
        return Err("-n and a folder".into());
    }
    let is_into = is_folder || sources.len() > 1 || target.ends_with('/');
    Ok(each(shell, name, sources, |source| {
        let is_renamed_folder =
            !is_folder && sources.len() == 1 && shell.world.files.is_folder(&shell.path(source));
        let to = if is_into && !is_renamed_folder {
            format!("{target}/{}", last_part(source))
        } else {
            (*target).to_owned()
        };
        transfer_one(shell, tool, flags, source, &to)
    }))
}

fn transfer_one(
    shell: &Shell,
    tool: Tool,
    flags: &Flags<'_>,
    source: &str,
    target: &str,
) -> Result<(), String> {
    let files = &shell.world.files;
    let to = shell.path(target);
    // A symbolic link is read from its own folder, and may name nothing.
    let is_symbolic = flags.has('s');
    let from = if is_symbolic {
        absolute(&absolute(&to, ".."), source)
    } else {
        shell.path(source)
    };
    if is_symbolic && shell.node(&from).is_none() && !shell.is_unknown(&from) {
        shell.unsupported("a link to nothing");
    }
    let node = existing(shell, if is_symbolic { &from } else { source }, "stat")?;
    shell.check_folder_of(target)?;
    let is_folder = matches!(node, Some(Node::Folder));
    let may_take_folder = tool == Tool::Mv || flags.has_any("arRs");
    match shell.node(&to) {
        _ if is_folder && !may_take_folder => return Err(format!("omitting directory '{source}'")),
        Some(_) if tool == Tool::Ln && !flags.has('f') => {
            return Err(format!("'{target}': File exists"));
        }
        _ if from == to => return Err(format!("'{source}' and '{target}' are the same file")),
        _ if is_folder && to.starts_with(&format!("{from}/")) => {
            if tool != Tool::Mv {
                shell.unsupported("copying a folder into itself");
            }
            return Err(format!("cannot put '{source}' into itself"));
        }
        Some(Node::File(_)) if is_folder && tool != Tool::Ln => {
            return Err(format!("'{target}' is not a directory"));
        }
        Some(Node::Folder) if node.is_some() && (!is_folder || tool == Tool::Ln) => {
            return Err(format!("cannot overwrite directory '{target}'"));
        }
        Some(Node::Folder) if tool == Tool::Mv && !files.list(&to).is_empty() => {
            return Err(format!("'{target}': Directory not empty"));
        }
        Some(Node::File(_)) if flags.has('u') => {
            shell.warn(&format!("`{target}` is assumed to be the older file"))
        }
        _ => {}
    }
    match node {
        Some(_) => transfer_tree(shell, tool, &from, &to)?,
        // It is either a folder, or several files, or else one file with unknown content.
        None if may_take_folder || source.contains('*') => files.note_unseen_changes(),
        None => files.put_unseen(&to, ""),
    }
    if tool == Tool::Ln && is_folder && !shell.is_in_job() {
        shell.unsupported("a link to a folder");
    } else if tool == Tool::Ln && is_folder {
        shell.warn(&format!(
            "the link `{target}` is assumed to act as a copy of the folder"
        ));
    }
    if tool == Tool::Mv {
        remove(shell, &from);
    }
    Ok(())
}

fn transfer_tree(shell: &Shell, tool: Tool, from: &str, to: &str) -> Result<(), String> {
    let files = &shell.world.files;
    let mut left = VecDeque::from([(from.to_owned(), to.to_owned())]);
    let mut bytes = 0;
    for _ in 0..MOST_FILES {
        let Some((from, to)) = left.pop_front() else {
            return Ok(());
        };
        let real = files.real(&from).and_then(|real| real.metadata().ok());
        if let Some(real) = real.filter(std::fs::Metadata::is_file) {
            if bytes + real.len() > MOST_BYTES {
                files.put_unseen(&to, "");
                continue;
            }
            bytes += real.len();
        }
        match shell.node(&from) {
            Some(Node::File(buffer)) if tool == Tool::Cp => {
                let text = buffer.text.borrow().clone();
                let guess = buffer.guess.borrow().clone();
                let flaw = buffer.flaw.borrow().clone();
                let fd = shell.open_to_replace(&to)?;
                shell.write_to(&fd, &text);
                if let Some(copy) = fd.buffer() {
                    copy.guess.replace(guess);
                    copy.flaw.replace(flaw);
                    copy.is_plain
                        .set(copy.is_plain.get() && buffer.is_plain.get());
                }
            }
            Some(Node::File(buffer)) => {
                if tool == Tool::Ln {
                    buffer.linked_path.borrow_mut().get_or_insert(from);
                }
                files.put(&to, Node::File(buffer));
            }
            Some(_) => {
                files.put(&to, Node::Folder);
                let names = files.list(&from).into_iter();
                left.extend(names.map(|name| (absolute(&from, &name), absolute(&to, &name))));
            }
            None => {}
        }
    }
    files.note_unseen_changes();
    shell.warn(&format!(
        "only the first {MOST_FILES} files of `{from}` are known in `{to}`"
    ));
    Ok(())
}
