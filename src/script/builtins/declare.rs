//! Builtins that make and remove variables.

use std::rc::Rc;

use itertools::Itertools;

use super::{MISUSED, flags, or_failed};
use crate::script::shell::{Flow, ScopeKind, Shell, Value, Variable, function_variable};
use crate::script::syntax::escapes::{ansi_c_quoted, backslashed};
use crate::script::syntax::parameter::Target;
use crate::script::syntax::{Flags, is_name};

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Declarer {
    Declare,
    Export,
    Local,
    Readonly,
}

pub async fn declare(shell: &mut Shell, args: &[String]) -> Flow {
    run(shell, Declarer::Declare, args).await
}

pub async fn export(shell: &mut Shell, args: &[String]) -> Flow {
    run(shell, Declarer::Export, args).await
}

pub async fn readonly(shell: &mut Shell, args: &[String]) -> Flow {
    run(shell, Declarer::Readonly, args).await
}

pub async fn local(shell: &mut Shell, args: &[String]) -> Flow {
    if !shell.vars.in_function() {
        shell.complain("local: can only be used in a function");
        return Ok(1);
    }
    run(shell, Declarer::Local, args).await
}

async fn run(shell: &mut Shell, declarer: Declarer, args: &[String]) -> Flow {
    let spec = match declarer {
        Declarer::Declare | Declarer::Local => "a A f F g i n p r x",
        Declarer::Export => "f n p",
        Declarer::Readonly => "a A",
    };
    let Some(flags) = flags(shell, &declarer.to_string(), args, spec) else {
        return Ok(MISUSED);
    };
    match flags.operands.first() {
        None if declarer == Declarer::Export && !flags.has('f') => print_exported(shell),
        None => shell.omit_output(&declarer.to_string()),
        Some(word) if word.starts_with('+') || *word == "-" => {
            shell.unsupported(&format!("`{declarer} {word}`"));
        }
        Some(_) => {}
    }
    let mut status = 0;
    for word in &flags.operands {
        status |= if flags.has_any("fF") {
            of_function(shell, declarer, &flags, word)
        } else if flags.has('p') && declarer != Declarer::Export {
            print_variable(shell, word)
        } else {
            of_variable(shell, declarer, &flags, word).await?
        };
    }
    Ok(status)
}

fn of_function(shell: &mut Shell, declarer: Declarer, flags: &Flags<'_>, name: &str) -> u8 {
    if !shell.functions.contains_key(name) {
        return 1;
    }
    if flags.has('n') {
        shell.vars.unset(&function_variable(name));
    } else if declarer == Declarer::Export || flags.has('x') {
        // The function itself is handed on by the shell. This only says that it is to be.
        shell
            .vars
            .export(&function_variable(name), "() { :; }".into());
    } else if flags.has('F') {
        shell.print(name);
    } else {
        shell.omit_output("declare -f");
    }
    0
}

async fn of_variable(shell: &mut Shell, declarer: Declarer, flags: &Flags<'_>, word: &str) -> Flow {
    let (left, text) = match word.split_once('=') {
        Some((left, text)) => (left, Some(text)),
        None => (word, None),
    };
    let appends = text.is_some() && left.ends_with('+');
    let may_be_local = matches!(declarer, Declarer::Declare | Declarer::Local);
    let target = Target::variable(&left[..left.len() - usize::from(appends)]);
    let Some(target) = target.filter(|target| may_be_local || target.subscript.is_none()) else {
        shell.complain(&format!("{declarer}: `{word}': not a valid identifier"));
        return Ok(1);
    };
    let name = &target.name;
    let becomes_local = may_be_local && !flags.has('g') && shell.vars.in_function();
    let is_reference = shell
        .vars
        .get_itself(name)
        .is_some_and(|known| known.reference);
    if (text.is_some() || becomes_local) && !is_reference && shell.check_writable(name).is_err() {
        return Ok(1);
    }
    // Whether it then outlasts the command depends on the release of bash.
    let is_replaced = becomes_local && text.is_some() && !appends && !flags.has_any("rx");
    if shell.vars.is_temporary(name) && !is_replaced {
        shell.unsupported(&format!(
            "`{declarer}` of a variable that is set for one command"
        ));
    }
    if becomes_local {
        shell.vars.make_local(name, ScopeKind::Function);
    } else if flags.has('g') && shell.vars.is_local(name) {
        shell.unsupported("`declare -g` behind a local variable");
    }
    if may_be_local && flags.has('n') {
        return Ok(make_reference(shell, name, text));
    }
    if !set_kind(shell, name, flags) {
        return Ok(1);
    }
    if let Some(text) = text {
        let is_array = !matches!(shell.vars.edit(name).value, Value::Unset | Value::Text(_));
        if may_be_local && is_array && text.starts_with('(') && text.ends_with(')') {
            shell.unsupported("an array that is given as text");
        }
        let key = shell.key_of(&target).await?;
        if appends {
            shell.append(name, key.as_deref(), text.to_owned())?;
        } else {
            shell.assign(name, key.as_deref(), text.to_owned())?;
        }
    }
    let variable = shell.vars.edit(name);
    variable.readonly |= declarer == Declarer::Readonly || flags.has('r');
    variable.exported |= flags.has('x');
    if declarer == Declarer::Export {
        variable.exported = !flags.has('n');
    }
    Ok(0)
}

fn make_reference(shell: &mut Shell, name: &str, target: Option<&str>) -> u8 {
    let Some(target) = target.filter(|target| is_name(target) && *target != name) else {
        shell.unsupported("a reference to anything but another variable");
        return 1;
    };
    if shell
        .vars
        .get_itself(name)
        .is_some_and(|known| known.reference)
    {
        shell.vars.unset_itself(name);
    }
    *shell.vars.edit(name) = Variable {
        value: Value::Text(target.to_owned()),
        reference: true,
        ..Variable::default()
    };
    0
}

/// False, after a complaint, if the variable is an array of the other kind.
fn set_kind(shell: &mut Shell, name: &str, flags: &Flags<'_>) -> bool {
    let variable = shell.vars.edit(name);
    variable.integer |= flags.has('i');
    variable.is_only_declared |= flags.has_any("aA") && matches!(variable.value, Value::Unset);
    match (flags.last_of("aA"), &variable.value) {
        (Some('A'), Value::Indexed(_)) | (Some('a'), Value::Associative(_)) => {
            shell.complain(&format!(
                "{name}: cannot convert one kind of array to the other"
            ));
            return false;
        }
        (Some('A'), Value::Unset | Value::Text(_)) => {
            let first = variable
                .value
                .first()
                .map(|text| ("0".to_owned(), text.to_owned()));
            variable.value = Value::Associative(first.into_iter().collect());
        }
        (Some('a'), _) => variable.value.make_array(),
        _ => {}
    }
    true
}

fn print_exported(shell: &Shell) {
    for (name, variable) in shell.vars.iter() {
        if variable.exported && is_name(name) {
            print_variable(shell, name);
        }
    }
}

fn print_variable(shell: &Shell, name: &str) -> u8 {
    let Some(variable) = shell.vars.get_itself(name) else {
        shell.complain(&format!("declare: {name}: not found"));
        return 1;
    };
    let quoted = |text: &str| {
        ansi_c_quoted(text)
            .unwrap_or_else(|| format!("\"{}\"", backslashed(text, |c| "\"$\\`".contains(c))))
    };
    let (kind, value) = match &variable.value {
        Value::Unset => ("", String::new()),
        Value::Text(text) => ("", format!("={}", quoted(text))),
        Value::Indexed(items) if !items.is_empty() => {
            let mut items = items
                .iter()
                .map(|(index, text)| format!("[{index}]={}", quoted(text)));
            ("a", format!("=({})", items.join(" ")))
        }
        _ => {
            shell.omit_output("declare -p");
            return 0;
        }
    };
    let mut letters = kind.to_owned();
    for (letter, is_set) in [
        ('i', variable.integer),
        ('n', variable.reference),
        ('r', variable.readonly),
        ('x', variable.exported),
    ] {
        if is_set {
            letters.push(letter);
        }
    }
    shell.print(&format!("declare -{letters:-<1} {name}{value}"));
    0
}

pub async fn unset(shell: &mut Shell, args: &[String]) -> Flow {
    let Some(flags) = flags(shell, "unset", args, "f n v") else {
        return Ok(MISUSED);
    };
    let mut status = 0;
    for word in &flags.operands {
        let target = if flags.has('f') {
            None
        } else {
            Target::variable(word)
        };
        let is_variable = |target: &Target| {
            flags.has('v')
                || shell.vars.get_itself(&target.name).is_some()
                || !shell.functions.contains_key(*word)
        };
        match target.filter(is_variable) {
            Some(target) if flags.has('n') => {
                if shell.vars.target(&target.name) != target.name {
                    shell.vars.unset_itself(&target.name);
                }
            }
            Some(target) => status |= unset_variable(shell, &target).await?,
            None if flags.has('v') => {
                shell.complain(&format!("unset: `{word}': not a valid identifier"));
                status = 1;
            }
            None => {
                Rc::make_mut(&mut shell.functions).remove(*word);
                shell.vars.unset(&function_variable(word));
            }
        }
    }
    Ok(status)
}

async fn unset_variable(shell: &mut Shell, target: &Target) -> Flow {
    let name = &target.name;
    if shell.vars.is_readonly(name) {
        shell.complain(&format!("unset: {name}: cannot unset: readonly variable"));
        return Ok(1);
    }
    if target.spread().is_some() {
        shell.unsupported("unsetting `[@]`, which changed in bash 5.2,");
    } else if let Some(key) = shell.key_of(target).await? {
        match shell.vars.get(name).map(|variable| &variable.value) {
            None => {}
            Some(Value::Text(_)) if key != "0" => {
                shell.complain(&format!("unset: {name}: not an array variable"));
                return Ok(1);
            }
            Some(_) => shell.vars.edit(name).value.remove_element(&key),
        }
    } else {
        shell.vars.unset(name);
        // With no entry at all, IFS would read as its default.
        if name == "IFS" {
            shell.vars.edit(name);
        }
    }
    Ok(0)
}

pub fn let_(shell: &mut Shell, args: &[String]) -> Flow {
    let last = args.iter().try_fold(0, |_, text| shell.compute(text));
    or_failed(last.map(|value| u8::from(value == 0)))
}
