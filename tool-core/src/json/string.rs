//! The string literals of the lenient parser.

use super::parse::{Parser, SyntaxError};
use crate::RepairKind;

const BAD_ESCAPE: &str = "a JSON escape (a backslash itself is written `\\\\`)";

impl Parser<'_> {
    pub(super) fn string(&mut self, quote: u8) -> Result<String, SyntaxError> {
        if quote == b'\'' {
            self.depart(RepairKind::PythonLiteral);
        }
        self.offset += 1;
        let mut text = String::new();
        let mut escaped = false;
        let mut stray = None;
        loop {
            let rest = self.rest();
            let special = |byte: u8| byte == quote || byte == b'\\' || byte < b' ';
            let plain = rest.bytes().position(special).ok_or(SyntaxError::CutOff)?;
            text.push_str(&rest[..plain]);
            self.offset += plain;
            match rest.as_bytes()[plain] {
                b'\\' => match self.escape()? {
                    Some((character, length)) => {
                        text.push(character);
                        self.offset += length;
                        escaped = true;
                        continue;
                    }
                    None => {
                        text.push('\\');
                        stray.get_or_insert(self.unexpected(BAD_ESCAPE));
                    }
                },
                byte if byte == quote => break,
                control => {
                    text.push(char::from(control));
                    self.depart(RepairKind::RawControlCharacter);
                }
            }
            self.offset += 1;
        }
        self.offset += 1;
        match stray {
            // In `C:\dir\new`, nothing tells whether `\n` is a line break.
            Some(error) if escaped => return Err(error),
            Some(_) => self.depart(RepairKind::StrayBackslash),
            None => {}
        }
        Ok(text)
    }

    /// The character that the escape here stands for and its length, or `None` if it is no escape.
    fn escape(&self) -> Result<Option<(char, usize)>, SyntaxError> {
        let python = self.departures.contains(&RepairKind::PythonLiteral);
        let letter = *self.rest().as_bytes().get(1).ok_or(SyntaxError::CutOff)?;
        let character = match letter {
            b'"' | b'\\' | b'/' => char::from(letter),
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'u' => return self.utf16_escape().map(Some),
            b'\'' if python => '\'',
            b'x' if python => return Ok(Some((self.character(self.hex(2, 2)?)?, 4))),
            b'U' if python => return Ok(Some((self.character(self.hex(2, 8)?)?, 10))),
            // Other languages read these as escapes, so they have two readings.
            b'\'' | b'x' | b'a' | b'v' | b'0' | b'\n' => return Err(self.unexpected(BAD_ESCAPE)),
            _ => return Ok(None),
        };
        Ok(Some((character, 2)))
    }

    fn utf16_escape(&self) -> Result<(char, usize), SyntaxError> {
        let first = self.hex(2, 4)?;
        if (0xD800..0xDC00).contains(&first)
            && self.bytes(6, 2)? == b"\\u"
            && let second @ 0xDC00..0xE000 = self.hex(8, 4)?
        {
            return Ok((
                self.character(0x1_0000 + ((first - 0xD800) << 10) + second - 0xDC00)?,
                12,
            ));
        }
        Ok((self.character(first)?, 6))
    }

    fn character(&self, code: u32) -> Result<char, SyntaxError> {
        char::from_u32(code)
            .ok_or_else(|| self.unexpected("a whole character, not half a surrogate pair"))
    }

    fn hex(&self, start: usize, length: usize) -> Result<u32, SyntaxError> {
        let mut digits = self
            .bytes(start, length)?
            .iter()
            .map(|&byte| char::from(byte).to_digit(16));
        digits
            .try_fold(0, |code, digit| Some(code << 4 | digit?))
            .ok_or_else(|| self.unexpected(BAD_ESCAPE))
    }

    fn bytes(&self, start: usize, length: usize) -> Result<&[u8], SyntaxError> {
        self.rest()
            .as_bytes()
            .get(start..start + length)
            .ok_or(SyntaxError::CutOff)
    }
}
