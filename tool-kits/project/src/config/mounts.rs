//! `[mcp.NAME]`.

use std::path::{Path, PathBuf};
use std::process::Command;

use toml::Spanned;
use toolwright_mcp::{OAuth, Remote};

use super::keys::{Mounted, MountedOAuth};
use super::values::Time;
use super::{Config, suggestion};
use crate::error::{Error, ErrorKind, Result};

impl Config {
    /// The server of `[mcp.NAME]`, as for [signing in](Remote::login) to it.
    ///
    /// # Errors
    ///
    /// There is no such server, its entry is invalid, or an environment variable that it names is not set.
    pub fn remote(&self, name: &str) -> Result<Remote> {
        let Some((name, entry)) = self.keys.mcp.get_key_value(name) else {
            let advice = suggestion(
                name,
                self.keys.mcp.keys().map(|known| known.get_ref().as_str()),
            );
            return Err(Error::new(
                ErrorKind::Config,
                format!("{} has no [mcp.{name}]{advice}", self.file.display()),
            ));
        };
        let mut remote = match (&entry.command, &entry.url) {
            (Some(program), None)
                if entry.token.is_none() && entry.headers.is_empty() && entry.oauth.is_none() =>
            {
                Remote::stdio(command(self, program, entry)?)
            }
            (None, Some(url)) if entry.args.is_empty() && entry.env.is_empty() => {
                self.over_http(name, entry, Remote::http(self.value(url)?))?
            }
            _ => {
                let forms = "give either `command` (with `args` and `env`) or `url` (with `token`, `headers` and `oauth`)";
                return Err(self.error(name.span(), forms));
            }
        };
        if let Some(Time(timeout)) = entry.start_timeout {
            remote = remote.with_start_timeout(timeout);
        }
        if entry.trust_hints == Some(false) {
            remote = remote.with_untrusted_hints();
        }
        Ok(remote.with_name(name.get_ref()))
    }

    fn over_http(
        &self,
        name: &Spanned<String>,
        entry: &Mounted,
        mut remote: Remote,
    ) -> Result<Remote> {
        for (header, value) in &entry.headers {
            remote = remote.with_header(header, self.value(value)?);
        }
        if let Some(token) = &entry.token {
            remote = remote.with_token(self.value(token)?);
        }
        let has_token = entry.token.is_some()
            || entry
                .headers
                .keys()
                .any(|header| header.eq_ignore_ascii_case("authorization"));
        match &entry.oauth {
            Some(_) if has_token => Err(self.error(name.span(), "give either a token or `oauth`")),
            Some(settings) => Ok(remote.with_oauth(self.oauth(name, settings)?)),
            None if has_token || token_folder().is_none() => Ok(remote),
            None => Ok(remote.with_oauth(self.oauth(name, &MountedOAuth::default())?)),
        }
    }

    fn oauth(&self, name: &Spanned<String>, settings: &MountedOAuth) -> Result<OAuth> {
        let id = settings
            .client_id
            .as_ref()
            .map(|id| self.value(id))
            .transpose()?;
        let secret = settings
            .client_secret
            .as_ref()
            .map(|secret| self.value(secret))
            .transpose()?;
        let person = || {
            let folder = token_folder().ok_or_else(|| {
                self.error(
                    name.span(),
                    "there is no folder to keep tokens in; set HOME or XDG_STATE_HOME",
                )
            })?;
            Ok::<_, Error>(
                OAuth::person(folder).with_login_command(format!("toolwright login {name}")),
            )
        };
        let mut oauth = match (settings.client_credentials, id, secret) {
            (true, Some(id), Some(secret)) => OAuth::service(id, secret),
            (true, ..) => {
                return Err(self.error(
                    name.span(),
                    "`client_credentials` needs a `client_id` and a `client_secret`",
                ));
            }
            (false, None, Some(_)) => {
                return Err(self.error(name.span(), "`client_secret` needs a `client_id`"));
            }
            (false, Some(id), Some(secret)) => {
                person()?.with_client_id(id).with_client_secret(secret)
            }
            (false, Some(id), None) => person()?.with_client_id(id),
            (false, None, None) => person()?,
        };
        if let Some(url) = &settings.client_metadata_url {
            oauth = oauth.with_client_metadata_url(url);
        }
        if let Some(issuer) = &settings.issuer {
            oauth = oauth.with_issuer(issuer);
        }
        Ok(oauth
            .with_scopes(&settings.scopes)
            .with_redirect_port(settings.redirect_port.unwrap_or(0)))
    }
}

/// It is the user's and not the project's, whose folder may be shared or copied into an image.
fn token_folder() -> Option<PathBuf> {
    let named = ["XDG_STATE_HOME", "LOCALAPPDATA"]
        .into_iter()
        .filter_map(std::env::var_os)
        .map(PathBuf::from)
        .find(|folder| folder.is_absolute());
    Some(
        named
            .or_else(|| Some(std::env::home_dir()?.join(".local/state")))?
            .join("toolwright/tokens"),
    )
}

/// It runs in the project's folder.
fn command(config: &Config, program: &str, entry: &Mounted) -> Result<Command> {
    let folder = std::path::absolute(Path::new(".").join(config.folder()));
    let folder = folder.map_err(|cause| Error::of(ErrorKind::Unavailable, cause))?;
    // Systems differ on which folder a relative program is found from.
    let is_path = program.contains(std::path::is_separator);
    let mut command = Command::new(if is_path {
        folder.join(program)
    } else {
        program.into()
    });
    command.current_dir(folder);
    for argument in &entry.args {
        command.arg(config.value(argument)?);
    }
    for (variable, value) in &entry.env {
        command.env(variable, config.value(value)?);
    }
    Ok(command)
}
