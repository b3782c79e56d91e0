//! The process's `tracing` subscriber: a server's log on standard error, and any export of traces.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tracing::Level;
use tracing_subscriber::filter::{FilterExt, Targets, filter_fn};
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Layer, Registry};

use crate::screen;

const VARIABLE: &str = "TOOLWRIGHT_LOG";

static IS_WRITTEN: AtomicBool = AtomicBool::new(false);

pub(crate) type AnyLayer = Box<dyn Layer<Registry> + Send + Sync>;

/// Whether a project's events reach standard error through the log.
pub(crate) fn is_written() -> bool {
    IS_WRITTEN.load(Relaxed)
}

/// A program that has set a subscriber of its own keeps it.
pub(crate) fn start(is_server: bool) {
    if tracing::dispatcher::has_been_set() {
        return;
    }
    let mut layers = Vec::new();
    layers.extend(is_server.then(lines));
    #[cfg(feature = "otlp")]
    layers.extend(crate::otlp::layer());
    if !layers.is_empty()
        && tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layers))
            .is_ok()
    {
        IS_WRITTEN.store(is_server, Relaxed);
    }
}

fn lines() -> AnyLayer {
    // Other crates' lines can quote a request, with its secrets.
    let usual = || Targets::new().with_target("toolwright", Level::INFO);
    let targets = match std::env::var(VARIABLE).map(|text| text.parse::<Targets>()) {
        Ok(Ok(targets)) => targets,
        Ok(Err(cause)) => {
            screen::remark(format!(
                "warning: {VARIABLE} is not a filter such as `toolwright=debug`: {cause}"
            ));
            usual()
        }
        Err(_) => usual(),
    };
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false)
        .with_ansi(false)
        .log_internal_errors(false);
    layer
        .with_filter(targets.and(filter_fn(|metadata| metadata.is_event())))
        .boxed()
}
