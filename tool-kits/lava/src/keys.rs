//! Keys that stand for ids: Hashids of one number, with its default alphabet and a least length of 10.
//!
//! The `harsh` crate overflows on some texts, which here come from a model.

use std::fs;
use std::io::{self};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::error::Result;
use crate::filters::Filter;
use crate::run::Run;
use crate::value::Value;

const ALPHABET: &[u8] = b"abdegjklmnopqrvwxyzABDEGJKLMNOPQRVWXYZ1234567890";
const GUARDS: usize = 4;
const LEAST_LENGTH: usize = 10;
const LONGEST_KEY: usize = 13;
const FORMAT: &str = "version 1";

pub(crate) const FILTERS: &[Filter] = &[
    Filter::new("ToIdHash", 0, 0, |run, value, _| {
        let id = if value.entries().is_some() {
            value.member("Id").into_owned()
        } else {
            value
        };
        let id = id
            .as_text()
            .trim()
            .parse::<i64>()
            .ok()
            .and_then(|id| u64::try_from(id).ok());
        id.map_or(Ok(Value::Null), |id| {
            Ok(Value::text(run.hasher()?.encode(id)))
        })
    }),
    Filter::new("FromIdHash", 0, 0, |run, key, _| {
        Ok(run
            .hasher()?
            .decode(key.as_text().trim())
            .map_or(Value::Null, Value::Integer))
    }),
];

/// It has no `Debug`, since it holds the salt.
pub(crate) struct Keys {
    hasher: OnceLock<Hasher>,
    /// Where a salt is kept if none was given.
    file: PathBuf,
}

pub(crate) struct Hasher {
    salt: Vec<u8>,
    alphabet: Vec<u8>,
    guards: Vec<u8>,
}

impl Keys {
    pub(crate) fn with_salt(salt: &str) -> Self {
        Self {
            hasher: Hasher::new(salt).into(),
            file: PathBuf::new(),
        }
    }

    pub(crate) fn in_file(file: PathBuf) -> Self {
        Self {
            hasher: OnceLock::new(),
            file,
        }
    }
}

impl<'a> Run<'a> {
    pub(crate) fn hasher(&self) -> Result<&'a Hasher> {
        let keys = self.keys.ok_or("keys need a salt, which only a tool has")?;
        if let Some(hasher) = keys.hasher.get() {
            return Ok(hasher);
        }
        let salt = kept_salt(&keys.file).map_err(|cause| {
            format!("the salt for keys cannot be kept ({cause}); the application must set one")
        })?;
        Ok(keys.hasher.get_or_init(|| Hasher::new(&salt)))
    }
}

/// Of two processes that make one at once, both use the first that is written.
fn kept_salt(path: &Path) -> io::Result<String> {
    if !path.exists() {
        let salt = toolwright_common::random_hex(20);
        toolwright_common::file::create_private(path, format!("{FORMAT}\n{salt}\n"))?;
    }
    match fs::read_to_string(path)?.lines().collect::<Vec<_>>()[..] {
        [FORMAT, salt] if !salt.is_empty() => Ok(salt.to_owned()),
        _ => Err(io::Error::other(
            "its file is damaged, or of a newer version",
        )),
    }
}

fn shuffle(letters: &mut [u8], salt: &[u8]) {
    let mut sum = 0;
    for (place, (index, byte)) in (1..letters.len()).rev().zip(
        salt.iter()
            .map(|byte| usize::from(*byte))
            .enumerate()
            .cycle(),
    ) {
        sum += byte;
        letters.swap(place, (byte + index + sum) % place);
    }
}

impl Hasher {
    fn new(salt: &str) -> Self {
        let mut guards = ALPHABET.to_vec();
        shuffle(&mut guards, salt.as_bytes());
        Self {
            salt: salt.into(),
            alphabet: guards.split_off(GUARDS),
            guards,
        }
    }

    /// The digits of the keys that start with this letter.
    fn digits(&self, first: u8) -> Vec<u8> {
        let mut digits = self.alphabet.clone();
        let salt: Vec<_> = [first]
            .iter()
            .chain(&self.salt)
            .chain(&self.alphabet)
            .take(digits.len())
            .copied()
            .collect();
        shuffle(&mut digits, &salt);
        digits
    }

    fn encode(&self, id: u64) -> String {
        let seed = (id % 100) as usize;
        let base = self.alphabet.len();
        let first = self.alphabet[seed % base];
        let mut digits = self.digits(first);
        let rests = std::iter::successors(Some(id), |rest| {
            Some(rest / base as u64).filter(|rest| *rest > 0)
        });
        let mut key: Vec<_> = rests
            .map(|rest| digits[(rest % base as u64) as usize])
            .chain([first])
            .collect();
        key.reverse();
        let guard = |letter: u8| self.guards[(seed + usize::from(letter)) % GUARDS];
        if key.len() < LEAST_LENGTH {
            key.insert(0, guard(key[0]));
        }
        if key.len() < LEAST_LENGTH {
            key.push(guard(key[2]));
        }
        if key.len() < LEAST_LENGTH {
            let salt = digits.clone();
            shuffle(&mut digits, &salt);
            let padded = [&digits[base / 2..], &key, &digits[..base / 2]].concat();
            key = padded[(padded.len() - LEAST_LENGTH) / 2..][..LEAST_LENGTH].to_vec();
        }
        key.into_iter().map(char::from).collect()
    }

    pub(crate) fn decode(&self, key: &str) -> Option<i64> {
        let mut parts = key
            .as_bytes()
            .split(|letter| self.guards.contains(letter))
            .filter(|_| key.len() <= LONGEST_KEY);
        let unguarded = parts.next()?;
        let guarded = parts.next();
        let (first, letters) = guarded.unwrap_or(unguarded).split_first()?;
        let digits = self.digits(*first);
        let digit = |letter| {
            digits
                .iter()
                .position(|own| own == letter)
                .map(|digit| digit as i64)
        };
        let id = letters.iter().try_fold(0_i64, |id, letter| {
            id.checked_mul(digits.len() as i64)?
                .checked_add(digit(letter)?)
        })?;
        (self.encode(id as u64) == key).then_some(id)
    }
}
