//! The files that a tool reads.

use crate::script::assumptions::Assumed;
use crate::script::shell::Shell;
use crate::script::stream::Fd;

/// The name that stands for standard input.
pub const STANDARD: &str = "-";

/// The files that a tool is to read, or else its standard input.
pub fn or_standard<'a>(paths: &'a [&'a str]) -> &'a [&'a str] {
    if paths.is_empty() { &[STANDARD] } else { paths }
}

/// The error names the path, and says what is wrong with it.
pub fn try_open(shell: &Shell, path: &str) -> Result<Fd, String> {
    if path == STANDARD {
        return Ok(shell.fd(0));
    }
    if shell.is_unknown(path) {
        shell.assume(Assumed::NoFile, path);
    }
    shell.open_for_reading(path)
}

/// `None` after the tool's complaint.
pub fn open(shell: &Shell, tool: &str, path: &str) -> Option<Fd> {
    try_open(shell, path)
        .inspect_err(|message| shell.error(&format!("{tool}: {message}")))
        .ok()
}

/// All their text, with the last line of each ended, and the status so far.
pub async fn read_lines(shell: &mut Shell, tool: &str, paths: &[&str]) -> (String, u8) {
    let mut text = String::new();
    let mut status = 0;
    for path in or_standard(paths) {
        match open(shell, tool, path) {
            Some(fd) => text += &shell.read(&fd, None).await,
            None => status = 1,
        }
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
    }
    (text, status)
}

/// Unlike `str::lines`, this keeps a carriage return, as the real tools do.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split_terminator('\n')
}

/// For a tool that counts bytes. A real file that is not UTF-8 was changed when it was read.
pub fn bytes(text: &str) -> Result<&[u8], &'static str> {
    if text.contains(char::REPLACEMENT_CHARACTER) {
        return Err("text that is not UTF-8");
    }
    Ok(text.as_bytes())
}
