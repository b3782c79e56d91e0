use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::Outline;
use crate::Error;

/// A section keeps its Markdown, which a model reads well.
pub(super) fn read(bytes: &[u8], outline: &mut Outline) -> Result<(), Error> {
    let source = super::text(bytes)?;
    let mut done = 0;
    let mut title = String::new();
    for (event, range) in
        Parser::new_ext(&source, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter()
    {
        match event {
            Event::Start(Tag::Heading { .. }) => {
                outline.push(source.get(done..range.start).unwrap_or_default())?;
                (done, title) = (range.end, String::new());
            }
            Event::Text(text) | Event::Code(text) if range.start < done => title.push_str(&text),
            Event::SoftBreak if range.start < done => title.push(' '),
            Event::End(TagEnd::Heading(level)) => outline.heading(level as u8, &title)?,
            _ => {}
        }
    }
    outline.push(&source[done..])
}
