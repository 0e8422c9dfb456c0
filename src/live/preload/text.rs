//! C strings in a buffer of fixed size.

use crate::c::Str;

/// What does not fit is dropped, so each user sizes its buffer for the longest text.
pub struct Text<Buffer> {
    buffer: Buffer,
    length: usize,
}

/// Room for a path in a cluster's folder or in `/proc`, or for a host's name.
pub type Short = Text<[u8; 256]>;

impl<const N: usize> Text<[u8; N]> {
    pub const fn new() -> Self {
        Self {
            buffer: [0; N],
            length: 0,
        }
    }

    pub fn of(parts: &[&[u8]]) -> Self {
        let mut text = Self::new();
        for part in parts {
            text.push(part);
        }
        text
    }
}

impl<Buffer: AsRef<[u8]> + AsMut<[u8]>> Text<Buffer> {
    /// The buffer must be filled with zeros.
    pub fn within(buffer: Buffer) -> Self {
        Self { buffer, length: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) -> &mut Self {
        let room = &mut self.buffer.as_mut()[self.length..];
        let count = bytes.len().min(room.len() - 1);
        room[..count].copy_from_slice(&bytes[..count]);
        self.length += count;
        self
    }

    pub fn number(&mut self, number: usize) -> &mut Self {
        if number >= 10 {
            self.number(number / 10);
        }
        self.push(&[b'0' + (number % 10) as u8])
    }

    pub fn bytes(&self) -> &[u8] {
        &self.buffer.as_ref()[..self.length]
    }

    pub fn as_ptr(&self) -> Str {
        self.buffer.as_ref().as_ptr().cast()
    }
}

pub fn parse_number(digits: &[u8]) -> Option<usize> {
    core::str::from_utf8(digits).ok()?.parse().ok()
}
