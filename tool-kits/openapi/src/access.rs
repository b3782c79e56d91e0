//! Where each operation's requests go, and which credentials and headers go with them.

use std::sync::Arc;

use http::header::COOKIE;
use http::{HeaderMap, HeaderName};
use toolwright::Secrets;
use url::{Position, Url};

use crate::credentials::{Proof, sensitive};
use crate::description::operation::Operation;
use crate::description::security::{Place, Requirement, Scheme};
use crate::send::Connection;
use crate::{Credential, Error, OpenApi};

pub(crate) struct Access<'a> {
    api: &'a OpenApi,
    schemes: Vec<(&'a str, Scheme)>,
    pub(crate) connection: Arc<Connection>,
}

impl<'a> Access<'a> {
    pub(crate) fn new(api: &'a OpenApi) -> Result<Self, Error> {
        let schemes = api.description.schemes();
        for (name, credential) in &api.credentials {
            let usual = [("", credential.usual_scheme())];
            let candidates = if schemes.is_empty() {
                &usual[..]
            } else {
                &schemes
            };
            let mut candidates = candidates
                .iter()
                .filter(|(own, _)| name.as_ref().is_none_or(|name| name == own));
            if !candidates
                .any(|(_, scheme)| credential.fit(scheme, api.token_url.is_some()).is_some())
            {
                let known: Vec<_> = schemes.iter().map(|(name, _)| *name).collect();
                return Err(Error::settings(format!(
                    "a credential fits none of the description's security schemes, {known:.60?}; give another kind, or set a token URL or a header"
                )));
            }
        }
        Ok(Self {
            api,
            connection: Arc::new(connection(api, &schemes)?),
            schemes,
        })
    }

    /// Whether a credential or a fixed header has this parameter's place.
    pub(crate) fn sets(&self, place: Place, name: &str) -> bool {
        let is_key = self.schemes.iter().any(|(_, scheme)| match scheme {
            Scheme::Key {
                place: own,
                name: own_name,
            } => *own == place && own_name.eq_ignore_ascii_case(name),
            _ => false,
        });
        is_key || (place == Place::Header && self.connection.headers.contains_key(name))
    }

    pub(crate) fn base(&self, operation: &Operation<'_>) -> Result<Url, Error> {
        let description = &self.api.description;
        if let Some(url) = &self.api.base_url {
            let url = Url::parse(url)
                .ok()
                .filter(|url| matches!(url.scheme(), "http" | "https"));
            let url = url.ok_or_else(|| Error::settings("the base URL is not one; write it in full, such as `https://api.example.com/v1`"))?;
            if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
                return Err(Error::settings(
                    "the base URL may have no user, password or query; give those as a credential",
                ));
            }
            return Ok(url);
        }
        let server = operation.server(description);
        let base = match description.absolute(&server) {
            Some(url) if self.api.transport.is_in_process() => {
                Url::parse(&format!("http://localhost{}", &url[Position::BeforePath..])).ok()
            }
            None if self.api.transport.is_in_process() => Url::parse(&format!(
                "http://localhost/{}",
                server.trim_start_matches('/')
            ))
            .ok(),
            url => url,
        };
        let base = base.ok_or_else(|| {
            Error::settings(format!(
                "the description's server, `{server:.200}`, is not a full URL; set the base URL"
            ))
        })?;
        let has_secrets = !self.api.credentials.is_empty() || !self.api.headers.is_empty();
        if has_secrets && !self.is_trusted(&base) {
            return Err(Error::settings(format!(
                "the description was fetched from one host, and would send your credentials and headers to another, `{server:.200}`; \
                 if that is right, set it as the base URL"
            )));
        }
        Ok(base)
    }

    /// Whoever serves a description can change it at any time, so it may direct secrets only to its own host.
    fn is_trusted(&self, stated: &Url) -> bool {
        match &self.api.description.location {
            Some(source) if source.scheme() != "file" => {
                source.host() == stated.host() || self.api.transport.is_in_process()
            }
            _ => true,
        }
    }

    /// For the requirement that the credentials meet best. Descriptions often list together schemes of which one is enough, or
    /// misspell them, so a scheme alone comes next. With a credential for each caller, no call is made as anyone else.
    pub(crate) fn proofs(
        &self,
        operation: &Operation<'a>,
        base: &Url,
    ) -> Result<Vec<Proof>, String> {
        let credentials = || {
            self.api
                .credentials
                .iter()
                .map(|(_, credential)| credential)
        };
        let own = credentials().find(|credential| credential.is_of_caller());
        if self.schemes.is_empty() {
            return Ok(Vec::from_iter(own.or(credentials().next()).map(
                |credential| self.proof(credential, &credential.usual_scheme(), &[], base),
            )));
        }
        let stated = operation.requirements(&self.api.description);
        if stated
            .as_ref()
            .is_some_and(|stated| stated.iter().all(Vec::is_empty))
        {
            return Ok(Vec::new());
        }
        let stated = stated.unwrap_or_default();
        let named: Vec<_> = stated
            .iter()
            .flatten()
            .filter(|(name, _)| self.schemes.iter().any(|(own, _)| own == name))
            .map(|scheme| vec![scheme.clone()])
            .collect();
        let each_alone = if named.is_empty() {
            self.schemes
                .iter()
                .map(|(name, _)| vec![(*name, Vec::new())])
                .collect()
        } else {
            named
        };
        let best = |requirements: &[Requirement<'_>]| {
            let met = requirements
                .iter()
                .filter(|requirement| !requirement.is_empty())
                .filter_map(|requirement| self.meet(requirement, base));
            let for_caller = met.filter(|(_, proofs)| {
                own.is_none() || proofs.iter().any(|proof| proof.credential.is_of_caller())
            });
            for_caller
                .min_by_key(|(misfit, _)| *misfit)
                .map(|(_, proofs)| proofs)
        };
        match best(&stated).or_else(|| best(&each_alone)) {
            None if own.is_some() => {
                Err("none of its security schemes takes the caller's own credential".to_owned())
            }
            proofs => Ok(proofs.unwrap_or_default()),
        }
    }

    /// With how badly the credentials fit. One that was given for a scheme by name comes first, and none is used twice.
    fn meet(&self, requirement: &Requirement<'_>, base: &Url) -> Option<(u8, Vec<Proof>)> {
        let mut unused: Vec<_> = self.api.credentials.iter().collect();
        let mut worst = 0;
        let mut proofs = Vec::new();
        for (name, scopes) in requirement {
            let (_, scheme) = self.schemes.iter().find(|(own, _)| own == name)?;
            let misfit = |(given_for, credential): &(Option<String>, Credential)| {
                let misfit = credential.fit(scheme, self.api.token_url.is_some())?;
                match given_for {
                    Some(own) => (own == name).then_some(0),
                    None => Some(1 + misfit),
                }
            };
            let (misfit, position) = unused
                .iter()
                .enumerate()
                .filter_map(|(position, given)| Some((misfit(given)?, position)))
                .min()?;
            worst = worst.max(misfit);
            proofs.push(self.proof(&unused.remove(position).1, scheme, scopes, base));
        }
        Some((worst, proofs))
    }

    fn proof(
        &self,
        credential: &Credential,
        scheme: &Scheme,
        scopes: &[&str],
        base: &Url,
    ) -> Proof {
        let stated = match scheme {
            Scheme::Token { token_url, .. } => token_url.as_ref(),
            _ => None,
        };
        let token_url = match &self.api.token_url {
            Some(own) => base.join(own).ok(),
            None => stated
                .and_then(|url| base.join(url).ok())
                .filter(|url| url.host() == base.host() || self.is_trusted(url)),
        };
        Proof {
            credential: credential.clone(),
            scheme: scheme.clone(),
            token_url,
            scopes: scopes.join(" "),
        }
    }
}

fn connection(api: &OpenApi, schemes: &[(&str, Scheme)]) -> Result<Connection, Error> {
    let mut headers = HeaderMap::new();
    let mut secrets = Secrets::new();
    for (name, value) in &api.headers {
        let (Ok(header), Ok(sent)) = (HeaderName::try_from(name), sensitive(value)) else {
            return Err(Error::settings(format!(
                "the header {name:?} cannot be sent; look for a line break or a stray space in it"
            )));
        };
        // Masking a version or a language would change the replies that have it.
        if [
            "auth", "cookie", "key", "pass", "secret", "session", "sign", "token",
        ]
        .iter()
        .any(|word| header.as_str().contains(word))
        {
            secrets.add(value);
            secrets.add(value.rsplit(' ').next().unwrap_or_default());
            let cookies = value
                .split(';')
                .filter_map(|cookie| cookie.split_once('='))
                .map(|(_, value)| value.trim());
            cookies
                .filter(|value| header == COOKIE && value.len() >= 8)
                .for_each(|value| secrets.add(value));
        }
        headers.insert(header, sent);
    }
    let reserved = schemes.iter().filter_map(|(_, scheme)| match scheme {
        Scheme::Key {
            place: Place::Query | Place::Cookie,
            name,
        } => Some(name.clone()),
        _ => None,
    });
    Ok(Connection {
        transport: api.transport.clone(),
        headers,
        reply_bytes: api.reply_bytes,
        reserved: reserved.collect(),
        secrets,
    })
}
