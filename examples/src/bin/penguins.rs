//! Tools that work together: load a table, filter it, check its quality and show a card.
//! The table passes between them in the session, and the model never reads its rows.

use toolwright::{BuildError, Content, Part, Registry, Reply, Rich, Session, ToolError, tool};
use toolwright_sql::Database;

#[derive(Clone, PartialEq)]
struct Penguin {
    species: String,
    bill_mm: Option<f64>,
}

struct Table(Vec<Penguin>);

/// Made-up measurements as R writes them, with a gap and a repeat for the check to find.
const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/data/penguins.csv");

/// Load the table of penguins.
#[tool(read_only, provides(table), hide_result)]
async fn load_penguins() -> Result<Table, toolwright_sql::Error> {
    let database = Database::for_files()?;
    database.load(FILE).await?;
    // `NA` among numbers is null, so `bill_mm` is a column of numbers.
    let rows = database
        .query("SELECT species, bill_mm FROM penguins")
        .await?;
    let penguins = rows.rows().iter().map(|row| Penguin {
        species: row[0].as_str().unwrap_or_default().to_owned(),
        bill_mm: row[1].as_f64(),
    });
    Ok(Table(penguins.collect()))
}

#[toolwright::data(result)]
struct Filtered {
    #[serde(skip)]
    filtered_table: Table,
    summary: String,
}

/// Keep the penguins whose bill is longer than a limit.
///
/// # Arguments
///
/// * `min_mm` - The limit, in millimetres.
#[tool(read_only, requires(table), provides(filtered_table, summary))]
fn filter_penguins(table: &Table, #[arg(min = 0)] min_mm: f64) -> Filtered {
    let kept: Vec<_> = table
        .0
        .iter()
        .filter(|penguin| penguin.bill_mm > Some(min_mm))
        .cloned()
        .collect();
    Filtered {
        summary: format!("{} penguins have a bill above {min_mm} mm", kept.len()),
        filtered_table: Table(kept),
    }
}

/// Check the table for missing values and repeated rows.
#[tool(read_only, requires(table))]
fn check_quality(table: &Table) -> Reply {
    let missing = table
        .0
        .iter()
        .filter(|penguin| penguin.bill_mm.is_none())
        .count();
    let repeated = (0..table.0.len())
        .filter(|&row| table.0[..row].contains(&table.0[row]))
        .count();
    let reply = Reply::success(format!("{missing} missing, {repeated} repeated"))
        .with_metadata("rows", table.0.len());
    if missing + repeated == 0 {
        reply
    } else {
        reply.with_instruction("Mention these flaws in your answer.")
    }
}

/// Show the person a card of the filtered penguins.
#[tool(read_only, requires(filtered_table, summary))]
async fn show_card(
    filtered_table: &Table,
    summary: &str,
    title: &str,
) -> Result<Rich<&'static str>, ToolError> {
    if filtered_table.0.is_empty() {
        return Err(ToolError::failed(
            "There is nothing to show. Filter with a lower limit first.",
        ));
    }
    let rows = filtered_table.0.iter().map(|penguin| {
        [
            penguin.species.as_str().into(),
            toolwright::serde_json::json!(penguin.bill_mm),
        ]
    });
    let card = Rich::new("The card is shown.")
        .with_part(Part::markdown(format!("## {title}\n{summary}")).for_person());
    Ok(card.with_part(Part::table(["species", "bill_mm"], rows).for_person()))
}

async fn step(session: &Session, name: &str, arguments: &str) {
    let usable: Vec<_> = session
        .usable_tools()
        .iter()
        .map(|tool| tool.spec().name())
        .collect();
    let outcome = session.call(name, arguments).await;
    println!(
        "usable: {}\n{name} {arguments}\n  model: {}",
        usable.join(", "),
        outcome.text()
    );
    for part in outcome.parts() {
        match part.content() {
            Content::Markdown { text, .. } => {
                text.lines().for_each(|line| println!("  person: {line}"))
            }
            Content::Table { rows, .. } => rows
                .iter()
                .for_each(|row| println!("  person: {} | {}", row[0], row[1])),
            _ => {}
        }
    }
}

#[tokio::main]
async fn main() -> Result<(), BuildError> {
    let session = Registry::discover()?.session();
    // Too early: the error says which tool to call first.
    step(&session, "filter_penguins", r#"{"min_mm": 47}"#).await;
    step(&session, "load_penguins", "{}").await;
    step(&session, "filter_penguins", r#"{"min_mm": 47}"#).await;
    step(&session, "check_quality", "{}").await;
    step(&session, "show_card", r#"{"title": "Long bills"}"#).await;
    Ok(())
}
