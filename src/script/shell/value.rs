//! What a variable holds: text, or an array.

use std::collections::BTreeMap;

use indexmap::IndexMap;

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Unset,
    Text(String),
    Indexed(BTreeMap<i64, String>),
    Associative(IndexMap<String, String>),
}

impl Value {
    pub fn list(items: impl IntoIterator<Item = String>) -> Self {
        Self::Indexed((0..).zip(items).collect())
    }

    /// What `$name` gives.
    pub fn first(&self) -> Option<&str> {
        match self {
            Self::Unset => None,
            Self::Text(text) => Some(text),
            Self::Indexed(items) => items.get(&0).map(String::as_str),
            Self::Associative(items) => items.get("0").map(String::as_str),
        }
    }

    /// The key of an indexed array is a number, which counts from the end if it is negative.
    pub fn element(&self, key: &str) -> Option<&str> {
        match self {
            Self::Associative(items) => items.get(key).map(String::as_str),
            Self::Indexed(items) => items.get(&position(items, key)).map(String::as_str),
            _ if key == "0" => self.first(),
            _ => None,
        }
    }

    pub fn set_element(&mut self, key: &str, text: String) {
        self.make_array();
        match self {
            Self::Associative(items) => drop(items.insert(key.to_owned(), text)),
            Self::Indexed(items) => drop(items.insert(position(items, key), text)),
            _ => {}
        }
    }

    pub fn remove_element(&mut self, key: &str) {
        match self {
            Self::Associative(items) => drop(items.shift_remove(key)),
            Self::Indexed(items) => drop(items.remove(&position(items, key))),
            _ if key == "0" => *self = Self::Unset,
            _ => {}
        }
    }

    pub fn make_array(&mut self) {
        if matches!(self, Self::Unset | Self::Text(_)) {
            *self = Self::list(self.first().map(str::to_owned));
        }
    }

    /// The index after the last.
    pub fn end(&self) -> i64 {
        match self {
            Self::Indexed(items) => position(items, "-1").saturating_add(1),
            _ => self.first().is_some().into(),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Indexed(items) => items.len(),
            Self::Associative(items) => items.len(),
            _ => self.first().is_some().into(),
        }
    }

    /// Past this many keys, bash lists an associative array in another order than `entries` does.
    pub const ORDERED_KEYS: usize = 2 * BUCKETS as usize;

    /// Keys and values, in the order in which bash lists them.
    pub fn entries(&self) -> Vec<(String, String)> {
        match self {
            Self::Indexed(items) => items
                .iter()
                .map(|(index, text)| (index.to_string(), text.clone()))
                .collect(),
            Self::Associative(items) => {
                let mut entries: Vec<_> = items.clone().into_iter().rev().collect();
                entries.sort_by_key(|(key, _)| bucket(key));
                entries
            }
            _ => self
                .first()
                .map(|text| ("0".to_owned(), text.to_owned()))
                .into_iter()
                .collect(),
        }
    }
}

const BUCKETS: u32 = 1024;

/// Bash lists keys by their 32-bit FNV-1 hash modulo the size of its table, and the newest first where that is equal.
fn bucket(key: &str) -> u32 {
    const OFFSET: u32 = 2_166_136_261;
    const PRIME: u32 = 16_777_619;
    let step = |hash: u32, byte: u8| hash.wrapping_mul(PRIME) ^ i32::from(byte as i8) as u32;
    key.bytes().fold(OFFSET, step) % BUCKETS
}

fn position(items: &BTreeMap<i64, String>, key: &str) -> i64 {
    match key.parse().unwrap_or(0) {
        back @ ..0 => items
            .last_key_value()
            .map_or(0, |(last, _)| last.saturating_add(1))
            .saturating_add(back),
        index => index,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_come_in_the_order_of_bash() {
        let mut value = Value::Associative(IndexMap::new());
        for key in ["a", "b", "c"] {
            value.set_element(key, String::new());
        }
        let keys: Vec<String> = value.entries().into_iter().map(|(key, _)| key).collect();
        assert_eq!(keys, ["c", "b", "a"]);
    }
}
