//! Reads a description, with the files beside it that it refers to.

mod node;
pub(crate) mod operation;
pub(crate) mod schema;
pub(crate) mod security;
pub(crate) mod signature;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use toolwright_common::text::{decode, read_file};
use toolwright_common::{BoxError, with_causes};
use url::Url;

use crate::transport::Transport;
use crate::{Error, ErrorKind};
pub(crate) use node::Node;

/// For a description and the files that it refers to, together.
const MOST_BYTES: usize = 128 << 20;
const MOST_FILES: usize = 5_000;
const MOST_REFERENCES_IN_A_ROW: usize = 32;
const FETCH_TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) struct Description {
    pub(crate) root: Node,
    /// Where it was read from.
    pub(crate) location: Option<Url>,
    /// The other files, by their URLs. Every reference that leads to one has been rewritten to start with its URL.
    files: HashMap<String, Node>,
    wanted: BTreeSet<Url>,
    bytes: usize,
}

impl Description {
    pub(crate) fn of_text(text: &str, location: Option<Url>) -> Result<Self, Error> {
        let refuse =
            |cause: &str| Error::description(format!("the description cannot be used: {cause}"));
        if text.len() > MOST_BYTES {
            return Err(refuse(&too_large()));
        }
        let mut root = Node::parse(text).map_err(|cause| refuse(&cause))?;
        match root.text("openapi").or(root.text("swagger")) {
            Some(version) if version.starts_with(['2', '3']) => {}
            _ => {
                return Err(refuse(
                    "it has no `openapi: 3.x` or `swagger: \"2.0\"` at its top",
                ));
            }
        }
        let mut wanted = BTreeSet::new();
        if let Some(location) = &location {
            make_absolute(&mut root, location, location, &mut wanted);
        }
        Ok(Self {
            root,
            location,
            files: HashMap::new(),
            wanted,
            bytes: text.len(),
        })
    }

    /// Only JSON and YAML files in its own folder and below are read, so that it cannot show a model any other.
    pub(crate) fn of_file(path: &Path) -> Result<Self, Error> {
        let unreadable = |cause| {
            Error::new(
                ErrorKind::Unreadable,
                format!("{} cannot be read: {cause}", path.display()),
            )
            .with_source(cause)
        };
        let path = path.canonicalize().map_err(unreadable)?;
        let mut description = Self::of_text(
            &read_file(&path, MOST_BYTES).map_err(unreadable)?,
            Url::from_file_path(&path).ok(),
        )?;
        let is_beside = |file: &Path| {
            let is_description = file.extension().is_some_and(|ending| {
                ["json", "yaml", "yml"]
                    .iter()
                    .any(|own| ending.eq_ignore_ascii_case(own))
            });
            is_description && path.parent().is_some_and(|folder| file.starts_with(folder))
        };
        while let Some(url) = description.next_wanted()? {
            let file = url
                .to_file_path()
                .ok()
                .filter(|_| url.scheme() == "file" && url.host().is_none());
            let file = file
                .and_then(|file| file.canonicalize().ok())
                .filter(|file| is_beside(file));
            description.add(
                &url,
                file.and_then(|file| read_file(&file, MOST_BYTES).ok()),
            )?;
        }
        Ok(description)
    }

    /// Only what is at the same origin is fetched.
    pub(crate) async fn of_url(url: &str) -> Result<Self, Error> {
        let unreadable = |cause: BoxError| {
            Error::new(
                ErrorKind::Unreadable,
                format!(
                    "the description cannot be fetched: {}",
                    with_causes(&*cause)
                ),
            )
        };
        let url = Url::parse(url).map_err(|cause| unreadable(cause.into()))?;
        let transport = Transport::default();
        let fetching = async {
            let (location, text) = fetch(&transport, url).await.map_err(unreadable)?;
            let origin = location.origin();
            let mut description = Self::of_text(&text, Some(location))?;
            while let Some(url) = description.next_wanted()? {
                let fetched = if url.origin() == origin {
                    fetch(&transport, url.clone()).await.ok()
                } else {
                    None
                };
                description.add(&url, fetched.map(|(_, text)| text))?;
            }
            Ok(description)
        };
        tokio::time::timeout(FETCH_TIMEOUT, fetching)
            .await
            .map_err(|late| unreadable(late.into()))?
    }

    fn next_wanted(&mut self) -> Result<Option<Url>, Error> {
        let next = std::iter::from_fn(|| self.wanted.pop_first())
            .find(|url| !self.files.contains_key(url.as_str()));
        if next.is_some() && self.files.len() >= MOST_FILES {
            return Err(Error::description(format!(
                "the description refers to more than {MOST_FILES} files; bundle it into one"
            )));
        }
        Ok(next)
    }

    /// A file that cannot be had is empty, so that only what refers to it fails.
    fn add(&mut self, url: &Url, text: Option<String>) -> Result<(), Error> {
        self.bytes += text.as_ref().map_or(0, String::len);
        if self.bytes > MOST_BYTES {
            return Err(Error::description(format!(
                "the description cannot be used: {}",
                too_large()
            )));
        }
        let mut file = text
            .and_then(|text| Node::parse(&text).ok())
            .unwrap_or_default();
        if let Some(root) = &self.location {
            make_absolute(&mut file, url, root, &mut self.wanted);
        }
        self.files.insert(url.to_string(), file);
        Ok(())
    }

    pub(crate) fn is_swagger(&self) -> bool {
        !self.root.has("openapi")
    }

    pub(crate) fn target(&self, reference: &str) -> Option<&Node> {
        let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let mut node = if file.is_empty() {
            &self.root
        } else {
            self.files.get(file)?
        };
        for step in percent_decode_str(pointer)
            .decode_utf8_lossy()
            .split('/')
            .filter(|step| !step.is_empty())
        {
            node = match node {
                Node::List(items) => items.get(step.parse::<usize>().ok()?)?,
                _ => node.get(&step.replace("~1", "/").replace("~0", "~")),
            };
        }
        Some(node).filter(|node| **node != Node::Null)
    }

    /// What a node stands for, past any references.
    pub(crate) fn resolve<'a>(&'a self, mut node: &'a Node) -> Result<&'a Node, String> {
        for _ in 0..MOST_REFERENCES_IN_A_ROW {
            let Some(reference) = node.text("$ref") else {
                return Ok(node);
            };
            node = self
                .target(reference)
                .ok_or_else(|| self.dangling(reference))?;
        }
        Err("its references go in a circle".to_owned())
    }

    pub(crate) fn dangling(&self, reference: &str) -> String {
        // A model or a log has no need of this machine's paths.
        let relative = self
            .location
            .as_ref()
            .zip(Url::parse(reference).ok())
            .and_then(|(location, url)| location.make_relative(&url));
        format!(
            "it refers to `{:.200}`, which is not in the description or in a file beside it",
            relative.as_deref().unwrap_or(reference)
        )
    }
}

fn too_large() -> String {
    format!(
        "it is over {} MiB; cut it down to the operations that you need",
        MOST_BYTES >> 20
    )
}

fn make_absolute(node: &mut Node, file: &Url, root: &Url, wanted: &mut BTreeSet<Url>) {
    match node {
        Node::List(items) => items
            .iter_mut()
            .for_each(|item| make_absolute(item, file, root, wanted)),
        Node::Object(members) => {
            for (name, value) in members {
                match (&**name, value) {
                    ("$ref", Node::Text(reference))
                        if file != root || !reference.starts_with('#') =>
                    {
                        let Ok(mut url) = file.join(reference) else {
                            continue;
                        };
                        let pointer = url.fragment().unwrap_or_default().to_owned();
                        url.set_fragment(None);
                        *reference =
                            format!("{}#{pointer}", if url == *root { "" } else { url.as_str() })
                                .into();
                        wanted.extend(Some(url).filter(|url| url != root));
                    }
                    (_, value) => make_absolute(value, file, root, wanted),
                }
            }
        }
        _ => {}
    }
}

/// It follows redirects within the origin, and gives the last URL with the text.
async fn fetch(transport: &Transport, mut url: Url) -> Result<(Url, String), BoxError> {
    for _ in 0..crate::send::MOST_REDIRECTS {
        let request = http::Request::get(url.as_str()).body(Default::default())?;
        let response = transport.send(request, MOST_BYTES).await?;
        match crate::send::redirect(&url, &response) {
            Some(next) if next.origin() == url.origin() => url = next,
            Some(next) => {
                return Err(format!(
                    "it has moved to {}; if you trust that site, give its URL there",
                    next.origin().ascii_serialization()
                )
                .into());
            }
            None if response.status().is_success() => return Ok((url, decode(response.body())?)),
            None => return Err(format!("HTTP {}", response.status()).into()),
        }
    }
    Err("it is redirected too often".into())
}
