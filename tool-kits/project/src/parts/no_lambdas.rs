//! What stands in for `lambdas` in a program that cannot run them.

use std::marker::PhantomData;
use std::path::Path;

use toolwright::{Registry, Tool};
use toolwright_common::tool_files::Loaded;

use super::Load;
use crate::config::built_with;
use crate::error::{Error, ErrorKind, Result};

#[derive(Default)]
pub(crate) struct LazyLambdas;

impl LazyLambdas {
    pub(super) fn has_started(&self) -> bool {
        false
    }

    pub(super) fn was_late(&self, _: &Path) -> bool {
        false
    }

    pub(super) fn run_python(&self, _: &Registry) -> Option<Tool> {
        None
    }

    pub(super) async fn close(&self) {}
}

pub(super) struct Python<'a>(PhantomData<&'a ()>);

impl<'a> Python<'a> {
    pub(super) fn new(_: &'a LazyLambdas, _: &Load<'a>) -> Self {
        Self(PhantomData)
    }

    pub(super) async fn start(&self) -> Result<Option<Error>> {
        Ok(Some(Error::new(
            ErrorKind::Config,
            format!("`run_python` needs Linux, and {}", built_with("lambda")),
        )))
    }

    pub(super) async fn read(&self, path: &Path) -> Result<Loaded<Error>> {
        let message = format!(
            "{}: Python tools need Linux, and {}",
            path.display(),
            built_with("lambda")
        );
        Ok(Loaded::problem(Error::new(ErrorKind::File, message)))
    }
}
