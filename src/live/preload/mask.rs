//! Sets of CPUs, laid out as the kernel's are on a little-endian machine.

use crate::text::Text;

pub const BYTES: usize = 512;
/// The most that [`Mask::write_hex`] writes, without separators.
pub const DIGITS: usize = 2 * BYTES;

/// Functions fill in their caller's mask, since returning one leaves several copies of it on the stack.
#[derive(Clone, Copy, PartialEq)]
pub struct Mask(pub [u8; BYTES]);

impl Mask {
    pub const EMPTY: Self = Self([0; BYTES]);

    pub fn read_hex(&mut self, digits: &[u8]) {
        self.0.fill(0);
        for (index, &digit) in digits.iter().rev().take(DIGITS).enumerate() {
            let value = char::from(digit).to_digit(16).unwrap_or(0) as u8;
            self.0[index / 2] |= value << (index % 2 * 4);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.width() == 0
    }

    /// Drops the CPUs that are not in `others`.
    pub fn keep(&mut self, others: &[u8]) {
        for (index, byte) in self.0.iter_mut().enumerate() {
            *byte &= others.get(index).unwrap_or(&0);
        }
    }

    pub fn copy_to(&self, theirs: &mut [u8]) {
        for (index, byte) in theirs.iter_mut().enumerate() {
            *byte = *self.0.get(index).unwrap_or(&0);
        }
    }

    fn has(&self, cpu: usize) -> bool {
        self.0
            .get(cpu / 8)
            .is_some_and(|byte| byte >> (cpu % 8) & 1 == 1)
    }

    pub fn cpus(&self) -> impl Iterator<Item = usize> {
        (0..self.width()).filter(|&cpu| self.has(cpu))
    }

    /// One more than the highest CPU.
    pub fn width(&self) -> usize {
        match self.0.iter().rposition(|&byte| byte != 0) {
            Some(last) => 8 * (last + 1) - self.0[last].leading_zeros() as usize,
            None => 0,
        }
    }

    /// Writes `width` bits, with `separator` between groups of 32.
    pub fn write_hex(
        &self,
        width: usize,
        separator: &[u8],
        text: &mut Text<impl AsRef<[u8]> + AsMut<[u8]>>,
    ) {
        for index in (0..width.div_ceil(4)).rev() {
            let value = self.0[index / 2] >> (index % 2 * 4) & 0xF;
            text.push(&[b"0123456789abcdef"[usize::from(value)]]);
            if index > 0 && index % 8 == 0 {
                text.push(separator);
            }
        }
    }

    /// Writes `0-3,8`.
    pub fn write_list(&self, text: &mut Text<impl AsRef<[u8]> + AsMut<[u8]>>) {
        let mut separator: &[u8] = b"";
        for cpu in self.cpus() {
            if cpu == 0 || !self.has(cpu - 1) {
                text.push(separator).number(cpu);
            } else if !self.has(cpu + 1) {
                text.push(b"-").number(cpu);
            }
            separator = b",";
        }
    }
}
