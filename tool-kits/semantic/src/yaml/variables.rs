//! `{{ var('name') }}`, from dbt_project.yml or from its default.

use std::collections::HashMap;

use super::node::{Node, Tree};
use crate::Error;
use crate::error::Place;
use crate::expression::{Expression, Token};

/// Of all that is filled in.
const MOST_BYTES: usize = 16 << 20;

pub(super) struct Variables {
    /// None if the project's file cannot be read, since a default could then be wrong.
    values: Option<HashMap<String, Option<String>>>,
    filled_bytes: usize,
}

impl Variables {
    pub(super) fn of(project_file: Option<Result<Vec<Tree>, Error>>) -> Self {
        let trees = project_file.unwrap_or(Ok(Vec::new())).ok();
        let values = trees.map(|trees| trees.iter().flat_map(values_of).collect());
        Self {
            values,
            filled_bytes: 0,
        }
    }

    /// One that has no value stays, and is the error of the definition that it is in.
    pub(super) fn fill(&mut self, tree: &mut Tree) {
        match tree {
            Tree::Scalar(text) if text.contains("var(") => *text = self.filled(text),
            Tree::List(items) => items.iter_mut().for_each(|item| self.fill(&mut item.value)),
            Tree::Map(entries) => entries
                .iter_mut()
                .for_each(|(_, value)| self.fill(&mut value.value)),
            _ => {}
        }
    }

    fn filled(&mut self, mut rest: &str) -> String {
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once("{{")
            && let Some((call, after)) = after.split_once("}}")
        {
            text += before;
            match self.value(call).filter(|_| self.filled_bytes < MOST_BYTES) {
                Some(value) => {
                    self.filled_bytes += value.len();
                    text += &value;
                }
                None => text.extend(["{{", call, "}}"]),
            }
            rest = after;
        }
        text + rest
    }

    fn value(&self, call: &str) -> Option<String> {
        let call = Expression::parse(call.trim_matches('-'), Place::of_caller());
        let [Token::Call(function, arguments)] = call.tokens() else {
            return None;
        };
        let [Token::Text(name) | Token::Quoted(name), rest @ ..] = &arguments[..] else {
            return None;
        };
        if let Some(value) = self
            .values
            .as_ref()
            .filter(|_| function == "var")?
            .get(name)
        {
            return value.clone();
        }
        let default = match rest {
            [_, keyword, _, default @ ..] if keyword.is_word(&["default"]) => default,
            [_, default @ ..] => default,
            [] => return None,
        };
        match default {
            [Token::Text(text) | Token::Quoted(text) | Token::Number(text)] => Some(text.clone()),
            [minus, Token::Number(digits)] if minus.is_symbol(&["-"]) => Some(format!("-{digits}")),
            [word] if word.is_word(&["true", "false"]) => word.name().map(str::to_owned),
            _ => None,
        }
    }
}

/// Those under the project's own name come last, and so win. A list or a map has no value here.
fn values_of(tree: &Tree) -> Vec<(String, Option<String>)> {
    let root = Node::root("".into(), tree);
    let all = root.get("vars");
    let project = root.get("name").text().ok().flatten();
    let own = all
        .entries()
        .filter(|entry| entry.is_map() && Some(entry.key()) == project);
    let own: Vec<_> = own.collect();
    let entries = all.entries().chain(own.iter().flat_map(Node::entries));
    entries
        .map(|entry| {
            (
                entry.key().to_owned(),
                entry.text().ok().flatten().map(str::to_owned),
            )
        })
        .collect()
}
