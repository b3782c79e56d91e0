//! The parts of a request that may be secret, for masking what a server says about it.

/// The password of a URL, and each value in its query.
pub fn in_url(url: &str) -> impl Iterator<Item = &str> {
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let authority = address.split('/').nth(2).unwrap_or_default();
    let user = authority.rsplit_once('@').map(|(user, _)| user);
    // A token is often given as a user's name, with no password.
    let password = user.map(|user| user.split_once(':').map_or(user, |(_, password)| password));
    let values = query
        .split('&')
        .map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
    password
        .into_iter()
        .chain(values)
        .filter(|part| !part.is_empty())
}

/// A header's value without its scheme, such as `Bearer`.
pub fn in_header(value: &str) -> &str {
    value.split_whitespace().next_back().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_gives_its_password_and_the_values_of_its_query() {
        for (url, want) in [
            ("https://example.test/v1", &[][..]),
            (
                "https://me:p@ss@example.test/a@b?key=k=1&bare",
                &["p@ss", "k=1", "bare"],
            ),
            ("http://token@example.test", &["token"]),
        ] {
            assert_eq!(in_url(url).collect::<Vec<_>>(), want, "{url}");
        }
    }
}
