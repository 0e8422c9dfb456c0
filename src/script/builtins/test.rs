//! `test` and `[`.

use super::MISUSED;
use crate::script::limits;
use crate::script::shell::{Flow, Shell, numeric_comparison};

/// Whether an expression holds, or else the complaint about it.
type Tested = Result<bool, String>;

pub fn bracket(shell: &mut Shell, args: &[String]) -> Flow {
    match args.split_last() {
        Some((last, args)) if last == "]" => run(shell, "[", args),
        _ => {
            shell.complain("[: missing `]'");
            Ok(MISUSED)
        }
    }
}

pub fn test(shell: &mut Shell, args: &[String]) -> Flow {
    run(shell, "test", args)
}

fn run(shell: &mut Shell, name: &str, args: &[String]) -> Flow {
    if args.len() > limits::OPERATORS {
        shell.unsupported("so long a test");
        return Ok(MISUSED);
    }
    let words: Vec<&str> = args.iter().map(String::as_str).collect();
    let tested = by_count(shell, &words);
    if shell.tested(&words, tested == Ok(true)) {
        return Ok(0);
    }
    match tested {
        Ok(_) => Ok(1),
        Err(message) => {
            shell.complain(&format!("{name}: {message}"));
            Ok(MISUSED)
        }
    }
}

fn is_unary(word: &str) -> bool {
    matches!(word.as_bytes(), [b'-', letter] if b"abcdefghknoprstuvwxzGLNORS".contains(letter))
}

fn is_binary(word: &str) -> bool {
    ["=", "==", "!=", "<", ">", "-nt", "-ot", "-ef"].contains(&word)
        || numeric_comparison(word).is_some()
}

/// POSIX reads up to four words by their number, so that an operand may look like an operator.
fn by_count(shell: &mut Shell, words: &[&str]) -> Tested {
    match *words {
        [] => Ok(false),
        [word] | ["(", word, ")"] if !is_binary(word) || words.len() == 1 => Ok(!word.is_empty()),
        [left, operator, right] if is_binary(operator) => binary(shell, left, operator, right),
        [left, "-a", right] => Ok(!left.is_empty() && !right.is_empty()),
        [left, "-o", right] => Ok(!left.is_empty() || !right.is_empty()),
        ["!", ..] if words.len() <= 4 => Ok(!by_count(shell, &words[1..])?),
        [operator, operand] if is_unary(operator) => Ok(shell.unary_test(operator, operand)),
        [word, _] => Err(format!("{word}: unary operator expected")),
        [_, word, _] => Err(format!("{word}: binary operator expected")),
        ["(", _, _, ")"] => by_count(shell, &words[1..3]),
        _ => {
            let mut rest = words;
            let holds = either(shell, &mut rest)?;
            match rest {
                [] => Ok(holds),
                _ => Err("too many arguments".into()),
            }
        }
    }
}

fn eat(rest: &mut &[&str], word: &str) -> bool {
    rest.first() == Some(&word) && rest.split_off_first().is_some()
}

/// Both sides of `-o` and `-a` are always tested.
fn either(shell: &mut Shell, rest: &mut &[&str]) -> Tested {
    let mut holds = both(shell, rest)?;
    while eat(rest, "-o") {
        holds |= both(shell, rest)?;
    }
    Ok(holds)
}

fn both(shell: &mut Shell, rest: &mut &[&str]) -> Tested {
    let mut holds = term(shell, rest)?;
    while eat(rest, "-a") {
        holds &= term(shell, rest)?;
    }
    Ok(holds)
}

fn term(shell: &mut Shell, rest: &mut &[&str]) -> Tested {
    if eat(rest, "!") {
        return Ok(!term(shell, rest)?);
    }
    if eat(rest, "(") {
        let holds = either(shell, rest)?;
        if !eat(rest, ")") {
            return Err("`)' expected".into());
        }
        return Ok(holds);
    }
    let (holds, length) = match **rest {
        [] => return Err("argument expected".into()),
        [left, operator, right, ..] if is_binary(operator) => {
            (binary(shell, left, operator, right)?, 3)
        }
        [operator, operand, ..] if is_unary(operator) => (shell.unary_test(operator, operand), 2),
        [word, ..] => (!word.is_empty(), 1),
    };
    *rest = &rest[length..];
    Ok(holds)
}

fn binary(shell: &Shell, left: &str, operator: &str, right: &str) -> Tested {
    let number = |text: &str| {
        let number = text
            .trim_start()
            .trim_end_matches([' ', '\t'])
            .parse::<i64>();
        number.map_err(|_| format!("{text}: integer expression expected"))
    };
    Ok(match numeric_comparison(operator) {
        Some(compare) => compare(&number(left)?, &number(right)?),
        None => shell.binary_test(operator, left, right),
    })
}
