//! HTML, as a stream of tags: no tree is built, so no depth of nesting is too much.

use html5gum::{DefaultEmitter, Token, Tokenizer};

use super::{Outline, one_line};
use crate::Error;

const UNSEEN: &str = "script style noscript template nav svg title";
const BLOCKS: &str = "address article aside blockquote dd details div dl figure footer form header hr main ol p pre section table ul";
const LINES: &str = "br caption dt li summary tr";

pub(super) fn read(bytes: &[u8], outline: &mut Outline) -> Result<(), Error> {
    let source = super::text(bytes)?;
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut unseen = 0_usize;
    let mut line = String::new();
    let mut is_preformatted = false;
    let mut heading = None;
    for token in Tokenizer::new_with_emitter(&source, emitter).flatten() {
        let (name, opens) = match token {
            Token::StartTag(tag) if !(tag.self_closing && *tag.name == b"svg") => (tag.name, true),
            Token::EndTag(tag) => (tag.name, false),
            Token::String(text) if unseen == 0 => {
                line.push_str(&String::from_utf8_lossy(&text));
                continue;
            }
            _ => continue,
        };
        let is_among = |names: &str| names.split(' ').any(|known| known.as_bytes() == *name);
        let level = if let [b'h', level @ b'1'..=b'6'] = name[..] {
            Some(level - b'0')
        } else {
            None
        };
        if is_among(UNSEEN) {
            unseen = if opens {
                unseen + 1
            } else {
                unseen.saturating_sub(1)
            };
        } else if is_among("td th") && opens && !line.trim().is_empty() {
            line.push_str(" | ");
        } else if unseen == 0 && (level.is_some() || is_among(BLOCKS) || is_among(LINES)) {
            if heading.is_some() && is_among("br") {
                line.push(' ');
                continue;
            }
            let text = std::mem::take(&mut line);
            match std::mem::replace(&mut heading, level.filter(|_| opens)) {
                Some(level) => outline.heading(level, &text)?,
                None if text.trim().is_empty() => {}
                None => outline.push(
                    &(if is_preformatted {
                        text
                    } else {
                        one_line(&text)
                    } + if is_among(LINES) { "\n" } else { "\n\n" }),
                )?,
            }
            is_preformatted = if is_among("pre") {
                opens
            } else {
                is_preformatted
            };
        }
    }
    outline.push(&one_line(&line))
}
