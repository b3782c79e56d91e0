use super::Run;
use crate::error::Result;
use crate::syntax::{Flow, Loop, Term};
use crate::value::Value;

impl<'a> Run<'a> {
    /// A range is never made into a list, so a long one costs only the steps that are taken.
    pub(super) fn repeat(&mut self, repetition: &'a Loop) -> Result<Flow> {
        let (source, first, size) = match &repetition.source {
            Term::Range(bounds) => self
                .range(bounds)
                .map(|(first, size)| (Value::Null, first, size))?,
            term => {
                let source = self.term(term)?;
                let size = source
                    .entries()
                    .map_or(source.items().len(), |entries| entries.len());
                (source, 0, size as i64)
            }
        };
        let mut bound = |term: &Option<Term>| {
            term.as_ref()
                .map(|term| self.term(term))
                .transpose()
                .map(|value| value?.as_integer())
        };
        let skipped = bound(&repetition.offset)?.unwrap_or(0).clamp(0, size);
        let length = bound(&repetition.limit)?
            .unwrap_or(i64::MAX)
            .clamp(0, size - skipped);
        if length == 0 {
            return self.block(&repetition.otherwise);
        }
        let item = |place: i64| match source
            .entries()
            .and_then(|entries| entries.get_index(place as usize))
        {
            Some((key, value)) => Value::list([Value::text(key.clone()), value.clone()]),
            None => source
                .items()
                .get(place as usize)
                .cloned()
                .unwrap_or(Value::Integer(first + place)),
        };
        let outer = self.set(repetition.item, Value::Null)?;
        let depth = self.loops.len();
        let held = source.weight() + outer.weight();
        self.budget.hold(held)?;
        self.loops.push((0, length));
        let mut flow = Ok(Flow::Next);
        for index in 0..length {
            self.loops[depth].0 = index;
            let item = item(
                skipped
                    + if repetition.is_reversed {
                        length - 1 - index
                    } else {
                        index
                    },
            );
            flow = self
                .budget
                .step()
                .and_then(|()| self.set(repetition.item, item))
                .and_then(|_| self.block(&repetition.body));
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
        let Some(&(index, length)) = self.loops.iter().rev().nth(parents) else {
            return Value::Null;
        };
        match member {
            "index" => Value::Integer(index + 1),
            "index0" => Value::Integer(index),
            "rindex" => Value::Integer(length - index),
            "rindex0" => Value::Integer(length - index - 1),
            "length" => Value::Integer(length),
            "first" => Value::Bool(index == 0),
            "last" => Value::Bool(index + 1 == length),
            _ => Value::Null,
        }
    }
}
