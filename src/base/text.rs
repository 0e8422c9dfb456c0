//! Text files as people save them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::InputError;

/// Reads a file of at most `max_bytes`, whatever its byte order mark and line ends.
pub fn read(path: &Path, max_bytes: u64) -> Result<String, InputError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(max_bytes + 1).read_to_end(&mut bytes))
        .map_err(|error| InputError::new(format!("cannot read: {error}")).in_file(path))?;
    if bytes.len() as u64 > max_bytes {
        return Err(
            InputError::new(format!("larger than the limit of {} KiB", max_bytes >> 10))
                .in_file(path),
        );
    }
    Ok(decode(&bytes))
}

/// UTF-8 unless a byte order mark says otherwise, with `\n` for every line end.
pub fn decode(bytes: &[u8]) -> String {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_and_line_ends_make_no_difference() {
        assert_eq!(decode(b"\xEF\xBB\xBFa\r\nb\r"), "a\nb\n");
        assert_eq!(decode(b"\xFF\xFEa\0\r\0\n\0"), "a\n");
    }
}
