use std::borrow::Cow;

use super::Run;
use super::budget::check_bytes;
use crate::error::Result;
use crate::filters::Trust;
use crate::syntax::{Condition, Pipeline, Step, Term};
use crate::value::{Origin, Value};

impl Run<'_> {
    pub(super) fn term(&mut self, term: &Term) -> Result<Value> {
        Ok(match term {
            Term::Literal(value) => value.clone(),
            Term::Variable(slot, steps) => {
                let mut value = Cow::Borrowed(&self.slots[*slot]);
                let mut steps = steps.iter().peekable();
                // The usual path is walked with no copy.
                while let (Cow::Borrowed(outer), Some(Step::Member(name))) = (&value, steps.peek())
                {
                    value = (*outer).member(name);
                    steps.next();
                }
                let mut value = value.into_owned();
                for step in steps {
                    self.budget.work(value.weight())?;
                    value = match step {
                        Step::Member(name) => value.member(name).into_owned(),
                        Step::Index(key) => value.index(&self.term(key)?).into_owned(),
                    };
                }
                value
            }
            Term::Forloop(parents, member) => self.forloop(*parents, member),
            Term::TableRowLoop(member) => self.tablerowloop(member),
            Term::Range(bounds) => {
                let (start, length) = self.range(bounds)?;
                check_bytes((length as usize).saturating_mul(size_of::<Value>()))?;
                let list = Value::list((0..length).map(|step| Value::Integer(start + step)));
                self.budget.work(list.weight()).map(|()| list)?
            }
        })
    }

    /// Its start and its length.
    pub(super) fn range(&mut self, [start, end]: &[Term; 2]) -> Result<(i64, i64)> {
        let start = self.term(start)?.as_integer().unwrap_or(0);
        let end = self.term(end)?.as_integer().unwrap_or(0);
        Ok((start, end.saturating_sub(start).saturating_add(1).max(0)))
    }

    pub(super) fn pipeline(&mut self, Pipeline { input, filters }: &Pipeline) -> Result<Value> {
        let mut value = self.term(input)?;
        for (offset, filter, terms) in filters {
            let mut arguments = [const { Value::Null }; 3];
            for (argument, term) in arguments.iter_mut().zip(terms) {
                *argument = self.term(term)?;
            }
            let origin = (filter.trust == Trust::Derives).then(|| {
                let origins = arguments.iter().zip(terms).map(|(value, term)| {
                    if let Term::Literal(_) = term {
                        Origin::Own
                    } else {
                        origin_of(value)
                    }
                });
                origins.fold(origin_of(&value), Origin::max)
            });
            let applied = self
                .budget
                .step()
                .and(self.budget.work(value.weight()))
                .and_then(|()| (filter.apply)(self, value, &arguments));
            value = applied
                .and_then(|value| self.budget.admit(&value).map(|()| value))
                .map_err(|fault| fault.at(*offset))?;
            if let Some(origin @ (Origin::Own | Origin::Blended | Origin::Escaped)) = origin {
                value = with_origin(value, origin);
            }
        }
        Ok(value)
    }

    pub(super) fn holds(&mut self, condition: &Condition) -> Result<bool> {
        let mut holds = false;
        for (left, comparison, is_or) in &condition.tests {
            let left = self.term(left)?;
            self.budget.step().and(self.budget.work(left.weight()))?;
            holds = match comparison {
                Some((comparison, right)) => {
                    let right = self.term(right)?;
                    self.budget
                        .work(right.weight())
                        .map(|()| comparison.holds(&left, &right))?
                }
                None => left.is_true(),
            };
            if holds == *is_or {
                break;
            }
        }
        Ok(holds != condition.is_negated)
    }
}

/// Even a number is data, since it could choose which part of a text is kept.
fn origin_of(value: &Value) -> Origin {
    if let Value::Text(text) = value {
        text.derived_origin()
    } else {
        Origin::Data
    }
}

fn with_origin(value: Value, origin: Origin) -> Value {
    match value {
        Value::Text(text) => Value::Text(text.with_origin(origin)),
        // The items of a list are values, whatever text they were split from.
        Value::List(list) if origin != Origin::Blended => {
            Value::list(list.iter().map(|item| with_origin(item.clone(), origin)))
        }
        other => other,
    }
}
