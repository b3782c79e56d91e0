//! From text to the words that are matched. A change here is a new version of the index.

use std::sync::LazyLock;

use tantivy::tokenizer::{
    AsciiFoldingFilter, Language, LowerCaser, RemoveLongFilter, SimpleTokenizer, Stemmer,
    StopWordFilter, TextAnalyzer,
};

use super::Entry;

pub(super) const ANALYSER: &str = "words";
const LONGEST_WORD_BYTES: usize = 64;

/// How questions are framed. They say nothing of what is asked for, and a small index has too few texts to learn that.
const FRAMING: &str = "a about am an and any are as at be been but by can could did do does for from had has have hello hi \
    how i if im in into is it its m me my of on or our please s should so some t that the their them then there these they \
    this those to us ve was we were what when where which who why will with would you your";

pub(super) fn analyser() -> TextAnalyzer {
    TextAnalyzer::builder(SimpleTokenizer::default())
        .filter(RemoveLongFilter::limit(LONGEST_WORD_BYTES))
        .filter(LowerCaser)
        .filter(AsciiFoldingFilter)
        .filter(StopWordFilter::remove(
            FRAMING.split(' ').map(str::to_owned),
        ))
        .filter(Stemmer::new(Language::English))
        .build()
}

/// The words of a text's first thousand bytes, as an index has them.
pub(crate) fn stems(text: &str) -> Vec<String> {
    static ANALYSER: LazyLock<TextAnalyzer> = LazyLock::new(analyser);
    let mut stems = Vec::new();
    let text = apart(&text[..text.floor_char_boundary(1000)]);
    ANALYSER
        .clone()
        .token_stream(&text)
        .process(&mut |token| stems.push(token.text.clone()));
    stems
}

/// `orderTotal` is found as itself and as `order` and `total`. Scripts without spaces are matched by character.
pub(super) fn spaced(text: &str) -> String {
    let is_joined = |word: &&str| {
        word.chars().skip(1).any(char::is_uppercase) && word.chars().any(char::is_lowercase)
    };
    let mut spaced = apart(text);
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(is_joined) {
        spaced.extend([" ", word]);
    }
    spaced
}

pub(super) fn apart(text: &str) -> String {
    let mut apart = String::with_capacity(text.len());
    let mut last = ' ';
    let mut rest = text.chars().peekable();
    while let Some(c) = rest.next() {
        let ends_acronym = last.is_uppercase()
            && rest
                .peek()
                .is_some_and(|next| next.is_lowercase() && *next != 's');
        if (c.is_uppercase() && (last.is_lowercase() || ends_acronym))
            || is_unspaced(c)
            || is_unspaced(last)
        {
            apart.push(' ');
        }
        apart.push(c);
        last = c;
    }
    apart
}

/// Kana and the Han characters.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// Another release of Rust may give another digest, which only has the entry indexed again.
pub(super) fn digest(entry: &Entry) -> String {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    format!(
        "{:x}",
        BuildHasherDefault::<DefaultHasher>::default().hash_one((
            &entry.title,
            &entry.text,
            &entry.labels
        ))
    )
}
