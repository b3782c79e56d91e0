//! Splits a template into text, outputs and tags. It drops comments, and white space where a `-` says so.

use std::collections::VecDeque;

use crate::error::{Fault, Result};

pub(super) enum Token<'a> {
    Text(&'a str),
    Output(&'a str),
    /// Its name in lower case, and what follows that.
    Tag(String, &'a str),
}

/// Every text here is a slice of one file, so its address gives its offset.
pub(super) fn offset(file: &str, part: &str) -> usize {
    part.as_ptr() as usize - file.as_ptr() as usize
}

pub(super) struct Lexer<'a> {
    file: &'a str,
    rest: &'a str,
    waiting: VecDeque<(usize, Token<'a>)>,
    /// Where the last `-/` is. After it, `/-` is only text.
    last_comment_end: usize,
    /// `[[ .. ]]` is a tag only inside a command that modifies.
    pub(super) reads_properties: bool,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(file: &'a str, text: &'a str) -> Self {
        let last_comment_end = offset(file, text) + text.rfind("-/").unwrap_or(0);
        Self {
            file,
            rest: text,
            waiting: VecDeque::new(),
            last_comment_end,
            reads_properties: false,
        }
    }

    pub(super) fn next(&mut self) -> Result<Option<(usize, Token<'a>)>> {
        while self.waiting.is_empty() && !self.rest.is_empty() {
            self.advance()?;
        }
        Ok(self.waiting.pop_front())
    }

    fn push_text(&mut self, text: &'a str) {
        self.waiting
            .extend((!text.is_empty()).then(|| (offset(self.file, text), Token::Text(text))));
    }

    fn starts_markup(&self, text: &str) -> bool {
        // As in a URL, or in `a/-1`.
        let is_in_word = self.file[..offset(self.file, text)].ends_with(char::is_alphanumeric)
            && text
                .chars()
                .nth(2)
                .is_some_and(|next| next == '/' || next.is_alphanumeric());
        ["{{", "{%", "{[", "//-"]
            .iter()
            .any(|start| text.starts_with(start))
            || text.starts_with("/-")
                && !is_in_word
                && offset(self.file, text) + 2 <= self.last_comment_end
            || self.reads_properties && text.starts_with("[[")
    }

    fn advance(&mut self) -> Result<()> {
        let start = self
            .rest
            .match_indices(['{', '/', '['])
            .map(|(start, _)| start)
            .find(|start| self.starts_markup(&self.rest[*start..]));
        let (text, markup) = self.rest.split_at(start.unwrap_or(self.rest.len()));
        self.push_text(if markup.starts_with("{{-") || markup.starts_with("{%-") {
            text.trim_end()
        } else {
            text
        });
        let (at, Some((opener, inner))) = (offset(self.file, markup), markup.split_at_checked(2))
        else {
            self.rest = markup;
            return Ok(());
        };
        let closer = match opener {
            "{[" => {
                return Err(Fault::new(
                    at,
                    "shortcodes are not supported; for the characters themselves, use `raw`",
                ));
            }
            "//" => {
                self.rest = &inner[inner.find(['\r', '\n']).unwrap_or(inner.len())..];
                return Ok(());
            }
            "/-" => "-/",
            "{{" => "}}",
            "{%" => "%}",
            _ => "]]",
        };
        let inner = if opener == "/-" {
            inner
        } else {
            inner.strip_prefix('-').unwrap_or(inner)
        };
        let (name, _) = split_tag(inner);
        let is_loose = opener == "/-"
            || opener == "{%" && ["#", "lava", "liquid", "comment"].contains(&&*name);
        let nests = opener != "{{" && !super::tags::TAGS.contains(&&*name);
        let end = if is_loose {
            inner.find(closer)
        } else {
            find_unquoted(inner, closer, nests)
        };
        let end = end.ok_or_else(|| {
            Fault::new(
                at,
                format!("this `{opener}`, or a quote in it, is never closed"),
            )
        })?;
        let body = &inner[..end];
        let after = &inner[end + 2..];
        let (body, after) = body
            .strip_suffix('-')
            .filter(|_| opener != "/-")
            .map_or((body, after), |body| (body, after.trim_start()));
        self.rest = after;
        match (opener, split_tag(body)) {
            ("/-", _) => {}
            ("{{", _) => self.waiting.push_back((at, Token::Output(body))),
            (_, (name, _)) if name == "#" => {}
            (_, (name, _)) if name == "raw" || name == "comment" => self.verbatim(at, &name)?,
            (_, (name, lines)) if name == "lava" || name == "liquid" => self.lines(lines),
            (_, (name, arguments)) => self.waiting.push_back((at, Token::Tag(name, arguments))),
        }
        Ok(())
    }

    fn verbatim(&mut self, at: usize, name: &str) -> Result<()> {
        let text = self.rest;
        let closer = format!("end{name}");
        let mut open = 1;
        for (start, _) in text.match_indices("{%") {
            let inner = &text[start + 2..];
            let (found, after) = split_tag(inner.strip_prefix('-').unwrap_or(inner));
            open += i32::from(found == name && name == "comment");
            let after = after.trim_start();
            let Some(rest) = after
                .strip_prefix("-%}")
                .map(str::trim_start)
                .or(after.strip_prefix("%}"))
                .filter(|_| found == closer)
            else {
                continue;
            };
            open -= 1;
            if open == 0 {
                let content = if inner.starts_with('-') {
                    text[..start].trim_end()
                } else {
                    &text[..start]
                };
                self.push_text(if name == "raw" {
                    content
                } else {
                    &content[..0]
                });
                self.rest = rest;
                return Ok(());
            }
        }
        Err(Fault::new(at, format!("this `{name}` has no `{closer}`")))
    }

    /// In the `lava` tag, each line is a tag.
    fn lines(&mut self, lines: &'a str) {
        let mut closer = None;
        for line in lines.lines().map(str::trim).filter(|line| !line.is_empty()) {
            match (closer, split_tag(line)) {
                (Some(end), _) => closer = closer.filter(|_| !line.ends_with(end)),
                _ if line.starts_with("//-") || line.starts_with('#') => {}
                _ if line.starts_with("/-") => {
                    closer = Some("-/").filter(|end| !line.ends_with(end))
                }
                (_, (name, _)) if name == "comment" => closer = Some("endcomment"),
                (_, (name, arguments)) => self
                    .waiting
                    .push_back((offset(self.file, line), Token::Tag(name, arguments))),
            }
        }
    }
}

fn split_tag(text: &str) -> (String, &str) {
    let text = text.trim_start();
    let length = if text.starts_with('#') {
        1
    } else {
        text.find(|c: char| !c.is_alphanumeric() && c != '_')
            .unwrap_or(text.len())
    };
    (text[..length].to_lowercase(), &text[length..])
}

fn find_unquoted(text: &str, closer: &str, nests: bool) -> Option<usize> {
    let mut place = 0;
    loop {
        place += text[place..].find(['\'', '"', char::from(closer.as_bytes()[0])])?;
        match &text[place..] {
            rest if rest.starts_with(closer) => return Some(place),
            rest if rest.starts_with(['\'', '"']) => place += quoted_length(rest, nests)?,
            _ => place += 1,
        }
    }
}

/// With both its quotes. A command's attribute is a template, whose own markup `nests` and may hold either quote.
pub(super) fn quoted_length(text: &str, nests: bool) -> Option<usize> {
    let quote = text.chars().next()?;
    let mut place = 1;
    loop {
        place += text[place..].find([quote, '{'])?;
        match &text[place..] {
            rest if rest.starts_with(quote) => return Some(place + 1),
            rest if nests && rest.starts_with("{{") => {
                place += find_unquoted(rest, "}}", false)? + 2
            }
            rest if nests && rest.starts_with("{%") => {
                place += 4 + find_unquoted(&rest[2..], "%}", false)?
            }
            _ => place += 1,
        }
    }
}
