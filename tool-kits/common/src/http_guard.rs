//! Which requests a kit's HTTP server lets in. A stranger's site can point its name at this address, or have a
//! browser send requests here, so both `Host` and `Origin` are checked.

use hmac_sha256::Hash;
use http::header::{AUTHORIZATION, HOST, ORIGIN};
use http::uri::Authority;
use http::{HeaderMap, Request, Uri};

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

/// The names and origins that are allowed beside loopback's.
#[derive(Clone, Default)]
pub struct Guard {
    hosts: Vec<String>,
    origins: Vec<String>,
}

/// The web pages that may send requests without being listed.
#[derive(Clone, Copy)]
pub enum Pages {
    /// Those that this server serves itself.
    Own,
    /// Those on any port of this machine.
    Loopback,
}

impl Guard {
    /// A name, with or without a port. A URL's scheme and last slash are passed over.
    pub fn allow_host(&mut self, host: &str) {
        let host = host.trim().rsplit("://").next().unwrap_or_default();
        self.hosts
            .push(host.trim_end_matches('/').to_ascii_lowercase());
    }

    /// Such as `https://app.example.com`. The port `*` is any.
    pub fn allow_origin(&mut self, origin: &str) {
        self.origins
            .push(with_port(origin.trim().trim_end_matches('/')));
    }

    /// Whether the request is for one of this server's names.
    pub fn allows_host<B>(&self, request: &Request<B>) -> bool {
        let Some(host) = host(request) else {
            return false;
        };
        let forms = [
            host.as_str(),
            host.host(),
            host.host().trim_matches(['[', ']']),
        ];
        let mut names = self.hosts.iter().map(String::as_str).chain(LOOPBACK);
        names.any(|name| forms.iter().any(|form| form.eq_ignore_ascii_case(name)))
    }

    /// Whether this `Origin` has been allowed by name.
    pub fn lists_origin(&self, origin: &http::HeaderValue) -> bool {
        origin
            .to_str()
            .is_ok_and(|origin| self.lists(&with_port(origin)))
    }

    fn lists(&self, origin_with_port: &str) -> bool {
        self.origins
            .iter()
            .any(|pattern| origin_matches(pattern, origin_with_port))
    }

    /// Whether the request comes from a program, which sends no `Origin`, or from a page that is allowed.
    pub fn allows_origin<B>(&self, request: &Request<B>, pages: Pages) -> bool {
        let headers = request.headers();
        let Some(origin) = headers.get(ORIGIN) else {
            return headers
                .get("sec-fetch-site")
                .is_none_or(|site| site == "same-origin" || site == "none");
        };
        let Ok(origin) = origin.to_str() else {
            return false;
        };
        let full = with_port(origin);
        if self.lists(&full) {
            return true;
        }
        match pages {
            Pages::Loopback => LOOPBACK
                .iter()
                .any(|name| origin_matches(&format!("http://{name}:*"), &full)),
            Pages::Own => {
                let Some(page) = Uri::try_from(origin)
                    .ok()
                    .and_then(|uri| uri.into_parts().authority)
                else {
                    return false;
                };
                // A proxy may rewrite `Host`, so an allowed name passes too, with exactly its port.
                host(request).is_some_and(|host| host == page)
                    || self.hosts.iter().any(|name| page == **name)
            }
        }
    }
}

fn host<B>(request: &Request<B>) -> Option<Authority> {
    match request.headers().get(HOST) {
        Some(host) => host.as_bytes().try_into().ok(),
        None => request.uri().authority().cloned(),
    }
}

/// In lower case, and with the scheme's usual port if it names none.
fn with_port(origin: &str) -> String {
    let origin = origin.to_ascii_lowercase();
    match origin.rsplit_once(':') {
        Some((_, port)) if port == "*" || port.parse::<u16>().is_ok() => origin,
        _ if origin.starts_with("https:") => format!("{origin}:443"),
        _ => format!("{origin}:80"),
    }
}

fn origin_matches(pattern: &str, origin: &str) -> bool {
    match pattern.strip_suffix(":*") {
        Some(site) => origin.rsplit_once(':').is_some_and(|(own, _)| own == site),
        None => pattern == origin,
    }
}

/// The token of `Authorization: Bearer TOKEN`, which is never empty.
pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let token = token.trim();
    (scheme.eq_ignore_ascii_case("bearer") && !token.is_empty()).then_some(token)
}

/// Tokens are compared by this, so that the time of a comparison says nothing about them.
pub fn token_digest(token: &str) -> [u8; 32] {
    Hash::hash(token.trim().as_bytes())
}
