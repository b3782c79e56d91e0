//! Turns every reference within a supplied schema into a JSON Pointer from its root, so that nothing later
//! needs to know of `$id` or of anchors.

use foldhash::HashMap;

use super::compile::unescape;
use super::each_located;
use crate::json::{Json, Object};

/// Stands for the address that the schema was found at.
const ROOT_BASE: &str = "schema://root/";

#[derive(Default)]
struct Targets {
    /// The pointer of each resource and anchor, by its URI.
    pointers: HashMap<String, String>,
    /// The pointers of the dynamic anchors of each name, and whether each is in the root's resource.
    dynamic: HashMap<String, Vec<(String, bool)>>,
}

pub(super) fn make_pointers(schema: &mut Json) {
    let mut targets = Targets::default();
    targets
        .pointers
        .insert(ROOT_BASE.to_owned(), "#".to_owned());
    let root_base = base_of(schema.as_object(), ROOT_BASE);
    visit(schema, "#", ROOT_BASE, &mut |schema, pointer, base| {
        targets.add(schema, pointer, base, base == root_base)
    });
    visit(schema, "#", ROOT_BASE, &mut |schema, _, base| {
        targets.rewrite(schema, base)
    });
}

fn visit(
    schema: &mut Json,
    pointer: &str,
    outer_base: &str,
    work: &mut dyn FnMut(&mut Object, &str, &str),
) {
    let Json::Object(schema) = schema else { return };
    let base = base_of(Some(schema), outer_base);
    work(schema, pointer, &base);
    each_located(schema, &mut |keyword, key, part| {
        let step = key.map(|key| {
            format!(
                "/{}",
                key.replace('~', "~0")
                    .replace('/', "~1")
                    .replace('%', "%25")
            )
        });
        visit(
            part,
            &format!("{pointer}/{keyword}{}", step.unwrap_or_default()),
            &base,
            work,
        );
    });
}

fn base_of(schema: Option<&Object>, outer_base: &str) -> String {
    let id = schema
        .and_then(|schema| schema.text("$id"))
        .unwrap_or_default();
    joined(outer_base, id.split('#').next().unwrap_or_default())
}

impl Targets {
    fn add(&mut self, schema: &Object, pointer: &str, base: &str, is_in_root: bool) {
        // A resource's own schema is visited before those inside it.
        self.pointers
            .entry(base.to_owned())
            .or_insert_with(|| pointer.to_owned());
        // Draft 7 spells an anchor as `"$id": "#name"`.
        let in_id = schema
            .text("$id")
            .and_then(|id| Some(id.split_once('#')?.1));
        for anchor in [schema.text("$anchor"), schema.text("$dynamicAnchor"), in_id]
            .into_iter()
            .flatten()
        {
            self.pointers
                .entry(format!("{base}#{anchor}"))
                .or_insert_with(|| pointer.to_owned());
        }
        if let Some(anchor) = schema.text("$dynamicAnchor") {
            self.dynamic
                .entry(anchor.to_owned())
                .or_default()
                .push((pointer.to_owned(), is_in_root));
        }
    }

    fn rewrite(&self, schema: &mut Object, base: &str) {
        if let Some(pointer) = schema
            .text("$ref")
            .and_then(|reference| self.find(reference, base))
        {
            schema.set("$ref", &*pointer);
        }
        let dynamic = schema.text("$dynamicRef").filter(|_| !schema.has("$ref"));
        if let Some(pointer) = dynamic.and_then(|reference| self.find_dynamic(reference, base)) {
            schema.take("$dynamicRef");
            schema.set("$ref", &*pointer);
        }
        schema.retain(|(keyword, _)| {
            !["$id", "$anchor", "$dynamicAnchor"].contains(&keyword.as_str())
        });
    }

    fn find(&self, reference: &str, base: &str) -> Option<String> {
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let resource = joined(base, address);
        if fragment.is_empty() || fragment.starts_with('/') {
            Some(format!("{}{fragment}", self.pointers.get(&resource)?))
        } else {
            self.pointers
                .get(&format!("{resource}#{}", unescape(fragment)))
                .cloned()
        }
    }

    /// `None` where the target depends on the way by which a value gets there.
    fn find_dynamic(&self, reference: &str, base: &str) -> Option<String> {
        let first = self.find(reference, base)?;
        let anchors = reference
            .split_once('#')
            .and_then(|(_, name)| self.dynamic.get(name));
        let Some(anchors) = anchors.filter(|anchors| {
            anchors.len() > 1 && anchors.iter().any(|(pointer, _)| *pointer == first)
        }) else {
            return Some(first);
        };
        anchors
            .iter()
            .find(|(_, is_in_root)| *is_in_root)
            .map(|(pointer, _)| pointer.clone())
    }
}

/// A reference without a fragment, read against a base as RFC 3986 says.
fn joined(base: &str, reference: &str) -> String {
    let has_scheme = reference
        .split(['/', '?'])
        .next()
        .is_some_and(|first| first.contains(':'));
    if has_scheme {
        return reference.to_owned();
    }
    let Some((scheme, rest)) = base.split_once("://").filter(|_| !reference.is_empty()) else {
        return format!("{base}{reference}");
    };
    if reference.starts_with("//") {
        return format!("{scheme}:{reference}");
    }
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    let mut segments: Vec<_> = path.split('/').collect();
    segments.pop();
    if reference.starts_with('/') {
        segments.clear();
    }
    for segment in reference.trim_start_matches('/').split('/') {
        match segment {
            "." => {}
            ".." => drop(segments.pop()),
            name => segments.push(name),
        }
    }
    format!("{scheme}://{host}/{}", segments.join("/"))
}
