//! Small documents of the binary kinds.

use std::io::{Cursor, Write};

use lopdf::{Document, Object, Stream, dictionary};

pub(crate) fn pdf(pages: &[&str]) -> Vec<u8> {
    let font = dictionary! {"Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Helvetica"};
    let shown: Vec<_> = pages.iter().map(|text| format!("({text}) Tj")).collect();
    pdf_showing(font, &shown)
}

/// Each page has these operators, in this font.
pub(crate) fn pdf_showing(font: lopdf::Dictionary, pages: &[String]) -> Vec<u8> {
    let mut document = Document::with_version("1.5");
    let tree = document.new_object_id();
    let resources = dictionary! {"Font" => dictionary! {"F1" => document.add_object(font)}};
    let mut page = |shown: &String| {
        let contents = document.add_object(Stream::new(
            dictionary! {},
            format!("BT /F1 12 Tf 50 700 Td {shown} ET").into_bytes(),
        ));
        Object::from(document.add_object(
            dictionary! {"Type" => "Page", "Parent" => tree, "Contents" => contents, "Resources" => resources.clone()},
        ))
    };
    let kids: Vec<_> = pages.iter().map(&mut page).collect();
    document.objects.insert(
        tree,
        dictionary! {"Type" => "Pages", "Count" => kids.len() as i64, "Kids" => kids}.into(),
    );
    let catalogue = document.add_object(dictionary! {"Type" => "Catalog", "Pages" => tree});
    document.trailer.set("Root", catalogue);
    let mut bytes = Vec::new();
    document.save_to(&mut bytes).unwrap();
    bytes
}

pub(crate) fn docx(body: &str) -> Vec<u8> {
    let styles = r#"<w:styles><w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style></w:styles>"#;
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in [
        ("word/styles.xml", styles),
        (
            "word/document.xml",
            &format!("<w:document><w:body>{body}</w:body></w:document>"),
        ),
    ] {
        archive
            .start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}
