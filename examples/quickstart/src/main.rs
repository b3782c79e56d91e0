//! One tool, and calls as a model might send them: clean, garbled and wrong.

use toolwright::{BuildError, Registry, ToolError, tool};

/// Calculate the average of a list of numbers.
#[tool(read_only)]
fn calculate_average(
    /// Numbers to average.
    numbers: Vec<f64>,
    /// Digits after the point.
    #[arg(default = 2, max = 10)]
    digits: u8,
) -> Result<f64, ToolError> {
    if numbers.is_empty() {
        return Err(ToolError::invalid_arguments("Send at least one number."));
    }
    let scale = 10_f64.powi(digits.into());
    Ok((numbers.iter().sum::<f64>() / numbers.len() as f64 * scale).round() / scale)
}

#[tokio::main]
async fn main() -> Result<(), BuildError> {
    let tools = Registry::discover()?;
    for spec in tools.tools().map(|tool| tool.spec()) {
        println!(
            "{}: {}\n{}",
            spec.name(),
            spec.purpose(),
            spec.input_schema()
        );
    }
    for (name, arguments) in [
        ("calculate_average", r#"{"numbers": [1, 2]}"#),
        (
            "calculate_average",
            "{'numbers': '[1, 2, 2]', 'digits': '1'}",
        ),
        (
            "calculate_average",
            r#"{"numbers": [1, "two"], "digts": 1}"#,
        ),
        ("calculate_average", r#"{"numbers": [1, 2"#),
        ("average", "{}"),
    ] {
        let outcome = tools.call(name, arguments).await;
        println!("\n{name} {arguments}\n  -> {}", outcome.text());
        outcome
            .repairs()
            .iter()
            .for_each(|repair| println!("  repaired {repair}"));
    }
    Ok(())
}
