//! `for` and `tablerow`.

use super::{Piece, Run};
use crate::error::Result;
use crate::syntax::{Flow, Loop, Term};
use crate::value::Value;

/// How far a running loop is.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    index: i64,
    length: i64,
    /// Only a `tablerow` has them.
    columns: Option<i64>,
}

/// What a loop goes through. A range is never made into a list, so a long one costs only the steps that are taken.
struct Items {
    source: Value,
    /// Of a range.
    first: i64,
    skipped: i64,
    length: i64,
}

impl Items {
    fn get(&self, index: i64) -> Value {
        let place = self.skipped + index;
        if let Some((key, value)) = self
            .source
            .entries()
            .and_then(|entries| entries.get_index(place as usize))
        {
            return Value::list([Value::text(key.clone()), value.clone()]);
        }
        let item = self.source.items().get(place as usize).cloned();
        item.unwrap_or(Value::Integer(self.first + place))
    }
}

impl<'a> Run<'a> {
    pub(super) fn repeat(&mut self, repetition: &'a Loop) -> Result<Flow> {
        let items = self.items(repetition)?;
        if items.length == 0 {
            return self.block(&repetition.otherwise);
        }
        self.each(repetition, &items, None, |run, _| {
            run.block(&repetition.body)
        })
    }

    pub(super) fn table_row(&mut self, repetition: &'a Loop) -> Result<Flow> {
        let items = self.items(repetition)?;
        if items.length == 0 {
            return Ok(Flow::Next);
        }
        let columns = match &repetition.columns {
            Some(term) => self
                .term(term)?
                .as_integer()
                .filter(|count| *count > 0)
                .unwrap_or(i64::MAX),
            None => items.length,
        };
        self.emit_markup("<tr class=\"row1\">\n")?;
        let flow = self.each(repetition, &items, Some(columns), |run, index| {
            run.emit_markup(&format!("<td class=\"col{}\">", index % columns + 1))?;
            let flow = run.block(&repetition.body)?;
            run.emit_markup("</td>")?;
            if (index + 1) % columns == 0 && index + 1 < items.length {
                run.emit_markup(&format!("</tr>\n<tr class=\"row{}\">", index / columns + 2))?;
            }
            Ok(flow)
        })?;
        self.emit_markup("</tr>\n")?;
        Ok(flow)
    }

    fn emit_markup(&mut self, html: &str) -> Result<()> {
        self.emit(Piece::Output(Value::text(html)))
    }

    fn items(&mut self, repetition: &'a Loop) -> Result<Items> {
        let (source, first, size) = match &repetition.source {
            Term::Range(bounds) => {
                let (first, size) = self.range(bounds)?;
                (Value::Null, first, size)
            }
            term => {
                let source = Some(self.term(term)?)
                    .filter(Value::is_true)
                    .unwrap_or_default();
                let size = source
                    .entries()
                    .map_or(source.items().len(), |entries| entries.len());
                (source, 0, size as i64)
            }
        };
        let offset = if repetition.continues {
            self.loop_ends.get(&*repetition.name).copied()
        } else {
            self.bound(repetition.offset.as_ref(), "offset")?
        };
        let skipped = offset.unwrap_or(0).clamp(0, size);
        let limit = self.bound(repetition.limit.as_ref(), "limit")?;
        let length = limit.unwrap_or(i64::MAX).clamp(0, size - skipped);
        self.loop_ends.insert(&repetition.name, skipped + length);
        Ok(Items {
            source,
            first,
            skipped,
            length,
        })
    }

    /// One that is missing counts as not given.
    fn bound(&mut self, term: Option<&Term>, name: &str) -> Result<Option<i64>> {
        let Some(term) = term else {
            return Ok(None);
        };
        let value = self.term(term)?;
        match value.as_integer() {
            None if !value.is_empty() => {
                Err(format!("`{name}` takes a number, and not `{:.40}`", value.as_text()).into())
            }
            number => Ok(number),
        }
    }

    fn each(
        &mut self,
        repetition: &'a Loop,
        items: &Items,
        columns: Option<i64>,
        mut body: impl FnMut(&mut Self, i64) -> Result<Flow>,
    ) -> Result<Flow> {
        let length = items.length;
        let outer = self.set(repetition.item, Value::Null)?;
        let depth = self.loops.len();
        let held = items.source.weight() + outer.weight();
        self.budget.hold(held)?;
        self.loops.push(Progress {
            index: 0,
            length,
            columns,
        });
        let mut flow = Ok(Flow::Next);
        for index in 0..length {
            self.loops[depth].index = index;
            let item = items.get(if repetition.is_reversed {
                length - 1 - index
            } else {
                index
            });
            flow = self
                .budget
                .step()
                .and_then(|()| self.set(repetition.item, item))
                .and_then(|_| body(self, index));
            if !matches!(flow, Ok(Flow::Next | Flow::Continue)) {
                break;
            }
        }
        self.loops.pop();
        self.budget.release(held);
        self.set(repetition.item, outer)?;
        Ok(if flow? == Flow::Return {
            Flow::Return
        } else {
            Flow::Next
        })
    }

    pub(super) fn forloop(&self, parents: usize, member: &str) -> Value {
        let mut loops = self
            .loops
            .iter()
            .rev()
            .filter(|progress| progress.columns.is_none());
        loops
            .nth(parents)
            .map_or(Value::Null, |progress| progress.member(member))
    }

    pub(super) fn tablerowloop(&self, member: &str) -> Value {
        let innermost = self
            .loops
            .iter()
            .rfind(|progress| progress.columns.is_some());
        innermost.map_or(Value::Null, |progress| progress.member(member))
    }
}

impl Progress {
    fn member(self, name: &str) -> Value {
        let Self {
            index,
            length,
            columns,
        } = self;
        match (name, columns) {
            ("index", _) => Value::Integer(index + 1),
            ("index0", _) => Value::Integer(index),
            ("rindex", _) => Value::Integer(length - index),
            ("rindex0", _) => Value::Integer(length - index - 1),
            ("length", _) => Value::Integer(length),
            ("first", _) => Value::Bool(index == 0),
            ("last", _) => Value::Bool(index + 1 == length),
            ("col", Some(columns)) => Value::Integer(index % columns + 1),
            ("col0", Some(columns)) => Value::Integer(index % columns),
            ("col_first", Some(columns)) => Value::Bool(index % columns == 0),
            ("col_last", Some(columns)) => Value::Bool((index + 1) % columns == 0),
            ("row", Some(columns)) => Value::Integer(index / columns + 1),
            _ => Value::Null,
        }
    }
}
