//! Reads a doc comment as a model should: wrapped lines joined, paragraphs and lists kept, and what
//! is only for a Rust programmer left out.

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{Attribute, Expr, Meta};

use super::text::evaluate;

const PARAMETER_HEADINGS: [&str; 6] = [
    "arguments",
    "argument",
    "args",
    "parameters",
    "parameter",
    "params",
];
const OMITTED_HEADINGS: [&str; 5] = ["examples", "example", "errors", "panics", "safety"];
const DOCTEST_WORDS: [&str; 6] = [
    "rust",
    "ignore",
    "no_run",
    "should_panic",
    "compile_fail",
    "edition",
];

pub(super) struct Comment {
    lines: Vec<Line>,
    /// The whole comment as an expression, if it has a piece whose text a macro cannot see.
    pub(super) computed: Option<Expr>,
}

struct Line {
    text: String,
    span: Span,
}

#[derive(Default)]
pub(super) struct Sections {
    pub(super) purpose: String,
    pub(super) described: Vec<Described>,
}

/// An entry of an `# Arguments` list.
pub(super) struct Described {
    pub(super) name: String,
    pub(super) text: String,
    pub(super) span: Span,
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Purpose,
    Parameters,
    Omitted,
}

fn value(attribute: &Attribute) -> Option<&Expr> {
    match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => Some(&pair.value),
        _ => None,
    }
}

impl Comment {
    pub(super) fn read(attributes: &[Attribute]) -> Self {
        let mut comment = Self {
            lines: Vec::new(),
            computed: None,
        };
        for piece in attributes.iter().filter_map(value) {
            let Some(text) = evaluate(piece) else {
                let pieces = attributes.iter().filter_map(value);
                comment.computed = Some(syn::parse_quote!(::core::concat!(#(#pieces, "\n"),*)));
                continue;
            };
            // The stars down the side of a `/** */` comment are not a list.
            let is_starred =
                |line: &str| line.trim().is_empty() || line.trim_start().starts_with('*');
            let has_stars = text.split('\n').skip(1).all(is_starred);
            for (index, line) in text.split('\n').enumerate() {
                let line = line
                    .trim_start()
                    .strip_prefix('*')
                    .filter(|_| has_stars && index > 0)
                    .unwrap_or(line);
                comment.lines.push(Line {
                    text: line.trim_end().replace('\t', "    "),
                    span: piece.span(),
                });
            }
        }
        let written = comment.lines.iter().filter(|line| !line.text.is_empty());
        let margin = written.map(|line| indent(&line.text)).min().unwrap_or(0);
        comment
            .lines
            .iter_mut()
            .for_each(|line| drop(line.text.drain(..margin.min(line.text.len()))));
        comment
    }

    /// The comment of a parameter, which has no list of parameters of its own.
    pub(super) fn prose(&self) -> String {
        self.split(false).purpose
    }

    pub(super) fn sections(&self) -> Sections {
        self.split(true)
    }

    fn split(&self, lists_parameters: bool) -> Sections {
        let mut purpose = Prose::default();
        let mut described = Vec::<Described>::new();
        // The section, and the level of the heading that began it.
        let mut section = Section::Purpose;
        let mut level = 0;
        // The entries that a wrapped line goes on, and how far their bullet is indented.
        let mut open: Option<(usize, usize)> = None;
        let mut lines = self.lines.iter();
        let mut after_blank = true;
        while let Some(Line { text, span }) = lines.next() {
            let line = text.trim_start();
            let follows_blank = std::mem::replace(&mut after_blank, text.is_empty());
            if let Some((fence, language)) = fence(line) {
                let code: Vec<_> = lines
                    .by_ref()
                    .map(|line| &*line.text)
                    .take_while(|text| !text.trim_start().starts_with(fence))
                    .collect();
                let is_doctest = language.is_empty()
                    || DOCTEST_WORDS.iter().any(|word| language.starts_with(word));
                if section != Section::Omitted && !is_doctest {
                    purpose.block(&[&[line], &code[..], &[fence]].concat().join("\n"));
                }
            } else if let Some((depth, title)) = heading(line) {
                if section == Section::Purpose || depth <= level {
                    (section, level, open) = (section_of(title, lists_parameters), depth, None);
                }
                if section == Section::Purpose {
                    purpose.block(line);
                }
            } else if section == Section::Omitted {
            } else if line.is_empty() {
                purpose.end_paragraph();
            } else if let Some((first, _)) = open
                .filter(|(_, margin)| indent(text) > *margin || !(follows_blank || is_entry(line)))
            {
                let joint = if bullet(line).is_some() { '\n' } else { ' ' };
                described[first..].iter_mut().for_each(|entry| {
                    entry.text = format!("{}{joint}{line}", entry.text).trim().to_owned()
                });
            } else if section == Section::Parameters && is_entry(line) {
                open = Some((described.len(), indent(text)));
                let (names, text) = entry(bullet(line).unwrap_or(line));
                described.extend(names.into_iter().map(|name| Described {
                    name,
                    text: text.to_owned(),
                    span: *span,
                }));
            } else if indent(text) >= 4 && purpose.is_between_paragraphs() {
                // An indented block is a doctest too.
            } else {
                open = None;
                purpose.line(text);
            }
        }
        Sections {
            purpose: purpose.text,
            described,
        }
    }
}

#[derive(Default)]
struct Prose {
    text: String,
    in_paragraph: bool,
    in_list: bool,
}

impl Prose {
    fn line(&mut self, text: &str) {
        let line = text.trim_start();
        let stands_alone = bullet(line).is_some() || line.starts_with('|') || is_numbered(line);
        self.in_list = stands_alone || (self.in_list && (self.in_paragraph || indent(text) > 0));
        self.text.push_str(
            match (self.text.is_empty(), self.in_paragraph, stands_alone) {
                (true, ..) => "",
                (_, false, _) => "\n\n",
                (_, true, true) => "\n",
                (_, true, false) => " ",
            },
        );
        self.text.push_str(if stands_alone { text } else { line });
        self.in_paragraph = true;
    }

    fn block(&mut self, text: &str) {
        self.end_paragraph();
        self.line(text);
        self.end_paragraph();
    }

    fn end_paragraph(&mut self) {
        self.in_paragraph = false;
    }

    fn is_between_paragraphs(&self) -> bool {
        !self.in_paragraph && !self.in_list
    }
}

fn section_of(title: &str, lists_parameters: bool) -> Section {
    let title = title.trim_end_matches(':').to_lowercase();
    if lists_parameters && PARAMETER_HEADINGS.contains(&&*title) {
        Section::Parameters
    } else if OMITTED_HEADINGS.contains(&&*title) {
        Section::Omitted
    } else {
        Section::Purpose
    }
}

fn indent(text: &str) -> usize {
    text.len() - text.trim_start_matches(' ').len()
}

/// The marks that open a code block, and its language.
fn fence(line: &str) -> Option<(&str, &str)> {
    let language = ['`', '~']
        .iter()
        .map(|&mark| line.trim_start_matches(mark))
        .find(|rest| line.len() - rest.len() >= 3)?;
    (!language.contains('`')).then(|| (&line[..line.len() - language.len()], language.trim()))
}

fn heading(line: &str) -> Option<(usize, &str)> {
    let title = line.trim_start_matches('#');
    (title.len() < line.len() && title.starts_with(' '))
        .then(|| (line.len() - title.len(), title.trim()))
}

fn bullet(line: &str) -> Option<&str> {
    line.strip_prefix(['*', '-', '+'])?
        .strip_prefix(' ')
        .map(str::trim_start)
}

fn is_numbered(line: &str) -> bool {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.len() < line.len() && rest.starts_with(". ")
}

/// A bullet, or a line such as "name: text" without one.
fn is_entry(line: &str) -> bool {
    bullet(line).is_some() || name(line).1.trim_start().starts_with([':', '-', '–', '—'])
}

/// Splits "`a`, `b` (u8) - text" into its names and its text.
fn entry(line: &str) -> (Vec<String>, &str) {
    let (first, mut rest) = name(line);
    let mut names = vec![first];
    while let Some(next) = [", and ", ", ", " and "]
        .iter()
        .find_map(|joint| rest.strip_prefix(joint))
        .filter(|next| next.starts_with('`'))
    {
        let (another, after) = name(next);
        names.push(another);
        rest = after;
    }
    let rest = rest.trim_start();
    let text = [":", "--", "- ", "–", "—"]
        .iter()
        .find_map(|mark| rest.strip_prefix(mark))
        .unwrap_or(rest);
    (names, if text == "-" { "" } else { text.trim_start() })
}

/// The name at the start of a line, without its marks, and what follows it.
fn name(line: &str) -> (String, &str) {
    let marks = ['`', '*', '[', ']'];
    let start = line.trim_start_matches(marks);
    let is_quoted = line[..line.len() - start.len()].contains('`');
    let end = start.find(|c: char| {
        if is_quoted {
            c == '`'
        } else {
            !(c.is_alphanumeric() || c == '_' || c == '#')
        }
    });
    let (name, rest) = start.split_at(end.unwrap_or(start.len()));
    // "`limit: u32`" names `limit`.
    let name = name
        .split(':')
        .next()
        .unwrap_or(name)
        .trim()
        .trim_start_matches("r#");
    (name.to_owned(), rest.trim_start_matches(marks))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn sections(lines: &str) -> (String, Vec<(String, String)>) {
        let attributes: Vec<Attribute> = lines
            .split('\n')
            .map(|line| format!(" {line}"))
            .map(|line| syn::parse_quote!(#[doc = #line]))
            .collect();
        let Sections { purpose, described } = Comment::read(&attributes).sections();
        (
            purpose,
            described
                .into_iter()
                .map(|entry| (entry.name, entry.text))
                .collect(),
        )
    }

    #[test]
    fn wrapped_lines_are_joined_and_structure_is_kept() {
        let (purpose, _) = sections(
            "Find an\norder.\n\nModes:\n- fast, which\n  guesses\n- exact\n\n1. first\n2. second",
        );
        assert_eq!(
            purpose,
            "Find an order.\n\nModes:\n- fast, which guesses\n- exact\n\n1. first\n2. second"
        );
    }

    #[test]
    fn what_is_for_programmers_stays_out() {
        let text = "Add.\n\n```\n# fn main() {}\n```\n\n    indented();\n\n# Examples\n## Small\nUse it.\n```json\n{}\n```\n\
                    # Errors\nNever.\n# Returns\nThe sum, as in\n```json\n# 5\n```";
        assert_eq!(
            sections(text).0,
            "Add.\n\n# Returns\n\nThe sum, as in\n\n```json\n# 5\n```"
        );
    }

    #[test]
    fn parameter_lists_are_read_in_the_usual_styles() {
        let text = "Go.\n\n## Parameters:\n\n* `a` - One,\n  wrapped.\n- b: Two\nlazily wrapped.\n+ **`c`** – Three:\n  - nested\n\
                    * `d`, `r#e` -- Both.\n`f: u8`: Bare.\n\nAll are needed.";
        let (purpose, described) = sections(text);
        let described: Vec<_> = described
            .iter()
            .map(|(name, text)| format!("{name}={text}"))
            .collect();
        assert_eq!(
            described,
            [
                "a=One, wrapped.",
                "b=Two lazily wrapped.",
                "c=Three:\n- nested",
                "d=Both.",
                "e=Both.",
                "f=Bare."
            ]
        );
        assert_eq!(purpose, "Go.\n\nAll are needed.");
    }

    #[test]
    fn the_stars_of_a_block_comment_are_dropped() {
        let attribute: Attribute =
            syn::parse_quote!(#[doc = "\n * Find an\n * order.\n *\n * * by id\n "]);
        assert_eq!(
            Comment::read(&[attribute]).prose(),
            "Find an order.\n\n* by id"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_comment_panics(text in "(# Args\n)?[-*#`~:é–\u{a0} \t\na1.]{0,40}") {
            let (purpose, _) = sections(&text);
            prop_assert!(purpose.len() <= 8 * text.len());
        }

        #[test]
        fn plain_prose_loses_no_word(text in "[a-z]{1,5}(( |\n|\n\n)[a-z]{1,5}){0,12}") {
            prop_assert!(sections(&text).0.split_whitespace().eq(text.split_whitespace()));
        }
    }
}
