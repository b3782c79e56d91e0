//! Filters whose values do not occur. A slip in one would otherwise pass for "no data", or for a filter that worked.

use std::time::Duration;

use toolwright::nearest;
use toolwright_sql::Value;

use super::Local;
use crate::layer::Leaf;
use crate::request::{Condition, Request, Test};

const MOST_CONDITIONS: usize = 5;
const MOST_COMPARED: usize = 10_000;
const MOST_NAMED: usize = 5;
const TIMEOUT: Duration = Duration::from_secs(5);

impl Local {
    /// A note for each value of a filter that no row has, with the nearest values that do occur.
    pub(crate) async fn absent_values(
        &self,
        request: &Request,
        rows: &[Vec<Value>],
    ) -> Vec<String> {
        let is_nothing = |value: &Value| *value == Value::Null || value.as_f64() == Some(0.0);
        let has_data = rows.iter().any(|row| {
            request.metrics.is_empty() || !row[request.keys.len()..].iter().all(is_nothing)
        });
        let mut leaves: Vec<_> = request
            .metrics
            .iter()
            .flat_map(|name| &self.layer.0.leaves[name])
            .copied()
            .map(Some)
            .collect();
        leaves.sort_unstable();
        leaves.dedup();
        if leaves.is_empty() {
            leaves.push(None);
        }
        let mut doubtful = Vec::new();
        for alternatives in &request.conditions {
            let is_proven = has_data
                && matches!(
                    &alternatives[..],
                    [Condition {
                        test: Test::Values("=", _),
                        ..
                    }]
                );
            doubtful.extend(
                alternatives
                    .iter()
                    .filter(|condition| !is_proven && !condition.exact_texts().is_empty()),
            );
        }
        let mut notes = Vec::new();
        for condition in doubtful.into_iter().take(MOST_CONDITIONS) {
            notes.extend(self.note_on(request, condition, &leaves).await);
        }
        notes
    }

    async fn note_on(
        &self,
        request: &Request,
        condition: &Condition,
        leaves: &[Option<Leaf>],
    ) -> Option<String> {
        let texts = condition.exact_texts();
        let among_them = Test::Values("IN", texts.iter().map(|text| (*text).into()).collect());
        let wanted = Condition {
            test: among_them,
            ..condition.clone()
        };
        let found = self.texts(request, condition, Some(wanted), leaves).await?;
        let absent: Vec<_> = texts
            .into_iter()
            .filter(|text| !found.iter().any(|own| own == text))
            .collect();
        let first = absent.first()?;
        let known = self.texts(request, condition, None, leaves).await?;
        let mut near = nearest(first, known.iter().map(String::as_str), MOST_NAMED);
        let advice = if near.is_empty() {
            "it has such values as"
        } else {
            "the nearest values are"
        };
        if near.is_empty() {
            near.extend(known.iter().map(String::as_str).take(MOST_NAMED));
        }
        let quoted = |texts: &[&str]| {
            texts
                .iter()
                .take(MOST_NAMED)
                .map(|text| format!("`{text:.100}`"))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let note = format!(
            "`{}` is never {} in these rows",
            condition.key.full_name(),
            quoted(&absent)
        );
        Some(if near.is_empty() {
            format!("{note}.")
        } else {
            format!("{note}; {advice} {}.", quoted(&near))
        })
    }

    /// A dimension's values, unless they cannot be had or are no texts. A saved query's filters hold for them too.
    async fn texts(
        &self,
        request: &Request,
        of: &Condition,
        wanted: Option<Condition>,
        leaves: &[Option<Leaf>],
    ) -> Option<Vec<String>> {
        let values = Request {
            keys: vec![of.key.clone()],
            conditions: wanted
                .into_iter()
                .map(|condition| vec![condition])
                .collect(),
            saved: request.saved.clone(),
            limit: MOST_COMPARED,
            ..Request::default()
        };
        let mut texts = Vec::new();
        for leaf in leaves {
            let (rows, _) = self.run_from(&values, *leaf, TIMEOUT).await.ok()?;
            for value in rows.iter().flatten().filter(|value| **value != Value::Null) {
                texts.push(value.as_str()?.to_owned());
            }
        }
        texts.sort_unstable();
        texts.dedup();
        Some(texts)
    }
}
