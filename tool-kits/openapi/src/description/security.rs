//! The ways in which a description wants to be shown credentials.

use super::operation::Operation;
use super::{Description, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Path,
    Query,
    Header,
    Cookie,
}

impl Place {
    pub(crate) fn named(name: &str) -> Option<Self> {
        [Self::Path, Self::Query, Self::Header, Self::Cookie]
            .into_iter()
            .find(|place| place.as_str().eq_ignore_ascii_case(name))
    }

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Cookie => "cookie",
        }
    }
}

#[derive(Clone)]
pub(crate) enum Scheme {
    Key {
        place: Place,
        name: String,
    },
    Basic,
    /// The word before the token in `Authorization`, and where a client gets a token for itself.
    Token {
        word: String,
        token_url: Option<String>,
    },
}

impl Scheme {
    pub(crate) fn bearer() -> Self {
        Self::Token {
            word: "Bearer".to_owned(),
            token_url: None,
        }
    }

    fn of(node: &Node) -> Option<Self> {
        let word = node.text("scheme").unwrap_or("bearer");
        Some(match node.text("type")?.to_lowercase().as_str() {
            "apikey" => Self::Key {
                place: Place::named(node.text("in")?).filter(|place| *place != Place::Path)?,
                name: node.text("name")?.to_owned(),
            },
            "basic" => Self::Basic,
            "http" if word.eq_ignore_ascii_case("basic") => Self::Basic,
            "http" if !word.eq_ignore_ascii_case("bearer") => Self::Token {
                word: word.to_owned(),
                token_url: None,
            },
            "http" | "oauth2" | "openidconnect" => {
                let flow = if node.text("flow") == Some("application") {
                    node
                } else {
                    node.get("flows").get("clientCredentials")
                };
                Self::Token {
                    word: "Bearer".to_owned(),
                    token_url: flow.text("tokenUrl").map(str::to_owned),
                }
            }
            _ => return None,
        })
    }
}

/// The schemes that must be met together, each by its name and with its scopes.
pub(crate) type Requirement<'a> = Vec<(&'a str, Vec<&'a str>)>;

impl Description {
    pub(crate) fn schemes(&self) -> Vec<(&str, Scheme)> {
        let declared = self
            .root
            .get("components")
            .get("securitySchemes")
            .members()
            .chain(self.root.get("securityDefinitions").members());
        declared
            .filter_map(|(name, node)| Some((name, Scheme::of(self.resolve(node).ok()?)?)))
            .collect()
    }
}

impl<'a> Operation<'a> {
    /// Any one of them is enough. `None` if the description says nothing.
    pub(crate) fn requirements(
        &self,
        description: &'a Description,
    ) -> Option<Vec<Requirement<'a>>> {
        let stating = [self.own, &description.root]
            .into_iter()
            .find(|node| node.has("security"))?;
        let requirement = |node: &'a Node| {
            node.members()
                .map(|(name, scopes)| (name, scopes.texts().collect()))
                .collect()
        };
        Some(
            stating
                .get("security")
                .items()
                .iter()
                .map(requirement)
                .collect(),
        )
    }
}
