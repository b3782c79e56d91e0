use tokio::sync::OnceCell;
use tokio_postgres::Client;
use toolwright_common::postgres::{configure, tls};

use super::{PooledClient, Server, failure};
use crate::Error;

impl Server {
    pub(crate) fn new(url: &str) -> Result<Box<Self>, Error> {
        let config = configure(url).map_err(failure)?;
        let tls = tls(&config).map_err(Error::connection)?;
        let unique = toolwright::Caller::anonymous()
            .id()
            .replace(|c: char| !c.is_ascii_hexdigit(), "");
        let schema = format!(
            "toolwright_files_{}",
            &unique[unique.len().saturating_sub(24)..]
        );
        Ok(Box::new(Self {
            config,
            tls,
            schema,
            keeper: OnceCell::new(),
        }))
    }

    pub(in crate::engine) async fn connect(&self) -> Result<PooledClient, Error> {
        let client = self.client().await?;
        // Last in the path, so that it hides nothing. It need not exist.
        let path = "SELECT set_config('search_path', concat_ws(', ', nullif(current_setting('search_path'), '\"\"'), $1::text), false)";
        client
            .execute(path, &[&self.schema])
            .await
            .map_err(failure)?;
        Ok(PooledClient {
            client,
            tls: self.tls.clone(),
            is_busy: false,
        })
    }

    pub(super) async fn client(&self) -> Result<Client, Error> {
        let (client, connection) = self
            .config
            .connect(self.tls.clone())
            .await
            .map_err(failure)?;
        tokio::spawn(connection);
        Ok(client)
    }
}
