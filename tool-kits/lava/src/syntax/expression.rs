//! What stands inside an output or a tag.

use super::lexer::{offset, quoted_length};
use super::{Condition, Pipeline, Slot, Step, Term, Variables};
use crate::error::{Fault, Result};
use crate::filters;
use crate::value::{Comparison, Value, parse_number};

const MOST_DEPTH: usize = 16;
const COMPARISONS: [(&str, Comparison); 7] = [
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    ("<>", Comparison::NotEqual),
    ("<=", Comparison::AtMost),
    (">=", Comparison::AtLeast),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
];

pub(super) struct Cursor<'a, 'v> {
    pub(super) file: &'a str,
    pub(super) rest: &'a str,
    pub(super) variables: &'v mut Variables,
}

impl<'a> Cursor<'a, '_> {
    pub(super) fn offset(&mut self) -> usize {
        self.rest = self.rest.trim_start();
        while let Some(comment) = self.rest.strip_prefix("//-") {
            self.rest = comment[comment.find('\n').unwrap_or(comment.len())..].trim_start();
        }
        offset(self.file, self.rest)
    }

    pub(super) fn expected(&mut self, what: &str) -> Fault {
        let at = self.offset();
        match self.rest.split_whitespace().next() {
            Some("&&" | "||") => Fault::new(at, "conditions are joined with `and` and `or`"),
            Some(found) => Fault::new(at, format!("expected {what}, and found `{found:.40}`")),
            None => Fault::new(at, format!("expected {what}")),
        }
    }

    pub(super) fn is_at_end(&mut self) -> bool {
        self.offset();
        self.rest.is_empty()
    }

    pub(super) fn end(&mut self) -> Result<()> {
        if self.is_at_end() {
            Ok(())
        } else {
            Err(self.expected("the end of the tag"))
        }
    }

    pub(super) fn eat(&mut self, symbol: &str) -> bool {
        self.offset();
        self.rest
            .strip_prefix(symbol)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    pub(super) fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.eat(symbol) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{symbol}`")))
        }
    }

    fn peek_name(&mut self) -> &'a str {
        self.offset();
        let length = self
            .rest
            .find(|c: char| !c.is_alphanumeric() && !"_-?".contains(c))
            .unwrap_or(self.rest.len());
        &self.rest[..length]
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.peek_name().eq_ignore_ascii_case(word) && self.eat(&self.rest[..word.len()])
    }

    pub(super) fn name(&mut self) -> Result<&'a str> {
        let name = self.peek_name();
        if !name.is_empty() && self.eat(name) {
            Ok(name)
        } else {
            Err(self.expected("a name"))
        }
    }

    /// A name that is given a value.
    pub(super) fn target(&mut self) -> Result<Slot> {
        let name = self.quoted(false).map_or_else(|| self.name(), Ok)?;
        Ok(self.variables.set(name))
    }

    pub(super) fn quoted(&mut self, nests: bool) -> Option<&'a str> {
        self.offset();
        let quoted;
        (quoted, self.rest) = self.rest.split_at(
            self.rest
                .starts_with(['\'', '"'])
                .then(|| quoted_length(self.rest, nests))??,
        );
        Some(&quoted[1..quoted.len() - 1])
    }

    pub(super) fn term(&mut self) -> Result<Term> {
        self.nested_term(0)
    }

    fn nested_term(&mut self, depth: usize) -> Result<Term> {
        if depth > MOST_DEPTH {
            return Err(Fault::new(
                self.offset(),
                format!("this passes the limit of {MOST_DEPTH} brackets inside each other"),
            ));
        }
        if let Some(text) = self.quoted(false) {
            return Ok(Term::Literal(Value::own(text)));
        }
        if self.eat("(") {
            let start = self.nested_term(depth + 1)?;
            let end = self
                .expect("..")
                .and_then(|()| self.nested_term(depth + 1))?;
            return self
                .expect(")")
                .map(|()| Term::Range(Box::new([start, end])));
        }
        if let Some(number) = self.number() {
            return Ok(Term::Literal(number));
        }
        let at = self.offset();
        let name = self.name().map_err(|_| self.expected("a value"))?;
        let mut steps = Vec::new();
        while self.rest.starts_with(['.', '[']) && !self.rest.starts_with("..") {
            steps.push(if self.eat(".") {
                Step::Member(self.name()?.into())
            } else {
                let index = self
                    .expect("[")
                    .and_then(|()| self.nested_term(depth + 1))?;
                self.expect("]").map(|()| Step::Index(index))?
            });
        }
        Ok(match (&*name.to_lowercase(), &steps[..]) {
            ("true", []) => Term::Literal(Value::Bool(true)),
            ("false", []) => Term::Literal(Value::Bool(false)),
            ("null" | "nil", []) => Term::Literal(Value::Null),
            ("empty", []) => Term::Literal(Value::Empty),
            ("blank", []) => Term::Literal(Value::Blank),
            ("forloop", [parents @ .., Step::Member(member)]) => {
                Term::Forloop(parents.len(), member.to_lowercase().into())
            }
            ("tablerowloop", [Step::Member(member)]) => {
                Term::TableRowLoop(member.to_lowercase().into())
            }
            _ => Term::Variable(self.variables.read(name, at), steps),
        })
    }

    fn number(&mut self) -> Option<Value> {
        let digits = |text: &str| {
            text.find(|c: char| !c.is_ascii_digit())
                .unwrap_or(text.len())
        };
        let sign = usize::from(self.rest.starts_with('-'));
        let whole = sign + digits(&self.rest[sign..]);
        let fraction = self.rest[whole..].strip_prefix('.').map_or(0, digits);
        let (number, rest) = self
            .rest
            .split_at(whole + fraction + usize::from(fraction > 0));
        parse_number(number)
            .filter(|_| !rest.starts_with(char::is_alphabetic))
            .inspect(|_| self.rest = rest)
    }

    pub(super) fn pipeline(&mut self) -> Result<Pipeline> {
        let input = self.term()?;
        let mut filters = Vec::new();
        while self.eat("|") {
            let at = self.offset();
            let name = self.name()?;
            let mut arguments = Vec::new();
            while self.eat(if arguments.is_empty() { ":" } else { "," }) {
                arguments.push(self.term()?);
            }
            filters.push((
                at,
                filters::find(name, arguments.len()).map_err(|message| Fault::new(at, message))?,
                arguments,
            ));
        }
        self.end().map(|()| Pipeline { input, filters })
    }

    pub(super) fn condition(&mut self, is_negated: bool) -> Result<Condition> {
        let mut tests = Vec::new();
        loop {
            let left = self.term()?;
            let comparison = COMPARISONS
                .iter()
                .find(|(symbol, _)| self.eat(symbol))
                .map(|(_, comparison)| *comparison);
            let comparison =
                comparison.or_else(|| self.eat_word("contains").then_some(Comparison::Contains));
            let right = comparison
                .map(|comparison| self.term().map(|right| (comparison, right)))
                .transpose()?;
            let is_or = self.eat_word("or");
            tests.push((left, right, is_or));
            if !is_or && !self.eat_word("and") {
                return self.end().map(|()| Condition { tests, is_negated });
            }
        }
    }
}
