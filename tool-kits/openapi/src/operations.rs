//! The chosen operations as tools.

use std::collections::BTreeSet;
use std::sync::Arc;

use http::header::COOKIE;
use http::{HeaderMap, HeaderName, Method};
use toolwright::{Registry, Schema, Secrets, Tool};
use toolwright_common::names;
use url::{Position, Url};

use crate::choice::{Pattern, no_such_operation};
use crate::credentials::{Proof, sensitive};
use crate::description::operation::Operation;
use crate::description::schema::{Converter, shortened};
use crate::description::security::{Place, Requirement, Scheme};
use crate::description::signature::{self, Signature};
use crate::send::{Connection, Endpoint};
use crate::{Credential, Error, OpenApi};

/// Past this many, a model finds them by search.
const MOST_DECLARED: usize = 40;
const MOST_TOOLS: usize = 20_000;
const MOST_PURPOSE_BYTES: usize = 1000;
/// For the definitions in one tool's schema. With many tools each has less, so that all have half of `MOST_SCHEMA_BYTES`.
const MOST_DEFINITION_BYTES: usize = 48 << 10;
const MOST_SCHEMA_BYTES: usize = 64 << 20;
const MOST_BYTES_OF_ONE_SCHEMA: usize = 1 << 20;

/// The tools of an [`OpenApi`]. Past 40, each is [deferred](Tool::deferred), and needs the search that [`attach`](Self::attach) adds.
#[derive(Clone, Debug)]
#[must_use]
pub struct Operations {
    tools: Vec<Tool>,
    problems: Vec<String>,
}

struct Maker<'a> {
    api: &'a OpenApi,
    schemes: Vec<(&'a str, Scheme)>,
    connection: Arc<Connection>,
    fields: Vec<(Pattern, &'a Vec<String>)>,
    converter: Converter<'a>,
    definition_bytes: usize,
    schema_bytes: usize,
}

impl Operations {
    pub(crate) fn of(api: &OpenApi, prefix: &str) -> Result<Self, Error> {
        let (all, mut problems) = api.description.operations();
        // Names are given among all, so that they do not depend on the choice.
        let names = names::portable(prefix, all.iter().map(|operation| operation.id.as_str()));
        let chosen = choose(api, &all, names)?;
        let mut maker = Maker::new(api, &all, chosen.len())?;
        let is_searched = chosen.len() > MOST_DECLARED;
        let mut tools = Vec::new();
        for (operation, name) in chosen {
            let base = maker.base(operation)?;
            match maker.tool(operation, name, base) {
                Ok(tool) => tools.push(if is_searched { tool.deferred() } else { tool }),
                Err(cause) => problems.push(format!(
                    "the operation `{:.200}` is left out: {cause}",
                    operation.id
                )),
            }
            if maker.schema_bytes > MOST_SCHEMA_BYTES {
                return Err(Error::description(format!(
                    "the operations' schemas are over {} MiB together; include fewer",
                    MOST_SCHEMA_BYTES >> 20
                )));
            }
        }
        let dangling = BTreeSet::from_iter(maker.converter.dangling);
        problems.extend(
            dangling
                .iter()
                .map(|cause| format!("a schema takes any value, because {cause}")),
        );
        if tools.is_empty()
            && api.included.is_none()
            && all.iter().all(|operation| !operation.only_reads())
        {
            problems.push(
                "no operation only reads, so there are no tools; choose some with `include`"
                    .to_owned(),
            );
        }
        Ok(Self { tools, problems })
    }

    /// Each operation that is left out, by name, and each reference that leads nowhere.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    /// The tools.
    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// Adds the tools and, if they are deferred and the builder has none yet, `search_tools`. Its other tools stay declared.
    #[cfg(feature = "search")]
    pub fn attach(self, builder: toolwright::RegistryBuilder) -> toolwright::RegistryBuilder {
        let is_searched = self.tools.iter().any(|tool| tool.spec().is_deferred());
        if !is_searched || builder.specs().any(|spec| spec.name() == "search_tools") {
            return builder.tools(self);
        }
        builder.group(|own| toolwright_lookup::ToolSearch::new().attach(own.tools(self)))
    }
}

impl IntoIterator for Operations {
    type Item = Tool;
    type IntoIter = std::vec::IntoIter<Tool>;

    fn into_iter(self) -> Self::IntoIter {
        self.tools.into_iter()
    }
}

fn choose<'a, 'b>(
    api: &OpenApi,
    all: &'b [Operation<'a>],
    names: Vec<String>,
) -> Result<Vec<(&'b Operation<'a>, String)>, Error> {
    let checked = |texts: &Vec<String>| {
        texts
            .iter()
            .map(|text| Pattern::checked(text, all))
            .collect::<Result<Vec<_>, _>>()
    };
    let included = api.included.as_ref().map(checked).transpose()?;
    let excluded = checked(&api.excluded)?;
    if let Some((id, _)) = api
        .names
        .iter()
        .chain(&api.purposes)
        .find(|(id, _)| !all.iter().any(|operation| operation.id == *id))
    {
        return Err(no_such_operation(id, all));
    }
    let is_chosen = |operation: &Operation<'_>| {
        let is_among =
            |patterns: &Vec<Pattern>| patterns.iter().any(|pattern| pattern.matches(operation));
        included.as_ref().map_or(operation.only_reads(), is_among) && !is_among(&excluded)
    };
    let chosen: Vec<_> = all
        .iter()
        .zip(names)
        .filter(|(operation, _)| is_chosen(operation))
        .collect();
    if chosen.len() > MOST_TOOLS {
        return Err(Error::description(format!(
            "more than {MOST_TOOLS} operations are chosen; include fewer"
        )));
    }
    Ok(chosen)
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

impl<'a> Maker<'a> {
    fn new(api: &'a OpenApi, all: &[Operation<'_>], count: usize) -> Result<Self, Error> {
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
        let fields = api
            .fields
            .iter()
            .map(|(pattern, fields)| Ok((Pattern::checked(pattern, all)?, fields)));
        Ok(Self {
            api,
            connection: Arc::new(connection(api, &schemes)?),
            schemes,
            fields: fields.collect::<Result<_, Error>>()?,
            converter: Converter::new(&api.description),
            definition_bytes: MOST_DEFINITION_BYTES.min(MOST_SCHEMA_BYTES / 2 / count.max(1)),
            schema_bytes: 0,
        })
    }

    fn base(&self, operation: &Operation<'_>) -> Result<Url, Error> {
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

    fn tool(&mut self, operation: &Operation<'a>, name: String, base: Url) -> Result<Tool, String> {
        let api = self.api;
        let is_set_by_host = |place, name: &str| {
            let is_key = |(_, scheme): &(&str, Scheme)| matches!(scheme, Scheme::Key { place: own, name: own_name } if *own == place && own_name.eq_ignore_ascii_case(name));
            self.schemes.iter().any(is_key)
                || (place == Place::Header && self.connection.headers.contains_key(name))
        };
        let Signature { plan, schema } = signature::of(
            operation,
            &api.description,
            &mut self.converter,
            is_set_by_host,
        )?;
        let mut schema = schema.to_string();
        if let Some(definitions) = self.converter.definitions(self.definition_bytes) {
            schema.insert_str(schema.len() - 1, &format!(",\"$defs\":{definitions}"));
        }
        if schema.len() > MOST_BYTES_OF_ONE_SCHEMA {
            return Err("its schema is over 1 MiB".to_owned());
        }
        self.schema_bytes += schema.len();
        let schema: Schema = schema
            .parse()
            .map_err(|cause| format!("its schema cannot be read: {cause}"))?;
        let fields = self
            .fields
            .iter()
            .rfind(|(pattern, _)| pattern.matches(operation));
        let endpoint = Arc::new(Endpoint {
            connection: self.connection.clone(),
            proofs: self.proofs(operation, &base)?,
            base,
            plan,
            gives_only_json: operation.gives_only_json(&api.description),
            fields: fields
                .map(|(_, fields)| fields.to_vec())
                .unwrap_or_default(),
        });
        let own = |settings: &[(String, String)]| {
            settings
                .iter()
                .rfind(|(id, _)| *id == operation.id)
                .map(|(_, text)| text.clone())
        };
        let purpose = own(&api.purposes).unwrap_or_else(|| purpose_of(operation));
        let tool = Tool::from_schema(
            own(&api.names).unwrap_or(name),
            purpose,
            schema,
            move |arguments, call| {
                let endpoint = endpoint.clone();
                async move { endpoint.call(&arguments, &call).await }
            },
        );
        let tool = with_hints(tool, operation).with_open_world(!api.transport.is_in_process());
        let built = Registry::builder().tool(tool.clone()).build();
        built.map(|_| tool).map_err(|error| {
            error
                .to_string()
                .split_once("cannot be used: ")
                .map_or(error.to_string(), |(_, cause)| cause.to_owned())
        })
    }

    /// For the requirement that the credentials meet best. Descriptions often list together schemes of which one is enough, or
    /// misspell them, so a scheme alone comes next. With a credential for each caller, no call is made as anyone else.
    fn proofs(&self, operation: &Operation<'a>, base: &Url) -> Result<Vec<Proof>, String> {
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

fn purpose_of(operation: &Operation<'_>) -> String {
    let said = |key| {
        operation
            .own
            .text(key)
            .or(operation.shared.text(key))
            .map(str::trim)
    };
    let text = match (said("summary"), said("description")) {
        (Some(summary), Some(more)) if !more.starts_with(summary) => {
            format!("{}. {more}", summary.trim_end_matches('.'))
        }
        (summary, more) => more.or(summary).map_or_else(
            || format!("{} {}", operation.method, operation.path),
            str::to_owned,
        ),
    };
    let mark = if operation.own.is("deprecated") {
        "Deprecated. "
    } else {
        ""
    };
    format!("{mark}{}", shortened(&text, MOST_PURPOSE_BYTES))
}

fn with_hints(mut tool: Tool, operation: &Operation<'_>) -> Tool {
    tool = tool
        .with_source(format!(
            "the API's {} {:.500}",
            operation.method, operation.path
        ))
        .with_tag("openapi");
    for tag in operation.tags().take(16) {
        tool = tool.with_tag(shortened(tag, 100));
    }
    if let Some(summary) = operation
        .own
        .text("summary")
        .filter(|summary| summary.len() <= 120)
    {
        tool = tool.with_title(summary.trim());
    }
    match operation.method {
        _ if operation.only_reads() => tool.read_only(),
        Method::PUT | Method::DELETE => tool.idempotent(),
        _ => tool,
    }
}
