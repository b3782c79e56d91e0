//! `[openapi.NAME]`.

use std::collections::BTreeMap;
use std::path::Path;

use toml::Spanned;
use toolwright::{RegistryBuilder, Tool};
use toolwright_openapi::{Credential, OpenApi, Operations};

use super::Load;
use crate::Config;
use crate::config::keys::Api;
use crate::error::{ErrorKind, Result};
use crate::scan::Stamp;

#[derive(Clone, Default)]
pub(super) struct Apis(BTreeMap<String, Loaded>);

#[derive(Clone)]
struct Loaded {
    entry: Api,
    stamp: Option<Stamp>,
    prefix: String,
    operations: std::result::Result<Operations, toolwright_openapi::Error>,
}

impl Apis {
    /// A description that cannot be read is a problem. A setting that does not fit it is an error, as a misspelt policy is.
    pub(super) async fn update(&mut self, load: &mut Load<'_>) -> Result<()> {
        let config = load.config;
        let mut earlier = std::mem::take(&mut self.0);
        for (name, entry) in &config.keys.openapi {
            let stamp = entry
                .file()
                .and_then(|file| load.scan.apis.get(Path::new(file)))
                .copied();
            let last_good = earlier
                .remove(name.get_ref())
                .filter(|known| known.entry == *entry && known.operations.is_ok());
            let loaded = match last_good.clone().filter(|known| known.stamp == stamp) {
                Some(known) => known,
                None => {
                    load.context
                        .events
                        .working(format!("reading the description of {name}"), None);
                    let prefix = entry.prefix.clone().unwrap_or_else(|| format!("{name}_"));
                    let operations = match read(config, name, entry).await? {
                        Ok(api) => {
                            let api = with_credentials(
                                with_settings(api, config, entry)?,
                                config,
                                name,
                                entry,
                            )?;
                            let prefix = prefix.clone();
                            crate::error::blocking(move || Ok(api.operations(&prefix))).await?
                        }
                        Err(cause) => Err(cause),
                    };
                    Loaded {
                        entry: entry.clone(),
                        stamp,
                        prefix,
                        operations,
                    }
                }
            };
            match &loaded.operations {
                Ok(operations) => load.problems.extend(
                    operations
                        .problems()
                        .iter()
                        .map(|problem| config.error(name.span(), problem)),
                ),
                Err(cause) if cause.kind() == toolwright_openapi::ErrorKind::Settings => {
                    return Err(config.error(name.span(), cause));
                }
                Err(cause) => {
                    load.problems
                        .push(config.error_of(name.span(), ErrorKind::File, cause.clone()))
                }
            }
            // A description that is half written takes no tools away.
            let served = last_good
                .filter(|_| loaded.operations.is_err())
                .unwrap_or(loaded);
            self.0.insert(name.to_string(), served);
        }
        Ok(())
    }

    fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.0
            .values()
            .flat_map(|loaded| &loaded.operations)
            .flat_map(Operations::tools)
    }

    pub(super) fn needs_search(&self) -> bool {
        self.tools().any(|tool| tool.spec().is_deferred())
    }

    pub(super) fn attach(&self, builder: RegistryBuilder) -> RegistryBuilder {
        builder.tools(self.tools().cloned())
    }

    pub(super) fn absent_tools(&self) -> impl Iterator<Item = String> {
        self.0
            .values()
            .filter(|loaded| loaded.operations.is_err())
            .map(|loaded| format!("{}*", loaded.prefix))
    }

    pub(super) fn tool_count(&self) -> usize {
        self.tools().count()
    }
}

async fn read(
    config: &Config,
    name: &Spanned<String>,
    entry: &Api,
) -> Result<std::result::Result<OpenApi, toolwright_openapi::Error>> {
    let spec = entry
        .spec
        .as_ref()
        .ok_or_else(|| config.error(name.span(), "give the description's file or URL as `spec`"))?;
    match entry.file().map(|file| config.path(file)) {
        Some(path) => crate::error::blocking(move || Ok(OpenApi::from_file(path))).await,
        None => Ok(OpenApi::from_url(spec.get_ref()).await),
    }
}

fn with_settings(mut api: OpenApi, config: &Config, entry: &Api) -> Result<OpenApi> {
    if let Some(url) = &entry.base_url {
        api = api.with_base_url(config.value(url)?);
    }
    if let Some(patterns) = &entry.include {
        api = api.include(patterns);
    }
    if let Some(size) = &entry.reply_bytes {
        api = api.with_reply_bytes(size.0.try_into().unwrap_or(usize::MAX));
    }
    for (header, value) in &entry.headers {
        api = api.with_header(header, config.value(value)?);
    }
    for (operation, name) in &entry.names {
        api = api.with_name(operation, name);
    }
    for (operation, purpose) in &entry.purposes {
        api = api.with_purpose(operation, purpose);
    }
    for (pattern, fields) in &entry.fields {
        api = api.with_fields(pattern, fields);
    }
    Ok(api.exclude(&entry.exclude))
}

fn with_credentials(
    mut api: OpenApi,
    config: &Config,
    name: &Spanned<String>,
    entry: &Api,
) -> Result<OpenApi> {
    let unpaired =
        |keys| Err(config.error(name.span(), format!("give both of {keys}, or neither")));
    match (&entry.token, entry.caller_token.clone()) {
        (Some(_), Some(_)) => {
            return Err(config.error(name.span(), "give either `token` or `caller_token`"));
        }
        (Some(token), None) => api = api.with_credential(Credential::token(config.value(token)?)),
        (None, Some(key)) => {
            let mut callers = config.keys.callers.iter();
            if let Some((id, _)) = callers.find(|(_, caller)| caller.metadata.contains_key(&key)) {
                let message = format!(
                    "every tool can read a caller's metadata; in [callers.{id}], write `secrets = {{ {key} = {{ env = \"NAME\" }} }}` instead"
                );
                return Err(config.error(name.span(), message));
            }
            api = api.with_credential(Credential::of_caller(move |caller| {
                caller.secret(&key).map(str::to_owned)
            }))
        }
        (None, None) => {}
    }
    match (&entry.username, &entry.password) {
        (Some(user), Some(password)) => {
            api = api.with_credential(Credential::basic(
                config.value(user)?,
                config.value(password)?,
            ))
        }
        (None, None) => {}
        _ => return unpaired("`username` and `password`"),
    }
    match (&entry.client_id, &entry.client_secret) {
        (Some(id), Some(secret)) => {
            api = api.with_credential(Credential::client(config.value(id)?, config.value(secret)?))
        }
        (None, None) => {}
        _ => return unpaired("`client_id` and `client_secret`"),
    }
    if let Some(url) = &entry.token_url {
        api = api.with_token_url(config.value(url)?);
    }
    for (scheme, token) in &entry.tokens {
        api = api.with_credential_for(scheme, Credential::token(config.value(token)?));
    }
    Ok(api)
}
