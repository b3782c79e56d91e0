//! The chosen operations as tools.

use std::collections::BTreeSet;
use std::sync::Arc;

use http::Method;
use toolwright::{Registry, Schema, Tool};
use toolwright_common::names;
use url::Url;

use crate::access::Access;
use crate::choice::{Pattern, choose};
use crate::description::operation::Operation;
use crate::description::schema::{Converter, shortened};
use crate::description::signature::{self, Signature};
use crate::send::Endpoint;
use crate::{Error, OpenApi};

/// Past this many, a model finds them by search.
const MOST_DECLARED: usize = 40;

const MOST_PURPOSE_BYTES: usize = 1000;
/// For the definitions in one tool's schema. With many tools each has less, so that all have half of `MOST_SCHEMA_BYTES`.
const MOST_DEFINITION_BYTES: usize = 48 << 10;
const MOST_SCHEMA_BYTES: usize = 64 << 20;
const MOST_BYTES_OF_ONE_SCHEMA: usize = 1 << 20;

/// The tools of an [`OpenApi`]. Past 40, each is [deferred](Tool::deferred), and needs the search that [`attach`](Self::attach) adds.
#[derive(Clone, Debug)]
#[must_use]
pub struct Operations {
    tools: Vec<Tool>,
    problems: Vec<String>,
}

struct Maker<'a> {
    api: &'a OpenApi,
    access: Access<'a>,
    fields: Vec<(Pattern, &'a Vec<String>)>,
    converter: Converter<'a>,
    definition_bytes: usize,
    schema_bytes: usize,
}

impl Operations {
    pub(crate) fn of(api: &OpenApi, prefix: &str) -> Result<Self, Error> {
        let (all, mut problems) = api.description.operations();
        // Names are given among all, so that they do not depend on the choice.
        let names = names::portable(prefix, all.iter().map(|operation| operation.id.as_str()));
        let chosen = choose(api, &all, names)?;
        let mut maker = Maker::new(api, &all, chosen.len())?;
        let is_searched = chosen.len() > MOST_DECLARED;
        let mut tools = Vec::new();
        for (operation, name) in chosen {
            let base = maker.access.base(operation)?;
            match maker.tool(operation, name, base) {
                Ok(tool) => tools.push(if is_searched { tool.deferred() } else { tool }),
                Err(cause) => problems.push(format!(
                    "the operation `{:.200}` is left out: {cause}",
                    operation.id
                )),
            }
            if maker.schema_bytes > MOST_SCHEMA_BYTES {
                return Err(Error::description(format!(
                    "the operations' schemas are over {} MiB together; include fewer",
                    MOST_SCHEMA_BYTES >> 20
                )));
            }
        }
        let dangling = BTreeSet::from_iter(maker.converter.dangling);
        problems.extend(
            dangling
                .iter()
                .map(|cause| format!("a schema takes any value, because {cause}")),
        );
        if tools.is_empty()
            && api.included.is_none()
            && all.iter().all(|operation| !operation.only_reads())
        {
            problems.push(
                "no operation only reads, so there are no tools; choose some with `include`"
                    .to_owned(),
            );
        }
        Ok(Self { tools, problems })
    }

    /// Each operation that is left out, by name, and each reference that leads nowhere.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    /// The tools.
    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// Adds the tools and, if they are deferred and the builder has none yet, `search_tools`. Its other tools stay declared.
    #[cfg(feature = "search")]
    pub fn attach(self, builder: toolwright::RegistryBuilder) -> toolwright::RegistryBuilder {
        let is_searched = self.tools.iter().any(|tool| tool.spec().is_deferred());
        if !is_searched || builder.specs().any(|spec| spec.name() == "search_tools") {
            return builder.tools(self);
        }
        builder.group(|own| toolwright_lookup::ToolSearch::new().attach(own.tools(self)))
    }
}

impl IntoIterator for Operations {
    type Item = Tool;
    type IntoIter = std::vec::IntoIter<Tool>;

    fn into_iter(self) -> Self::IntoIter {
        self.tools.into_iter()
    }
}

impl<'a> Maker<'a> {
    fn new(api: &'a OpenApi, all: &[Operation<'_>], count: usize) -> Result<Self, Error> {
        let fields = api
            .fields
            .iter()
            .map(|(pattern, fields)| Ok((Pattern::checked(pattern, all)?, fields)));
        Ok(Self {
            api,
            access: Access::new(api)?,
            fields: fields.collect::<Result<_, Error>>()?,
            converter: Converter::new(&api.description),
            definition_bytes: MOST_DEFINITION_BYTES.min(MOST_SCHEMA_BYTES / 2 / count.max(1)),
            schema_bytes: 0,
        })
    }

    fn tool(&mut self, operation: &Operation<'a>, name: String, base: Url) -> Result<Tool, String> {
        let api = self.api;
        let Signature { plan, schema } = signature::of(
            operation,
            &api.description,
            &mut self.converter,
            |place, name| self.access.sets(place, name),
        )?;
        let mut schema = schema.to_string();
        if let Some(definitions) = self.converter.definitions(self.definition_bytes) {
            schema.insert_str(schema.len() - 1, &format!(",\"$defs\":{definitions}"));
        }
        if schema.len() > MOST_BYTES_OF_ONE_SCHEMA {
            return Err("its schema is over 1 MiB".to_owned());
        }
        self.schema_bytes += schema.len();
        let schema: Schema = schema
            .parse()
            .map_err(|cause| format!("its schema cannot be read: {cause}"))?;
        let fields = self
            .fields
            .iter()
            .rfind(|(pattern, _)| pattern.matches(operation));
        let endpoint = Arc::new(Endpoint {
            connection: self.access.connection.clone(),
            proofs: self.access.proofs(operation, &base)?,
            base,
            plan,
            gives_only_json: operation.gives_only_json(&api.description),
            fields: fields
                .map(|(_, fields)| fields.to_vec())
                .unwrap_or_default(),
        });
        let own = |settings: &[(String, String)]| {
            settings
                .iter()
                .rfind(|(id, _)| *id == operation.id)
                .map(|(_, text)| text.clone())
        };
        let purpose = own(&api.purposes).unwrap_or_else(|| purpose_of(operation));
        let tool = Tool::from_schema(
            own(&api.names).unwrap_or(name),
            purpose,
            schema,
            move |arguments, call| {
                let endpoint = endpoint.clone();
                async move { endpoint.call(&arguments, &call).await }
            },
        );
        let tool = with_hints(tool, operation).with_open_world(!api.transport.is_in_process());
        let built = Registry::builder().tool(tool.clone()).build();
        built.map(|_| tool).map_err(|error| {
            error
                .to_string()
                .split_once("cannot be used: ")
                .map_or(error.to_string(), |(_, cause)| cause.to_owned())
        })
    }
}

fn purpose_of(operation: &Operation<'_>) -> String {
    let said = |key| {
        operation
            .own
            .text(key)
            .or(operation.shared.text(key))
            .map(str::trim)
    };
    let text = match (said("summary"), said("description")) {
        (Some(summary), Some(more)) if !more.starts_with(summary) => {
            format!("{}. {more}", summary.trim_end_matches('.'))
        }
        (summary, more) => more.or(summary).map_or_else(
            || format!("{} {}", operation.method, operation.path),
            str::to_owned,
        ),
    };
    let mark = if operation.own.is("deprecated") {
        "Deprecated. "
    } else {
        ""
    };
    format!("{mark}{}", shortened(&text, MOST_PURPOSE_BYTES))
}

fn with_hints(mut tool: Tool, operation: &Operation<'_>) -> Tool {
    tool = tool
        .with_source(format!(
            "the API's {} {:.500}",
            operation.method, operation.path
        ))
        .with_tag("openapi");
    for tag in operation.tags().take(16) {
        tool = tool.with_tag(shortened(tag, 100));
    }
    if let Some(summary) = operation
        .own
        .text("summary")
        .filter(|summary| summary.len() <= 120)
    {
        tool = tool.with_title(summary.trim());
    }
    match operation.method {
        _ if operation.only_reads() => tool.read_only(),
        Method::PUT | Method::DELETE => tool.idempotent(),
        _ => tool,
    }
}
