//! The lines of a file that may be compressed, and too large to hold.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;

use crate::base::InputError;

const MAX_LINE: usize = 1 << 20;
const BUFFER_BYTES: usize = 1 << 16;
const GZIP: [u8; 2] = [0x1F, 0x8B];

/// Visits each line that is not blank, trimmed of spaces, with its number. Errors get that number.
pub fn visit(
    source: impl Read,
    mut on_line: impl FnMut(usize, &str) -> Result<(), InputError>,
) -> Result<(), InputError> {
    let unreadable = |error: io::Error| InputError::new(format!("cannot read: {error}"));
    let mut source = BufReader::with_capacity(BUFFER_BYTES, source);
    let is_gzip = source.fill_buf().map_err(unreadable)?.starts_with(&GZIP);
    let mut source: Box<dyn BufRead> = if is_gzip {
        let plain = MultiGzDecoder::new(source);
        Box::new(BufReader::with_capacity(BUFFER_BYTES, plain))
    } else {
        Box::new(source)
    };
    let mut decoder = encoding_rs::UTF_8.new_decoder();
    let mut text = String::new();
    let mut number = 0;
    loop {
        let bytes = source.fill_buf().map_err(unreadable)?;
        let is_last = bytes.is_empty();
        text.reserve(3 * bytes.len() + 16);
        let (_, read, _) = decoder.decode_to_string(bytes, &mut text, is_last);
        source.consume(read);
        // A carriage return at the very end may be half of a line end.
        let last_end = text.strip_suffix('\r').unwrap_or(&text).rfind(['\n', '\r']);
        let whole = if is_last {
            text.len()
        } else {
            last_end.map_or(0, |end| end + 1)
        };
        let plain = text[..whole].replace("\r\n", "\n");
        for line in plain.split_terminator(['\n', '\r']) {
            number += 1;
            if !line.trim().is_empty() {
                on_line(number, line.trim_matches(' ')).map_err(|error| error.at_line(number))?;
            }
        }
        text.drain(..whole);
        if text.len() > MAX_LINE {
            return Err(
                InputError::new("this line is longer than the limit of 1 MiB").at_line(number + 1),
            );
        }
        if is_last {
            return Ok(());
        }
    }
}
