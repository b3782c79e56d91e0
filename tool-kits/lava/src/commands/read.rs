//! An entity command, such as `{% member where:'Age > 30' %}`.

use toolwright_sql::{Column, Value as Cell};

use super::access::{Entity, Type, name_of, type_of};
use super::pieces::{data, own_text};
use super::{Command, MOST_ROWS, atoms, condition, values};
use crate::error::Result;
use crate::run::Run;
use crate::syntax::{Flow, Slot};
use crate::value::Value;

impl<'a> Run<'a> {
    pub(super) fn read(
        &mut self,
        command: &'a Command,
        entity: &Entity,
        [items, one, count]: [Slot; 3],
    ) -> Result<Flow> {
        let mut bound = self.session()?.bound();
        let mut tests = Vec::new();
        if let Some(id) = self.attribute(command, "id")? {
            tests.push(format!(
                "{} = {}",
                name_of(entity.key()?),
                bound.typed_place(self.id(entity, &id)?)?
            ));
        }
        if let Some(ids) = self.attribute(command, "ids")? {
            let listed = if let Value::List(_) = ids {
                ids
            } else {
                Value::list(data(&ids).split_terminator(',').map(Value::text))
            };
            let places = listed
                .items()
                .iter()
                .map(|id| bound.typed_place(self.id(entity, id)?))
                .collect::<Result<Vec<_>>>()?;
            tests.push(format!(
                "{} IN ({})",
                name_of(entity.key()?),
                if places.is_empty() {
                    "NULL".to_owned()
                } else {
                    places.join(", ")
                }
            ));
        }
        if let Some(pieces) = self.pieces(command, "where")? {
            tests.push(condition::sql(atoms(&pieces)?, entity, &mut bound)?);
        }
        let source = format!(
            "FROM {}{}{}",
            entity.0.reference(),
            if tests.is_empty() { "" } else { " WHERE " },
            tests.join(" AND ")
        );
        let counts = self
            .attribute(command, "count")?
            .map(|flag| flag.as_flag().ok_or("`count` is 'true' or 'false'"))
            .transpose()?;
        if counts == Some(true) {
            bound.sql = format!("SELECT COUNT(*) AS count {source}");
            let rows = values(self.session()?.send(bound, false)?);
            self.set(count, rows.member("first").member("count").into_owned())?;
        } else {
            let order = order(
                entity,
                &own_text(
                    &self.attribute(command, "sort")?.unwrap_or_default(),
                    "`sort`",
                )?,
            )?;
            // One row more than a result may have, so that a longer one is an error.
            let limit = self
                .whole_number(command, "limit")?
                .unwrap_or(MOST_ROWS as u32 + 1);
            let limit = bound.place(limit.into())?;
            let offset = bound.place(self.whole_number(command, "offset")?.unwrap_or(0).into())?;
            bound.sql = format!("SELECT * {source}{order} LIMIT {limit} OFFSET {offset}");
            let rows = values(self.session()?.send(bound, false)?);
            self.set(
                one,
                if let [row] = rows.items() {
                    row.clone()
                } else {
                    Value::Null
                },
            )?;
            self.set(items, rows)?;
        }
        self.block(&command.body)
    }

    /// A whole number or its key, or for a key of another type, any text.
    pub(super) fn id(&self, entity: &Entity, given: &Value) -> Result<Cell> {
        let key = entity.key()?;
        let text = data(given);
        let id = match (type_of(key), text.trim().parse::<i64>()) {
            _ if given.is_blank() => {
                return Err(
                    "the id is empty; `FromIdHash` gives null for text that is no key".into(),
                );
            }
            _ if given.depth() > 0 => None,
            (Type::Integer | Type::Number, Ok(id))
                if text.len() < 10 || matches!(given, Value::Integer(_)) =>
            {
                Some(id.into())
            }
            (Type::Integer | Type::Number, id) => self
                .hasher()?
                .decode(text.trim())
                .or(id.ok())
                .map(Cell::Integer),
            (_, Ok(id)) if key.type_name().is_empty() => Some(id.into()),
            _ => Some(text.trim().into()),
        };
        id.ok_or_else(|| {
            format!(
                "`{text:.40}` is not an id or a key of `{}`",
                entity.0.name()
            )
            .into()
        })
    }
}

/// For an order that nobody asked for, and that only has to be the same each time.
fn any_order(column: &Column) -> String {
    if column.is_mixed() {
        format!("{} || ''", name_of(column))
    } else {
        name_of(column)
    }
}

/// The key comes last, so that pages never overlap. Nulls are least, in both databases.
fn order(entity: &Entity, sort: &str) -> Result<String> {
    let rule = |rule: &str| {
        let (name, direction) = match rule.trim().rsplit_once(' ') {
            Some((name, word)) if word.eq_ignore_ascii_case("desc") => (name, "DESC NULLS LAST"),
            Some((name, word)) if word.eq_ignore_ascii_case("asc") => (name, "NULLS FIRST"),
            _ => (rule, "NULLS FIRST"),
        };
        Ok(format!(
            "{} {direction}",
            name_of(entity.column(name.trim())?)
        ))
    };
    let rules = sort
        .split(',')
        .filter(|rule| !rule.trim().is_empty())
        .map(rule)
        .chain(entity.key().ok().map(|key| Ok(any_order(key))));
    let rules = rules.collect::<Result<Vec<_>>>()?;
    Ok(if rules.is_empty() {
        String::new()
    } else {
        format!(" ORDER BY {}", rules.join(", "))
    })
}
