//! From text to tokens. Comments are dropped, and brackets, calls, cases and casts become one token each.

use super::{Placeholder, Token};

const MOST_BYTES: usize = 64 << 10;
const MOST_DEPTH: usize = 40;
/// Before a bracket, these are no function's name.
pub(crate) const KEYWORDS: [&str; 22] = [
    "all", "and", "any", "as", "between", "by", "distinct", "else", "filter", "from", "ilike",
    "in", "is", "like", "not", "on", "or", "over", "select", "then", "when", "where",
];
const TYPE_ENDINGS: [&str; 6] = ["precision", "time", "varying", "with", "without", "zone"];
const SYMBOLS: [&str; 18] = [
    "->>", "!~*", "#>>", "::", "<=", ">=", "<>", "!=", "==", "||", "->", "!~", "~*", "@>", "<<",
    ">>", "&&", "=>",
];

pub(super) fn tokens(text: &str) -> Result<Vec<Token>, String> {
    if text.len() > MOST_BYTES {
        return Err(format!(
            "its SQL is over {} KiB; move it into a view",
            MOST_BYTES >> 10
        ));
    }
    let tokens = Reader { rest: text }.until(None, 0)?;
    if tokens.is_empty() {
        Err("its SQL is empty".to_owned())
    } else {
        Ok(tokens)
    }
}

struct Reader<'a> {
    rest: &'a str,
}

fn too_deep() -> String {
    format!("its SQL is nested more than {MOST_DEPTH} deep; move it into a view")
}

impl<'a> Reader<'a> {
    fn until(&mut self, closer: Option<&str>, depth: usize) -> Result<Vec<Token>, String> {
        if depth > MOST_DEPTH {
            return Err(too_deep());
        }
        let mut tokens = Vec::<Token>::new();
        while let Some(token) = self.next()? {
            let is_qualified = tokens.last().is_some_and(|last| last.is_symbol(&["."]));
            let token = match token {
                _ if token.is_symbol(closer.as_slice()) || token.is_word(closer.as_slice()) => {
                    return Ok(tokens);
                }
                _ if token.is_symbol(&[")"]) => return Err(unclosed(closer.filter(|_| depth > 0))),
                _ if token.is_word(&["case"]) && !is_qualified => {
                    Token::Case(self.until(Some("END"), depth + 1)?)
                }
                _ if token.is_symbol(&["("]) => {
                    let inner = self.until(Some(")"), depth + 1)?;
                    match tokens
                        .pop_if(|last| matches!(last, Token::Word(_)) && !last.is_word(&KEYWORDS))
                    {
                        Some(Token::Word(name)) => call(name, inner),
                        _ => Token::Brackets(inner),
                    }
                }
                _ if token.is_symbol(&["::"]) => {
                    let mut start = tokens
                        .len()
                        .checked_sub(1)
                        .ok_or("nothing stands before `::`")?;
                    while start >= 2 && tokens[start - 1].is_symbol(&["."]) {
                        start -= 2;
                    }
                    let operand = tokens.split_off(start);
                    if depth + depth_of(&operand) >= MOST_DEPTH {
                        return Err(too_deep());
                    }
                    Token::Cast(operand, self.type_name())
                }
                Token::Text(_) => {
                    match tokens.pop_if(|last| last.is_word(&["date", "timestamp"])) {
                        Some(Token::Word(kind)) => Token::Cast(vec![token], kind.to_lowercase()),
                        _ => token,
                    }
                }
                token => token,
            };
            tokens.push(token);
        }
        if closer.is_none() {
            Ok(tokens)
        } else {
            Err(unclosed(closer))
        }
    }

    fn type_name(&mut self) -> String {
        let mut name = String::new();
        loop {
            let mut ahead = Reader {
                rest: self.rest.trim_start(),
            };
            let word = ahead
                .take_while(|c| c.is_ascii_alphanumeric() || c == '_')
                .to_lowercase();
            if word.is_empty() || !(name.is_empty() || TYPE_ENDINGS.contains(&&*word)) {
                return name.trim().to_owned();
            }
            name += &format!(" {word}");
            if ahead.rest.starts_with('(') {
                name += ahead.take_while(|c| c.is_ascii_digit() || "(, ".contains(c));
                name += ahead.take(usize::from(ahead.rest.starts_with(')')));
            }
            self.rest = ahead.rest;
        }
    }

    fn next(&mut self) -> Result<Option<Token>, String> {
        loop {
            self.rest = self.rest.trim_start();
            match self.rest.get(..2) {
                Some("--") => drop(self.take_while(|c| c != '\n')),
                Some("/*") => drop(self.enclosed("*/")?),
                Some("{#") => drop(self.enclosed("#}")?),
                Some("{{") => {
                    return Ok(Some(Token::Placeholder(Placeholder::parse(
                        self.enclosed("}}")?,
                    )?)));
                }
                Some("{%") => {
                    return Err(
                        "Jinja's statements are not supported; write the SQL out".to_owned()
                    );
                }
                _ => break,
            }
        }
        let Some(first) = self.rest.chars().next() else {
            return Ok(None);
        };
        Ok(Some(match first {
            '\'' => match self.quoted('\'')? {
                text if text.contains("{{") => {
                    return Err("Jinja inside a string is not supported, apart from a `var()` that has a value".to_owned());
                }
                text => Token::Text(text.to_owned()),
            },
            '"' | '`' => Token::Quoted(self.quoted(first)?.replace("\"\"", "\"")),
            _ if self
                .rest
                .strip_prefix('.')
                .unwrap_or(self.rest)
                .starts_with(|c: char| c.is_ascii_digit()) =>
            {
                let mut previous = ' ';
                let is_part = |c: char| {
                    let follows_exponent = "eE".contains(std::mem::replace(&mut previous, c));
                    c.is_ascii_alphanumeric() || c == '.' || (follows_exponent && "+-".contains(c))
                };
                Token::Number(self.take_while(is_part).to_owned())
            }
            _ if first.is_alphabetic() || first == '_' => Token::Word(
                self.take_while(|c| c.is_alphanumeric() || c == '_')
                    .to_owned(),
            ),
            // These would end the statement, or read a value that a call has bound.
            ';' | '$' | '?' => return Err(format!("`{first}` cannot stand in its SQL")),
            _ => {
                let length = SYMBOLS
                    .iter()
                    .find(|symbol| self.rest.starts_with(**symbol))
                    .map(|symbol| symbol.len());
                Token::Symbol(self.take(length.unwrap_or(first.len_utf8())).to_owned())
            }
        }))
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn take_while(&mut self, mut holds: impl FnMut(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| !holds(c)).unwrap_or(self.rest.len()))
    }

    /// What is between an opener of two bytes and this closer.
    fn enclosed(&mut self, closer: &str) -> Result<&'a str, String> {
        let inner;
        (inner, self.rest) = self.rest[2..]
            .split_once(closer)
            .ok_or_else(|| unclosed(Some(closer)))?;
        Ok(inner)
    }

    fn quoted(&mut self, quote: char) -> Result<&'a str, String> {
        let mut length = 0;
        while self.rest[length..].starts_with(quote) {
            length += 2 + self.rest[length + 1..]
                .find(quote)
                .ok_or_else(|| unclosed(Some(&quote.to_string())))?;
        }
        Ok(&self.take(length)[1..length - 1])
    }
}

fn unclosed(closer: Option<&str>) -> String {
    closer.map_or("its SQL has a `)` too many".to_owned(), |closer| {
        format!("its SQL lacks a closing `{closer}`")
    })
}

fn depth_of(tokens: &[Token]) -> usize {
    let depth = |token: &Token| match token {
        Token::Brackets(inner)
        | Token::Call(_, inner)
        | Token::Case(inner)
        | Token::Cast(inner, _) => 1 + depth_of(inner),
        _ => 0,
    };
    tokens.iter().map(depth).max().unwrap_or(0)
}

fn call(name: String, mut arguments: Vec<Token>) -> Token {
    let spelt = |token: &Token| match token {
        Token::Word(word) => Some(word.to_lowercase()),
        Token::Call(word, sizes) => {
            let sizes = sizes.iter().filter_map(|size| {
                if let Token::Number(size) = size {
                    Some(&**size)
                } else {
                    None
                }
            });
            Some(format!(
                "{}({})",
                word.to_lowercase(),
                sizes.collect::<Vec<_>>().join(", ")
            ))
        }
        _ => None,
    };
    if name.eq_ignore_ascii_case("cast")
        && let Some(place) = arguments.iter().rposition(|token| token.is_word(&["as"]))
        && let Some(kind) = arguments[place + 1..]
            .iter()
            .map(spelt)
            .collect::<Option<Vec<_>>>()
    {
        arguments.truncate(place);
        return Token::Cast(arguments, kind.join(" "));
    }
    Token::Call(name, arguments)
}
