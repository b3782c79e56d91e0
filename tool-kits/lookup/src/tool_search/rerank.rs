//! Orders BM25's best tools again. Among an API's many similar operations, BM25 prefers those with long, special
//! descriptions, where a request usually wants the plain one whose title it repeats.

use std::collections::HashSet;

use toolwright::{Tool, ToolSpec};

use crate::index::stems;

/// How many of BM25's best are ordered again.
pub(super) const CANDIDATES: usize = 200;
/// The best score of BM25 counts as 1.
const WEIGHT_OF_TITLE: f32 = 0.6;
const WEIGHT_OF_ACTION: f32 = 0.3;
/// A blend's scores lie closer together.
const WEIGHT_IN_A_BLEND: f32 = 0.4;
/// From this length on, a word matches one that starts with it, as `repo` does `repository`.
const SHORTEST_ABBREVIATION: usize = 4;

struct Action {
    /// The verbs that tools are named with.
    in_names: &'static str,
    /// Other words that a request for it starts with.
    in_requests: &'static str,
}

const READ: Action = Action {
    in_names: "get list search find check show read fetch download retrieve describe view",
    in_requests: "see look tell display what which who how when where has have is are do does did were was",
};
const WRITES: [Action; 4] = [
    Action {
        in_names: "cancel stop abort halt terminate",
        in_requests: "",
    },
    Action {
        in_names: "create add insert post new",
        in_requests: "make open start file put publish submit save register send write give set leave store",
    },
    Action {
        in_names: "update edit set replace patch modify",
        in_requests: "change rename fix close mark move",
    },
    Action {
        in_names: "delete remove",
        in_requests: "drop erase destroy rid revoke discard take throw",
    },
];

fn has_word(words: &str, word: &str) -> bool {
    words
        .split_whitespace()
        .any(|own| own.eq_ignore_ascii_case(word))
}

fn are_alike(a: &str, b: &str) -> bool {
    a == b
        || (a.len().min(b.len()) >= SHORTEST_ABBREVIATION && (a.starts_with(b) || b.starts_with(a)))
}

struct Request {
    stems: HashSet<String>,
    /// The stem of its first word, which may be a verb of this API alone, such as "star".
    first: Option<String>,
    /// Its short words in capitals, such as "PR".
    acronyms: Vec<String>,
    /// The stems of the verbs of every action.
    verbs: HashSet<String>,
    /// Those of the actions that it asks for.
    wanted_verbs: HashSet<String>,
    wants_to_read: bool,
}

impl Request {
    fn of(query: &str) -> Self {
        let words = query
            .split(|letter: char| !letter.is_alphabetic())
            .filter(|word| !word.is_empty());
        let first = words.clone().next().unwrap_or_default();
        let is_wanted = |action: &&Action| {
            has_word(action.in_names, first) || has_word(action.in_requests, first)
        };
        let actions = || WRITES.iter().chain([&READ]);
        Self {
            stems: stems(query).into_iter().collect(),
            first: stems(first).pop(),
            acronyms: words
                .filter(|word| {
                    (2..=4).contains(&word.len())
                        && word.chars().all(|letter| letter.is_ascii_uppercase())
                })
                .take(8)
                .map(str::to_lowercase)
                .collect(),
            verbs: actions()
                .flat_map(|action| stems(action.in_names))
                .collect(),
            wanted_verbs: actions()
                .filter(is_wanted)
                .flat_map(|action| stems(action.in_names))
                .collect(),
            wants_to_read: is_wanted(&&READ),
        }
    }

    /// The share of a title's words, apart from its verbs, that the request repeats.
    fn share_of(&self, title: &[String]) -> f32 {
        let spells = |words: &&[String], acronym: &str| {
            words
                .iter()
                .filter_map(|word| word.chars().next())
                .eq(acronym.chars())
        };
        let spelt: Vec<_> = self
            .acronyms
            .iter()
            .filter_map(|acronym| {
                title
                    .windows(acronym.len())
                    .find(|words| spells(words, acronym))
            })
            .flatten()
            .collect();
        let nouns: HashSet<_> = title
            .iter()
            .filter(|word| !self.verbs.contains(*word))
            .collect();
        let repeated = nouns.iter().filter(|noun| {
            spelt.contains(noun) || self.stems.iter().any(|own| are_alike(own, noun))
        });
        repeated.count() as f32 / nouns.len().max(1) as f32
    }

    fn bonus(&self, spec: &ToolSpec) -> f32 {
        let name = stems(spec.name());
        let title = spec.title().map_or_else(|| name.clone(), stems);
        let does_action = (self.wants_to_read && spec.is_read_only())
            || (self.first.is_some() && self.first.as_ref() == title.first())
            || name
                .iter()
                .chain(&title)
                .any(|word| self.wanted_verbs.contains(word));
        WEIGHT_OF_TITLE * self.share_of(&name).max(self.share_of(&title))
            + WEIGHT_OF_ACTION * f32::from(does_action)
    }
}

/// `hits` come best first, each with its score.
pub(super) fn rerank(query: &str, is_blended: bool, hits: &mut [(f32, &Tool)]) {
    let Some(&(best, _)) = hits.first() else {
        return;
    };
    let request = Request::of(query);
    let weight = if is_blended { WEIGHT_IN_A_BLEND } else { 1.0 };
    for (score, tool) in &mut *hits {
        *score = *score / best + weight * request.bonus(tool.spec());
    }
    hits.sort_by(|a, b| b.0.total_cmp(&a.0));
}
