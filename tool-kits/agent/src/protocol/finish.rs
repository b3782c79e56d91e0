//! Reads the reason that a turn ended for. Servers spell their reasons as they like, and add new ones.

use crate::Finish;

const CUT_OFF: [&str; 8] = [
    "length",
    "maxtoken",
    "maxoutput",
    "tokenlimit",
    "context",
    "truncat",
    "incomplete",
    "continuation",
];
const REFUSED: [&str; 13] = [
    "filter",
    "safety",
    "refus",
    "sensitive",
    "block",
    "guardrail",
    "recitation",
    "prohibit",
    "moderat",
    "policy",
    "spii",
    "language",
    "armor",
];
const GARBLED: [&str; 9] = [
    "error",
    "fail",
    "abort",
    "cancel",
    "timeout",
    "insufficient",
    "malformed",
    "unexpected",
    "toomany",
];

/// A turn is complete unless its reason says otherwise.
pub(crate) fn from_reason(reason: &str) -> Finish {
    let mut letters = reason.to_ascii_lowercase();
    letters.retain(|c| c.is_ascii_alphabetic());
    let has_any = |words: &[&str]| words.iter().any(|word| letters.contains(word));
    if has_any(&REFUSED) {
        Finish::Refused
    } else if has_any(&CUT_OFF) {
        Finish::CutOff
    } else if has_any(&GARBLED) {
        Finish::Garbled
    } else {
        Finish::Complete
    }
}
