//! The order of lines in `sinfo`.

use itertools::Itertools;

use super::super::format::{Align, pad};
use super::super::options::Args;
use super::super::sort::{Direction, SortBy, SortKey, sort_passes};
use super::fields::{CATALOGUE, Group};
use super::options::Opt;

/// Enough for any `u64`.
const MOST_DIGITS: usize = 20;

pub fn sort(groups: &mut [Group], args: &Args<Opt>) {
    let default = if args.has(Opt::Node) { "N" } else { "#P,-t" };
    for pass in sort_passes(args.value(Opt::Sort).unwrap_or(default)) {
        pass.sort(groups, |group| key(group, pass));
    }
}

fn key(group: &Group, pass: SortBy) -> SortKey {
    let first = group.nodes.first();
    match pass.letter {
        'P' | 'R' if pass.direction == Direction::AsConfigured => {
            SortKey::Number(group.position as i64)
        }
        'P' | 'R' => SortKey::Text(group.partition.name.clone()),
        't' | 'T' => SortKey::Number(first.map_or(0, |node| node.state.number().into())),
        'N' | 'n' | 'o' => SortKey::Number(first.map_or(-1, |node| node.id.0.into())),
        'l' => {
            let limit = group.partition.max_time.finite();
            SortKey::Number(limit.map_or(i64::MAX, |span| span.as_secs() as i64))
        }
        letter => match CATALOGUE.by_letter(group.view.config.release, letter) {
            Some(field) => SortKey::Text(sortable(&field.value.of(group))),
            None => SortKey::Text(String::new()),
        },
    }
}

/// Pads each number in a text, so that `n9` sorts before `n10`.
fn sortable(text: &str) -> String {
    let mut out = String::new();
    for (is_number, part) in &text.chars().chunk_by(char::is_ascii_digit) {
        let width = if is_number { MOST_DIGITS } else { 0 };
        pad(&mut out, &part.collect::<String>(), width, Align::Right);
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_in_a_text_sort_by_their_value() {
        assert!(sortable("gpu:9") < sortable("gpu:10"));
        assert!(sortable("4000+") < sortable("16000"));
    }
}
