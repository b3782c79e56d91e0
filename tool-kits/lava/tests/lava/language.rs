//! What Lava has beyond plain Liquid.

use serde_json::json;

use crate::render;

#[test]
fn templates_render() {
    let fields = json!({"people": [{"Name": "Bo", "Age": 7, "Home": {"Town": "A"}}, {"Name": "Al", "Age": 30}, {"Name": "Cy", "Age": 7}], "nullable": 1});
    let cases = [
        (
            "{% if 1 > 2 %}a{% elseif '2' == 2 %}b{% else %}c{% endif %}",
            "b",
        ),
        (
            "{% if 'TRUE' == True and missing.part == EMPTY and '10' > 9.5 %}y{% endif %}{{\tnullable }}{{ missing[0].x }}",
            "y1",
        ),
        (
            "{% assign d = '2024-05-17' | AsDateTime %}{% if d < '2024-05-17 09:00' %}y{% endif %}",
            "y",
        ),
        (
            "a//- it's {{ gone\nb/- {% gone\n -/c {{ '//- kept' }} x/-1",
            "a\nbc //- kept x/-1",
        ),
        (
            "{% lava\n //- it's a comment\n assign x = 2\n /- more\n -/\n if x == 2\n echo x | Plus:1\n endif\n%}",
            "3",
        ),
        (
            "x.org/-/a /- note -/{% for k in people[1] %}{{ k.Key }}={{ k.Value | Size }}{% break %}{% endfor %}",
            "x.org/-/a Age=0",
        ),
        (
            "a{% for n in (1..9) %}{% if n == 2 %}{% return %}{% endif %}{{ n }}{% endfor %}b",
            "a1",
        ),
        (
            "{{ 0.1 | Plus:0.2 }} {{ 7 | DividedBy:2 }} {{ 6 | DividedBy:2 }} {{ 2 | DividedBy:3,2 }} {{ '4.9' | AsInteger }}",
            "0.3 3.5 3 0.67 4",
        ),
        (
            "{{ 1234.565 | Format:'N2' }} {{ -5 | Format:'C' }} {{ 0.256 | Format:'P1' }} {{ 7 | Format:'000' }} {{ 1.5 | Format:'#,##0.0# kg' }}",
            "1,234.57 -$5.00 25.6% 007 1.5 kg",
        ),
        (
            "{{ '2024-01-31T14:05:00' | DateAdd:1,'M' | Date:\"ddd, MMM d yyyy 'at' h:mm tt\" }}",
            "Thu, Feb 29 2024 at 2:05 PM",
        ),
        (
            "{{ '2024-01-31' | DateDiff:'2025-03-01','M' }} {{ '2024-05-17 09:00' | SundayDate }} {{ 'Now' | DateAdd:3 | DaysUntil }}",
            "13 2024-05-19 3",
        ),
        (
            "{{ people | OrderBy:'Age,Name desc' | Select:'Name' | Join:',' }} {{ people | Where:'Age','7' | Size }} {{ people | Sum:'Age' }}",
            "Cy,Bo,Al 2 44",
        ),
        (
            "{{ people | GroupBy:'Age' | AllKeysFromDictionary | Join:'/' }} {{ people | First | Property:'Home.Town' }} {{ people | Distinct:'Age' | Size }}",
            "7/30 A 2",
        ),
        (
            "{{ '' | AddToDictionary:'z',1 | AddToDictionary:'b',2.50 | AddToDictionary:'c',3 | RemoveFromDictionary:'c' | ToJSON }}",
            r#"{"z":1,"b":2.50}"#,
        ),
        (
            "{{ null | AddToArray:'a' | AddToArray:1 | ToJSON }} {{ '{\"z\": [1.5], \"a\": null}' | FromJSON | ToJSON }}",
            r#"["a",1] {"z":[1.5],"a":null}"#,
        ),
        (
            "{{ \"O'Neil\" | SanitizeSql }} {{ 'jo ANN-lee' | TitleCase }} {{ 'city' | ToQuantity:2 }} {{ 'Person' | Pluralize }} {{ 'abc' | Right:2 }}",
            "O''Neil Jo Ann-Lee 2 cities People bc",
        ),
        (
            "{{ 'a1b22' | RegExReplace:'(\\d+)','<$1>' }} {{ '<b>é</b> &' | StripHtml | UrlEncode }} {{ '' | WithFallback:'Hi ','you' }}",
            "a<1>b<22> %C3%A9%20%26 you",
        ),
    ];
    for (template, expected) in cases {
        assert_eq!(render(template, &fields).unwrap(), expected, "{template}");
    }
}

#[test]
fn filters_agree_with_rock() {
    let cases = [
        ("'1,234.50' | AsDecimal | Plus:0.25", "1234.75"),
        ("'-$1,234,567' | AsInteger", "-1234567"),
        ("'1,000' | Times:2", "2000"),
        ("'1,5' | AsDecimal", ""),
        ("1250 | Round:-2", "1300"),
        ("'requests' | Pluralize", "requests"),
        ("'small goose' | Pluralize", "small geese"),
        ("'people' | Singularize", "person"),
        ("'requests' | ToQuantity:1", "1 request"),
        (
            "'a<SCRIPT>if (1 > 0) x()</script ><style>b{}</style><!-- <i> -->1 < 2<br/>' | StripHtml",
            "a1 < 2",
        ),
        ("'Tea tea' | RegExReplace:'tea','milk','i'", "milk milk"),
        ("'a1 b22' | RegExMatchValues:'\\d+' | Join:'+'", "1+22"),
        ("'a+b%20%C3%A9' | UnescapeDataString", "a+b é"),
        ("'é' | ToBase64 | FromBase64:true", "é"),
        ("'AQI=' | FromBase64 | ToJSON", "[1,2]"),
        ("'-1,234.565' | FormatAsCurrency", "-$1,234.57"),
        ("5 | FormatAsCurrency:'€'", "€5.00"),
        ("'firstName' | Humanize", "First name"),
        ("'css-class_name' | Humanize", "Css class name"),
        ("'community participant' | ToPascal", "CommunityParticipant"),
        ("12 | ToString | ToJSON", "\"12\""),
        ("'' | UniqueIdentifier | Size", "36"),
        ("112 | NumberToOrdinal", "112th"),
        ("'23' | NumberToOrdinal", "23rd"),
        (
            "3501 | NumberToWords",
            "three thousand five hundred and one",
        ),
        ("-122 | NumberToWords", "minus one hundred and twenty-two"),
        ("40 | NumberToOrdinalWords", "fortieth"),
        ("21 | NumberToOrdinalWords", "twenty-first"),
        ("1994 | NumberToRomanNumerals", "MCMXCIV"),
        ("'5/7/2024' | Date:'yyyy-MM-dd'", "2024-05-07"),
        ("'5/17/2024 9:30 pm' | AsDateTime", "2024-05-17 21:30:00"),
        ("'May 1, 2018 14:05' | DateAdd:1", "2018-05-02 14:05:00"),
        ("'1-May-2018 3:00 PM' | AsDateTime", "2018-05-01 15:00:00"),
        ("'17/5/2024' | AsDateTime", ""),
        ("'5/17/24' | AsDateTime", ""),
    ];
    for (pipeline, expected) in cases {
        let template = format!("{{{{ {pipeline} }}}}");
        assert_eq!(
            render(&template, &json!({})).unwrap(),
            expected,
            "{pipeline}"
        );
    }
    let pairs = "{% for pair in ages %}{% assign p = pair | PropertyToKeyValue %}{{ p.Key }}={{ p.Value }}{% endfor %}";
    assert_eq!(
        render(pairs, &json!({"ages": {"Al": 30}})).unwrap(),
        "Al=30"
    );
}

#[tokio::test]
async fn dates_are_in_the_zone_of_the_settings() {
    let template =
        "{{ a | AsDateTime }} {{ 'Now' | DateDiff:'2000-01-01T00:00:00Z','d' | Abs | AtMost:1 }}";
    let arguments = json!({"a": "2024-05-17T03:00:00Z"});
    let phoenix = crate::lava().with_time_zone("America/Phoenix").unwrap();
    let shown = crate::call(&phoenix, template, arguments.clone()).await;
    assert_eq!(shown.to_value()["content"], "2024-05-16 20:00:00 1");
    let shown = crate::call(&crate::lava(), template, arguments).await;
    assert_eq!(shown.to_value()["content"], "2024-05-17 03:00:00 1");

    let template = "{{ '2024-05-17 09:30:00.25' | Date:'ss.ff zzz K zz z' }}";
    let shown = crate::call(&phoenix, template, json!({})).await;
    assert_eq!(shown.to_value()["content"], "00.25 -07:00 -07:00 -07 -7");

    let now = crate::call(&phoenix, "{{ 'Now' | Date:'s' }}Z", json!({}))
        .await
        .to_value();
    let now: jiff::Timestamp = now["content"].as_str().unwrap().parse().unwrap();
    assert_eq!(jiff::Timestamp::now().duration_since(now).as_hours(), 7);
    assert!(crate::lava().with_time_zone("Phoenix").is_err());
}

#[tokio::test]
async fn only_a_likely_slip_stops_a_file_from_loading() {
    for unset in ["age", "person", "context", "name", "m"] {
        let shown = crate::call(&crate::lava(), &format!("[{{{{ {unset} }}}}]"), json!({})).await;
        assert_eq!(shown.to_value()["content"], "[]");
    }
    for slip in ["colunm", "currentPerson", "Many", "AgentContxt"] {
        let error = crate::load(&crate::lava(), &format!("{{{{ {slip} }}}}"))
            .await
            .unwrap_err();
        assert!(error.to_string().contains("did you mean"), "{error}");
    }
}

#[test]
fn a_mistake_has_its_line_its_column_and_a_suggestion() {
    let cases = [
        (
            "é\n é{{ x | upcase }}",
            "2:10: there is no filter `upcase`; did you mean `Upcase`?",
        ),
        (
            "{% if false %}{% asign x = 1 %}{% endif %}",
            "1:15: there is no tag `asign`; did you mean `assign`?",
        ),
        ("{{ x | Append }}", "1:8: `Append` takes 1"),
        (
            "{% if a && b %}{% endif %}",
            "1:9: conditions are joined with `and` and `or`",
        ),
        ("\n{% for x in y %}", "2:1: this `for` has no `endfor`"),
        (
            "{% if x %}{% endfor %}",
            "1:11: `endfor` cannot stand here; `endif` must come first",
        ),
        (
            "{{ 'x }}",
            "1:1: this `{{`, or a quote in it, is never closed",
        ),
        ("{% sql %}{% endsql %}", "1:1: `sql` needs a database"),
        ("{{ 1 | DividedBy:0 }}", "1:8: a number is divided by zero"),
        ("{{ 'many' | Plus:1 }}", "1:13: `many` is not a number"),
    ];
    for (template, start) in cases {
        let error = render(template, &json!({})).unwrap_err().to_string();
        assert!(error.starts_with(start), "{error}");
    }
}

#[test]
fn the_manual_lists_every_filter_and_no_other() {
    let sources = [
        "filters/text",
        "filters/encodings",
        "filters/english",
        "filters/patterns",
        "filters/search",
        "filters/numbers",
        "filters/dates",
        "filters/lists",
        "keys",
        "reply",
    ];
    let sources = sources
        .map(|file| std::fs::read_to_string(format!("src/{file}.rs")).unwrap())
        .concat();
    assert_eq!(
        crate::filters_of_the_manual(),
        sources
            .split("Filter::new(")
            .skip(1)
            .map(|rest| rest.split('"').nth(1).unwrap())
            .collect()
    );
}
