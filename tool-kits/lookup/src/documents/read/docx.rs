use std::collections::HashMap;
use std::io::{Cursor, Read};

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::Outline;
use crate::Error;

const MOST_PART_BYTES: u64 = 128 << 20;

type Failure = Box<dyn std::error::Error>;

pub(super) fn read(bytes: &[u8], outline: &mut Outline) -> Result<(), Error> {
    let unreadable = |cause| {
        Error::document(format!(
            "it cannot be read as a Word document ({cause}); save it as .docx, without a password"
        ))
    };
    body(bytes, outline).map_err(unreadable)
}

fn part(bytes: &[u8], name: &str) -> Result<String, Failure> {
    let text = std::io::read_to_string(
        ZipArchive::new(Cursor::new(bytes))?
            .by_name(name)?
            .take(MOST_PART_BYTES),
    )?;
    if text.len() as u64 == MOST_PART_BYTES {
        Err(format!("it is over {} MiB unpacked", MOST_PART_BYTES >> 20).into())
    } else {
        Ok(text)
    }
}

fn attribute(tag: &BytesStart<'_>, name: &str) -> String {
    let found = tag
        .attributes()
        .flatten()
        .find(|attribute| attribute.key.local_name().as_ref() == name);
    found
        .map(|attribute| attribute.value.into_owned())
        .unwrap_or_default()
}

/// A style's id is in the author's language, and its name is not.
fn heading_levels(styles: &str) -> Result<HashMap<String, u8>, Failure> {
    let mut reader = Reader::from_str(styles);
    let mut levels = HashMap::new();
    let mut id = String::new();
    loop {
        match reader.read_event()? {
            Event::Start(tag) if tag.local_name().as_ref() == "style" => {
                id = attribute(&tag, "styleId")
            }
            Event::Start(tag) | Event::Empty(tag) if tag.local_name().as_ref() == "name" => {
                let name = attribute(&tag, "val").to_lowercase();
                let level = name
                    .strip_prefix("heading ")
                    .and_then(|level| level.parse().ok())
                    .or((name == "title").then_some(0));
                levels.extend(level.map(|level| (id.clone(), level)));
            }
            Event::Eof => return Ok(levels),
            _ => {}
        }
    }
}

fn body(bytes: &[u8], outline: &mut Outline) -> Result<(), Failure> {
    let levels = heading_levels(&part(bytes, "word/styles.xml").unwrap_or_default())?;
    let document = part(bytes, "word/document.xml")?;
    let mut reader = Reader::from_str(&document);
    reader.config_mut().expand_empty_elements = true;
    let mut paragraph = String::new();
    let mut level = None;
    let mut is_in_text = false;
    let mut cells = 0_usize;
    loop {
        match reader.read_event()? {
            Event::Start(tag) => match tag.local_name().as_ref() {
                "t" => is_in_text = true,
                "pStyle" if cells == 0 => level = levels.get(&attribute(&tag, "val")).copied(),
                "tab" | "br" | "cr" => paragraph.push(' '),
                "noBreakHyphen" => paragraph.push('-'),
                "tc" => cells += 1,
                // A text box is there twice, the second time for old programs.
                "Fallback" => _ = reader.read_to_end(tag.name())?,
                _ => {}
            },
            Event::Text(text) if is_in_text => paragraph.push_str(&text),
            Event::GeneralRef(name) if is_in_text => {
                paragraph.push_str(&quick_xml::escape::unescape(&format!("&{};", &*name))?)
            }
            Event::End(tag) => match tag.local_name().as_ref() {
                "t" => is_in_text = false,
                "p" if cells > 0 => paragraph.push(' '),
                "p" => match (level.take(), std::mem::take(&mut paragraph)) {
                    (_, text) if text.trim().is_empty() => {}
                    (Some(level), title) => outline.heading(level, &title)?,
                    (None, text) => outline.push(&format!("{}\n\n", text.trim()))?,
                },
                "tc" => {
                    cells = cells.saturating_sub(1);
                    paragraph.push_str("| ");
                }
                "tr" => outline.push(&format!(
                    "{}\n",
                    std::mem::take(&mut paragraph).trim_end_matches(['|', ' '])
                ))?,
                "tbl" => outline.push("\n")?,
                _ => {}
            },
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}
