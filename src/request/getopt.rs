//! Command lines as glibc's `getopt_long` reads them, which is how every Slurm command does.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    None,
    Required,
    /// Only if it is attached: `-I5` or `--immediate=5`.
    Optional,
}

/// How an option is written.
#[derive(Clone, Copy, Debug)]
pub struct Flag<'a> {
    /// Empty if there is none. `|` separates aliases: `jobs|job`.
    pub long: &'a str,
    pub short: Option<char>,
    pub argument: Argument,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word<'a> {
    /// The option's place in the table, and its value.
    Option(usize, Option<&'a str>),
    Operand(&'a str),
}

/// Yields options and operands in the order typed. An error is glibc's message, without the command's name.
pub struct Getopt<'a, 't> {
    table: &'t [Flag<'t>],
    words: std::slice::Iter<'a, String>,
    /// What is left of a cluster such as `-aho`.
    cluster: &'a str,
    stop_at_operand: bool,
    options_ended: bool,
    unrecognized: Option<&'a str>,
}

impl<'a, 't> Getopt<'a, 't> {
    /// Options may follow operands.
    pub fn new(table: &'t [Flag<'t>], words: &'a [String]) -> Self {
        Self {
            table,
            words: words.iter(),
            cluster: "",
            stop_at_operand: false,
            options_ended: false,
            unrecognized: None,
        }
    }

    /// The first operand ends the options, as the program does for `srun`.
    pub fn stop_at_operand(self) -> Self {
        Self {
            stop_at_operand: true,
            ..self
        }
    }

    /// The name of the last long option that was not in the table.
    pub fn unrecognized(&self) -> Option<&'a str> {
        self.unrecognized
    }

    fn short(&mut self, letter: char) -> Result<Word<'a>, String> {
        self.cluster = &self.cluster[letter.len_utf8()..];
        let index = self
            .table
            .iter()
            .position(|flag| flag.short == Some(letter));
        let index = index.ok_or_else(|| format!("invalid option -- '{letter}'"))?;
        let value = match self.table[index].argument {
            Argument::None => None,
            _ if !self.cluster.is_empty() => Some(std::mem::take(&mut self.cluster)),
            Argument::Optional => None,
            Argument::Required => Some(
                self.words
                    .next()
                    .ok_or_else(|| format!("option requires an argument -- '{letter}'"))?
                    .as_str(),
            ),
        };
        Ok(Word::Option(index, value))
    }

    fn long(&mut self, word: &'a str) -> Result<Word<'a>, String> {
        let (prefix, attached) = word
            .split_once('=')
            .map_or((word, None), |(name, value)| (name, Some(value)));
        let (index, name) = self.look_up(prefix, word)?;
        let value = match (self.table[index].argument, attached) {
            (Argument::None, Some(_)) => {
                return Err(format!("option '--{name}' doesn't allow an argument"));
            }
            (Argument::Required, None) => Some(
                self.words
                    .next()
                    .ok_or_else(|| format!("option '--{name}' requires an argument"))?
                    .as_str(),
            ),
            _ => attached,
        };
        Ok(Word::Option(index, value))
    }

    /// The option of that name, or else the only one whose name begins so.
    fn look_up(&mut self, prefix: &'a str, word: &str) -> Result<(usize, &'t str), String> {
        let names = self.table.iter().enumerate().flat_map(|(index, flag)| {
            flag.long
                .split('|')
                .filter(|name| !name.is_empty())
                .map(move |name| (index, name))
        });
        let fitting: Vec<_> = names.filter(|(_, name)| name.starts_with(prefix)).collect();
        if let Some(&exact) = fitting.iter().find(|(_, name)| *name == prefix) {
            return Ok(exact);
        }
        match fitting.as_slice() {
            [] => {
                self.unrecognized = Some(prefix);
                Err(format!("unrecognized option '--{word}'"))
            }
            [first, rest @ ..] if rest.iter().all(|other| other.0 == first.0) => Ok(*first),
            _ => {
                let names =
                    itertools::join(fitting.iter().map(|(_, name)| format!("'--{name}'")), " ");
                Err(format!(
                    "option '--{word}' is ambiguous; possibilities: {names}"
                ))
            }
        }
    }
}

impl<'a> Iterator for Getopt<'a, '_> {
    type Item = Result<Word<'a>, String>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(letter) = self.cluster.chars().next() {
                return Some(self.short(letter));
            }
            let word = self.words.next()?.as_str();
            if self.options_ended || word == "-" || !word.starts_with('-') {
                self.options_ended |= self.stop_at_operand;
                return Some(Ok(Word::Operand(word)));
            }
            match word.strip_prefix("--") {
                Some("") => self.options_ended = true,
                Some(long) => return Some(self.long(long)),
                None => self.cluster = &word[1..],
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABLE: [Flag; 4] = [
        Flag {
            long: "all",
            short: Some('a'),
            argument: Argument::None,
        },
        Flag {
            long: "format|formats",
            short: Some('o'),
            argument: Argument::Required,
        },
        Flag {
            long: "immediate",
            short: Some('I'),
            argument: Argument::Optional,
        },
        Flag {
            long: "input",
            short: None,
            argument: Argument::Required,
        },
    ];

    fn read(line: &str, stop: bool) -> String {
        let words: Vec<String> = line.split(' ').map(String::from).collect();
        let getopt = Getopt::new(&TABLE, &words);
        let shown = if stop {
            getopt.stop_at_operand()
        } else {
            getopt
        }
        .map(|word| match word {
            Ok(Word::Option(index, value)) => format!("{index}={}", value.unwrap_or_default()),
            Ok(Word::Operand(operand)) => operand.into(),
            Err(message) => message,
        });
        itertools::join(shown, " ")
    }

    #[test]
    fn clusters_prefixes_and_optional_values() {
        assert_eq!(
            read("-ao %i 7 --fo=x -I 5 -I5 --imm=2 -- -a", false),
            "0= 1=%i 7 1=x 2= 5 2=5 2=2 -a"
        );
        assert_eq!(read("-a prog -a", true), "0= prog -a");
    }

    #[test]
    fn errors_are_glibcs() {
        assert_eq!(
            read("--i", false),
            "option '--i' is ambiguous; possibilities: '--immediate' '--input'"
        );
        assert_eq!(read("--no=1", false), "unrecognized option '--no=1'");
        assert_eq!(
            read("--al=1", false),
            "option '--all' doesn't allow an argument"
        );
        assert_eq!(
            read("--inp", false),
            "option '--input' requires an argument"
        );
        assert_eq!(
            read("-zo", false),
            "invalid option -- 'z' option requires an argument -- 'o'"
        );
    }
}
