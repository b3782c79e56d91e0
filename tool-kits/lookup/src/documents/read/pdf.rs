use lopdf::{Document, LoadOptions, Object, ObjectId};

use super::Outline;
use crate::Error;

const MOST_STREAM_BYTES: usize = 16 << 20;
const MOST_PAGES: usize = 10_000;

pub(super) fn read(bytes: &[u8], outline: &mut Outline) -> Result<(), Error> {
    let unreadable = |cause| {
        Error::document(format!(
            "it cannot be read as a PDF ({cause}); save it again, without a password"
        ))
    };
    let options = LoadOptions {
        max_decompressed_size: Some(MOST_STREAM_BYTES),
        ..LoadOptions::default()
    };
    let mut document = Document::load_mem_with_options(bytes, options).map_err(unreadable)?;
    let pages = document.get_pages();
    let mut has_text = false;
    if pages.len() > MOST_PAGES {
        return Err(Error::document(format!(
            "it has over {MOST_PAGES} pages; split it"
        )));
    }
    for (number, page) in pages {
        let text = text_of(&mut document, page).map_err(unreadable)?;
        has_text |= !text.trim().is_empty();
        outline.page(number)?;
        outline.push(&text.replace('\0', ""))?;
    }
    if has_text {
        Ok(())
    } else {
        Err(Error::document(
            "it has no text that can be read; run OCR on a scan, and remove any password",
        ))
    }
}

/// lopdf lists every page each time that it is asked for one, so this page is made the only one.
fn text_of(document: &mut Document, page: ObjectId) -> lopdf::Result<String> {
    let tree = document.catalog()?.get(b"Pages")?.as_reference()?;
    document
        .get_dictionary_mut(tree)?
        .set("Kids", vec![Object::from(page)]);
    document.extract_text_with_limit(&[1], MOST_STREAM_BYTES)
}
