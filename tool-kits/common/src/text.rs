//! Users' files, up to a limit.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

/// All that the source gives, or the error `FileTooLarge` as soon as that is too much.
pub fn read_bytes(source: impl Read, most_bytes: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source
        .take((most_bytes as u64).saturating_add(1))
        .read_to_end(&mut bytes)?
        <= most_bytes
    {
        return Ok(bytes);
    }
    let limit = match most_bytes % (1 << 20) {
        0 => format!("{} MiB", most_bytes >> 20),
        _ => format!("{most_bytes} bytes"),
    };
    Err(io::Error::new(
        ErrorKind::FileTooLarge,
        format!("it is over the limit of {limit}"),
    ))
}

/// UTF-8, or what a byte-order mark says: Windows' editors write one, and PowerShell's `>` does so with UTF-16.
pub fn decode(bytes: &[u8]) -> io::Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(io::Error::new(
            ErrorKind::InvalidData,
            "it is not UTF-8 text; save it as that",
        )),
    }
}

/// A file's text.
pub fn read_file(path: &Path, most_bytes: usize) -> io::Result<String> {
    decode(&read_bytes(File::open(path)?, most_bytes)?)
}

/// With `\n` for every line's end.
pub fn with_plain_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}
