//! Builtins for the current folder.

use std::path::Path;

use itertools::Itertools;

use super::{MISUSED, flags};
use crate::script::assumptions::Assumed;
use crate::script::files::Node;
use crate::script::shell::{Flow, Shell};

/// False, after a complaint, if there is no such folder.
fn enter(shell: &mut Shell, builtin: &str, path: &str) -> bool {
    let path = if path.is_empty() { "." } else { path };
    let problem = match shell.node(path) {
        Some(Node::Folder) => None,
        Some(_) => Some("Not a directory"),
        None if shell.is_unknown(path) => {
            shell.assume(Assumed::Folder, path);
            None
        }
        None => Some("No such file or directory"),
    };
    if let Some(problem) = problem {
        shell.complain(&format!("{builtin}: {path}: {problem}"));
        return false;
    }
    shell.vars.export("OLDPWD", shell.cwd.to_string());
    shell.change_folder(path);
    true
}

pub fn cd(shell: &mut Shell, args: &[String]) -> Flow {
    let Some(flags) = flags(shell, "cd", args, "L P") else {
        return Ok(MISUSED);
    };
    let path = match flags.operands[..] {
        [] => shell.vars.text("HOME").ok_or("HOME not set"),
        ["-"] => shell.vars.text("OLDPWD").ok_or("OLDPWD not set"),
        [path] => Ok(path),
        _ => Err("too many arguments"),
    };
    match path.map(str::to_owned) {
        Ok(path) if enter(shell, "cd", &path) => {
            if flags.operands == ["-"] {
                shell.print(&path);
            }
            return Ok(0);
        }
        Ok(_) => {}
        Err(problem) => shell.complain(&format!("cd: {problem}")),
    }
    Ok(1)
}

pub fn pushd(shell: &mut Shell, args: &[String]) -> Flow {
    let here = shell.cwd.clone();
    match args {
        [path] if !path.starts_with(['+', '-']) => {
            if !enter(shell, "pushd", path) {
                return Ok(1);
            }
            shell.folders.push(here);
            print_stack(shell);
        }
        _ => shell.unsupported("`pushd` with anything but one folder"),
    }
    Ok(0)
}

pub fn popd(shell: &mut Shell, args: &[String]) -> Flow {
    if !args.is_empty() {
        shell.unsupported("`popd` with an argument");
    }
    let Some(back) = shell.folders.last().cloned() else {
        shell.complain("popd: directory stack empty");
        return Ok(1);
    };
    if !enter(shell, "popd", &back) {
        return Ok(1);
    }
    shell.folders.pop();
    print_stack(shell);
    Ok(0)
}

fn print_stack(shell: &Shell) {
    let home = shell.vars.text("HOME").filter(|home| home.len() > 1);
    let shortened = |folder: &str| match home {
        Some(home) if Path::new(folder).starts_with(home) => folder.replacen(home, "~", 1),
        _ => folder.to_owned(),
    };
    let stack = [&shell.cwd].into_iter().chain(shell.folders.iter().rev());
    shell.print(&stack.map(|folder| shortened(folder)).join(" "));
}

pub fn pwd(shell: &mut Shell, _: &[String]) -> Flow {
    shell.print(&shell.cwd);
    Ok(0)
}
