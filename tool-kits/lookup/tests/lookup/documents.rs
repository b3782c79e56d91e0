use std::fs;
use std::sync::Mutex;

use proptest::prelude::*;
use serde_json::{Value, json};
use test_support::runner;
use toolwright::{Registry, Session, tool};
use toolwright_lookup::{Documents, Index, Passage, Ranking};

use crate::found;
use crate::samples::{docx, pdf, pdf_showing};

const MARKDOWN: &str = "# Returns\r\nIntro.\r\n\r\nRefunds *now*\r\n---\r\nMoney comes back in a week.\r\n```sh\r\n# no heading\r\n```\r\n# Hours\r\nNine to five.";
const HTML: &str = "<title>x</title><script>if (a<b) week()</script><nav>week</nav><h1>Returns</h1><h2>Re<b>funds</b></h2>\
    <p>Money &amp; more\n  in a <i>week</i>.<table><tr><td>a<td>b</table><h2>Other</h2>No.";
const WORD: &str = r#"<w:p><w:pPr><w:pStyle w:val="berschrift1"/></w:pPr><w:r><w:t>Returns</w:t></w:r></w:p>
    <w:p><w:r><w:t>Money &amp; more in a w</w:t></w:r><w:r><w:t>eek.</w:t><w:delText>Never.</w:delText></w:r></w:p>
    <w:tbl><w:tr><w:tc><w:p><w:r><w:t>a</w:t></w:r></w:p></w:tc><w:tc><w:p><w:r><w:t>b</w:t></w:r></w:p></w:tc></w:tr></w:tbl>"#;

async fn empty() -> Registry {
    Documents::load([""; 0])
        .await
        .unwrap()
        .attach(Registry::builder())
        .build()
        .unwrap()
}

async fn upload(session: &Session, name: &str, bytes: impl Into<Vec<u8>>) -> String {
    session
        .artifacts()
        .save(name, "application/octet-stream", bytes)
        .await
        .unwrap()
        .id()
        .to_owned()
}

#[tokio::test]
async fn each_kind_of_file_gives_passages_with_their_place() {
    let tools = empty().await;
    for (name, bytes, mut want) in [
        (
            "a.md",
            MARKDOWN.into(),
            json!({"heading": "Returns > Refunds now", "text": "Money comes back in a week.\n```sh\n# no heading\n```"}),
        ),
        (
            "a.HTML",
            HTML.into(),
            json!({"heading": "Returns > Refunds", "text": "Money & more in a week.\n\na | b"}),
        ),
        (
            "a.docx",
            docx(WORD),
            json!({"heading": "Returns", "text": "Money & more in a week.\n\na | b"}),
        ),
        (
            "a.pdf",
            pdf(&["Welcome.", "Money in a week."]),
            json!({"page": 2, "text": "Money in a week."}),
        ),
        (
            "a.txt",
            "\u{feff}Money in a week."
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect(),
            json!({"text": "Money in a week."}),
        ),
    ] {
        let session = tools.session();
        upload(&session, name, bytes).await;
        want["file"] = json!(name);
        assert_eq!(
            session
                .call("document_lookup", r#"{"query": "week"}"#)
                .await
                .to_value(),
            json!([want])
        );
    }
}

#[tokio::test]
async fn a_long_section_is_split_between_paragraphs_and_loses_nothing() {
    let session = empty().await.session();
    let paragraphs =
        Vec::from_iter((0..40).map(|number| format!("Tea {number} {}end.", "word ".repeat(100))));
    upload(&session, "long.md", paragraphs.join("\n\n")).await;
    assert!(
        !session
            .call("document_lookup", r#"{"query": "tea", "limit": 50}"#)
            .await
            .is_error()
    );
    let passages = session.get::<Vec<Passage>>("found_passages").unwrap();
    assert_eq!(passages.len(), 20);
    assert!(paragraphs.iter().all(|paragraph| {
        passages
            .iter()
            .any(|passage| passage.text().contains(paragraph))
    }));
}

#[tokio::test]
async fn an_upload_is_found_at_once_and_by_its_owner_alone() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(
        folder.path().join("shared.md"),
        "Tea is served at five, with cake and scones.",
    )
    .unwrap();
    let tools = Documents::load([&folder])
        .await
        .unwrap()
        .attach(Registry::builder())
        .build()
        .unwrap();
    let owner = tools.session();
    let other = tools.session();
    let first = upload(&owner, "mine.txt", "My tea is cold.").await;
    upload(&owner, "broken.pdf", "%PDF-").await;
    assert_eq!(
        found(&owner, "document_lookup", "cold tea", "text").await,
        [
            "My tea is cold.",
            "Tea is served at five, with cake and scones."
        ]
    );
    assert_eq!(
        found(&other, "document_lookup", "cold", "text").await,
        [""; 0]
    );
    assert!(
        format!(
            "{:?}",
            owner
                .call("document_lookup", r#"{"query": "x"}"#)
                .await
                .parts()
        )
        .contains("broken.pdf: it cannot be read as a PDF")
    );

    let second = upload(&owner, "mine.txt", "My tea is cold again.").await;
    assert_eq!(
        found(&owner, "document_lookup", "cold", "text").await,
        ["My tea is cold again."]
    );
    for id in [first, second] {
        owner.artifacts().remove(&id).await.unwrap();
    }
    assert_eq!(
        found(&owner, "document_lookup", "cold", "text").await,
        [""; 0]
    );
}

#[tokio::test]
async fn only_changed_files_are_read_again_and_an_unreadable_one_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let home = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    let load = async || {
        let index = Index::open(&home, Ranking::default()).unwrap();
        let read = Mutex::new(Vec::new());
        let note = |progress: toolwright::Progress| {
            read.lock().unwrap().push(
                progress
                    .message()
                    .unwrap()
                    .rsplit('/')
                    .next()
                    .unwrap()
                    .to_owned(),
            )
        };
        (
            Documents::load_into(index, [&folder], note).await.unwrap(),
            read.into_inner().unwrap(),
        )
    };
    for (name, bytes) in [
        ("a.md", &b"Green tea."[..]),
        ("b.md", b"Black tea."),
        ("c.md", b"White tea."),
        ("logo.png", b"?"),
        (".hidden.md", b"Tea."),
    ] {
        write(name, bytes);
    }
    assert_eq!(load().await.1, ["a.md", "b.md", "c.md"]);
    assert_eq!(load().await.1, [""; 0]);

    write("a.md", b"Green coffee.");
    write("scan.pdf", &pdf(&[""]));
    fs::remove_file(folder.path().join("b.md")).unwrap();
    let (documents, read) = load().await;
    assert_eq!(read, ["a.md", "scan.pdf"]);
    assert!(
        matches!(documents.problems(), [problem] if problem.contains("scan.pdf: it has no text"))
    );
    assert_eq!(
        documents
            .search("tea")
            .await
            .unwrap()
            .iter()
            .map(Passage::text)
            .collect::<Vec<_>>(),
        ["White tea."]
    );
}

#[tokio::test]
async fn a_users_tool_reads_the_documents_and_what_was_found() {
    /// Count.
    #[tool(manual, requires(documents, found_passages))]
    async fn count(documents: &Documents, found_passages: &[Passage]) -> [usize; 2] {
        [documents.problems().len(), found_passages.len()]
    }
    let session = empty().await.with_tool(count_tool()).unwrap().session();
    upload(&session, "a.txt", "Tea.").await;
    found(&session, "document_lookup", "tea", "text").await;
    assert_eq!(session.call("count", "").await.text(), "[0,1]");
}

#[test]
fn no_damage_to_a_document_fails_the_lookup() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let tools = runtime.block_on(empty());
    let deep = "<div>> ".repeat(20_000);
    let samples = [
        ("a.md", MARKDOWN.into()),
        ("a.html", HTML.into()),
        ("a.docx", docx(WORD)),
        ("a.pdf", pdf(&["A week."])),
    ];
    let look = |name: &str, bytes: Vec<u8>| {
        runtime.block_on(async {
            let session = tools.session();
            upload(&session, name, bytes).await;
            session
                .call("document_lookup", r#"{"query": "week"}"#)
                .await
                .to_value()
        })
    };
    assert_eq!(
        (
            look("a.html", deep.into()),
            look("a.md", ">".repeat(50_000).into())
        ),
        (json!([]), json!([]))
    );
    let damage = (
        0..samples.len(),
        prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
    );
    let held = runner(120).run(&damage, |(sample, changes)| {
        let (name, mut bytes): (_, Vec<u8>) = samples[sample].clone();
        changes
            .iter()
            .for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
        prop_assert!(matches!(look(name, bytes), Value::Array(_)));
        Ok(())
    });
    held.unwrap();
}

#[tokio::test]
async fn a_pdfs_gaps_are_spaces_and_its_standard_encodings_are_read() {
    use lopdf::{Object, dictionary};
    let latin = dictionary! {"Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Helvetica"};
    let system = dictionary! {"Registry" => Object::string_literal("Adobe"), "Ordering" => Object::string_literal("GB1"), "Supplement" => 2};
    let glyphs = dictionary! {"Type" => "Font", "Subtype" => "CIDFontType0", "BaseFont" => "STSong-Light", "CIDSystemInfo" => system};
    let chinese = dictionary! {"Type" => "Font", "Subtype" => "Type0", "BaseFont" => "STSong-Light", "Encoding" => "GBK-EUC-H", "DescendantFonts" => vec![glyphs.into()]};
    for (font, shown, query, text) in [
        (
            latin,
            "[(T)30.5(ins)-277.8(are)-277.8(sealed)] TJ",
            "sealed",
            "Tins are sealed",
        ),
        (chinese, "<C2CCB2E8> Tj", "绿茶", "绿茶"),
    ] {
        let session = empty().await.session();
        upload(&session, "a.pdf", pdf_showing(font, &[shown.to_owned()])).await;
        assert_eq!(
            found(&session, "document_lookup", query, "text").await,
            [text]
        );
    }
}
