//! The lines of a file that may be compressed, and too large to hold.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;

use crate::base::InputError;

const MAX_LINE: usize = 1 << 20;
const GZIP: [u8; 2] = [0x1F, 0x8B];

/// Visits each line that is not blank, trimmed of spaces, with its number. Errors get that number.
pub fn for_each(
    source: impl Read,
    mut visit: impl FnMut(usize, &str) -> Result<(), InputError>,
) -> Result<(), InputError> {
    let unreadable = |error: io::Error| InputError::new(format!("cannot read: {error}"));
    let mut source = BufReader::with_capacity(1 << 16, source);
    let mut source: Box<dyn BufRead> =
        match source.fill_buf().map_err(unreadable)?.starts_with(&GZIP) {
            true => Box::new(BufReader::with_capacity(
                1 << 16,
                MultiGzDecoder::new(source),
            )),
            false => Box::new(source),
        };
    let (mut decoder, mut text, mut number) = (encoding_rs::UTF_8.new_decoder(), String::new(), 0);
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
        for line in text[..whole].lines().flat_map(|line| {
            line.split_terminator('\r')
                .chain(line.is_empty().then_some(""))
        }) {
            number += 1;
            if !line.trim().is_empty() {
                visit(number, line.trim_matches(' ')).map_err(|error| error.at_line(number))?;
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
