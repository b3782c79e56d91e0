//! What the compiler that runs the macro can tell beyond the item's own tokens. An editor may tell nothing.

use std::path::PathBuf;
use std::sync::LazyLock;

use proc_macro2::Span;

/// The compiler's arguments. `@file` stands for the lines of that file.
static ARGUMENTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut arguments = Vec::new();
    for argument in std::env::args_os().filter_map(|argument| argument.into_string().ok()) {
        match argument
            .strip_prefix('@')
            .and_then(|file| std::fs::read_to_string(file).ok())
        {
            Some(lines) => arguments.extend(lines.lines().map(str::to_owned)),
            None => arguments.push(argument),
        }
    }
    arguments
});

/// Whether the crate that is being compiled can name this one.
pub(crate) fn has_dependency(name: &str) -> bool {
    let separate = ARGUMENTS
        .windows(2)
        .filter(|pair| pair[0] == "--extern")
        .map(|pair| pair[1].as_str());
    let joined = ARGUMENTS
        .iter()
        .filter_map(|argument| argument.strip_prefix("--extern="));
    separate
        .chain(joined)
        .any(|dependency| dependency.split('=').next() == Some(name))
}

/// The file that these tokens are in.
pub(crate) fn file_of(span: Span) -> Option<PathBuf> {
    proc_macro::is_available()
        .then(|| span.unwrap().local_file())
        .flatten()
}

/// Whether the attribute that is being expanded stands directly in an `impl` block, to judge by the indentation.
pub(crate) fn is_in_impl_block() -> bool {
    let span = Span::call_site();
    let Some(source) = file_of(span)
        .filter(|_| span.unwrap().column() > 1)
        .and_then(|file| std::fs::read_to_string(file).ok())
    else {
        return false;
    };
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut lines: Vec<_> = source.lines().take(span.unwrap().line()).collect();
    let Some(own) = lines.pop().filter(|own| own.trim_start().starts_with("#[")) else {
        return false;
    };
    let header = lines
        .iter()
        .rev()
        .find(|line| !line.trim().is_empty() && indent(line) < indent(own));
    header.map(|line| line.trim()).is_some_and(|line| {
        (line.starts_with("impl ") || line.starts_with("impl<")) && line.ends_with('{')
    })
}
