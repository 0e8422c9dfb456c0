//! Arguments, variables and paths are bytes to Linux and strings to the engine. Bytes that are not UTF-8 travel as
//! the last private-use characters, so that a task gets back exactly what was submitted.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use nix::unistd::{self, AccessFlags};

use crate::base::Env;

const ESCAPES: u32 = 0x10_FF00;

pub fn text(bytes: impl AsRef<OsStr>) -> String {
    let mut text = String::new();
    for chunk in bytes.as_ref().as_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(
            chunk
                .invalid()
                .iter()
                .filter_map(|&byte| char::from_u32(ESCAPES + u32::from(byte))),
        );
    }
    text
}

pub fn bytes(text: &str) -> Vec<u8> {
    if text.is_ascii() {
        return text.into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match u32::from(character).checked_sub(ESCAPES) {
            Some(byte @ 0x80..) => bytes.push(byte as u8),
            _ => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

pub fn string(text: &str) -> OsString {
    OsString::from_vec(bytes(text))
}

/// This process's environment.
pub fn env() -> Env {
    std::env::vars_os()
        .map(|(name, value)| (text(name), text(value)))
        .collect()
}

/// Whether `path` is a file that this user may execute.
pub fn is_program(path: &str) -> bool {
    let path = PathBuf::from(string(path));
    path.is_file() && unistd::access(&path, AccessFlags::X_OK).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back() {
        let original = OsStr::from_bytes(b"caf\xE9 caf\xC3\xA9 \xFF\x80");
        assert_eq!(string(&text(original)), original);
    }
}
