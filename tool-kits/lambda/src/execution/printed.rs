use std::collections::VecDeque;

const KEPT_AT_EACH_END: usize = 32 << 10;

/// What the code has printed: its start and its end.
#[derive(Default)]
pub(crate) struct Printed {
    start: Vec<u8>,
    end: VecDeque<u8>,
    pub(crate) bytes: usize,
}

impl Printed {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let (start, rest) = bytes.split_at(bytes.len().min(KEPT_AT_EACH_END - self.start.len()));
        self.start.extend(start);
        self.end.extend(rest);
        self.end
            .drain(..self.end.len().saturating_sub(KEPT_AT_EACH_END));
        self.bytes += bytes.len();
    }

    pub(crate) fn text(&self) -> String {
        let gap = Some(self.bytes - self.start.len() - self.end.len()).filter(|gap| *gap > 0);
        let mark = gap
            .map(|gap| format!("\n[{gap} bytes are left out]\n"))
            .unwrap_or_default();
        let bytes: Vec<_> = self
            .start
            .iter()
            .chain(mark.as_bytes())
            .chain(&self.end)
            .copied()
            .collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
