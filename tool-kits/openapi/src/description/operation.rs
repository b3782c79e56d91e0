//! Lists a description's operations, with their ids and their servers.

use std::collections::HashSet;

use http::Method;
use url::Url;

use super::{Description, Node};

pub(crate) struct Operation<'a> {
    /// Its `operationId`, or else one made of its method and path. No other has it.
    pub(crate) id: String,
    pub(crate) method: Method,
    pub(crate) path: &'a str,
    pub(crate) own: &'a Node,
    /// What the operations of its path share.
    pub(crate) shared: &'a Node,
}

impl Operation<'_> {
    pub(crate) fn only_reads(&self) -> bool {
        self.method.is_safe()
    }

    pub(crate) fn tags(&self) -> impl Iterator<Item = &str> {
        self.own.get("tags").texts()
    }

    /// Whether all that it is said to answer with, when it succeeds, is JSON.
    pub(crate) fn gives_only_json(&self, description: &Description) -> bool {
        let successes = self
            .own
            .get("responses")
            .members()
            .filter(|(status, _)| status.starts_with('2'));
        let stated = successes
            .filter_map(|(_, response)| description.resolve(response).ok())
            .flat_map(|response| response.get("content").members());
        let produced = if self.own.has("produces") {
            self.own
        } else {
            &description.root
        };
        let mut types = stated
            .map(|(media_type, _)| media_type)
            .chain(produced.get("produces").texts())
            .peekable();
        types.peek().is_some() && types.all(|media_type| media_type.contains("json"))
    }

    /// Its first server, which may be relative.
    pub(crate) fn server(&self, description: &Description) -> String {
        let root = &description.root;
        if description.is_swagger() {
            let path = root
                .text("basePath")
                .unwrap_or_default()
                .trim_start_matches('/');
            let schemes: Vec<_> = root.get("schemes").texts().collect();
            let scheme = if schemes.contains(&"http") && !schemes.contains(&"https") {
                "http"
            } else {
                "https"
            };
            return root.text("host").map_or_else(
                || format!("/{path}"),
                |host| format!("{scheme}://{host}/{path}"),
            );
        }
        let Some(server) = [self.own, self.shared, root]
            .into_iter()
            .find_map(|node| node.get("servers").items().first())
        else {
            return "/".to_owned();
        };
        let mut url = server.text("url").unwrap_or("/").to_owned();
        for (name, variable) in server.get("variables").members().take(32) {
            if let Some(default) = variable
                .get("default")
                .as_text()
                .filter(|default| !default.contains('{') && url.len() + default.len() < 2048)
            {
                url = url.replace(&format!("{{{name}}}"), default);
            }
        }
        url
    }
}

impl Description {
    /// In the order written, with a problem for each path that cannot be read.
    pub(crate) fn operations(&self) -> (Vec<Operation<'_>>, Vec<String>) {
        let mut operations = Vec::new();
        let mut problems = Vec::new();
        let mut ids = HashSet::new();
        for (path, item) in self
            .root
            .get("paths")
            .members()
            .filter(|(path, _)| !path.starts_with("x-"))
        {
            let shared = match self.resolve(item) {
                Ok(shared) => shared,
                Err(cause) => {
                    problems.push(format!("the path `{path:.200}` is left out: {cause}"));
                    continue;
                }
            };
            for method in [
                Method::GET,
                Method::HEAD,
                Method::OPTIONS,
                Method::POST,
                Method::PUT,
                Method::PATCH,
                Method::DELETE,
            ] {
                let verb = method.as_str().to_lowercase();
                let own = match self.resolve(shared.get(&verb)) {
                    Ok(own @ Node::Object(_)) => own,
                    Ok(_) => continue,
                    Err(cause) => {
                        problems.push(format!("`{method} {path:.200}` is left out: {cause}"));
                        continue;
                    }
                };
                let words: Vec<_> = path
                    .split(|letter: char| !letter.is_alphanumeric())
                    .filter(|word| !word.is_empty())
                    .collect();
                let made = [&[verb.as_str()], &words[..]].concat().join("_");
                let mut id = own
                    .text("operationId")
                    .map_or_else(|| made.clone(), |id| id.trim().to_owned());
                if ids.contains(&id) && id != made {
                    id = format!("{id}_{made}");
                }
                if ids.contains(&id) {
                    id = format!("{id}_{}", ids.len());
                }
                ids.insert(id.clone());
                operations.push(Operation {
                    id,
                    method,
                    path,
                    own,
                    shared,
                });
            }
        }
        (operations, problems)
    }

    /// A server's URL in full, if it is of HTTP.
    pub(crate) fn absolute(&self, url: &str) -> Option<Url> {
        let url = match url.strip_prefix("//").filter(|_| {
            self.location
                .as_ref()
                .is_none_or(|own| own.scheme() == "file")
        }) {
            Some(rest) => Url::parse(&format!("https://{rest}")),
            None => Url::options().base_url(self.location.as_ref()).parse(url),
        };
        url.ok().filter(|url| {
            matches!(url.scheme(), "http" | "https")
                && !url.as_str().contains("%7B")
                && !url.as_str().contains('{')
        })
    }
}
