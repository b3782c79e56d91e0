//! A document becomes sections, by its headings or pages, and each section becomes passages.

mod docx;
mod html;
mod markdown;
#[cfg(feature = "pdf")]
mod pdf;

use std::path::Path;

use text_splitter::TextSplitter;
use toolwright_common::text::{decode, with_plain_lines};

use crate::{Entry, Error};

/// About what a small embedding model reads, and enough to hold an answer.
const PASSAGE_CHARACTERS: usize = 1_200;
const MOST_TEXT_BYTES: usize = 64 << 20;
const MOST_PASSAGES: usize = 100_000;
/// Each passage repeats its headings.
const MOST_HEADING_CHARACTERS: usize = 120;
/// The splitter's work on one text is more than linear.
const PIECE_BYTES: usize = 64 << 10;

type Reader = fn(&[u8], &mut Outline) -> Result<(), Error>;

pub(super) fn reader(name: &Path) -> Option<Reader> {
    Some(match &*name.extension()?.to_string_lossy().to_lowercase() {
        "md" | "markdown" | "mdx" => markdown::read,
        "txt" | "text" | "rst" => |bytes, outline| outline.push(&text(bytes)?),
        "html" | "htm" | "xhtml" => html::read,
        #[cfg(feature = "pdf")]
        "pdf" => pdf::read,
        #[cfg(not(feature = "pdf"))]
        "pdf" => |_, _| Err(Error::document("reading a PDF needs the feature `pdf`")),
        "docx" => docx::read,
        _ => return None,
    })
}

pub(super) fn entries(name: &str, bytes: &[u8]) -> Result<Vec<Entry>, Error> {
    let unknown = || {
        Error::document(
            "this kind of file is not read; save it as Markdown, text, HTML, PDF or DOCX",
        )
    };
    let mut outline = Outline {
        file: name.to_owned(),
        ..Outline::default()
    };
    reader(Path::new(name)).ok_or_else(unknown)?(bytes, &mut outline)?;
    outline.end_section()?;
    Ok(outline.entries)
}

fn text(bytes: &[u8]) -> Result<String, Error> {
    match decode(bytes).map_err(Error::of_file)? {
        // UTF-16 without a byte-order mark reads as UTF-8 that is full of these.
        text if text.contains('\0') => {
            Err(Error::document("it is not UTF-8 text; save it as that"))
        }
        text => Ok(with_plain_lines(&text)),
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[derive(Default)]
pub(super) struct Outline {
    file: String,
    /// With their levels, outermost first.
    headings: Vec<(u8, String)>,
    page: Option<u32>,
    section: String,
    bytes: usize,
    entries: Vec<Entry>,
}

impl Outline {
    fn push(&mut self, text: &str) -> Result<(), Error> {
        self.bytes += text.len();
        if self.bytes > MOST_TEXT_BYTES {
            return Err(Error::document(format!(
                "it has over {} MiB of text; split it",
                MOST_TEXT_BYTES >> 20
            )));
        }
        self.section.push_str(text);
        Ok(())
    }

    fn heading(&mut self, level: u8, title: &str) -> Result<(), Error> {
        // A heading with nothing under it, or a paragraph that is styled as one, is text too.
        if let Some((_, last)) = self
            .headings
            .last()
            .filter(|(above, _)| *above >= level && self.section.trim().is_empty())
        {
            self.section = last.clone();
        }
        self.end_section()?;
        let title = one_line(title);
        self.headings.retain(|(above, _)| *above < level);
        self.headings.extend(
            (!title.is_empty()).then(|| (level, format!("{title:.MOST_HEADING_CHARACTERS$}"))),
        );
        if title.chars().count() > MOST_HEADING_CHARACTERS {
            self.push(&format!("{title}\n\n"))
        } else {
            Ok(())
        }
    }

    #[cfg(feature = "pdf")]
    fn page(&mut self, number: u32) -> Result<(), Error> {
        self.end_section().map(|()| self.page = Some(number))
    }

    fn end_section(&mut self) -> Result<(), Error> {
        let section = std::mem::take(&mut self.section);
        let splitter = TextSplitter::new(PASSAGE_CHARACTERS);
        let heading = self
            .headings
            .iter()
            .map(|(_, title)| &**title)
            .collect::<Vec<_>>()
            .join(" > ");
        let title = format!(
            "{} {heading}",
            Path::new(&self.file)
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
        );
        for passage in pieces(&section).flat_map(|piece| splitter.chunks(piece)) {
            if self.entries.len() == MOST_PASSAGES {
                return Err(Error::document(format!(
                    "it has over {MOST_PASSAGES} passages; split it"
                )));
            }
            let labels = [
                ("file", self.file.clone()),
                ("heading", heading.clone()),
                (
                    "page",
                    self.page.map(|page| page.to_string()).unwrap_or_default(),
                ),
            ];
            let labels = labels.into_iter().filter(|(_, value)| !value.is_empty());
            self.entries.push(labels.fold(
                Entry::new(passage).with_title(title.trim()),
                |entry, (key, value)| entry.with_label(key, value),
            ));
        }
        Ok(())
    }
}

/// Each ends at its last paragraph, line or word.
fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let head = &text[..text.floor_char_boundary(PIECE_BYTES)];
        let boundary = ["\n\n", "\n", " "]
            .iter()
            .find_map(|gap| head.rfind(gap).filter(|at| *at > PIECE_BYTES / 2));
        let piece;
        (piece, text) = text.split_at(
            boundary
                .filter(|_| head.len() < text.len())
                .unwrap_or(head.len()),
        );
        Some(piece).filter(|piece| !piece.is_empty())
    })
}
