//! Ids such as an artifact's differ in each run, so a recording has numbered placeholders for them.

const PREFIXES: [&str; 4] = ["art_", "approval_", "call_", "session_"];
const DIGITS: usize = 32;

/// Each id with its placeholder, in the order that the model was first sent them.
#[derive(Default)]
pub(super) struct Ids(Vec<(String, String)>);

impl Ids {
    /// Replaces every id, and learns the new ones.
    pub(super) fn hide(&mut self, text: &str) -> String {
        for prefix in PREFIXES {
            for (start, _) in text.match_indices(prefix) {
                let Some(id) = text.get(start..start + prefix.len() + DIGITS) else {
                    continue;
                };
                let is_id = id[prefix.len()..]
                    .bytes()
                    .all(|digit| digit.is_ascii_hexdigit());
                if is_id && self.0.iter().all(|(known, _)| known != id) {
                    self.0
                        .push((id.to_owned(), format!("<{prefix}{}>", self.0.len() + 1)));
                }
            }
        }
        self.hide_known(text)
    }

    pub(super) fn hide_known(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (id, placeholder) in &self.0 {
            text = text.replace(id, placeholder);
        }
        text
    }

    pub(super) fn restore(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (id, placeholder) in &self.0 {
            text = text.replace(placeholder, id);
        }
        text
    }
}
