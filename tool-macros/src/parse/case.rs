//! The styles of `rename_all`, which are serde's.

#[derive(Clone, Copy)]
pub(crate) struct Case {
    pub(crate) name: &'static str,
    separator: &'static str,
    first_word: fn(&str) -> String,
    other_words: fn(&str) -> String,
}

const fn case(
    name: &'static str,
    separator: &'static str,
    first_word: fn(&str) -> String,
    other_words: fn(&str) -> String,
) -> Case {
    Case {
        name,
        separator,
        first_word,
        other_words,
    }
}

pub(crate) const CASES: [Case; 8] = [
    case("camelCase", "", str::to_owned, capitalised),
    case("PascalCase", "", capitalised, capitalised),
    case("snake_case", "_", str::to_owned, str::to_owned),
    case("kebab-case", "-", str::to_owned, str::to_owned),
    case("lowercase", "_", str::to_owned, str::to_owned),
    case("UPPERCASE", "_", str::to_uppercase, str::to_uppercase),
    case(
        "SCREAMING_SNAKE_CASE",
        "_",
        str::to_uppercase,
        str::to_uppercase,
    ),
    case(
        "SCREAMING-KEBAB-CASE",
        "-",
        str::to_uppercase,
        str::to_uppercase,
    ),
];

impl Case {
    /// `name` is in snake case.
    pub(crate) fn apply(self, name: &str) -> String {
        let mut words = name.split('_').filter(|word| !word.is_empty());
        let first = words.next().map(self.first_word);
        first
            .into_iter()
            .chain(words.map(self.other_words))
            .collect::<Vec<_>>()
            .join(self.separator)
    }
}

fn capitalised(word: &str) -> String {
    let mut letters = word.chars();
    letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(letters)
        .collect()
}
