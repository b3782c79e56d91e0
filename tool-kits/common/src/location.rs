//! Where a database is. The store, the SQL kit and a project all read a location here, so that they agree.

use std::path::Path;

/// libpq's keywords that a connection string is likely to start with.
const KEYWORDS: &str = "application_name channel_binding client_encoding connect_timeout dbname host hostaddr \
    keepalives options passfile port service sslcert sslkey sslmode sslrootcert target_session_attrs user";
const FORMS: &str = "a database is at `sqlite:PATH`, `duckdb:PATH` or `postgres://..`, or is a libpq string such as `host=db user=app`";

/// A location that has been read. It has no `Debug`, because it may hold a password.
#[derive(PartialEq)]
pub enum Location<'a> {
    /// An SQLite file.
    Sqlite(&'a Path),
    /// A URL, or libpq's `key=value` string.
    Postgres(&'a str),
    /// A DuckDB file.
    DuckDb(&'a Path),
}

impl<'a> Location<'a> {
    /// Text that may hold a password is never taken for a path, unless it starts with `sqlite:` or `duckdb:`. The error quotes nothing.
    pub fn parse(text: &'a str) -> Result<Self, &'static str> {
        let text = text.trim();
        if let Some(path) = text.strip_prefix("sqlite:") {
            return Ok(Self::Sqlite(Path::new(
                path.strip_prefix("//").unwrap_or(path),
            )));
        }
        if let Some(path) = text.strip_prefix("duckdb:") {
            return Ok(Self::DuckDb(Path::new(
                path.strip_prefix("//").unwrap_or(path),
            )));
        }
        if text.starts_with("postgres://") || text.starts_with("postgresql://") || is_libpq(text) {
            return Ok(Self::Postgres(text));
        }
        if text.contains("://") || has_password(text) {
            return Err(FORMS);
        }
        if text.ends_with(".duckdb") {
            return Ok(Self::DuckDb(Path::new(text)));
        }
        Ok(Self::Sqlite(Path::new(text)))
    }
}

fn is_libpq(text: &str) -> bool {
    let Some((key, _)) = text.split_once('=') else {
        return false;
    };
    let key = key.trim_end();
    key == "password" || KEYWORDS.split(' ').any(|keyword| keyword == key)
}

/// As other drivers write one: `Host=db;Password=x`, or `user:password@host/db`.
fn has_password(text: &str) -> bool {
    let compact = text.to_lowercase().replace(' ', "");
    let before_host = text.split_once('@').map(|(user, _)| user);
    let has_user = before_host.is_some_and(|user| user.contains(':') && !is_windows_path(user));
    has_user || compact.contains("password=") || compact.contains("pwd=")
}

fn is_windows_path(text: &str) -> bool {
    matches!(
        text.as_bytes(),
        [_, b':', b'\\' | b'/', ..] | [b'\\', b'\\', ..]
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn each_form_is_read_as_what_it_is() {
        for text in [
            "host=db password=x",
            " dbname = app",
            "password=x",
            "user=app",
            "postgresql://db/app",
        ] {
            assert!(
                Location::parse(text) == Ok(Location::Postgres(text.trim())),
                "{text}"
            );
        }
        for (text, path) in [
            ("app.db", "app.db"),
            ("sqlite:host=1.db", "host=1.db"),
            ("sqlite:///data/app.db", "/data/app.db"),
            ("year=2024/app.db", "year=2024/app.db"),
            ("backups/me@home.db", "backups/me@home.db"),
            (r"C:\me@home\app.db", r"C:\me@home\app.db"),
        ] {
            assert!(
                Location::parse(text) == Ok(Location::Sqlite(Path::new(path))),
                "{text}"
            );
        }
        for text in [
            "mysql://db/app",
            "jdbc:postgresql://db/app",
            "Host=db;Password=x",
            "Server=db; PWD = x",
            "app:x@db/app",
        ] {
            assert!(Location::parse(text) == Err(FORMS), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_password_never_becomes_a_path(before in r"\PC{0,20}", key in "(?i-u)password ?= ?", after in r"\PC{0,20}") {
            let text = format!("{before}{key}{after}");
            prop_assert!(!matches!(Location::parse(&text), Ok(Location::Sqlite(_))));
        }
    }
}
