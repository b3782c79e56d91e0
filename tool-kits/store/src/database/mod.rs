//! The little that the store needs of a database, so that each statement is written once.

#[cfg(feature = "postgres")]
mod postgres;
mod sqlite;

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, format};

/// PostgreSQL cannot index a much longer text.
const LONGEST_KEY: usize = 256;
const DIGEST_MARK: &str = "sha256:";

#[derive(Clone)]
pub(crate) enum Location {
    Sqlite(PathBuf),
    #[cfg(feature = "postgres")]
    Postgres(Box<postgres::Server>),
}

impl Location {
    pub(crate) fn parse(text: &str) -> Result<Self, Error> {
        let path = match text.split_once("://") {
            #[cfg(feature = "postgres")]
            Some(("postgres" | "postgresql", _)) => {
                return postgres::Server::new(text)
                    .map(Box::new)
                    .map(Self::Postgres);
            }
            #[cfg(not(feature = "postgres"))]
            Some(("postgres" | "postgresql", _)) => {
                return Err(Error::new(
                    "for PostgreSQL, switch on toolwright-store's feature `postgres`",
                ));
            }
            Some(("sqlite", path)) => path,
            Some(_) => {
                return Err(Error::new(
                    "a store is at a file's path, `sqlite:PATH` or `postgres://..`",
                ));
            }
            None => text.strip_prefix("sqlite:").unwrap_or(text),
        };
        if path.is_empty() || path == ":memory:" {
            return Err(Error::new(
                "a store needs a file; without a store, a registry keeps artifacts and approvals in memory",
            ));
        }
        // Connections are made anew after an error, and the program may have changed folder by then.
        std::path::absolute(path)
            .map(Self::Sqlite)
            .map_err(Error::of)
    }

    /// A connection to a store of the current format.
    pub(crate) fn connect(&self) -> Result<Box<dyn Connection>, Error> {
        let connect = || {
            let mut connection: Box<dyn Connection> = match self {
                Self::Sqlite(path) => Box::new(sqlite::connect(path)?),
                #[cfg(feature = "postgres")]
                Self::Postgres(server) => Box::new(server.connect()?),
            };
            format::ensure(&mut *connection).map(|()| connection)
        };
        connect().map_err(|error: Error| match self {
            Self::Sqlite(path) => {
                Error::new(format!("cannot open the store {}: {error}", path.display()))
            }
            #[cfg(feature = "postgres")]
            Self::Postgres(_) => {
                Error::new(format!("cannot open the store in PostgreSQL: {error}"))
            }
        })
    }
}

pub(crate) trait Connection {
    fn dialect(&self) -> &'static Dialect;

    /// Runs statements that have no parameters.
    fn script(&mut self, sql: &str) -> Result<(), Error>;

    /// Runs a statement whose parameters are `$1`, `$2` and so on, and gives its rows.
    fn query(&mut self, sql: &str, parameters: &[&Value]) -> Result<Rows, Error>;
}

pub(crate) type Rows = Vec<Vec<Value>>;

/// Where the databases differ.
pub(crate) struct Dialect {
    /// Gives a row if the table `toolwright_format` exists.
    pub(crate) find_format: &'static str,
    /// Settings that change the database, and so wait until its format is known.
    pub(crate) settle: &'static str,
    /// Begins a transaction that no other process is in at the same time.
    pub(crate) begin_alone: &'static str,
    pub(crate) serial_key: &'static str,
    pub(crate) bytes: &'static str,
}

pub(crate) enum Value {
    Text(Option<String>),
    Integer(i64),
    Bytes(Vec<u8>),
}

impl Value {
    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self::Text(Some(text.into()))
    }

    /// Text to look a row up by. A model or a token chooses some of it, so what a database would
    /// refuse, and with it the whole commit, is replaced by its digest.
    pub(crate) fn key(text: &str) -> Self {
        if text.len() <= LONGEST_KEY && !text.contains('\0') && !text.starts_with(DIGEST_MARK) {
            return Self::text(text);
        }
        let digest = toolwright_common::hex(&hmac_sha256::Hash::hash(text.as_bytes()));
        Self::text(format!("{DIGEST_MARK}{digest}"))
    }

    /// Microseconds since 1970.
    pub(crate) fn time(time: SystemTime) -> Self {
        Self::Integer(
            time.duration_since(UNIX_EPOCH)
                .map_or(0, |since| since.as_micros().try_into().unwrap_or(i64::MAX)),
        )
    }

    pub(crate) fn json(value: &impl Serialize) -> Result<Self, Error> {
        serde_json::to_string(value)
            .map(Self::text)
            .map_err(Error::of)
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let Self::Text(text) = self else {
            return Err(damaged("it is not text"));
        };
        serde_json::from_str(text.as_deref().unwrap_or("null")).map_err(damaged)
    }

    pub(crate) fn as_text(&self) -> Result<&str, Error> {
        match self {
            Self::Text(Some(text)) => Ok(text),
            _ => Err(damaged("it is not text")),
        }
    }

    pub(crate) fn integer(&self) -> Result<i64, Error> {
        match self {
            Self::Integer(integer) => Ok(*integer),
            _ => Err(damaged("it is not an integer")),
        }
    }

    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Text(text) => text.as_ref().map_or(0, String::len),
            Self::Integer(_) => size_of::<i64>(),
            Self::Bytes(bytes) => bytes.len(),
        }
    }
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(format!(
        "the store holds a value that it did not write: {cause}"
    ))
}
