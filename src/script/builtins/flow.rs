//! Builtins that change where the shell is: in its text, or among folders.

use std::path::Path;

use crate::script::HOME;
use crate::script::shell::{Flow, Jump, Shell, Source};
use crate::script::{builtins, tools};

pub fn bracket(shell: &mut Shell, args: &[String]) -> Flow {
    match args.split_last() {
        Some((last, args)) if last == "]" => Ok(shell.test("[", args)),
        _ => {
            shell.complain("[: missing `]'");
            Ok(2)
        }
    }
}

fn status(shell: &Shell, args: &[String]) -> u8 {
    args.first().map_or(shell.status, |text| {
        text.parse::<i64>().map_or(2, |status| status as u8)
    })
}

pub fn exit(shell: &mut Shell, args: &[String]) -> Flow {
    Err(Jump::Exit(status(shell, args)))
}

pub fn leave_function(shell: &mut Shell, args: &[String]) -> Flow {
    Err(Jump::Return(status(shell, args)))
}

pub fn leave_loop(shell: &mut Shell, args: &[String], for_good: bool) -> Flow {
    match args
        .first()
        .and_then(|text| text.parse().ok())
        .unwrap_or(1)
        .min(shell.loops)
    {
        0 => Ok(0),
        levels => Err(if for_good {
            Jump::Break(levels)
        } else {
            Jump::Continue(levels)
        }),
    }
}

pub async fn eval(shell: &mut Shell, args: &[String]) -> Flow {
    shell.evaluate(&args.join(" ")).await
}

pub async fn exec(shell: &mut Shell, args: &[String]) -> Flow {
    if args.is_empty() {
        Ok(0)
    } else {
        shell.exec(args).await
    }
}

pub async fn source(shell: &mut Shell, args: &[String]) -> Flow {
    let Some((path, args)) = args.split_first() else {
        return Ok(2);
    };
    if shell.is_unknown(path) {
        shell.process.family.lacks_variables.set(true);
    }
    let fd = match shell.open_or_assume(path) {
        Ok(fd) => fd,
        Err(message) => {
            shell.complain(&message);
            return Ok(1);
        }
    };
    let text = fd.read_until(None).await;
    shell.warn_of_output(fd.guess());
    let outer = (!args.is_empty()).then(|| std::mem::replace(&mut shell.args, args.into()));
    shell.vars.enter(false);
    shell.vars.make_local("BASH_SOURCE", false);
    shell.vars.set("BASH_SOURCE", path.clone());
    let flow = shell.run_text(&text, Source::file(shell, path)).await;
    shell.vars.leave();
    shell.args = outer.unwrap_or_else(|| shell.args.clone());
    match flow {
        Err(Jump::Return(status)) => Ok(status),
        flow => flow,
    }
}

impl Source {
    /// The start of a file, under its real name if it has one.
    pub fn file(shell: &Shell, path: &str) -> Self {
        let path = shell.path(path);
        let within_home = Path::new(&path)
            .strip_prefix(HOME)
            .unwrap_or(Path::new(&path));
        let file = shell
            .world
            .files
            .real(&path)
            .unwrap_or_else(|| within_home.to_owned());
        Self {
            place: crate::script::Place {
                file: file.into(),
                line: 1,
            },
            offset: Some(0),
        }
    }
}

pub async fn command(shell: &mut Shell, args: &[String]) -> Flow {
    match args.first().map(String::as_str) {
        None => Ok(0),
        Some("-v" | "-V") => locate(shell, &args[1..]),
        Some(_) => shell.run_builtin_or_program(args, false).await,
    }
}

/// Every program is taken to exist.
pub fn locate(shell: &mut Shell, args: &[String]) -> Flow {
    for name in args.iter().filter(|name| !name.starts_with('-')) {
        let is_inner = shell.functions.contains_key(name) || builtins::find(name).is_some();
        if !is_inner && !tools::is_known(&shell.world, name) {
            shell.guess = Some(name.as_str().into());
        }
        shell.print(&if is_inner || name.contains('/') {
            name.clone()
        } else {
            format!("/usr/bin/{name}")
        });
    }
    Ok(0)
}

pub fn cd(shell: &mut Shell, args: &[String]) -> Flow {
    let path = match args
        .iter()
        .find(|arg| !["-L", "-P", "--"].contains(&arg.as_str()))
    {
        None => shell.vars.text("HOME").unwrap_or(HOME),
        Some(dash) if dash == "-" => shell.vars.text("OLDPWD").unwrap_or("."),
        Some(path) => path,
    };
    let path = path.to_owned();
    if shell.is_unknown(&path) {
        shell.warn(&format!(
            "the folder `{path}` was not found here, and is assumed to exist and be empty"
        ));
    } else if !shell.world.files.is_folder(&shell.path(&path)) {
        shell.complain(&format!("cd: {path}: No such file or directory"));
        return Ok(1);
    }
    shell.vars.set("OLDPWD", shell.cwd.to_string());
    shell.change_folder(&path);
    Ok(0)
}

pub fn pushd(shell: &mut Shell, args: &[String]) -> Flow {
    let here = shell.cwd.to_string();
    let status = cd(shell, args)?;
    if status == 0 {
        let stack = &mut shell.vars.edit("DIRSTACK").value;
        stack.set_element(&stack.end().to_string(), here);
    }
    Ok(status)
}

pub fn popd(shell: &mut Shell, _: &[String]) -> Flow {
    let Some(back) = shell.element("DIRSTACK", "-1") else {
        return Ok(1);
    };
    shell.vars.edit("DIRSTACK").value.remove_element("-1");
    shell.change_folder(&back);
    Ok(0)
}

pub fn pwd(shell: &mut Shell, _: &[String]) -> Flow {
    shell.print(&shell.cwd);
    Ok(0)
}
