//! C strings on the stack.

use crate::c::Str;

const CAPACITY: usize = 3072;

/// What does not fit is dropped.
pub struct Text {
    bytes: [u8; CAPACITY],
    length: usize,
}

impl Text {
    pub const fn new() -> Self {
        Self {
            bytes: [0; CAPACITY],
            length: 0,
        }
    }

    pub fn of(parts: &[&[u8]]) -> Self {
        let mut text = Self::new();
        parts.iter().for_each(|part| _ = text.push(part));
        text
    }

    pub fn push(&mut self, bytes: &[u8]) -> &mut Self {
        for &byte in bytes.iter().take(CAPACITY - 1 - self.length) {
            self.bytes[self.length] = byte;
            self.length += 1;
        }
        self.bytes[self.length] = 0;
        self
    }

    pub fn number(&mut self, number: usize) -> &mut Self {
        if number >= 10 {
            self.number(number / 10);
        }
        self.push(&[b'0' + (number % 10) as u8])
    }

    pub fn clear(&mut self) {
        (self.length, self.bytes[0]) = (0, 0);
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    pub fn as_ptr(&self) -> Str {
        self.bytes.as_ptr().cast()
    }
}
