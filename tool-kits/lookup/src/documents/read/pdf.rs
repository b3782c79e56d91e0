use pdf_oxide::PdfDocument;

use super::Outline;
use crate::Error;

const MOST_PAGES: usize = 10_000;

pub(super) fn read(bytes: &[u8], outline: &mut Outline) -> Result<(), Error> {
    let unreadable = |cause| {
        Error::document(format!(
            "it cannot be read as a PDF ({cause}); save it again from the program that made it"
        ))
    };
    let document = PdfDocument::from_bytes(bytes.to_vec()).map_err(unreadable)?;
    if document.is_encrypted() && !document.is_authenticated() {
        return Err(Error::document(
            "it needs a password; save it again without one",
        ));
    }
    let pages = document.page_count().map_err(unreadable)?;
    if pages > MOST_PAGES {
        return Err(Error::document(format!(
            "it has over {MOST_PAGES} pages; split it"
        )));
    }
    let mut has_text = false;
    for (index, number) in (0..pages).zip(1..) {
        let text = document.extract_text(index).map_err(unreadable)?;
        has_text |= !text.trim().is_empty();
        outline.page(number)?;
        outline.push(&text.replace('\0', ""))?;
    }
    if has_text {
        Ok(())
    } else {
        Err(Error::document(
            "it has no text that can be read; if it is a scan, run OCR on it",
        ))
    }
}
