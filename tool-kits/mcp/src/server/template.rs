//! Reads a resource's arguments from a URI, by its template.

use percent_encoding::percent_decode_str;

const MOST_URI_BYTES: usize = 8 << 10;

/// `None` if the URI does not fit. Each variable takes the least text that the template's next piece can follow.
pub(super) fn arguments(template: &str, uri: &str) -> Option<Vec<(String, String)>> {
    if uri.len() > MOST_URI_BYTES {
        return None;
    }
    let (template, in_query) = template.split_once("{?").unwrap_or((template, ""));
    let (path, query) = uri
        .split_once('?')
        .filter(|_| !in_query.is_empty())
        .unwrap_or((uri, ""));
    let mut pieces = template.split('{').peekable();
    let mut rest = path.strip_prefix(pieces.next()?)?;
    let mut arguments = Vec::new();
    while let Some(piece) = pieces.next() {
        let (name, after) = piece.split_once('}')?;
        let (text, next) = match pieces.peek() {
            Some(_) => rest.split_once(after)?,
            None => (rest.strip_suffix(after)?, ""),
        };
        let ends: &[char] = if name.starts_with('+') {
            &['?', '#']
        } else {
            &['/', '?', '#']
        };
        let value = decoded(text)?;
        if text.is_empty() || text.contains(ends) || leaves_its_folder(&value) {
            return None;
        }
        arguments.push((name.trim_start_matches('+').to_owned(), value));
        rest = next;
    }
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, text) = pair.split_once('=')?;
        if !in_query
            .trim_end_matches('}')
            .split(',')
            .any(|own| own == name)
        {
            return None;
        }
        arguments.push((
            name.to_owned(),
            decoded(text).filter(|value| !leaves_its_folder(value))?,
        ));
    }
    rest.is_empty().then_some(arguments)
}

fn decoded(text: &str) -> Option<String> {
    Some(percent_decode_str(text).decode_utf8().ok()?.into_owned())
}

/// A resource's function is likely to join its argument to a folder.
fn leaves_its_folder(value: &str) -> bool {
    value.starts_with(['/', '\\'])
        || value.contains('\0')
        || value.split(['/', '\\']).any(|segment| segment == "..")
}

#[cfg(test)]
mod tests {
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn what_is_encoded_into_a_template_is_read_back_unless_it_climbs() {
        let text = || {
            prop::collection::vec(
                prop::sample::select(vec!["a", "é", "/", "..", "?", "&", "%", " ", "{"]),
                1..5,
            )
            .prop_map(|pieces| pieces.concat())
        };
        let held =
            test_support::runner(2000).run(&(text(), text(), text()), |(team, path, page)| {
                let encoded = |text| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
                let uri = format!(
                    "docs://{}/files/{}.md?page={}",
                    encoded(&team),
                    encoded(&path).replace("%2F", "/"),
                    encoded(&page)
                );
                let read = arguments("docs://{team}/files/{+path}.md{?page,size}", &uri);
                let is_safe = ![&team, &path, &page]
                    .iter()
                    .any(|text| leaves_its_folder(text));
                let sent = [("team", team), ("path", path), ("page", page)]
                    .map(|(name, value)| (name.to_owned(), value));
                prop_assert_eq!(read, is_safe.then(|| sent.to_vec()));
                Ok(())
            });
        held.unwrap();
    }

    #[test]
    fn a_uri_must_fit_whole() {
        for uri in [
            "docs://a/b",
            "docs://",
            "docs://a?x=1",
            "docs://..",
            "docs://%2e%2e%2fkey",
            "docs://%ff",
            "other://a",
        ] {
            assert_eq!(arguments("docs://{name}{?page}", uri), None, "{uri}");
        }
        assert_eq!(arguments("docs://guide", "docs://guide/more"), None);
    }
}
