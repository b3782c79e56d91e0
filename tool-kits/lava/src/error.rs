use toolwright::nearest;

/// Why a template cannot be loaded or rendered, with its place.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    place: Option<(usize, usize)>,
    message: String,
    source: toolwright_common::Source,
}

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The template or its header is wrong, or passes a limit.
    Template,
    /// The file cannot be read.
    File,
    /// The database cannot be used, or refused a statement.
    Database,
    /// A setting is wrong.
    Setting,
}

/// An error before it has been given its file.
#[derive(Debug)]
pub(crate) struct Fault {
    /// In bytes, from the start of the file.
    pub(crate) offset: Option<usize>,
    pub(crate) message: String,
    pub(crate) cause: Option<Box<toolwright_sql::Error>>,
}

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(
        file: &str,
        source: &str,
        Fault {
            offset,
            message,
            cause,
        }: &Fault,
    ) -> Self {
        let before = offset.map(|offset| &source[..source.floor_char_boundary(offset)]);
        let place = before.map(|text| {
            (
                text.matches('\n').count() + 1,
                text.rsplit('\n').next().unwrap_or(text).chars().count() + 1,
            )
        });
        let parts = [
            Some(file.to_owned()).filter(|file| !file.is_empty()),
            place.map(|(line, column)| format!("{line}:{column}")),
        ];
        Self {
            kind: if cause.is_some() {
                ErrorKind::Database
            } else {
                ErrorKind::Template
            },
            source: cause.clone().map(|cause| std::sync::Arc::new(*cause) as _),
            place,
            message: format!(
                "{}: {message}",
                parts.into_iter().flatten().collect::<Vec<_>>().join(":")
            ),
        }
    }

    pub(crate) fn of_file(file: &str, cause: std::io::Error) -> Self {
        let error = Self {
            kind: ErrorKind::File,
            place: None,
            message: format!("{file}: {cause}"),
            source: None,
        };
        error.with_source(cause)
    }

    pub(crate) fn of_setting(message: String) -> Self {
        Self {
            kind: ErrorKind::Setting,
            place: None,
            message,
            source: None,
        }
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The line at fault, from 1.
    pub fn line(&self) -> Option<usize> {
        self.place.map(|(line, _)| line)
    }

    /// The column at fault, in characters from 1.
    pub fn column(&self) -> Option<usize> {
        self.place.map(|(_, column)| column)
    }
}

toolwright_common::impl_error!(Error);

impl Fault {
    pub(crate) fn new(offset: usize, message: impl Into<String>) -> Self {
        Self::from(message.into()).at(offset)
    }

    /// The innermost place stands.
    pub(crate) fn at(self, offset: usize) -> Self {
        Self {
            offset: self.offset.or(Some(offset)),
            ..self
        }
    }

    /// Whether the database turned a statement down, which a template can be told of and go on from.
    pub(crate) fn is_refusal(&self) -> bool {
        self.cause
            .as_ref()
            .is_some_and(|cause| cause.kind() == toolwright_sql::ErrorKind::Statement)
    }
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Self {
            offset: None,
            message,
            cause: None,
        }
    }
}

impl From<&str> for Fault {
    fn from(message: &str) -> Self {
        message.to_owned().into()
    }
}

impl From<toolwright_sql::Error> for Fault {
    fn from(cause: toolwright_sql::Error) -> Self {
        Self {
            offset: None,
            message: cause.to_string(),
            cause: Some(Box::new(cause)),
        }
    }
}

pub(crate) fn unknown<'a>(
    what: &str,
    given: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    let advice = nearest(given, known, 1)
        .first()
        .map(|near| format!("; did you mean `{near}`?"));
    format!(
        "there is no {what} `{given:.80}`{}",
        advice.unwrap_or_default()
    )
}
