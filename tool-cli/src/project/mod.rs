//! The program's own tools, joined with all that the folder's configuration adds.

#[cfg(feature = "mcp")]
mod mounts;
#[cfg(feature = "store")]
pub(crate) mod store;

use toolwright::{Registry, Session};

use crate::config::Config;
use crate::failure::{Failure, Result};

pub(crate) struct Project {
    pub(crate) config: Config,
    pub(crate) session: Session,
    /// Why each tool or server that is left out cannot be used. The rest work without it.
    pub(crate) problems: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Nothing is called, so no store is opened or made.
    Describe,
    Call,
}

impl Project {
    pub(crate) async fn open(registry: &Registry, caller: &str, purpose: Purpose) -> Result<Self> {
        let config = Config::load()?;
        let caller = config.caller(caller)?;
        refuse_absent_kits(&config)?;
        let (mut builder, mut problems, mut absent) = (registry.to_builder(), Vec::new(), Vec::new());
        #[cfg(feature = "mcp")]
        {
            builder = builder.tools(mounts::mount_all(&config, &mut problems, &mut absent).await?);
        }
        builder = config.apply_policies(builder, &absent)?;
        #[cfg(feature = "store")]
        if purpose == Purpose::Call
            && let Some(store) = store::open(&config, registry).await?
        {
            builder = store.attach(builder);
        }
        Ok(Self { session: builder.build().map_err(Failure::usage)?.session_for(caller), config, problems })
    }
}

fn refuse_absent_kits(config: &Config) -> Result<()> {
    let store = config.store.iter().find(|store| !matches!(store.get_ref(), crate::config::StoreChoice::Off));
    let keys = [
        ("mcp", cfg!(feature = "mcp"), config.mcp.keys().next().map(|name| name.span())),
        ("store", cfg!(feature = "store"), store.map(|store| store.span())),
    ];
    match keys.into_iter().find_map(|(feature, is_built, place)| Some((feature, place.filter(|_| !is_built)?))) {
        Some((feature, place)) => {
            Err(config.error(place, format!("this needs a program built with the feature `{feature}`")))
        }
        None => Ok(()),
    }
}
