//! The comments at the top of a file, such as `# timeout: 2m`. The application reads them, so no code can forge one.

use std::time::Duration;

use toolwright::nearest;

pub(crate) const LONGEST_TIMEOUT: Duration = Duration::from_secs(21_600);
const KEYS: [&str; 5] = ["title", "description", "timeout", "tools", "enabled"];
const HOST_KEYS: [&str; 6] = [
    "memory",
    "disk",
    "processes",
    "sandbox",
    "grants",
    "network",
];
/// Passed over as a comment, one of these would leave a tool more open than its author thinks.
const POLICY_KEYS: [&str; 6] = [
    "roles",
    "disabled",
    "pin",
    "retries",
    "concurrency",
    "rate_per_caller",
];

#[derive(Clone, Debug, Default)]
pub(crate) struct Header {
    pub(crate) title: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) tools: Option<Vec<String>>,
    pub(crate) is_disabled: bool,
}

/// A setting, and the lines that it stands on, from 0.
pub(crate) struct Entry {
    pub(crate) key: String,
    value: String,
    pub(crate) lines: std::ops::Range<usize>,
}

/// The numbered lines before the first statement, but for those of a docstring.
fn before_code(code: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut open_quote = None;
    code.lines()
        .map(str::trim)
        .enumerate()
        .map_while(move |(number, line)| {
            let opener = ["\"\"\"", "'''"]
                .into_iter()
                .find(|quote| line.starts_with(quote));
            match (open_quote, opener) {
                (Some(quote), _) => open_quote = open_quote.filter(|_| !line.contains(quote)),
                (None, Some(quote)) => {
                    open_quote = opener.filter(|_| !line[quote.len()..].contains(quote))
                }
                (None, None) => {
                    return (line.is_empty() || line.starts_with('#')).then_some((number, line));
                }
            }
            Some((number, ""))
        })
}

/// A value goes on in the lines after it that are indented further.
pub(crate) fn entries(code: &str) -> Vec<Entry> {
    let mut entries = Vec::<Entry>::new();
    let mut margin = 0;
    let comments = before_code(code);
    for (number, comment) in
        comments.filter_map(|(number, line)| Some((number, line.strip_prefix('#')?)))
    {
        let indent = comment.len() - comment.trim_start().len();
        if let Some(entry) = entries
            .last_mut()
            .filter(|entry| entry.lines.end == number && indent > margin)
        {
            entry.value = format!("{} {}", entry.value, comment.trim())
                .trim()
                .to_owned();
            entry.lines.end += 1;
        } else if let Some((key, value)) = comment.split_once([':', '=']).filter(|(key, _)| {
            key.trim()
                .chars()
                .all(|c| c.is_alphabetic() || "_-".contains(c))
        }) {
            entries.push(Entry {
                key: key.trim().to_lowercase().replace('-', "_"),
                value: value.trim().to_owned(),
                lines: number..number + 1,
            });
            margin = indent.max(1);
        }
    }
    entries
}

impl Header {
    /// An error has its line, from 1. Comments such as `# author: ..` are passed over.
    pub(crate) fn parse(code: &str) -> Result<Self, (usize, String)> {
        let mut header = Self::default();
        let mut seen = Vec::new();
        for Entry { key, value, lines } in entries(code) {
            let unquoted = |quote| {
                value
                    .strip_prefix(quote)?
                    .strip_suffix(quote)
                    .filter(|inner| !inner.contains(quote))
            };
            let set = match KEYS.iter().find(|known| **known == key) {
                Some(key) if seen.contains(key) => Err(format!("`{key}` is set twice; remove one")),
                Some(key) => {
                    seen.push(key);
                    header.set(key, unquoted('"').or(unquoted('\'')).unwrap_or(&value))
                }
                None => check_other(&key),
            };
            set.map_err(|message| (lines.start + 1, message))?;
        }
        Ok(header)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        let is_prose = key == "title" || key == "description";
        let value = value
            .split_once('#')
            .filter(|_| !is_prose)
            .map_or(value, |(before, _)| before.trim());
        match (key, &*value.to_lowercase()) {
            ("title", _) => self.title = Some(value.to_owned()).filter(|title| !title.is_empty()),
            ("description", _) => {
                self.description = Some(value.to_owned()).filter(|text| !text.is_empty())
            }
            ("tools", _) => {
                let names = value
                    .split(|c: char| c.is_whitespace() || ",[]'\"".contains(c))
                    .filter(|name| !name.is_empty());
                self.tools = Some(names.map(str::to_owned).collect());
            }
            ("timeout", value) => {
                let seconds = value
                    .parse()
                    .ok()
                    .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                let time = seconds.or_else(|| humantime::parse_duration(value).ok());
                let time = time.filter(|time| !time.is_zero() && *time <= LONGEST_TIMEOUT);
                self.timeout = Some(
                    time.ok_or("a timeout is such as `90s` or `5m`, and 21,600 seconds at most")?,
                );
            }
            (_, "true" | "yes") => self.is_disabled = false,
            (_, "false" | "no") => self.is_disabled = true,
            _ => return Err("`enabled` is true or false".to_owned()),
        }
        Ok(())
    }
}

fn check_other(key: &str) -> Result<(), String> {
    let is_slip = |known: &&&str| strsim::damerau_levenshtein(key, known) <= 1;
    match nearest(key, KEYS, 1).first().filter(is_slip) {
        _ if HOST_KEYS.contains(&key) => Err(format!(
            "`{key}` is the application's setting, and no file can change it; remove this line"
        )),
        _ if POLICY_KEYS.contains(&key) || key.ends_with("approval") => Err(format!(
            "`{key}` is the application's policy, and no file can set it; use `[policies.NAME]` in toolwright.toml, or a `Policy` in Rust"
        )),
        Some(near) => Err(format!(
            "there is no setting `{key}`; did you mean `{near}`?"
        )),
        None => Ok(()),
    }
}
