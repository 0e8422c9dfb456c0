//! Sets of CPUs, laid out as the kernel's are on a little-endian machine.

use crate::text::Text;

const BYTES: usize = 512;

#[derive(Clone, Copy, PartialEq)]
pub struct Mask(pub [u8; BYTES]);

impl Mask {
    pub const EMPTY: Self = Self([0; BYTES]);
    pub const FULL: Self = Self([0xFF; BYTES]);

    pub fn from_hex(digits: &[u8]) -> Self {
        let mut mask = Self::EMPTY;
        for (place, &digit) in digits.iter().rev().take(2 * BYTES).enumerate() {
            mask.0[place / 2] |=
                (char::from(digit).to_digit(16).unwrap_or(0) as u8) << (place % 2 * 4);
        }
        mask
    }

    /// Those of a caller's CPUs that are in this mask.
    pub unsafe fn among(mut self, size: usize, theirs: *const u8) -> Self {
        for (place, byte) in self.0.iter_mut().enumerate() {
            *byte &= if place < size { *theirs.add(place) } else { 0 };
        }
        self
    }

    pub unsafe fn copy_to(&self, size: usize, theirs: *mut u8) {
        (0..size).for_each(|place| *theirs.add(place) = self.0.get(place).copied().unwrap_or(0));
    }

    fn has(&self, cpu: usize) -> bool {
        self.0
            .get(cpu / 8)
            .is_some_and(|byte| byte >> (cpu % 8) & 1 == 1)
    }

    pub fn cpus(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..8 * BYTES).filter(|&cpu| self.has(cpu))
    }

    /// One more than the highest CPU.
    pub fn width(&self) -> usize {
        self.cpus().next_back().map_or(0, |last| last + 1)
    }

    /// Writes `width` bits, with `separator` between groups of 32.
    pub fn write_hex(&self, width: usize, separator: &[u8], text: &mut Text) {
        for place in (0..width.div_ceil(4)).rev() {
            text.push(&[
                b"0123456789abcdef"[usize::from(self.0[place / 2] >> (place % 2 * 4) & 0xF)]
            ]);
            if place > 0 && place % 8 == 0 {
                text.push(separator);
            }
        }
    }

    /// Writes `0-3,8`.
    pub fn write_list(&self, text: &mut Text) {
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
