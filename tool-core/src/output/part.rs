use std::sync::Arc;

use serde_json::Value;

/// Something shown beside a result's text. Unless narrowed, it is for both the model and the person.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Part {
    pub(crate) content: Content,
    for_model: bool,
    for_person: bool,
}

/// What a [`Part`] holds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Content {
    /// Formatted text.
    #[non_exhaustive]
    Markdown {
        /// Its Markdown source.
        text: String,
    },
    /// Rows under named columns.
    #[non_exhaustive]
    Table {
        /// The columns' names.
        columns: Vec<String>,
        /// One value for each column, in each row.
        rows: Vec<Vec<Value>>,
        /// Whether there are more rows than these.
        is_cut: bool,
        /// How many of the last columns are metrics, for a chart. The columns before them are what they are grouped by.
        metrics: usize,
    },
    /// A picture.
    #[non_exhaustive]
    Image {
        /// Such as `image/png`.
        media_type: String,
        /// The encoded picture.
        data: Arc<[u8]>,
    },
    /// A sound.
    #[non_exhaustive]
    Audio {
        /// Such as `audio/wav`.
        media_type: String,
        /// The encoded sound.
        data: Arc<[u8]>,
    },
    /// Any other file.
    #[non_exhaustive]
    File {
        /// Its file name.
        name: String,
        /// Such as `application/pdf`.
        media_type: String,
        /// Its bytes.
        data: Arc<[u8]>,
    },
    /// Where to read more.
    #[non_exhaustive]
    Link {
        /// The text to show.
        title: String,
        /// Where it leads.
        url: String,
    },
}

impl Part {
    pub(crate) fn new(content: Content) -> Self {
        Self {
            content,
            for_model: true,
            for_person: true,
        }
    }

    /// Formatted text.
    pub fn markdown(text: impl Into<String>) -> Self {
        Self::new(Content::Markdown { text: text.into() })
    }

    /// Rows under named columns.
    pub fn table<R: IntoIterator<Item: Into<Value>>>(
        columns: impl IntoIterator<Item: Into<String>>,
        rows: impl IntoIterator<Item = R>,
    ) -> Self {
        let rows = rows
            .into_iter()
            .map(|row| row.into_iter().map(Into::into).collect())
            .collect();
        Self::new(Content::Table {
            columns: columns.into_iter().map(Into::into).collect(),
            rows,
            is_cut: false,
            metrics: 0,
        })
    }

    /// Says whether a table has more rows than it holds.
    pub fn with_more_rows(mut self, has_more: bool) -> Self {
        if let Content::Table { is_cut, .. } = &mut self.content {
            *is_cut = has_more;
        }
        self
    }

    /// Says that a table's last columns are metrics, grouped by the others, so that it can be drawn as a chart.
    pub fn with_metrics(mut self, count: usize) -> Self {
        if let Content::Table {
            metrics, columns, ..
        } = &mut self.content
        {
            *metrics = count.min(columns.len());
        }
        self
    }

    /// A picture, such as an `image/png`.
    pub fn image(media_type: impl Into<String>, data: impl Into<Arc<[u8]>>) -> Self {
        Self::new(Content::Image {
            media_type: media_type.into(),
            data: data.into(),
        })
    }

    /// A sound, such as an `audio/wav`.
    pub fn audio(media_type: impl Into<String>, data: impl Into<Arc<[u8]>>) -> Self {
        Self::new(Content::Audio {
            media_type: media_type.into(),
            data: data.into(),
        })
    }

    /// Any other file.
    pub fn file(
        name: impl Into<String>,
        media_type: impl Into<String>,
        data: impl Into<Arc<[u8]>>,
    ) -> Self {
        Self::new(Content::File {
            name: name.into(),
            media_type: media_type.into(),
            data: data.into(),
        })
    }

    /// Where to read more.
    pub fn link(title: impl Into<String>, url: impl Into<String>) -> Self {
        Self::new(Content::Link {
            title: title.into(),
            url: url.into(),
        })
    }

    /// Shows it to the model alone.
    pub fn for_model(self) -> Self {
        Self {
            for_model: true,
            for_person: false,
            ..self
        }
    }

    /// Shows it to the person alone, so that it costs no tokens.
    pub fn for_person(self) -> Self {
        Self {
            for_model: false,
            for_person: true,
            ..self
        }
    }

    /// What it holds.
    pub fn content(&self) -> &Content {
        &self.content
    }

    /// Whether the model is meant to see it.
    pub fn is_for_model(&self) -> bool {
        self.for_model
    }

    /// Whether the person is meant to see it.
    pub fn is_for_person(&self) -> bool {
        self.for_person
    }

    pub(crate) fn weight(&self) -> usize {
        match &self.content {
            Content::Markdown { text } | Content::Link { url: text, .. } => text.len(),
            Content::Table { rows, .. } => rows
                .iter()
                .flatten()
                .map(|cell| size_of::<Value>() + cell.as_str().map_or(0, str::len))
                .sum(),
            Content::Image { data, .. }
            | Content::Audio { data, .. }
            | Content::File { data, .. } => data.len(),
        }
    }
}
