use toolwright::tool;

#[derive(serde::Deserialize)]
struct Page;

impl old_schemars::JsonSchema for Page {
    fn schema_name() -> String {
        "Page".into()
    }

    fn json_schema(_: &mut old_schemars::SchemaGenerator) -> old_schemars::schema::Schema {
        true.into()
    }
}

/// Turn to a page.
#[tool]
fn turn(_page: Page) {}

fn main() {}
