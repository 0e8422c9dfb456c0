//! Draws scripts from the grammar in the folder beside this file.
//!
//! `== name` starts a rule, and each line after it is one choice. In a choice, `«name»` stands for
//! a draw from that rule, `«a¦b»` for one of those texts, and `¶` for a line break. A line that
//! starts with `// ` is a comment.

use std::collections::BTreeMap;
use std::fs;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::in_project;

/// Below this depth each rule takes its first choice, which must not lead back to it.
const DEEPEST: usize = 7;

pub struct Grammar {
    rules: BTreeMap<String, Vec<String>>,
    random: ChaCha8Rng,
}

impl Grammar {
    pub fn new(seed: u64) -> Self {
        let mut rules = BTreeMap::new();
        for entry in in_project("tests/bash/grammar").read_dir().unwrap() {
            let text = fs::read_to_string(entry.unwrap().path()).unwrap();
            for rule in text.split("\n== ").skip(1) {
                let mut lines = rule
                    .lines()
                    .filter(|line| !line.is_empty() && !line.starts_with("// "))
                    .map(str::to_owned);
                let name = lines.next().unwrap();
                let earlier = rules.insert(name.clone(), lines.collect());
                assert!(earlier.is_none(), "there are two rules `{name}`");
            }
        }
        Self {
            rules,
            random: ChaCha8Rng::seed_from_u64(seed),
        }
    }

    pub fn draw(&mut self, rule: &str) -> String {
        self.expand(rule, 0).replace('¶', "\n")
    }

    fn expand(&mut self, rule: &str, depth: usize) -> String {
        let drawn = self.random.next_u32() as usize;
        if rule.contains('¦') {
            let choices: Vec<&str> = rule.split('¦').collect();
            return choices[drawn % choices.len()].to_owned();
        }
        let Some(choices) = self.rules.get(rule) else {
            panic!("there is no rule `{rule}`");
        };
        let place = if depth < DEEPEST { drawn } else { 0 };
        let choice = choices[place % choices.len()].clone();
        let mut text = String::new();
        let mut rest = choice.as_str();
        while let Some((before, after)) = rest.split_once('«') {
            let (inner, after) = after.split_once('»').unwrap();
            text += before;
            text += &self.expand(inner, depth + 1);
            rest = after;
        }
        text + rest
    }
}
