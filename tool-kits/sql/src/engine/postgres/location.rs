//! A location's keys, as libpq reads them from a URL or a `key=value` string, the environment and the password file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::Error;

const VARIABLES: [(&str, &str); 14] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];

pub(super) type Keys = BTreeMap<String, String>;

/// An error quotes nothing, since what looks like a key may be the rest of a password.
pub(super) fn keys(
    location: &str,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Keys, Error> {
    let url = ["postgres://", "postgresql://"]
        .iter()
        .find_map(|scheme| location.strip_prefix(scheme));
    let mut keys = url
        .map_or_else(|| of_pairs(location), of_url)
        .ok_or_else(unreadable)?;
    keys.retain(|_, value| !value.is_empty());
    for (key, name) in VARIABLES {
        if let (false, Some(value)) = (
            keys.contains_key(key),
            variable(name).filter(|value| !value.is_empty()),
        ) {
            keys.insert(key.to_owned(), value);
        }
    }
    let default_file = || variable("HOME").map(|home| Path::new(&home).join(".pgpass"));
    let password_file = keys
        .remove("passfile")
        .map(PathBuf::from)
        .or_else(default_file);
    if let (false, Some(path)) = (keys.contains_key("password"), password_file) {
        let password = read_private(&path).and_then(|lines| password_in(&lines, &keys));
        keys.extend(password.map(|password| ("password".to_owned(), password)));
    }
    Ok(keys)
}

pub(super) fn unreadable() -> Error {
    Error::connection(
        "its location cannot be read; check its keys, and put a value with spaces in single quotes",
    )
}

fn of_url(rest: &str) -> Option<Keys> {
    let decoded = |text: &str| Some(percent_decode_str(text).decode_utf8().ok()?.into_owned());
    let mut keys = Keys::new();
    let before_path = rest.split('/').next()?;
    let (user, rest) = before_path
        .rfind('@')
        .map_or(("", rest), |at| (&rest[..at], &rest[at + 1..]));
    let (user, password) = user.split_once(':').unwrap_or((user, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (addresses, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = addresses.split(',').map(host_and_port).unzip();
    let ports = if ports.iter().all(|port| port.is_empty()) {
        String::new()
    } else {
        ports.join(",")
    };
    for (key, value) in [
        ("user", user),
        ("password", password),
        ("host", &hosts.join(",")),
        ("port", &ports),
        ("dbname", database),
    ] {
        keys.insert(key.to_owned(), decoded(value)?);
    }
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (key, value) = pair.split_once('=')?;
        // As JDBC writes it.
        let (key, value) = if (key, value) == ("ssl", "true") {
            ("sslmode", "require")
        } else {
            (key, value)
        };
        keys.insert(decoded(key)?, decoded(value)?);
    }
    Some(keys)
}

fn host_and_port(address: &str) -> (&str, &str) {
    match address
        .strip_prefix('[')
        .and_then(|rest| rest.split_once(']'))
    {
        Some((host, rest)) => (host, rest.strip_prefix(':').unwrap_or(rest)),
        None => address.split_once(':').unwrap_or((address, "")),
    }
}

fn of_pairs(mut rest: &str) -> Option<Keys> {
    let mut keys = Keys::new();
    while !rest.trim().is_empty() {
        let (key, after) = rest.split_once('=')?;
        let after = after.trim_start();
        let (value, after) = match after.strip_prefix('\'') {
            Some(quoted) => unescaped_until(quoted, |c| c == '\''),
            None => {
                let (value, after) = unescaped_until(after, char::is_whitespace);
                (value, after.or(Some("")))
            }
        };
        keys.insert(key.trim().to_owned(), value);
        rest = after?;
    }
    Some(keys)
}

/// The text before the first such character that has no backslash, and what follows it if there is one.
fn unescaped_until(text: &str, is_end: fn(char) -> bool) -> (String, Option<&str>) {
    let mut value = String::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => value.extend(characters.next()),
            _ if is_end(character) => return (value, Some(characters.as_str())),
            _ => value.push(character),
        }
    }
    (value, None)
}

/// As libpq does, this passes over a file that others can read.
fn read_private(path: &Path) -> Option<String> {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&path.metadata().ok()?) & 0o077 != 0 {
        return None;
    }
    std::fs::read_to_string(path).ok()
}

/// Each line is `host:port:database:user:password`, with `*` for anything.
fn password_in(lines: &str, keys: &Keys) -> Option<String> {
    let value = |key: &str| keys.get(key).map(String::as_str);
    let host = value("host")
        .filter(|host| !host.starts_with('/'))
        .unwrap_or("localhost");
    let wanted = [
        Some(host),
        value("port").or(Some("5432")),
        value("dbname").or(value("user")),
        value("user"),
    ];
    lines
        .lines()
        .filter(|line| !line.starts_with('#'))
        .find_map(|mut line| {
            for wanted in wanted {
                let (field, rest) = unescaped_until(line, |c| c == ':');
                line = rest.filter(|_| field == "*" || wanted == Some(&field))?;
            }
            Some(unescaped_until(line, |c| c == ':').0)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(location: &str, variables: &[(&str, &str)]) -> String {
        let variable = |name: &str| {
            variables
                .iter()
                .find(|(own, _)| *own == name)
                .map(|(_, value)| (*value).to_owned())
        };
        let keys = keys(location, variable).unwrap();
        keys.iter()
            .map(|(key, value)| format!("{key}={value};"))
            .collect()
    }

    #[test]
    fn both_forms_give_the_same_keys() {
        let keys = "dbname=shop;host=::1,db.example;password=a b'@/;port=5433,;sslrootcert=/ca.pem;user=app;";
        assert_eq!(
            read(
                "postgres://app:a%20b'@%2F@[::1]:5433,db.example/shop?sslrootcert=%2Fca.pem",
                &[]
            ),
            keys
        );
        assert_eq!(
            read(
                r"host=::1,db.example port = 5433, user=app password='a b\'@/' dbname=shop sslrootcert=/ca.pem",
                &[]
            ),
            keys
        );
    }

    #[test]
    fn the_environment_and_the_password_file_fill_in_what_is_left_out() {
        let variables = [
            ("PGPASSWORD", "secret"),
            ("PGHOST", "other"),
            ("PGUSER", "app"),
        ];
        assert_eq!(
            read("postgres://db/shop", &variables),
            "dbname=shop;host=db;password=secret;user=app;"
        );
        let folder = tempfile::tempdir().unwrap();
        toolwright_common::file::create_private(
            &folder.path().join(".pgpass"),
            "db:5432:other:app:no\n*:5432:shop:app:ye\\:s\n",
        )
        .unwrap();
        let home = folder.path().to_str().unwrap();
        assert_eq!(
            read("postgres://app@db/shop", &[("HOME", home)]),
            "dbname=shop;host=db;password=ye:s;user=app;"
        );
    }

    #[test]
    fn no_location_panics() {
        let text = r"(postgres://)?([a-zé%@:/?&=,' \\\[\]]|%2F|%ff){0,30}";
        let outcome = test_support::runner(2_000).run(&text, |location| {
            let _ = keys(&location, |_| None);
            Ok(())
        });
        outcome.unwrap();
    }
}
