//! Reads a stream line by line, in bounded memory.

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

/// How much is kept of each end of a line that is too long.
const END_BYTES: usize = 4096;

pub(crate) struct Lines<R> {
    reader: BufReader<R>,
    most_bytes: usize,
    line: Line,
}

pub(crate) struct Line {
    /// Just its two ends, unless it is whole.
    pub(crate) bytes: Vec<u8>,
    pub(crate) is_whole: bool,
}

impl Default for Line {
    fn default() -> Self {
        Self {
            bytes: Vec::new(),
            is_whole: true,
        }
    }
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub(crate) fn new(reader: R, most_bytes: usize) -> Self {
        Self {
            reader: BufReader::with_capacity(64 << 10, reader),
            most_bytes,
            line: Line::default(),
        }
    }

    /// Nothing is lost if it is cancelled.
    pub(crate) async fn next(&mut self) -> Option<Line> {
        loop {
            let buffer = self.reader.fill_buf().await.unwrap_or_default();
            if buffer.is_empty() {
                return Some(std::mem::take(&mut self.line)).filter(|line| !line.bytes.is_empty());
            }
            let end = buffer.iter().position(|&byte| byte == b'\n');
            let count = end.map_or(buffer.len(), |end| end + 1);
            self.line.bytes.extend(&buffer[..count]);
            self.reader.consume(count);
            if !self.line.is_whole || self.line.bytes.len() > self.most_bytes {
                self.line.is_whole = false;
                self.line
                    .bytes
                    .drain(END_BYTES..self.line.bytes.len() - END_BYTES);
            }
            if end.is_some() {
                return Some(std::mem::take(&mut self.line));
            }
        }
    }
}
