//! An entity command's `where`, such as `Age > 30 && Name ^= "A"`. As in Rock, it is taken from left to right.

use std::collections::VecDeque;

use toolwright_sql::Column;

use super::Bound;
use super::access::{Entity, Type, name_of, type_of, typed};
use super::pieces::{Atom, NOT_OWN, data, spliced, without_wildcards};
use crate::error::Result;
use crate::value::{Origin, Value};

const OPERATORS: [&str; 12] = [
    "==", "!=", "<=", ">=", "^=", "$=", "*=", "*!", "_=", "_!", "<", ">",
];
const MOST_TESTS: usize = 100;

struct Reader(VecDeque<Atom>);

pub(super) fn sql(atoms: Vec<Atom>, entity: &Entity, bound: &mut Bound) -> Result<String> {
    let mut reader = Reader(atoms.into());
    let mut sql = String::new();
    let mut joint = "";
    for _ in 0..MOST_TESTS {
        let column = entity.column(&reader.name()?)?;
        reader.skip_to_own();
        let operator = OPERATORS.into_iter().find(|operator| reader.eat(operator));
        let operator = operator.ok_or_else(|| {
            format!(
                "in `where`, one of {} must follow `{}`",
                OPERATORS.join(" "),
                column.name()
            )
        })?;
        let test = test(column, operator, reader.value()?, bound)?;
        sql = if sql.is_empty() {
            test
        } else {
            format!("({sql} {joint} {test})")
        };
        reader.skip_to_own();
        joint = match () {
            () if reader.0.is_empty() => return Ok(sql),
            () if reader.eat("&&") => "AND",
            () if reader.eat("||") => "OR",
            () => {
                return Err(format!(
                    "in `where`, `&&` or `||` must follow the test of `{}`; put text in double quotes",
                    column.name()
                )
                .into());
            }
        };
    }
    Err(format!("`where` passes the limit of {MOST_TESTS} tests").into())
}

fn test(
    column: &Column,
    operator: &str,
    value: Option<Value>,
    bound: &mut Bound,
) -> Result<String> {
    let name = name_of(column);
    let text = format!("CAST({} AS TEXT)", name_of(column));
    let mut like = |value: &Value, before, after| {
        let pattern =
            bound.place(format!("{before}{}{after}", without_wildcards(&data(value))).into())?;
        Ok::<_, crate::error::Fault>(format!(r"lower({text}) LIKE lower({pattern}) ESCAPE '\'"))
    };
    Ok(match (operator, &value) {
        ("_=", _) => format!("trim(COALESCE({text}, '')) = ''"),
        ("_!", _) => format!("trim(COALESCE({text}, '')) <> ''"),
        ("==", Some(Value::Empty)) => format!("{name} IS NULL"),
        ("!=", Some(Value::Empty)) => format!("{name} IS NOT NULL"),
        (_, None | Some(Value::Null | Value::Empty)) => {
            return Err(format!(
                "in `where`, `{}` is compared with nothing; test for that first, or use `_=`",
                column.name()
            )
            .into());
        }
        ("^=", Some(value)) => like(value, "", "%")?,
        ("$=", Some(value)) => like(value, "%", "")?,
        ("*=", Some(value)) => like(value, "%", "%")?,
        ("*!", Some(value)) => format!("({}) IS NOT TRUE", like(value, "%", "%")?),
        (_, Some(value)) => {
            // The database then refuses a number, and says why the column is text.
            let cell = if column.is_mixed() {
                value.to_cell()
            } else {
                typed(column, value)?
            };
            let is_number = matches!(type_of(column), Type::Integer | Type::Number);
            let place = if is_number {
                bound.typed_place(cell)
            } else {
                bound.place(cell)
            }?;
            format!(
                "{name} {} {place}",
                if operator == "!=" {
                    "IS DISTINCT FROM"
                } else {
                    operator
                        .strip_suffix('=')
                        .filter(|rest| *rest == "=")
                        .unwrap_or(operator)
                }
            )
        }
    })
}

impl Reader {
    fn peek(&self, place: usize) -> Option<char> {
        if let Some(Atom::Char(next)) = self.0.get(place) {
            Some(*next)
        } else {
            None
        }
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = text
            .chars()
            .enumerate()
            .all(|(place, character)| self.peek(place) == Some(character));
        self.0.drain(..if is_next { text.len() } else { 0 });
        is_next
    }

    fn take_while(&mut self, holds: impl Fn(&Self, char) -> bool) -> String {
        std::iter::from_fn(|| {
            self.peek(0)
                .filter(|next| holds(self, *next))
                .inspect(|_| drop(self.0.pop_front()))
        })
        .collect()
    }

    fn splice(&mut self) -> bool {
        let Some(atoms) = self.0.front().and_then(|atom| {
            if let Atom::Value(value) = atom {
                spliced(value)
            } else {
                None
            }
        }) else {
            return false;
        };
        self.0.pop_front();
        atoms
            .into_iter()
            .rev()
            .for_each(|atom| self.0.push_front(atom));
        true
    }

    /// Where a name or an operator is due, an output of the template's own text is read as part of the condition.
    fn skip_to_own(&mut self) {
        while !self.take_while(|_, next| next.is_whitespace()).is_empty() || self.splice() {}
    }

    fn name(&mut self) -> Result<String> {
        self.skip_to_own();
        let name = self.take_while(|reader, next| {
            next.is_alphanumeric() || next == '_' && !matches!(reader.peek(1), Some('=' | '!'))
        });
        match self.0.front() {
            Some(Atom::Value(_)) if name.is_empty() => {
                Err(format!("a column in `where` {NOT_OWN}").into())
            }
            _ if name.is_empty() => Err(
                "in `where`, a column's name is missing; it has no brackets, and cannot be empty"
                    .into(),
            ),
            _ => Ok(name),
        }
    }

    /// `Empty` stands for the word `null`.
    fn value(&mut self) -> Result<Option<Value>> {
        self.take_while(|_, next| next.is_whitespace());
        if matches!(self.0.front(), Some(Atom::Value(Value::Text(text))) if text.starts_with('"') && text.parts()[0].1 == Origin::Own)
        {
            self.splice();
        }
        if let Some(quote) = ["\"", "'"].into_iter().find(|quote| self.eat(quote)) {
            let mut text = String::new();
            while !self.eat(quote) {
                match self
                    .0
                    .pop_front()
                    .ok_or("in `where`, a quote is never closed")?
                {
                    Atom::Char(character) => text.push(character),
                    Atom::Value(value) => text += &data(&value),
                }
            }
            return Ok(Some(Value::text(text)));
        }
        if let Some(Atom::Value(value)) = self.0.pop_front_if(|atom| matches!(atom, Atom::Value(_)))
        {
            return Ok(Some(if matches!(value, Value::Empty) {
                Value::Null
            } else {
                value
            }));
        }
        Ok(
            match &*self.take_while(|_, next| !next.is_whitespace() && next != '&' && next != '|') {
                "" => None,
                word if word.eq_ignore_ascii_case("null") => Some(Value::Empty),
                word => Some(Value::text(word)),
            },
        )
    }
}
