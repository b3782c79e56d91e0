//! `store` and `keep_history`.

use std::time::Duration;

use toml::Spanned;
use toolwright::Registry;
use toolwright_store::Store;

use super::Config;
use super::values::StoreChoice;
use crate::error::{Error, ErrorKind, Result};
use crate::own_folder;

const USUAL_FILE: &str = "store.db";

impl Config {
    /// Opens the store that `store` names, or else `.toolwright/store.db`.
    ///
    /// It is `None` if the store is switched off, or if `own` has an audit sink and the file names no other.
    ///
    /// # Errors
    ///
    /// The store cannot be opened, or has a newer format.
    pub async fn open_store(&self, own: &Registry) -> Result<Option<Store>> {
        let choice = self
            .keys
            .store
            .as_ref()
            .map(|choice| (choice.span(), choice.get_ref()));
        match choice {
            Some((_, StoreChoice::Off)) => Ok(None),
            None if own.is_audited() => Ok(None),
            Some((place, StoreChoice::At(setting))) => {
                let location = self.location(&Spanned::new(place.clone(), setting))?;
                let store = Store::open(&location).await;
                store
                    .map(Some)
                    .map_err(|cause| self.error_of(place, ErrorKind::Unavailable, cause))
            }
            None | Some((_, StoreChoice::Usual)) => self.open_usual_store().await.map(Some),
        }
    }

    /// How long `keep_history` says that records are kept. Without it, they are kept for ever.
    pub fn keep_history(&self) -> Option<Duration> {
        self.keys.keep_history.map(|time| time.0)
    }

    async fn open_usual_store(&self) -> Result<Store> {
        let path = self.path(own_folder::NAME).join(USUAL_FILE);
        let open = async {
            self.private_folder()?;
            Ok::<_, toolwright_common::BoxError>(
                Store::open(&format!("sqlite:{}", path.display())).await?,
            )
        };
        open.await.map_err(|cause| {
            Error::of(ErrorKind::Unavailable, cause).reworded(|cause| format!(
                "the audit trail cannot be kept in {} ({cause}); use a folder that can be written to, or set `store` in {}",
                path.display(), self.file.display()
            ))
        })
    }
}
