//! The tags that use the database, and their attributes.

use super::lexer::Lexer;
use super::tags::Parser;
use super::{Kind, Node, Slot};
use crate::commands::{Action, Command};
use crate::error::{Fault, Result, unknown};

const READ: [&str; 8] = [
    "where", "id", "ids", "sort", "limit", "offset", "count", "iterator",
];

type Attributes = Vec<(String, Vec<Node>)>;

impl<'a> Parser<'a> {
    pub(super) fn command(&mut self, at: usize, name: &str, arguments: &'a str) -> Result<Kind> {
        let mut attributes = self.attributes(arguments)?;
        if constant(&mut attributes, "securityenabled")?
            .is_some_and(|flag| !flag.eq_ignore_ascii_case("false"))
        {
            return Err("`securityenabled` asks for Rock's security of each row, which is not checked here; filter the rows with `where`, limit the tool with `roles`, and remove it".into());
        }
        let (action, known): (_, Option<&[&str]>) = match (name, self.modified.clone()) {
            ("sql", _) => {
                self.access.check_sql()?;
                let writes = match constant(&mut attributes, "statement")?
                    .map(|kind| kind.to_lowercase())
                    .as_deref()
                {
                    None | Some("select") => false,
                    Some("command") => true,
                    Some(_) => return Err("`statement` is 'select' or 'command'".into()),
                };
                (
                    Action::Sql {
                        writes,
                        result: self.result(&mut attributes, "return", "results")?,
                    },
                    None,
                )
            }
            ("dbtransaction", _) => (
                Action::Transaction(self.result(&mut attributes, "result", "TransactionResult")?),
                Some(&[]),
            ),
            ("property", Some(entity)) => (Action::Property(entity), Some(&["name"])),
            _ => match self
                .access
                .entity(name)
                .ok_or_else(|| self.access.unknown_tag(name, &[]))?
            {
                ("modify", entity) => (
                    Action::Modify(
                        entity,
                        self.result(&mut attributes, "result", "ModifyResult")?,
                    ),
                    Some(&["id"]),
                ),
                ("delete", entity) => (
                    Action::Delete(
                        entity,
                        self.result(&mut attributes, "result", "DeleteResult")?,
                    ),
                    Some(&["id"]),
                ),
                (_, entity) => {
                    let items =
                        self.result(&mut attributes, "iterator", &format!("{name}Items"))?;
                    let [one, count] = [name, "count"].map(|name| self.variables.set(name));
                    (
                        Action::Read {
                            entity,
                            items,
                            one,
                            count,
                        },
                        Some(&READ),
                    )
                }
            },
        };
        if let Some((given, known)) = known.and_then(|known| {
            Some((
                attributes
                    .iter()
                    .find(|(own, _)| !known.contains(&&**own))?,
                known,
            ))
        }) {
            return Err(unknown(
                &format!("attribute of `{name}` called"),
                &given.0,
                known.iter().copied(),
            )
            .into());
        }
        let has = |names: &[&str]| attributes.iter().any(|(name, _)| names.contains(&&**name));
        match &action {
            Action::Read { .. } if !has(&READ[..7]) => {
                return Err(
                    format!("`{name}` needs a filter, such as `where`, `id` or `limit`").into(),
                );
            }
            Action::Modify(..) | Action::Delete(..) if !has(&["id"]) => {
                return Err(format!("`{name}` needs an `id`").into());
            }
            Action::Property(_) if !has(&["name"]) => {
                return Err("a property needs a `name`".into());
            }
            Action::Modify(..) | Action::Delete(..) | Action::Sql { writes: true, .. } => {
                self.access.check_writes()?;
                self.writes = true;
            }
            _ => {}
        }
        let entity = if let Action::Modify(entity, _) = &action {
            Some(entity.clone())
        } else {
            None
        };
        let outer = (
            self.lexer.reads_properties,
            std::mem::replace(&mut self.modified, entity),
        );
        self.lexer.reads_properties = matches!(action, Action::Modify(..) | Action::Property(_));
        let (body, ..) = self.block(at, name, &[])?;
        (self.lexer.reads_properties, self.modified) = outer;
        Ok(Kind::Command(Box::new(Command {
            action,
            attributes,
            body,
        })))
    }

    fn attributes(&mut self, mut text: &'a str) -> Result<Attributes> {
        let mut attributes = Attributes::new();
        loop {
            let mut cursor = self.cursor(text);
            if cursor.is_at_end() {
                return Ok(attributes);
            }
            let at = cursor.offset();
            let name = cursor.name()?.to_lowercase();
            cursor.expect(":")?;
            let value = cursor.quoted(true).ok_or_else(|| {
                cursor.expected("a value in quotes, such as '10' or '{{ name }}'")
            })?;
            text = cursor.rest;
            if attributes.iter().any(|(known, _)| *known == name) || attributes.len() >= 1_000 {
                return Err(Fault::new(
                    at,
                    format!("`{name}` is given twice, or after 1,000 other attributes"),
                ));
            }
            let outer = std::mem::replace(&mut self.lexer, Lexer::new(self.file, value));
            attributes.push((name, self.block(at, "", &[])?.0));
            self.lexer = outer;
        }
    }

    fn result(
        &mut self,
        attributes: &mut Attributes,
        attribute: &str,
        default: &str,
    ) -> Result<Slot> {
        Ok(self.variables.set(
            constant(attributes, attribute)?
                .as_deref()
                .unwrap_or(default),
        ))
    }
}

/// Takes out an attribute that must be known before the template runs.
fn constant(attributes: &mut Attributes, name: &str) -> Result<Option<String>> {
    match attributes
        .extract_if(.., |(own, _)| own == name)
        .next()
        .as_ref()
        .map(|(_, nodes)| &nodes[..])
    {
        None => Ok(None),
        Some(
            [
                Node {
                    kind: Kind::Text(text),
                    ..
                },
            ],
        ) => Ok(Some(text.trim().to_owned())),
        Some(_) => Err(format!("`{name}` must be plain text").into()),
    }
}
