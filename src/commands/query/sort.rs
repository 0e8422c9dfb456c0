//! `--sort` of `squeue`, `sinfo` and `sprio`.

use std::cmp::Reverse;

/// What rows are sorted by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SortKey {
    Number(i64),
    /// Such as an array's id and a task's index.
    Pair(i64, i64),
    Text(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Ascending,
    /// `-`.
    Descending,
    /// `#`: partitions in the order of `slurm.conf`, and anything else ascending.
    AsConfigured,
}

/// One letter of `--sort`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SortBy {
    pub letter: char,
    pub direction: Direction,
}

/// The keys of `P,-t`, the least significant first: sorting by each in turn gives the order.
pub fn sort_passes(text: &str) -> Vec<SortBy> {
    let mut passes = Vec::new();
    let mut direction = Direction::Ascending;
    for letter in text.chars() {
        direction = match letter {
            '-' => Direction::Descending,
            '#' => Direction::AsConfigured,
            ',' | '+' => Direction::Ascending,
            _ => {
                passes.push(SortBy { letter, direction });
                Direction::Ascending
            }
        };
    }
    passes.reverse();
    passes
}

impl SortBy {
    /// Rows with equal keys keep their order.
    pub fn sort<T>(self, rows: &mut [T], key: impl Fn(&T) -> SortKey) {
        if self.direction == Direction::Descending {
            rows.sort_by_cached_key(|row| Reverse(key(row)));
        } else {
            rows.sort_by_cached_key(key);
        }
    }

    /// The message for a letter that the command does not sort by.
    pub fn refusal(self) -> String {
        format!("Invalid sort specification: {}", self.letter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_letter_matters_most_and_a_sign_holds_for_one() {
        let mut rows = [(1, 2), (2, 2), (1, 1), (2, 1)];
        for pass in sort_passes("-ab") {
            pass.sort(&mut rows, |&(a, b)| {
                SortKey::Number(if pass.letter == 'a' { a } else { b })
            });
        }
        assert_eq!(rows, [(2, 1), (2, 2), (1, 1), (1, 2)]);
    }
}
