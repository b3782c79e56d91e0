//! The commands. Each test runs on SQLite and on PostgreSQL.

use std::time::Duration;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use serde_json::{Value, json};
use test_support::{assert_error, runner};
use toolwright::{ErrorKind, Policy};
use toolwright_lava::Lava;
use toolwright_sql::{Database, Engine};

use crate::{call, lava, load};

test_support::on_both!(
    filled =>
    rows_are_read,
    nothing_is_dropped_or_guessed,
    rows_are_written,
    an_argument_that_is_left_out_changes_no_column,
    an_error_after_a_commit_says_that_the_write_stays,
    an_error_in_sql_has_its_own_line,
    a_transaction_is_all_or_nothing,
    no_argument_changes_a_shape
);

async fn filled(database: Database) -> (Lava, Database) {
    let key = if database.engine() == Engine::Sqlite {
        "INTEGER"
    } else {
        "SERIAL"
    };
    let statements = [
        format!("CREATE TABLE member (number {key} PRIMARY KEY, name TEXT NOT NULL, age INTEGER, joined_on DATE)"),
        "INSERT INTO member (name, age, joined_on) VALUES ('Ada', 36, '2020-01-05'), ('O''Neil', 41, NULL), ('100%', NULL, '2024-05-17')".to_owned(),
    ];
    for statement in statements {
        database.execute(statement).await.unwrap();
    }
    database
        .import(
            toolwright_sql::TableFile::from_bytes("group_note.csv", "ID,Text\n4,first"),
            None,
        )
        .await
        .unwrap();
    (lava().with_database(database.clone()), database)
}

fn select(rest: &str) -> String {
    format!(
        "{{% sql who:'{{{{ a }}}}' %}}SELECT name FROM member {rest}{{% endsql %}}{{{{ results | Map:'Name' | Join:',' }}}}"
    )
}

fn members(attributes: &str) -> String {
    format!(
        "{{% member {attributes} %}}{{{{ memberItems | Map:'name' | Join:',' }}}}{{{{ count }}}}{{% endmember %}}"
    )
}

async fn all_rows(database: &Database) -> Value {
    json!(
        database
            .query("SELECT name, age FROM member ORDER BY number")
            .await
            .unwrap()
            .rows()
    )
}

async fn rows_are_read((lava, _): (Lava, Database)) {
    let arguments = json!({"a": "O'Neil", "n": 40, "many": ["Ada", "O'Neil"], "column": "name"});
    let cases = [
        (select("WHERE name = @Who; -- {{ a }}'s"), "O'Neil"),
        (select("WHERE name = {{ a }} AND age > {{ n }} AND age > '{{ n }}' AND '@who' <> ''"), "O'Neil"),
        (select("WHERE upper(name) LIKE '%{{ a | SanitizeSql | Upcase }}%'"), "O'Neil"),
        (select("WHERE name LIKE '%{{ '%' }}'"), "100%"),
        (select("WHERE name IN ({{ many }}) ORDER BY {{ column }} DESC LIMIT {{ n }}"), "O'Neil,Ada"),
        (select("WHERE name IN ('{{ many | Join:\"','\" }}') AND name <> {{ column }} ORDER BY 1"), "Ada,O'Neil"),
        (
            "{% capture w %}age + 0 > {{ n }} AND name = '{{ a | SanitizeSql }}'{% endcapture %}".to_owned()
                + &select("WHERE {{ w | Trim }}"),
            "O'Neil",
        ),
        ("{% assign w = \"name = '\" | Append:a | Append:\"'\" %}".to_owned() + &select("WHERE {{ w }}"), "O'Neil"),
        (select("WHERE name || '-1' = {{ a | Append:'-1' }}"), "O'Neil"),
        (select("WHERE name || ' ' || name = {{ a | Append:' ' | Append:a }}"), "O'Neil"),
        (select("WHERE name LIKE {{ a | Prepend:'%' }} AND name || 's' = {{ a | Append:'s' }}"), "O'Neil"),
        ("{% capture v %} {{ a }} {% endcapture %}".to_owned() + &select("WHERE name = {{ v }}"), "O'Neil"),
        (members("where:'Age > {{ n }} || Name ^= \"a\" && JoinedOn < \"2021-01-01\"'"), "Ada"),
        (members("where:'{{ column }} == \"{{ a | SanitizeSql | Default:'x' }}\"' securityenabled:'false'"), "O'Neil"),
        (members("where:'Age != 36' sort:'{{ column }} desc'"), "O'Neil,100%"),
        (members("where:'Age _= \"\" && Name *= \"%\" && Name *! \"x\" && JoinedOn != null'"), "100%"),
        (members("sort:'Age desc' limit:'2' offset:'1'"), "Ada,100%"),
        (members("ids:'3,{{ 1 | ToIdHash }}'"), "Ada,100%"),
        (members("count:'true'"), "3"),
        (
            "{% capture w %}AND name IN ({% for i in many %}{{ i }},{% endfor %})\n{% endcapture %}".to_owned()
                + &select("WHERE {{ w | ReplaceLast:',','' | RemoveFirst:'AND' | StripNewlines }} ORDER BY 1"),
            "Ada,O'Neil",
        ),
        (select("WHERE {{ 'age > ?' | Replace:'?',n }} AND age + 0 > '{{ n }}'"), "O'Neil"),
        (select("WHERE age NOT IN ( {{ missing }} ) AND (age = 36 OR age IN ({{ missing }}))"), "Ada"),
        (select("WHERE age NOT IN ({{ many | Take:0 }}) AND (age = 36 OR age IN ({{ many | Take:0 }}))"), "Ada"),
        (
            "{% groupnote id:'4' iterator:'all' %}{{ groupnote.Text }}{{ all | Size }}{% endgroupnote %}".to_owned(),
            "first1",
        ),
    ];
    for (template, expected) in cases {
        assert_eq!(
            call(&lava, &template, arguments.clone()).await.to_value(),
            json!({"status": "success", "content": expected}),
            "{template}"
        );
    }
}

async fn nothing_is_dropped_or_guessed((lava, database): (Lava, Database)) {
    let before = all_rows(&database).await;
    let allowed = "`allowed` values";
    let cases = [
        (select("ORDER BY {{ a }}"), allowed),
        (select("WHERE {{ 'name = ' | Append:a | Upcase }}"), "blended"),
        (select("WHERE {{ 'x = ' | Append:a | Remove:'n' }}"), "blended"),
        (select("WHERE age NOT IN ({{ '1,2' | Escape }})"), "needs a list"),
        ("{% sql %}SELECT name, name FROM member{% endsql %}".to_owned(), "two columns"),
        (select("ORDER BY age {{ a }}"), allowed),
        (select("WHERE \"{{ a }}\" = 1"), allowed),
        (select("WHERE member.{{ a | Upcase }} = 1"), allowed),
        (select("WHERE name = @whom"), "did you mean `who`?"),
        ("{% sql %}DELETE FROM member{% endsql %}".to_owned(), "statement:'command'"),
        (members("where:'{{ a }} == 1'"), allowed),
        (members("sort:'{{ a }}'"), allowed),
        (members("where:'Nam == \"x\"'"), "did you mean `name`?"),
        (members("where:'Age > {{ a }}'"), "holds numbers"),
        (members("where:'Age > {{ missing }}'"), "compared with nothing"),
        (members("where:'Name == Ada Lee'"), "double quotes"),
        (members("id:'{{ missing }}'"), "the id is empty"),
        (members("ids:'1,{{ a }}'"), "is not an id"),
        (members("limit:'{{ a }}'"), "whole number"),
        (
            "{% modifymember id:'1' %}[[ property name:'{{ a }}' ]]x[[ endproperty ]]{% endmodifymember %}".to_owned(),
            allowed,
        ),
        (
            "{% modifymember id:'1' %}[[ property name:'Age' ]]{{ a }}[[ endproperty ]]{% endmodifymember %}"
                .to_owned(),
            "holds numbers",
        ),
        (
            "{% modifymember id:'{{ n }}' %}[[ property name:'Name' ]]x[[ endproperty ]]{% endmodifymember %}"
                .to_owned(),
            "no row of `member`",
        ),
    ];
    for (template, message) in cases {
        assert_error(
            &call(&lava, &template, json!({"a": "name", "n": 0})).await,
            ErrorKind::Failed,
            &["t.lava:5:", message],
        );
    }
    assert_eq!(all_rows(&database).await, before);
    let refused = [
        (
            lava.clone(),
            "{% membr id:'1' %}{% endmembr %}",
            "did you mean `member`?",
        ),
        (
            lava.clone(),
            "{% member wher:'x' %}{% endmember %}",
            "did you mean `where`?",
        ),
        (
            lava.clone(),
            "{% sql statement:'{{ a }}' %}{% endsql %}",
            "must be plain text",
        ),
        (
            lava.clone().read_only(),
            "{% deletemember id:'1' %}{% enddeletemember %}",
            "does not allow",
        ),
        (
            lava.clone().with_tables(["group_note"]),
            "{% member id:'1' %}{% endmember %}",
            "no tag or usable table",
        ),
        (
            lava.with_tables(["member"]),
            "{% sql %}SELECT 1{% endsql %}",
            "only some tables",
        ),
    ];
    for (lava, template, message) in refused {
        let error = load(&lava, template).await.unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

async fn rows_are_written((lava, database): (Lava, Database)) {
    let template = "{% modifymember id:'0' %}\n [[ property name:'Name' ]] {{ a }} [[ endproperty ]]{% if n %}[[ property name:'age' ]]{{ n }}[[ endproperty ]]{% endif %}{% endmodifymember %}\
        {{ ModifyResult.Member.Number }}\
        {% modifymember id:'{{ 1 | ToIdHash }}' %}[[ property name:'Age' ]][[ endproperty ]]{% endmodifymember %}\
        {% deletemember id:'2' %}{% enddeletemember %} {{ DeleteResult.Success }}{% deletemember id:'2' %}{% enddeletemember %} {{ DeleteResult.Success }}\
        {% sql statement:'command' return:'changed' %}UPDATE member SET age = {{ n }} WHERE number = 3{% endsql %} {{ changed }}\
        {% modifygroupnote id:'0' result:'r' %}[[ property name:'Text' ]]x[[ endproperty ]]{% endmodifygroupnote %} {{ r.GroupNote.Id }}";
    let outcome = call(&lava, template, json!({"a": " [[ x ]] ", "n": 9})).await;
    assert_eq!(
        outcome.to_value()["content"],
        "4 true false 1 5",
        "{outcome:?}"
    );
    assert_eq!(
        all_rows(&database).await,
        json!([["Ada", null], ["100%", 9], [" [[ x ]] ", 9]])
    );
}

async fn an_argument_that_is_left_out_changes_no_column((lava, database): (Lava, Database)) {
    let template = "{% assign n = n | AsInteger %}{% modifymember id:'1' %}\
        [[ property name:'Name' ]] {{ a | Trim }} [[ endproperty ]]\
        [[ property name:'Age' ]]{{ n }}[[ endproperty ]]{% endmodifymember %}";
    let with_default = template.replace("{{ n }}", "{{ n | Default:1 }}");
    let doubled = template.replace("{{ n }}", "{{ n | Times:2 }}");
    let clearing = template.replace("{{ n }}", "{{ a | Remove:a }}");
    let cases = [
        (template, json!({}), json!(["Ada", 36])),
        (template, json!({"a": "Eve"}), json!(["Eve", 36])),
        (template, json!({"a": null, "n": 7}), json!(["Eve", 7])),
        (&doubled, json!({}), json!(["Eve", 7])),
        (&with_default, json!({}), json!(["Eve", 1])),
        (&clearing, json!({"a": "Ada"}), json!(["Ada", null])),
    ];
    for (template, arguments, row) in cases {
        let outcome = call(&lava, template, arguments).await;
        assert!(!outcome.is_error(), "{outcome:?}");
        assert_eq!(all_rows(&database).await[0], row);
    }
}

async fn an_error_after_a_commit_says_that_the_write_stays((lava, _): (Lava, Database)) {
    let update = |number: u8| {
        format!(
            "{{% sql statement:'command' %}}UPDATE member SET age = 1 WHERE number = {number}{{% endsql %}}"
        )
    };
    let in_transaction =
        |body: String| format!("{{% dbtransaction %}}{body}{{% enddbtransaction %}}");
    let broken = select("WHERE nope = 1");
    let refusal = "{% assign r = 'Error' | AgentToolResult:'No.' %}";
    let delete = "{% deletemember id:'3' %}{% enddeletemember %}".to_owned();
    let cases = [
        (update(1) + &broken, true),
        (update(1) + refusal, true),
        (delete + &broken, true),
        (in_transaction(update(1)) + &broken, true),
        (update(9) + refusal, false),
        (in_transaction(update(1) + &broken), false),
        (
            in_transaction(update(1) + refusal) + &in_transaction(select("")),
            false,
        ),
    ];
    for (template, has_written) in cases {
        let outcome = call(&lava, &template, json!({})).await;
        assert!(outcome.is_error(), "{template}");
        assert_eq!(
            outcome.text().contains("changes stay"),
            has_written,
            "{template}"
        );
    }
}

async fn a_transaction_is_all_or_nothing((lava, database): (Lava, Database)) {
    let before = all_rows(&database).await;
    let within = |rest: &str| {
        format!(
            "{{% dbtransaction %}}{{% deletemember id:'1' %}}{{% enddeletemember %}}done{rest}{{% enddbtransaction %}}"
        )
    };
    for failing in [
        "{% modifymember id:'0' %}{% endmodifymember %}",
        "{% sql %}SELECT nothing{% endsql %}",
    ] {
        assert_eq!(
            call(
                &lava,
                &(within(failing) + "{{ TransactionResult.Success }}"),
                json!({})
            )
            .await
            .to_value()["content"],
            "false"
        );
        assert!(call(&lava, &within(failing), json!({})).await.is_error());
    }
    assert!(
        call(
            &lava,
            &within("{% assign r = 'Error' | AgentToolResult %}{% return %}"),
            json!({})
        )
        .await
        .is_error()
    );
    let endless = within(
        "{% sql %}WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n{% endsql %}",
    );
    let hurried = load(&lava, &endless)
        .await
        .unwrap()
        .with_policy(Policy::new().timeout(Duration::from_millis(500)));
    assert_eq!(
        test_support::call(hurried, "{}").await.error_kind(),
        Some(ErrorKind::Timeout)
    );
    // This waits for the lock of the one that was stopped.
    database
        .execute("UPDATE member SET age = age WHERE number = 1")
        .await
        .unwrap();
    assert_eq!(all_rows(&database).await, before);
    assert_eq!(
        call(&lava, &within(&members("count:'true'")), json!({}))
            .await
            .to_value()["content"],
        "done2"
    );
    assert_eq!(all_rows(&database).await.as_array().unwrap().len(), 2);
}

/// Whatever the text is, it is stored as it is, and every way to ask for it finds that row and no other.
async fn no_argument_changes_a_shape((lava, database): (Lava, Database)) {
    let finders = [
        select("WHERE name = @who"),
        select("WHERE name = {{ a }} /* {{ a }} */"),
        select("WHERE name = '{{ a }}'"),
        select("WHERE name = '{{ a | SanitizeSql }}'"),
        select(
            "WHERE name LIKE '{{ a | SanitizeSql }}%' AND length(name) = {{ a | Size }} AND name IN ({{ many }})",
        ),
        "{% capture w %}name = '{{ a }}'{% endcapture %}".to_owned() + &select("WHERE {{ w }}"),
        members("where:'Name == \"{{ a }}\"'"),
        members("where:'Name == {{ a }} && Name $= \"{{ a }}\"'"),
        "{% assign w = 'Name == \"' | Append:a | Append:'\"' %}".to_owned()
            + &members("where:'{{ w }}'"),
    ];
    let store = "{% modifymember id:'3' %}[[ property name:'Name' ]]{{ a }}[[ endproperty ]]{% endmodifymember %}";
    let template = format!("{store}<{}>", finders.join("><"));
    let tool = load(&lava, &template).await.unwrap();
    let mut runner = runner(1);
    let pieces = [
        "'",
        "''",
        "\"",
        "\\",
        "%",
        "_",
        ";",
        "--",
        "/*",
        "*/",
        " OR 1=1",
        " || Age > 0",
        "&&",
        "$1",
        "@who",
        "{{ 1 }}",
        "{% return %}",
        "[[ endproperty ]]",
        "\n",
        " ",
        "é",
        "null",
        "0",
        ",",
        ")",
    ];
    let texts = prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..6)
        .prop_map(|pieces| pieces.concat());
    for _ in 0..200 {
        let text = texts.new_tree(&mut runner).unwrap().current();
        let outcome = test_support::call(
            tool.clone(),
            &json!({"a": text, "many": [text]}).to_string(),
        )
        .await;
        assert_eq!(
            outcome.to_value()["content"],
            format!("<{text}>").repeat(finders.len()),
            "{}",
            outcome.text()
        );
        assert_eq!(
            all_rows(&database).await,
            json!([["Ada", 36], ["O'Neil", 41], [text, null]])
        );
    }
}

async fn an_error_in_sql_has_its_own_line((lava, _): (Lava, Database)) {
    let statement = "{% sql %}\nSELECT name -- nme\n{% if n %}, age{% endif %}\nFROM member\nWHERE name = '{{ a }}'\nORDER BY age\n{% endsql %}";
    // The header has four lines.
    let cases = [
        ("WHERE name", "WHERE nme", 9),
        ("member", "membr", 8),
        ("ORDER BY age", "ORDER BY {{ a }}", 10),
        (", age", ", , age", 7),
    ];
    for (old, new, line) in cases {
        let outcome = call(
            &lava,
            &statement.replace(old, new),
            json!({"a": "Ada", "n": 1}),
        )
        .await;
        assert!(
            outcome.text().contains(&format!("t.lava:{line}:")),
            "{new}: {}",
            outcome.text()
        );
    }
}
