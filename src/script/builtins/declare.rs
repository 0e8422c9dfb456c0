//! Builtins that set variables and options.

use std::rc::Rc;

use crate::script::shell::{Flow, Shell, Value, function_variable, is_name};

pub async fn declare(shell: &mut Shell, args: &[String]) -> Flow {
    declare_with(shell, args, "declare", "").await
}

pub async fn export(shell: &mut Shell, args: &[String]) -> Flow {
    declare_with(shell, args, "export", "gx").await
}

pub async fn readonly(shell: &mut Shell, args: &[String]) -> Flow {
    declare_with(shell, args, "readonly", "gr").await
}

pub async fn local(shell: &mut Shell, args: &[String]) -> Flow {
    if !shell.vars.in_function() {
        shell.complain("local: can only be used in a function");
        return Ok(1);
    }
    declare_with(shell, args, "local", "").await
}

/// The letters of the leading options, and the words after them.
fn letters(args: &[String]) -> (String, &[String]) {
    let (options, words) =
        args.split_at(args.iter().take_while(|arg| arg.starts_with('-')).count());
    (options.concat(), words)
}

async fn declare_with(shell: &mut Shell, args: &[String], builtin: &str, implied: &str) -> Flow {
    let (letters, words) = letters(args);
    let (letters, mut status) = (letters + implied, 0);
    if let Some(letter) = letters
        .chars()
        .find(|letter| !"-aAfFginrx".contains(*letter))
    {
        shell.warn(&format!(
            "`{builtin} -{letter}` is not emulated, and is ignored"
        ));
    }
    if words.is_empty() && letters.contains('x') {
        shell
            .vars
            .env()
            .iter()
            .for_each(|(name, text)| shell.print(&format!("declare -x {name}=\"{text}\"")));
    }
    for word in words {
        let (target, text) = word
            .split_once('=')
            .map_or((word.as_str(), None), |(name, text)| (name, Some(text)));
        let (name, index) = subscripted(target.trim_end_matches('+'));
        if letters.contains(['f', 'F']) {
            status |= u8::from(!shell.functions.contains_key(word));
            if letters.contains('x') {
                shell
                    .vars
                    .export(&function_variable(word), "() { :; }".into());
            }
        } else if !is_name(name) {
            shell.complain(&format!("{builtin}: `{word}': not a valid identifier"));
            status = 1;
        } else if letters.contains('p') {
            status |= u8::from(shell.vars.get(name).is_none());
        } else {
            set_kind(shell, name, &letters);
            if let Some(text) = text {
                let key = key_of(shell, name, index).await?;
                shell.assign(name, key.as_deref(), text.to_owned(), target.ends_with('+'))?;
            }
            let variable = shell.vars.edit(name);
            variable.readonly |= letters.contains('r');
            match (builtin, letters.contains('n')) {
                ("export", true) => variable.exported = false,
                (_, is_reference) => {
                    (variable.reference, variable.exported) =
                        (is_reference, variable.exported || letters.contains('x'))
                }
            }
        }
    }
    Ok(status)
}

fn set_kind(shell: &mut Shell, name: &str, letters: &str) {
    if !letters.contains('g') {
        shell.vars.make_local(name, true);
    }
    let variable = shell.vars.edit(name);
    variable.integer |= letters.contains('i');
    if letters.contains('A') && !matches!(variable.value, Value::Associative(_)) {
        variable.value = Value::Associative(Default::default());
    } else if letters.contains('a') {
        variable.value.make_array();
    }
}

fn subscripted(target: &str) -> (&str, Option<&str>) {
    target
        .strip_suffix(']')
        .and_then(|rest| rest.split_once('['))
        .map_or((target, None), |(name, index)| (name, Some(index)))
}

async fn key_of(shell: &mut Shell, name: &str, index: Option<&str>) -> Flow<Option<String>> {
    Ok(match index {
        Some(index) => Some(shell.expand_key(name, index).await?),
        None => None,
    })
}

pub async fn unset(shell: &mut Shell, args: &[String]) -> Flow {
    let (letters, words) = letters(args);
    for (name, index) in words.iter().map(|word| subscripted(word)) {
        if letters.contains('f') {
            Rc::make_mut(&mut shell.functions).remove(name);
        } else if shell
            .vars
            .get(name)
            .is_some_and(|variable| variable.readonly)
        {
            shell.complain(&format!("unset: {name}: cannot unset: readonly variable"));
            return Ok(1);
        } else if let Some(key) = key_of(shell, name, index).await? {
            shell.vars.edit(name).value.remove_element(&key);
        } else {
            shell.vars.unset(name);
        }
    }
    Ok(0)
}

pub fn let_(shell: &mut Shell, args: &[String]) -> Flow {
    Ok(args
        .iter()
        .try_fold(0, |_, text| shell.compute(text))
        .map_or(1, |last| u8::from(last == 0)))
}

pub fn shift(shell: &mut Shell, args: &[String]) -> Flow {
    let count = args.first().map_or(Some(1), |text| text.parse().ok());
    let Some(rest) = count.and_then(|count: usize| shell.args.get(count..)) else {
        return Ok(1);
    };
    shell.args = rest.into();
    Ok(0)
}

pub fn set(shell: &mut Shell, args: &[String]) -> Flow {
    let rest = shell.take_options(args);
    if !rest.is_empty() || args.last().is_some_and(|last| last == "--") {
        shell.args = rest.into();
    }
    Ok(0)
}

pub fn shopt(shell: &mut Shell, args: &[String]) -> Flow {
    let (letters, names) = letters(args);
    names
        .iter()
        .for_each(|name| shell.set_option(name, letters.contains('s')));
    Ok(0)
}

impl Shell {
    /// Applies options as `set` and `bash` take them, and gives the words that follow.
    pub fn take_options<'a>(&mut self, mut args: &'a [String]) -> &'a [String] {
        while let Some((option, rest)) = args
            .split_first()
            .filter(|(first, _)| first.starts_with(['-', '+']))
        {
            args = rest;
            if option == "--" || option == "-" {
                break;
            }
            for letter in option.chars().skip(1).filter(|_| !option.starts_with("--")) {
                let name = if letter == 'o' {
                    args.split_off_first().cloned()
                } else {
                    Some(letter.to_string())
                };
                self.set_option(&name.unwrap_or_default(), option.starts_with('-'));
            }
        }
        args
    }

    fn set_option(&mut self, name: &str, value: bool) {
        let harmless = [
            "",
            "c",
            "h",
            "i",
            "l",
            "m",
            "s",
            "v",
            "expand_aliases",
            "extglob",
            "history",
            "monitor",
            "verbose",
        ];
        match self.options.named(name) {
            Some(option) => *option = value,
            None if harmless.contains(&name) || !value => {}
            None => self.warn(&format!(
                "the shell option `{name}` is not emulated, and is ignored"
            )),
        }
    }
}
