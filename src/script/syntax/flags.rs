//! The options of a builtin or a tool.

use crate::request::{Argument, Flag, Getopt, Word};

pub struct Flags<'a> {
    given: Vec<(char, &'a str)>,
    pub operands: Vec<&'a str>,
}

/// `spec` lists each option's letter, then `/` and its long name if it has one, and then `=` if it takes a value,
/// or `?` if it takes one only where that is attached.
fn table(spec: &'static str) -> Vec<Flag<'static>> {
    let flag = |item: &'static str| Flag {
        long: item
            .trim_end_matches(['=', '?'])
            .get(2..)
            .unwrap_or_default(),
        short: item.chars().next(),
        argument: match item.chars().last() {
            Some('=') => Argument::Required,
            Some('?') => Argument::Optional,
            _ => Argument::None,
        },
    };
    spec.split_whitespace().map(flag).collect()
}

impl<'a> Flags<'a> {
    /// Options may follow operands, as with GNU's tools.
    pub fn parse(args: &'a [String], spec: &'static str) -> Result<Self, String> {
        let table = table(spec);
        Self::read(&table, Getopt::new(&table, args))
    }

    /// The first operand ends the options.
    pub fn leading(args: &'a [String], spec: &'static str) -> Result<Self, String> {
        let table = table(spec);
        Self::read(&table, Getopt::new(&table, args).stop_at_operand())
    }

    fn read(table: &[Flag<'_>], words: Getopt<'a, '_>) -> Result<Self, String> {
        let mut given = Vec::new();
        let mut operands = Vec::new();
        for word in words {
            match word.map_err(|why| format!("these options ({why})"))? {
                Word::Option(index, value) => {
                    let letter = table[index].short.unwrap_or_default();
                    given.push((letter, value.unwrap_or_default()));
                }
                Word::Operand(operand) => operands.push(operand),
            }
        }
        Ok(Self { given, operands })
    }

    pub fn has(&self, letter: char) -> bool {
        self.value(letter).is_some()
    }

    pub fn has_any(&self, letters: &str) -> bool {
        self.last_of(letters).is_some()
    }

    /// Of options that override each other, the one that counts.
    pub fn last_of(&self, letters: &str) -> Option<char> {
        let mut given = self.given.iter().map(|(letter, _)| *letter);
        given.rfind(|letter| letters.contains(*letter))
    }

    pub fn value(&self, letter: char) -> Option<&'a str> {
        self.values(letter).last()
    }

    pub fn values(&self, letter: char) -> impl Iterator<Item = &'a str> {
        self.given
            .iter()
            .filter(move |(known, _)| *known == letter)
            .map(|(_, value)| *value)
    }

    pub fn number(&self, letter: char) -> Result<Option<usize>, String> {
        self.value(letter)
            .map(|text| text.parse().map_err(|_| format!("the number `{text}`")))
            .transpose()
    }

    /// The operands from that one on, as a command.
    pub fn command(&self, first: usize) -> Vec<String> {
        self.operands
            .iter()
            .skip(first)
            .map(|word| (*word).to_owned())
            .collect()
    }
}
