//! Liquid's tags, and the blocks that they make.

use super::expression::Cursor;
use super::lexer::{Lexer, Token};
use super::{Flow, Kind, Loop, Node, Tree, Variables};
use crate::commands::Access;
use crate::error::{Fault, Result};

const MOST_BYTES: usize = 1 << 20;
const MOST_DEPTH: usize = 40;
pub(super) const TAGS: [&str; 22] = [
    "assign",
    "break",
    "capture",
    "case",
    "comment",
    "continue",
    "cycle",
    "decrement",
    "echo",
    "else",
    "elseif",
    "elsif",
    "for",
    "if",
    "ifchanged",
    "increment",
    "lava",
    "raw",
    "return",
    "tablerow",
    "unless",
    "when",
];

pub(super) struct Parser<'a> {
    pub(super) file: &'a str,
    pub(super) lexer: Lexer<'a>,
    pub(super) variables: Variables,
    pub(super) access: &'a Access,
    pub(super) depth: usize,
    pub(super) writes: bool,
    /// The table that the `[[ property ]]` blocks here belong to.
    pub(super) modified: Option<std::sync::Arc<crate::commands::Entity>>,
}

/// A block's nodes, and the tag that ended it, with its arguments.
type Block<'a> = (Vec<Node>, String, &'a str);

/// `text` is the part of the file that is the template.
pub(crate) fn parse<'a>(file: &'a str, text: &'a str, access: &'a Access) -> Result<Tree> {
    if text.len() > MOST_BYTES {
        return Err(Fault::new(0, "the template passes the limit of 1 MiB"));
    }
    let mut parser = Parser {
        file,
        lexer: Lexer::new(file, text),
        variables: Variables::default(),
        access,
        depth: 0,
        writes: false,
        modified: None,
    };
    let (nodes, ..) = parser.block(0, "", &[])?;
    Ok(Tree {
        nodes,
        variables: parser.variables,
        writes: parser.writes,
    })
}

impl<'a> Parser<'a> {
    pub(super) fn cursor(&mut self, text: &'a str) -> Cursor<'a, '_> {
        Cursor {
            file: self.file,
            rest: text,
            variables: &mut self.variables,
        }
    }

    /// Up to `end` and the opener's name, or one of the `dividers`. With no opener, up to the end of the text.
    pub(super) fn block(
        &mut self,
        at: usize,
        opener: &str,
        dividers: &[&str],
    ) -> Result<Block<'a>> {
        if self.depth > MOST_DEPTH {
            return Err(Fault::new(
                at,
                format!("this passes the limit of {MOST_DEPTH} blocks inside each other"),
            ));
        }
        self.depth += 1;
        let mut nodes = Vec::new();
        let (ender, arguments) = loop {
            let (offset, kind) = match self.lexer.next()? {
                None if opener.is_empty() => break (String::new(), ""),
                None => {
                    return Err(Fault::new(
                        at,
                        format!("this `{opener}` has no `end{opener}`"),
                    ));
                }
                Some((_, Token::Output(text))) if text.trim().is_empty() => continue,
                Some((offset, Token::Text(text))) => (offset, Kind::Text(text.into())),
                Some((offset, Token::Output(text))) => {
                    (offset, Kind::Output(self.cursor(text).pipeline()?))
                }
                Some((offset, Token::Tag(name, arguments))) => {
                    if dividers.contains(&&*name)
                        || !opener.is_empty() && name.strip_prefix("end") == Some(opener)
                    {
                        break (name, arguments);
                    }
                    (
                        offset,
                        self.tag(offset, &name, arguments, opener)
                            .map_err(|fault| fault.at(offset))?,
                    )
                }
            };
            nodes.push(Node { offset, kind });
        };
        self.depth -= 1;
        Ok((nodes, ender, arguments))
    }

    fn tag(&mut self, at: usize, name: &str, arguments: &'a str, opener: &str) -> Result<Kind> {
        let mut cursor = self.cursor(arguments);
        Ok(match name {
            "assign" => Kind::Assign(
                cursor.target()?,
                cursor.expect("=").and_then(|()| cursor.pipeline())?,
            ),
            "echo" => Kind::Output(cursor.pipeline()?),
            "capture" => {
                let slot = cursor.target()?;
                cursor.end()?;
                Kind::Capture(slot, self.block(at, name, &[])?.0)
            }
            "increment" | "decrement" => {
                let slot = cursor.target()?;
                cursor
                    .end()
                    .map(|()| Kind::Count(slot, if name == "increment" { 1 } else { -1 }))?
            }
            "break" => cursor.end().map(|()| Kind::Leave(Flow::Break))?,
            "continue" => cursor.end().map(|()| Kind::Leave(Flow::Continue))?,
            "return" => cursor.end().map(|()| Kind::Leave(Flow::Return))?,
            "cycle" => cycle(cursor)?,
            "if" | "unless" => self.conditional(at, name, arguments)?,
            "case" => self.case(at, arguments)?,
            "for" => Kind::For(self.repetition(at, name, arguments)?),
            "tablerow" => Kind::TableRow(self.repetition(at, name, arguments)?),
            "ifchanged" => {
                cursor.end()?;
                Kind::IfChanged(self.block(at, name, &[])?.0)
            }
            _ if self.access.has_command(name) || self.modified.is_some() && name == "property" => {
                self.command(at, name, arguments)?
            }
            _ if !name.starts_with("end") && !TAGS.contains(&name) => {
                return Err(self.access.unknown_tag(name, &TAGS).into());
            }
            _ if opener.is_empty() => {
                return Err(format!("this `{name}` belongs to no block").into());
            }
            _ => {
                return Err(
                    format!("`{name}` cannot stand here; `end{opener}` must come first").into(),
                );
            }
        })
    }

    fn conditional(&mut self, at: usize, name: &str, arguments: &'a str) -> Result<Kind> {
        let mut branches = Vec::new();
        let mut condition = Some(self.cursor(arguments).condition(name == "unless")?);
        loop {
            let dividers: &[_] = if condition.is_some() {
                &["elsif", "elseif", "else"]
            } else {
                &[]
            };
            let (nodes, ender, arguments) = self.block(at, name, dividers)?;
            branches.push((condition, nodes));
            let mut cursor = self.cursor(arguments);
            condition = match &*ender {
                "else" if !cursor.eat_word("if") => cursor.end().map(|()| None)?,
                "else" | "elsif" | "elseif" => Some(cursor.condition(false)?),
                _ => return Ok(Kind::If(branches)),
            };
        }
    }

    fn case(&mut self, at: usize, arguments: &'a str) -> Result<Kind> {
        let mut cursor = self.cursor(arguments);
        let subject = cursor.term().and_then(|term| cursor.end().map(|()| term))?;
        let mut branches = Vec::new();
        let (_, mut ender, mut arguments) = self.block(at, "case", &["when", "else"])?;
        while ender != "endcase" {
            let mut cursor = self.cursor(arguments);
            let mut values = Vec::new();
            while ender == "when" && (values.is_empty() || cursor.eat(",") || cursor.eat_word("or"))
            {
                values.push(cursor.term()?);
            }
            cursor.end()?;
            let nodes;
            (nodes, ender, arguments) = self.block(at, "case", &["when", "else"])?;
            branches.push((values, nodes));
        }
        Ok(Kind::Case(subject, branches))
    }

    fn repetition(&mut self, at: usize, name: &str, arguments: &'a str) -> Result<Box<Loop>> {
        let mut cursor = self.cursor(arguments);
        let item = cursor.target()?;
        if !cursor.eat_word("in") {
            return Err(cursor.expected("`in`"));
        }
        let source = cursor.term()?;
        let written = &arguments[..arguments.len() - cursor.rest.len()];
        let mut repetition = Box::new(Loop {
            item,
            source,
            limit: None,
            offset: None,
            continues: false,
            name: written.split_whitespace().collect::<String>().into(),
            columns: None,
            is_reversed: false,
            body: Vec::new(),
            otherwise: Vec::new(),
        });
        while !cursor.is_at_end() {
            if cursor.eat_word("reversed") {
                repetition.is_reversed = true;
            } else if cursor.eat_word("limit") {
                cursor.expect(":")?;
                repetition.limit = Some(cursor.term()?);
            } else if cursor.eat_word("offset") {
                cursor.expect(":")?;
                repetition.continues = cursor.eat_word("continue");
                if !repetition.continues {
                    repetition.offset = Some(cursor.term()?);
                }
            } else if name == "tablerow" && cursor.eat_word("cols") {
                cursor.expect(":")?;
                repetition.columns = Some(cursor.term()?);
            } else if !cursor.eat(",") {
                return Err(cursor.expected("`limit`, `offset` or `reversed`"));
            }
        }
        let dividers: &[_] = if name == "for" { &["else"] } else { &[] };
        let (body, ender, _) = self.block(at, name, dividers)?;
        repetition.body = body;
        if ender == "else" {
            repetition.otherwise = self.block(at, name, &[])?.0;
        }
        Ok(repetition)
    }
}

/// Without a name, the cycles that have the same values share their place.
fn cycle(mut cursor: Cursor<'_, '_>) -> Result<Kind> {
    let all = cursor.rest;
    let mut values = vec![cursor.term()?];
    let first = &all[..all.len() - cursor.rest.len()];
    let group = if cursor.eat(":") { first } else { all };
    if group.len() < all.len() {
        values = vec![cursor.term()?];
    }
    while cursor.eat(",") {
        values.push(cursor.term()?);
    }
    cursor
        .end()
        .map(|()| Kind::Cycle(group.split_whitespace().collect(), values))
}
