//! Other systems' names as the names of tools.

use std::collections::HashSet;

use hmac_sha256::Hash;

const MOST_BYTES: usize = 64;

/// A distinct name for each, that every provider takes. One that is fine as it is stays so.
pub fn portable<'a>(prefix: &str, names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let wanted: Vec<_> = names.map(|name| format!("{prefix}{name}")).collect();
    let reserved: HashSet<_> = wanted.iter().collect();
    let mut taken: HashSet<_> = HashSet::new();
    let choose = |(position, wanted): (usize, &String)| {
        let mut name = respelt(wanted);
        if name.len() > MOST_BYTES
            || taken.contains(&name)
            || (name != *wanted && reserved.contains(&name))
        {
            name = with_digest(&name, wanted);
        }
        // Only a server that lists one name three times comes here.
        if !taken.insert(name.clone()) {
            name = with_digest(&name, &position.to_string());
        }
        name
    };
    wanted.iter().enumerate().map(choose).collect()
}

fn respelt(name: &str) -> String {
    let lead = (!name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')).then_some('_');
    lead.into_iter()
        .chain(name.chars().map(|c| {
            if c.is_ascii_alphanumeric() || c == '-' {
                c
            } else {
                '_'
            }
        }))
        .collect()
}

fn with_digest(name: &str, of: &str) -> String {
    let [a, b, c, d, ..] = Hash::hash(of.as_bytes());
    format!("{name:.55}_{:08x}", u32::from_be_bytes([a, b, c, d]))
}
