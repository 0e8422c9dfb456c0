//! The options of a tool.

use crate::request::{Argument, Flag, Getopt, Word};

pub struct Flags<'a> {
    given: Vec<(char, &'a str)>,
    pub operands: Vec<&'a str>,
}

impl<'a> Flags<'a> {
    /// `spec` lists each option's letter, then `/` and its long name if it has one, then `=` if it takes a value.
    pub fn parse(args: &'a [String], spec: &'static str) -> Result<Self, String> {
        Self::read(args, spec, false)
    }

    /// The same where the first operand ends the options.
    pub fn leading(args: &'a [String], spec: &'static str) -> Result<Self, String> {
        Self::read(args, spec, true)
    }

    fn read(args: &'a [String], spec: &'static str, stop_at_operand: bool) -> Result<Self, String> {
        let flag = |item: &'static str| Flag {
            long: item.trim_end_matches('=').get(2..).unwrap_or_default(),
            short: item.chars().next(),
            argument: if item.ends_with('=') {
                Argument::Required
            } else {
                Argument::None
            },
        };
        let table: Vec<Flag> = spec.split_whitespace().map(flag).collect();
        let (words, mut flags) = (
            Getopt::new(&table, args),
            Self {
                given: Vec::new(),
                operands: Vec::new(),
            },
        );
        for word in if stop_at_operand {
            words.stop_at_operand()
        } else {
            words
        } {
            match word? {
                Word::Option(index, value) => flags
                    .given
                    .extend(table[index].short.zip(value.or(Some("")))),
                Word::Operand(operand) => flags.operands.push(operand),
            }
        }
        Ok(flags)
    }

    pub fn has(&self, letter: char) -> bool {
        self.value(letter).is_some()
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
