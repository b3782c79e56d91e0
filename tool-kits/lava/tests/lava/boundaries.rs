//! Templates, and their commands.

use serde_json::json;
use test_support::call;
use toolwright::Outcome;
use toolwright_lava::{Error, Fields, Lava, Template};
use toolwright_sql::Database;

use test_support::limits::select_rows;
use test_support::limits::{MIB, assert_limit, assert_limit_between, joined, padded, succeeded};

const HEADER: &str = "+++\ndescription = 'Test.'\n+++\n";

/// The template sees a text of this length as `text`.
fn render_with(template: &str, bytes: usize) -> Result<String, Error> {
    Template::parse(template)?.render(&Fields::from(&json!({"text": "x".repeat(bytes)})))
}

fn render(template: &str) -> Result<String, Error> {
    render_with(template, 0)
}

/// The template sees a table `item` of 1,001 rows.
async fn run(template: &str) -> Result<Outcome, String> {
    let database = Database::temporary().unwrap();
    database
        .execute(format!(
            "CREATE TABLE item AS {}",
            select_rows(1_001, "i AS id")
        ))
        .await
        .unwrap();
    let tool = Lava::new()
        .with_database(database)
        .tool("t", &format!("{HEADER}{template}"))
        .await;
    succeeded(call(tool.map_err(|error| error.to_string())?, "{}").await)
}

fn sql(statement: &str) -> String {
    format!("{{% sql %}}{statement}{{% endsql %}}")
}

#[tokio::test]
async fn the_size_of_a_template_and_of_its_file() {
    assert_limit(MIB, "limit of 1 MiB", async |bytes| {
        render(&"x".repeat(bytes))
    })
    .await;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.lava");
    assert_limit(4 * MIB, "limit of 4 MiB", async |bytes| {
        let rest = &HEADER["+++".len()..];
        std::fs::write(&path, padded("+++\n#", bytes - rest.len()) + rest).unwrap();
        Lava::new().read(&path).await
    })
    .await;
}

#[tokio::test]
async fn blocks_inside_each_other() {
    assert_limit(40, "40 blocks", async |depth| {
        render(&("{% if true %}".repeat(depth) + &"{% endif %}".repeat(depth)))
    })
    .await;
}

#[tokio::test]
async fn brackets_inside_each_other() {
    assert_limit(16, "16 brackets", async |depth| {
        render(&format!(
            "{{{{ {}0{} }}}}",
            "text[".repeat(depth),
            "]".repeat(depth)
        ))
    })
    .await;
}

#[tokio::test]
async fn steps_of_a_run() {
    // They are looked at once in 4,096.
    assert_limit_between(9_999_990, 10_004_096, "10 million steps", async |steps| {
        render(&format!("{{% for n in (1..{steps}) %}}{{% endfor %}}"))
    })
    .await;
}

#[tokio::test]
async fn a_text_and_the_output() {
    for template in ["{% assign longer = text | Append:'x' %}", "{{ text }}x"] {
        assert_limit(8 * MIB, "limit of 8 MiB", async |bytes| {
            render_with(template, bytes - 1)
        })
        .await;
    }
}

#[tokio::test]
async fn values_that_are_held() {
    // `text` is held too.
    assert_limit(62, "memory limit of 64 MiB", async |count| {
        render_with(
            &joined(count, "", |n| {
                format!("{{% assign v{n} = text | Append:'x' %}}")
            }),
            MIB,
        )
    })
    .await;
    assert_limit(64, "64 lists", async |depth| {
        render(&format!(
            "{{% assign x = 1 %}}{}",
            "{% assign x = null | AddToArray:x %}".repeat(depth)
        ))
    })
    .await;
}

#[tokio::test]
async fn digits_of_a_number() {
    assert_limit(28, "28 digits", async |digits| {
        render(&format!("{{{{ {} | Times:9 }}}}", "9".repeat(digits - 1)))
    })
    .await;
}

#[tokio::test]
async fn what_a_filter_is_given() {
    let matching = format!("{{{{ text | RegExMatch:'{}' }}}}", padded("(?x)x|y", 1_000));
    assert_limit(20_000, "limit for one match", async |bytes| {
        render_with(&matching, bytes)
    })
    .await;
    for template in ["{{ (1..2) | Map:text }}", "{{ '2024-05-17' | Date:text }}"] {
        assert_limit(200, "limit of 200 characters", async |bytes| {
            render_with(template, bytes)
        })
        .await;
    }
}

#[tokio::test]
async fn statements_in_a_run() {
    assert_limit(10_000, "10000 statements", async |count| {
        run(&format!(
            "{{% for n in (1..{count}) %}}{}{{% endfor %}}",
            sql("SELECT 1")
        ))
        .await
    })
    .await;
}

#[tokio::test]
async fn the_size_of_a_statement() {
    // Only a loop makes a statement longer than its template.
    let spaces = format!(
        "{{% for n in (1..1023) %}}{}{{% endfor %}}",
        padded("", 1_024)
    );
    assert_limit(MIB, "a command passed the limit of 1 MiB", async |bytes| {
        run(&sql(&(padded("SELECT 1", bytes - 1_023 * 1_024) + &spaces))).await
    })
    .await;
}

#[tokio::test]
async fn values_tests_and_rows_of_a_statement() {
    assert_limit(10_000, "10000 values", async |count| {
        run(&format!(
            "{{% assign all = (1..{count}) %}}{}",
            sql("SELECT 1 WHERE 1 IN ({{ all }})")
        ))
        .await
    })
    .await;
    assert_limit(10_000, "10000 rows", async |count| {
        run(&sql(&select_rows(count, "i"))).await
    })
    .await;
    assert_limit(100, "100 tests", async |count| {
        run(&format!(
            "{{% item where:'{}' %}}{{% enditem %}}",
            joined(count, " || ", |n| format!("id == {n}"))
        ))
        .await
    })
    .await;
}
