use tokio::sync::OnceCell;
use tokio_postgres::Client;

use super::config::{configure, tls};
use super::{Server, Session, failure};
use crate::Error;

impl Server {
    pub(crate) fn new(url: &str) -> Result<Box<Self>, Error> {
        let config = configure(url)?;
        let tls = tls(&config)?;
        let schema = format!("toolwright_files_{}", toolwright_common::random_hex(12));
        Ok(Box::new(Self {
            config,
            tls,
            schema,
            keeper: OnceCell::new(),
        }))
    }

    pub(crate) async fn connect(&self) -> Result<Session, Error> {
        Ok(Session {
            client: self.client().await?,
            tls: self.tls.clone(),
            is_busy: false,
            prepared: Default::default(),
        })
    }

    /// A connection that sees the tables from files too.
    pub(in crate::engine) async fn connect_with_files(&self) -> Result<Session, Error> {
        let session = self.connect().await?;
        // Last in the path, so that it hides nothing. It need not exist.
        let path = "SELECT set_config('search_path', concat_ws(', ', nullif(current_setting('search_path'), '\"\"'), $1::text), false)";
        session
            .client
            .execute(path, &[&self.schema])
            .await
            .map_err(failure)?;
        Ok(session)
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
