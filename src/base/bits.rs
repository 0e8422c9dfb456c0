//! Sets of small numbers: CPUs, cores, GPUs, array indices.

use std::fmt::{self, Write};

use serde::{Serialize, Serializer};
use smallvec::SmallVec;

/// A bit set. The last word is never zero, so equal sets compare and hash alike.
#[derive(Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Bits(SmallVec<[u64; 2]>);

/// `SmallVec`'s own clone goes word by word, and a load test clones millions of these.
impl Clone for Bits {
    fn clone(&self) -> Self {
        Self(SmallVec::from_slice(&self.0))
    }
}

impl Bits {
    pub fn new() -> Self {
        Self::default()
    }

    /// The numbers below `end`.
    pub fn below(end: u32) -> Self {
        let mut words = SmallVec::from_elem(u64::MAX, end as usize / 64);
        if !end.is_multiple_of(64) {
            words.push((1 << (end % 64)) - 1);
        }
        Self(words)
    }

    /// Reads the kernel's list form, `0-3,8`. Numbers from `limit` on are refused.
    pub fn parse_list(text: &str, limit: u32) -> Option<Self> {
        let mut bits = Self::new();
        for part in text.split(',') {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let first: u32 = first.trim().parse().ok()?;
            let last: u32 = last.trim().parse().ok()?;
            if first > last || last >= limit {
                return None;
            }
            bits.extend(first..=last);
        }
        Some(bits)
    }

    /// Reads a hexadecimal mask, with or without `0x`.
    pub fn parse_hex(text: &str) -> Option<Self> {
        let digits = text
            .strip_prefix("0x")
            .or_else(|| text.strip_prefix("0X"))
            .unwrap_or(text);
        let mut bits = Self::new();
        for (place, digit) in (0..).zip(digits.chars().rev()) {
            let value = digit.to_digit(16)?;
            bits.extend(
                (0..4)
                    .filter(|bit| value >> bit & 1 == 1)
                    .map(|bit| place * 4 + bit),
            );
        }
        (!digits.is_empty()).then_some(bits)
    }

    pub fn insert(&mut self, bit: u32) {
        let word = bit as usize / 64;
        if word >= self.0.len() {
            self.0.resize(word + 1, 0);
        }
        self.0[word] |= 1 << (bit % 64);
    }

    pub fn remove(&mut self, bit: u32) {
        if let Some(word) = self.0.get_mut(bit as usize / 64) {
            *word &= !(1 << (bit % 64));
            self.trim();
        }
    }

    pub fn contains(&self, bit: u32) -> bool {
        self.0
            .get(bit as usize / 64)
            .is_some_and(|word| word >> (bit % 64) & 1 == 1)
    }

    pub fn len(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn first(&self) -> Option<u32> {
        self.iter().next()
    }

    pub fn last(&self) -> Option<u32> {
        self.0
            .last()
            .map(|word| self.0.len() as u32 * 64 - 1 - word.leading_zeros())
    }

    /// The members in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = u32> + Clone + '_ {
        (0..).zip(&self.0).flat_map(|(index, &word): (u32, _)| {
            let nonzero = |rest: u64| (rest != 0).then_some(rest);
            std::iter::successors(nonzero(word), move |rest| nonzero(rest & (rest - 1)))
                .map(move |rest| index * 64 + rest.trailing_zeros())
        })
    }

    pub fn insert_all(&mut self, other: &Self) {
        if other.0.len() > self.0.len() {
            self.0.resize(other.0.len(), 0);
        }
        for (mine, theirs) in self.0.iter_mut().zip(&other.0) {
            *mine |= theirs;
        }
    }

    pub fn remove_all(&mut self, other: &Self) {
        for (mine, theirs) in self.0.iter_mut().zip(&other.0) {
            *mine &= !theirs;
        }
        self.trim();
    }

    pub fn union(&self, other: &Self) -> Self {
        let mut both = self.clone();
        both.insert_all(other);
        both
    }

    pub fn difference(&self, other: &Self) -> Self {
        let mut rest = self.clone();
        rest.remove_all(other);
        rest
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let mut common = Self(
            self.0
                .iter()
                .zip(&other.0)
                .map(|(mine, theirs)| mine & theirs)
                .collect(),
        );
        common.trim();
        common
    }

    pub fn intersects(&self, other: &Self) -> bool {
        self.0
            .iter()
            .zip(&other.0)
            .any(|(mine, theirs)| mine & theirs != 0)
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        self.0.len() <= other.0.len()
            && self
                .0
                .iter()
                .zip(&other.0)
                .all(|(mine, theirs)| mine & !theirs == 0)
    }

    /// Slurm's mask form, `0x000F`, with a digit for every four of `width` bits.
    pub fn hex(&self, width: u32) -> String {
        let digits = width
            .max(self.last().map_or(1, |last| last + 1))
            .div_ceil(4);
        let mut text = String::from("0x");
        for digit in (0..digits).rev() {
            let word = self.0.get(digit as usize / 16).copied().unwrap_or(0);
            let _ = write!(text, "{:X}", word >> (digit % 16 * 4) & 0xF);
        }
        text
    }

    fn trim(&mut self) {
        while self.0.last() == Some(&0) {
            self.0.pop();
        }
    }
}

impl Extend<u32> for Bits {
    fn extend<I: IntoIterator<Item = u32>>(&mut self, bits: I) {
        for bit in bits {
            self.insert(bit);
        }
    }
}

impl FromIterator<u32> for Bits {
    fn from_iter<I: IntoIterator<Item = u32>>(bits: I) -> Self {
        let mut set = Self::new();
        set.extend(bits);
        set
    }
}

/// The kernel's list form: `0-1,36-37`.
impl fmt::Display for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bits = self.iter().peekable();
        let mut separator = "";
        while let Some(first) = bits.next() {
            let mut last = first;
            while let Some(next) = bits.next_if_eq(&(last + 1)) {
                last = next;
            }
            write!(f, "{separator}{first}")?;
            if last > first {
                write!(f, "-{last}")?;
            }
            separator = ",";
        }
        Ok(())
    }
}

impl fmt::Debug for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{self}}}")
    }
}

impl Serialize for Bits {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_and_masks_round_trip() {
        let bits = Bits::parse_list("0-1,36-37,130", 256).unwrap();
        assert_eq!(bits.to_string(), "0-1,36-37,130");
        assert_eq!(Bits::parse_hex(&bits.hex(72)), Some(bits));
        assert_eq!(Bits::below(4).hex(16), "0x000F");
    }

    #[test]
    fn a_set_equals_itself_after_losing_its_top_word() {
        let mut bits: Bits = [3, 200].into_iter().collect();
        bits.remove(200);
        assert_eq!(bits, [3].into_iter().collect());
        assert_eq!(bits.last(), Some(3));
    }

    #[test]
    fn backward_and_oversized_ranges_are_refused() {
        assert_eq!(Bits::parse_list("5-1", 64), None);
        assert_eq!(Bits::parse_list("0-64", 64), None);
    }
}
