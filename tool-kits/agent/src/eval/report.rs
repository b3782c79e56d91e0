use std::collections::BTreeMap;
use std::ops::AddAssign;

/// How a model did on each [`Case`](crate::Case) of an [`Eval`](crate::Eval).
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub(super) cases: Vec<(String, Score)>,
    pub(super) confusions: BTreeMap<(Option<String>, Option<String>), u32>,
}

/// Counts over some runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Score {
    /// How many runs there were.
    pub runs: u32,
    /// The runs that called the expected tools, and no others.
    pub right_tool: u32,
    /// Those of them whose arguments were as expected too, after any repair.
    pub right_arguments: u32,
    /// How many calls the model made.
    pub calls: u32,
    /// The calls that were accepted after a repair. A strict registry would refuse them.
    pub repaired: u32,
    /// The calls that were refused, as for their arguments or an unknown name.
    pub refused: u32,
    /// The runs in which the model gave no turn that could be used.
    pub malformed: u32,
    /// All tokens read and written.
    pub tokens: u64,
}

impl Report {
    /// Each case's prompt and score, in order.
    pub fn cases(&self) -> impl Iterator<Item = (&str, Score)> {
        self.cases
            .iter()
            .map(|(prompt, score)| (prompt.as_str(), *score))
    }

    /// The sum of all cases.
    pub fn total(&self) -> Score {
        let mut total = Score::default();
        for (_, score) in &self.cases {
            total += *score;
        }
        total
    }

    /// The tool that was expected, the one that was called in its place, and how often, with the most frequent first.
    /// `None` is no call.
    pub fn confusions(&self) -> Vec<(Option<&str>, Option<&str>, u32)> {
        let mut confusions: Vec<_> = self
            .confusions
            .iter()
            .map(|((expected, called), count)| (expected.as_deref(), called.as_deref(), *count))
            .collect();
        confusions.sort_by_key(|(.., count)| std::cmp::Reverse(*count));
        confusions
    }
}

impl Score {
    /// The share of runs with the right tools and arguments, from 0 to 1.
    pub fn accuracy(&self) -> f64 {
        f64::from(self.right_arguments) / f64::from(self.runs.max(1))
    }
}

impl AddAssign for Score {
    fn add_assign(&mut self, other: Self) {
        self.runs += other.runs;
        self.right_tool += other.right_tool;
        self.right_arguments += other.right_arguments;
        self.calls += other.calls;
        self.repaired += other.repaired;
        self.refused += other.refused;
        self.malformed += other.malformed;
        self.tokens = self.tokens.saturating_add(other.tokens);
    }
}
