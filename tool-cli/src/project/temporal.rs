//! `[temporal]`.

use toolwright_temporal::{Temporal, Tls};

use crate::config::{Config, TemporalSettings, Time};
use crate::failure::{Failure, Result};

/// The file's keys, over Temporal's usual settings.
pub(crate) fn configured(config: &Config) -> Result<Temporal> {
    let mut temporal = Temporal::from_env().map_err(Failure::usage)?;
    let Some((place, settings)) = config
        .temporal
        .as_ref()
        .map(|table| (table.span(), table.get_ref()))
    else {
        return Ok(temporal);
    };
    if let Some(address) = &settings.address {
        temporal = temporal.with_address(config.value(address)?);
    }
    if let Some(namespace) = &settings.namespace {
        temporal = temporal.with_namespace(config.value(namespace)?);
    }
    if let Some(key) = &settings.api_key {
        temporal = temporal.with_api_key(config.value(key)?);
    }
    temporal = tls(settings)
        .map_err(|flaw| config.error(place, flaw))?
        .into_iter()
        .fold(temporal, Temporal::with_tls);
    temporal = settings.queue.iter().fold(temporal, Temporal::with_queue);
    temporal = settings
        .wait_limit
        .into_iter()
        .fold(temporal, |temporal, Time(time)| {
            temporal.with_wait_limit(time)
        });
    Ok(settings
        .heartbeat_timeout
        .into_iter()
        .fold(temporal, |temporal, Time(time)| {
            temporal.with_heartbeat_timeout(time)
        }))
}

fn tls(settings: &TemporalSettings) -> std::result::Result<Option<Tls>, &'static str> {
    let TemporalSettings {
        tls,
        server_ca,
        server_name,
        client_cert,
        client_key,
        ..
    } = settings;
    let secured = server_name.iter().fold(
        server_ca.iter().fold(Tls::new(), Tls::with_server_ca),
        Tls::with_server_name,
    );
    let secured = match (client_cert, client_key) {
        (Some(cert), Some(key)) => secured.with_client_cert(cert, key),
        (None, None) => secured,
        _ => return Err("`client_cert` and `client_key` go together; set both"),
    };
    match (
        tls,
        server_ca.is_some() || server_name.is_some() || client_cert.is_some(),
    ) {
        (Some(false), true) => Err(
            "`tls` is false, so the keys for certificates mean nothing; remove one or the other",
        ),
        (Some(false), false) => Ok(Some(Tls::off())),
        (None, false) => Ok(None),
        _ => Ok(Some(secured)),
    }
}
