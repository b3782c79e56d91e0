//! Finds credentials in an error's text by their form, since nobody has told us their values.

use std::ops::Range;

use crate::outcome::secrets::MASK;

/// A name that ends in one of these, in any style, has a secret value.
const SECRET_ENDINGS: [&str; 15] = [
    "password",
    "passwd",
    "pwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "accountkey",
    "signature",
    "credential",
    "credentials",
    "authorization",
];
/// In a URL's query, so has a name that ends in `key`, or is one of these.
const SECRET_IN_QUERY: [&str; 6] = ["sig", "auth", "code", "jwt", "pass", "appid"];
/// Words that follow `Bearer` in prose, or in a challenge.
const NOT_TOKENS: [&str; 10] = [
    "token",
    "tokens",
    "auth",
    "authentication",
    "authorization",
    "scheme",
    "header",
    "prefix",
    "realm",
    "error",
];
const SCHEMES: [&str; 4] = ["basic ", "bearer ", "token ", "digest "];
const LONGEST_NAME: usize = 64;

/// Masks the password of each URL, the values of names such as `api_key` and `password`, and bearer tokens.
pub(crate) fn mask_credentials(text: &mut String) {
    let mut secrets = url_passwords(text);
    secrets.extend(named_values(text));
    secrets.extend(bearer_tokens(text));
    secrets.retain(|secret| !secret.is_empty());
    if secrets.is_empty() {
        return;
    }
    secrets.sort_by_key(|secret| secret.start);
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for secret in secrets {
        if secret.start >= copied {
            masked.push_str(&text[copied..secret.start]);
            masked.push_str(MASK);
        }
        copied = copied.max(secret.end);
    }
    *text = masked + &text[copied..];
}

fn until(text: &str, is_end: impl Fn(char) -> bool) -> &str {
    &text[..text.find(is_end).unwrap_or(text.len())]
}

fn looks_generated(word: &str) -> bool {
    word.len() >= 20 || (word.len() >= 8 && word.contains(|c: char| c.is_ascii_digit()))
}

fn url_passwords(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    let mut start = 0;
    for piece in text.split("://") {
        if start > 0 {
            let password = url_password(until(piece, |c| c.is_whitespace() || c == '"'));
            secrets.extend(password.map(|range| start + range.start..start + range.end));
        }
        start += piece.len() + "://".len();
    }
    secrets
}

/// `url` is what follows the scheme.
fn url_password(url: &str) -> Option<Range<usize>> {
    let authority = until(url, |c| "/?#".contains(c));
    let Some(end) = authority.rfind('@') else {
        // A password with a `/` that nobody escaped is often the very cause of the error.
        let (user, rest) = authority
            .split_once(':')
            .filter(|(user, _)| !user.starts_with('['))?;
        let port = until(rest, |c| ",;)'>".contains(c));
        let is_port = !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit());
        return Some(user.len() + 1..url.rfind('@').filter(|_| !is_port)?);
    };
    match authority[..end].find(':') {
        Some(colon) => Some(colon + 1..end),
        // A token is often given as the user's name.
        None => looks_generated(&authority[..end]).then_some(0..end),
    }
}

fn named_values(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    let mut examined = 0;
    for (at, separator) in text.match_indices(['=', ':']) {
        if at < examined {
            continue;
        }
        let Some(name) = Name::before(&text[..at]).filter(Name::is_secret) else {
            continue;
        };
        let after = &text[at + 1..];
        let after = if name.is_in_query {
            after
        } else {
            after.trim_start_matches(' ')
        };
        let (rest, value, is_secret) = value_of(
            &name,
            separator,
            after.strip_prefix("Some(").unwrap_or(after),
        );
        let start = text.len() - rest.len();
        if is_secret {
            examined = start + value.len();
            secrets.push(start..examined);
        }
    }
    secrets
}

/// The text from the value's start, the value, and whether it is a secret rather than prose.
fn value_of<'a>(name: &Name, separator: &str, text: &'a str) -> (&'a str, &'a str, bool) {
    if let Some(quote) = ["\\\"", "\"", "'"]
        .into_iter()
        .find(|quote| text.starts_with(quote))
    {
        let rest = &text[quote.len()..];
        let is_escaped = |at: usize| quote.len() == 1 && rest[..at].ends_with('\\');
        let end = rest
            .match_indices(quote)
            .map(|(at, _)| at)
            .find(|&at| !is_escaped(at));
        // A parser's `unexpected token: "x"` is prose.
        let is_prose = name.folded == "token" && separator == ":" && !name.is_quoted;
        let value = &rest[..end.unwrap_or(rest.len())];
        return (rest, value, !is_prose || looks_generated(value));
    }
    let scheme = SCHEMES.iter().find(|scheme| {
        text.get(..scheme.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    });
    let scheme = scheme.filter(|_| name.folded.ends_with("authorization"));
    let rest = &text[scheme.map_or(0, |scheme| scheme.len())..];
    let value = until(rest, |c| {
        c.is_whitespace() || "\";".contains(c) || (name.is_in_query && "&)'>".contains(c))
    });
    (
        rest,
        value,
        separator == "=" || scheme.is_some() || name.is_header || looks_generated(value),
    )
}

struct Name {
    /// Its letters and digits, in lower case.
    folded: String,
    is_quoted: bool,
    is_in_query: bool,
    is_header: bool,
}

impl Name {
    fn before(text: &str) -> Option<Self> {
        let unquoted = text.trim_end_matches(['"', '\'', '\\']);
        let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
        let length = unquoted
            .bytes()
            .rev()
            .take(LONGEST_NAME)
            .take_while(is_in_name)
            .count();
        let (before, name) = unquoted.split_at(unquoted.len() - length);
        (length > 0).then(|| Self {
            folded: name
                .chars()
                .filter(char::is_ascii_alphanumeric)
                .map(|c| c.to_ascii_lowercase())
                .collect(),
            is_quoted: unquoted.len() < text.len(),
            is_in_query: before.ends_with(['?', '&']) || before.ends_with("&amp;"),
            is_header: name.starts_with("x-") || name.starts_with("X-"),
        })
    }

    fn is_secret(&self) -> bool {
        let name = self.folded.as_str();
        SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
            || (self.is_in_query && (name.ends_with("key") || SECRET_IN_QUERY.contains(&name)))
    }
}

fn bearer_tokens(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    for spelling in ["Bearer ", "bearer ", "BEARER "] {
        for (at, _) in text.match_indices(spelling) {
            let start = at + spelling.len();
            let token = until(&text[start..], |c| {
                !c.is_ascii_alphanumeric() && !"-._~+/=|:".contains(c)
            })
            .trim_end_matches(['.', ':']);
            let word = until(token, |c| c == '=').to_ascii_lowercase();
            let is_scheme =
                spelling != "bearer " && token.len() >= 4 && !NOT_TOKENS.contains(&word.as_str());
            if is_scheme || looks_generated(token) {
                secrets.push(start..start + token.len());
            }
        }
    }
    secrets
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn masked(text: &str) -> String {
        let mut text = text.to_owned();
        super::mask_credentials(&mut text);
        text
    }

    #[test]
    fn credentials_are_masked_in_their_usual_forms() {
        for form in [
            "smtp://mailer:§@mail.invalid refused",
            "redis://:§@cache.invalid:6379/0",
            "error for url (https://api.invalid/v1?q=tea&api_key=§&page=2)",
            "GET /search?key=§ gave 403",
            "https://blob.invalid/a?sv=1&sig=§",
            "https://s3.invalid/a?X-Amz-Signature=§",
            "host=db password=§ dbname=shop",
            "Server=db;Pwd=§;Database=shop",
            "password='§' is wrong",
            "sent Bearer §.",
            "Authorization: Basic §",
            "authorization: bearer §",
            "x-api-key: §",
            r#"{"clientSecret": "§", "id": 7}"#,
            r#"body: "{\"access_token\":\"§\"}""#,
            r#"Url { username: "app", password: Some("§"), port: None }"#,
        ] {
            for secret in ["swordfish", "sk-9fA_2x.Q"] {
                assert_eq!(
                    masked(&form.replace('§', secret)),
                    form.replace('§', "****")
                );
            }
        }
        assert_eq!(
            masked("postgres://app:a/b#c@db.invalid/shop"),
            "postgres://app:****@db.invalid/shop"
        );
        assert_eq!(
            masked("postgres://app:a@b@db.invalid/shop"),
            "postgres://app:****@db.invalid/shop"
        );
        assert_eq!(
            masked("https://ghp_16C7e42F292c69@git.invalid/a"),
            "https://****@git.invalid/a"
        );
    }

    #[test]
    fn prose_and_plain_urls_are_left_alone() {
        for text in [
            "the Bearer token is missing",
            "send a bearer token",
            r#"Bearer realm="shop""#,
            "password: too short",
            "`api_key`: missing; expected a string",
            r##"unrecognized token: "#""##,
            "duplicate key=7",
            "https://social.invalid:8443/@tea?page=2",
            "http://[::1]:80/@tea",
            "ssh://git@git.invalid/a",
            "authorization: denied",
        ] {
            assert_eq!(masked(text), text);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_text_around_a_credential_uncovers_it(
            before in "(://|token=|Bearer |password:|[a:@/?&=é\\\\ ]){0,12}",
            after in "(://|token=|Bearer |[a:@/?&=é\"'\\\\ ]){0,12}",
        ) {
            for form in ["db://app:swordfish@host", "/a?token=swordfish", "Bearer swordfish"] {
                let text = format!("{before} x {form} {after}");
                prop_assert!(!masked(&text).contains("swordfish"));
            }
        }
    }
}
