//! `store`.

use toml::Spanned;
use toolwright::Registry;
use toolwright_store::Store;

use super::make_own_folder;
use crate::config::{Config, FILE, StoreChoice};
use crate::failure::{Failure, Result};

const USUAL_PLACE: &str = ".toolwright/store.db";

/// `None` if it is switched off, or if the program has an audit trail of its own and the file names no other.
pub(crate) async fn open(config: &Config, registry: &Registry) -> Result<Option<Store>> {
    let choice = config
        .store
        .as_ref()
        .map(|choice| (choice.span(), choice.get_ref()));
    match choice {
        Some((_, StoreChoice::Off)) => Ok(None),
        None if registry.is_audited() => Ok(None),
        Some((place, StoreChoice::At(location))) => {
            let store = Store::open(&config.value(&Spanned::new(place.clone(), location))?).await;
            store.map(Some).map_err(|cause| config.error(place, cause))
        }
        None | Some((_, StoreChoice::Usual)) => {
            let unusable = |cause: &dyn std::fmt::Display| {
                Failure::usage(format!(
                    "the audit trail cannot be kept in {USUAL_PLACE} ({cause}); choose a folder with -C, or set `store` in {FILE}"
                ))
            };
            make_own_folder().map_err(|cause| unusable(&cause))?;
            Store::open(USUAL_PLACE)
                .await
                .map(Some)
                .map_err(|cause| unusable(&cause))
        }
    }
}
