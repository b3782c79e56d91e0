//! Wording that the messages for a model share.

use std::borrow::Cow;

/// Longer than any name that a provider accepts.
const LONGEST_QUOTE: usize = 80;
const MOST_LISTED: usize = 40;

/// Shortens a model's own text for quoting back to it.
pub fn clip(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// "a, b or c", with `last` before the last item. A long list is cut, and says by how much.
pub(crate) fn list(items: impl IntoIterator<Item = String>, last: &str) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(MOST_LISTED).collect();
    let tail = match items.count() {
        0 => shown.pop().unwrap_or_default(),
        more => format!("{more} more"),
    };
    if shown.is_empty() {
        tail
    } else {
        format!("{} {last} {tail}", shown.join(", "))
    }
}

/// "`a`, `b` or `c`", with `last` before the last name.
pub fn names<'a>(names: impl IntoIterator<Item = &'a str>, last: &str) -> String {
    list(names.into_iter().map(|name| format!("`{name}`")), last)
}

/// Up to `most` of the `known` names that `given` may be a slip for, nearest first, for an error to suggest.
pub fn nearest<'a>(
    given: &str,
    known: impl IntoIterator<Item = &'a str>,
    most: usize,
) -> Vec<&'a str> {
    let given = fold(&clip(given));
    let likeness = |name: &str| {
        let name = fold(name);
        let within =
            name.len().min(given.len()) >= 3 && (name.contains(&given) || given.contains(&name));
        strsim::normalized_damerau_levenshtein(&given, &name) + if within { 0.5 } else { 0.0 }
    };
    let mut near: Vec<_> = known
        .into_iter()
        .map(|name| (likeness(name), name))
        .collect();
    near.retain(|(likeness, _)| *likeness >= 0.5);
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    near.into_iter().take(most).map(|(_, name)| name).collect()
}

/// What is wrong with a tool's name, unless every provider takes it.
pub fn name_flaw(name: &str) -> Option<&'static str> {
    let is_portable = name.len() <= 64
        && name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-');
    (!is_portable)
        .then_some("providers would refuse its name; use a letter or `_`, then letters, digits, `_` or `-`, 64 at most")
}

/// Whether every provider takes it as the name of a parameter.
pub(crate) fn is_plain_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && !name.starts_with(|first: char| first.is_ascii_digit())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// The name under which a parameter is declared to a provider that would refuse its own.
pub(crate) fn plain_name(name: &str) -> String {
    if is_plain_name(name) {
        return name.to_owned();
    }
    let plain: String = name
        .chars()
        .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })
        .collect();
    let letters = name.chars().filter(|c| c.is_alphanumeric()).count();
    if is_plain_name(&plain) && 2 * plain.matches(char::is_alphanumeric).count() > letters {
        return plain;
    }
    // Too little of the name is left to tell it from others, so FNV-1a does.
    let hash = name.bytes().fold(0x811c_9dc5_u32, |hash, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    });
    format!("_{plain:.48}_{hash:08x}")
}

/// What `userId`, `user_id` and `User ID` share. A mark that may carry meaning stays: `A-` is not
/// `A`, and `1-2` is not `12`.
pub(crate) fn fold(name: &str) -> String {
    let characters: Vec<char> = name.trim().chars().collect();
    let joins_words = |index: usize| match (
        index.checked_sub(1).map(|at| characters[at]),
        characters.get(index + 1),
    ) {
        (Some(before), Some(&after)) => {
            matches!(characters[index], '_' | '-' | ' ')
                && before.is_alphanumeric()
                && after.is_alphanumeric()
                && !(before.is_numeric() && after.is_numeric())
        }
        _ => false,
    };
    (0..characters.len())
        .filter(|&index| !joins_words(index))
        .flat_map(|index| characters[index].to_lowercase())
        .collect()
}
