//! What stands in for `lambdas` in a program that cannot run them.

use std::path::Path;

use toolwright::Registry;

use super::tool_files::Reading;
use crate::config::Config;
use crate::failure::Result;

pub(crate) struct Starter;

impl Starter {
    pub(crate) fn new(_keeps_spares: bool) -> Self {
        Self
    }

    pub(super) async fn read(&self, _: &Config, path: &Path) -> Result<Reading> {
        Ok((
            None,
            vec![format!(
                "{}: Python tools need Linux, and a program built with toolwright-cli's feature `lambda`",
                path.display()
            )],
        ))
    }

    pub(crate) async fn close(&self) {}
}

pub(super) fn idle_grants(_: &Config, _: &Registry, _: &[String]) -> Vec<String> {
    Vec::new()
}
