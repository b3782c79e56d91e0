//! `[temporal]`.

use toolwright::Registry;
use toolwright_temporal::{Temporal, Tls, Worker};

use super::Config;
use super::keys::TemporalSettings;
use super::values::Time;
use crate::error::{Error, ErrorKind, Result};

impl Config {
    /// A worker for these tools, with the settings of `[temporal]`. It serves this queue, or else the file's.
    ///
    /// # Errors
    ///
    /// A setting of `[temporal]` is invalid, or a file or an environment variable that it names is missing.
    pub fn worker(&self, registry: Registry, queue: Option<&str>) -> Result<Worker> {
        let mut temporal = self.temporal()?;
        if let Some(queue) = queue {
            temporal = temporal.with_queue(queue);
        }
        let mut worker = temporal.worker(registry);
        if let Some(settings) = self.keys.temporal.as_ref().map(|table| table.get_ref()) {
            if let Some(tasks) = settings.concurrency {
                worker = worker.with_concurrency(tasks);
            }
            if let Some(Time(grace)) = settings.grace {
                worker = worker.with_grace(grace);
            }
        }
        Ok(worker)
    }

    /// The file's keys, over Temporal's usual settings.
    pub(crate) fn temporal(&self) -> Result<Temporal> {
        let mut temporal =
            Temporal::from_env().map_err(|cause| Error::of(ErrorKind::Config, cause))?;
        let Some(table) = &self.keys.temporal else {
            return Ok(temporal);
        };
        let settings = table.get_ref();
        if let Some(address) = &settings.address {
            temporal = temporal.with_address(self.value(address)?);
        }
        if let Some(namespace) = &settings.namespace {
            temporal = temporal.with_namespace(self.value(namespace)?);
        }
        if let Some(key) = &settings.api_key {
            temporal = temporal.with_api_key(self.value(key)?);
        }
        if let Some(tls) = self
            .tls(settings)
            .map_err(|flaw| self.error(table.span(), flaw))?
        {
            temporal = temporal.with_tls(tls);
        }
        if let Some(queue) = &settings.queue {
            temporal = temporal.with_queue(queue);
        }
        if let Some(Time(limit)) = settings.wait_limit {
            temporal = temporal.with_wait_limit(limit);
        }
        if let Some(Time(timeout)) = settings.heartbeat_timeout {
            temporal = temporal.with_heartbeat_timeout(timeout);
        }
        Ok(temporal)
    }

    fn tls(&self, settings: &TemporalSettings) -> std::result::Result<Option<Tls>, &'static str> {
        let mut tls = Tls::new();
        if let Some(path) = &settings.server_ca {
            tls = tls.with_server_ca(self.path(path));
        }
        if let Some(name) = &settings.server_name {
            tls = tls.with_server_name(name);
        }
        match (&settings.client_cert, &settings.client_key) {
            (Some(cert), Some(key)) => tls = tls.with_client_cert(self.path(cert), self.path(key)),
            (None, None) => {}
            _ => return Err("`client_cert` and `client_key` go together; set both"),
        }
        let has_certificates = settings.server_ca.is_some()
            || settings.server_name.is_some()
            || settings.client_cert.is_some();
        match (settings.tls, has_certificates) {
            (Some(false), true) => Err(
                "`tls` is false, so the keys for certificates mean nothing; remove one or the other",
            ),
            (Some(false), false) => Ok(Some(Tls::off())),
            (None, false) => Ok(None),
            _ => Ok(Some(tls)),
        }
    }
}
