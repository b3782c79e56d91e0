//! The shapes that an existing service's code has.

use std::sync::Arc;

use serde_json::json;
use time::{Date, OffsetDateTime, PrimitiveDateTime, Time};
use toolwright::testing::Fixture;
use toolwright::{Call, Dialect, Policy, Progress, Registry, Severity, Tool, diff, tool, toolset};

struct Tracker {
    name: &'static str,
}

trait Labels {
    async fn label(&self, id: u32) -> String;
    fn count(&self) -> impl Future<Output = usize> + Send;
}

#[toolset]
impl Tracker {
    /// Name.
    #[tool]
    async fn name(&self) -> &'static str {
        self.name
    }
}

mod admin {
    use toolwright::toolset;

    #[toolset(extend)]
    impl super::Tracker {
        /// Purge.
        #[tool]
        fn purge(&self) -> String {
            format!("purged {}", self.name)
        }
    }
}

#[toolset(extend)]
impl Labels for Tracker {
    /// Label.
    #[tool]
    async fn label(&self, id: u32) -> String {
        format!("{}-{id}", self.name)
    }

    /// Count.
    #[tool]
    fn count(&self) -> impl Future<Output = usize> + Send {
        std::future::ready(self.name.len())
    }
}

#[tokio::test]
async fn a_toolset_spans_blocks_and_traits() {
    let tools = Registry::builder()
        .toolset(Arc::new(Tracker { name: "tea" }))
        .build()
        .unwrap();
    assert_eq!(
        tools
            .tools()
            .map(|tool| tool.spec().name())
            .collect::<Vec<_>>(),
        ["name", "purge", "label", "count"]
    );
    assert_eq!(tools.call("purge", "{}").await.text(), "purged tea");
    assert_eq!(tools.call("label", r#"{"id": 7}"#).await.text(), "tea-7");
    assert_eq!(tools.call("count", "{}").await.text(), "3");
}

#[tokio::test]
async fn shared_state_can_be_in_an_arc_already() {
    /// Greet.
    #[tool(manual, requires(owned, lent, handle, dynamic))]
    async fn greet(
        owned: Arc<Tracker>,
        lent: &Tracker,
        handle: &Arc<Tracker>,
        dynamic: Arc<dyn ToString + Send + Sync>,
    ) -> String {
        format!(
            "{} {} {}",
            Arc::ptr_eq(&owned, handle),
            lent.name,
            dynamic.to_string()
        )
    }
    let state = Arc::new(Tracker { name: "tea" });
    let dynamic: Arc<dyn ToString + Send + Sync> = Arc::new(7);
    let builder = Registry::builder()
        .tool(greet_tool())
        .shared("owned", state.clone())
        .shared("handle", state.clone());
    let session = builder
        .shared("dynamic", dynamic)
        .build()
        .unwrap()
        .session();
    session.insert("lent", state);
    assert_eq!(session.call("greet", "{}").await.text(), "true tea 7");
}

#[tokio::test]
async fn rename_all_names_the_parameters() {
    /// Move.
    ///
    /// # Arguments
    /// * `issue_id` - Which one.
    #[tool(manual, rename_all = "camelCase")]
    async fn move_issue(issue_id: u32, #[arg(rename = "to")] target_list: u32, r#type: u32) -> u32 {
        issue_id + target_list + r#type
    }
    let schema = move_issue_tool().spec().input_schema().to_value();
    assert_eq!(
        (
            &schema["required"],
            &schema["properties"]["issueId"]["description"]
        ),
        (&json!(["issueId", "to", "type"]), &json!("Which one."))
    );
    let run = Fixture::new(move_issue_tool())
        .call(r#"{"issueId": 1, "to": 2, "type": 3}"#)
        .await;
    assert_eq!(
        (run.outcome().text(), run.outcome().repairs().len()),
        ("6", 0)
    );
}

#[tokio::test]
async fn the_time_crates_types_are_text() {
    #[toolwright::data]
    struct Slot {
        #[serde(with = "time::serde::rfc3339")]
        start: OffsetDateTime,
        end: Option<PrimitiveDateTime>,
        days: Vec<time::Date>,
    }
    /// Shift.
    #[tool(manual)]
    async fn shift(slot: Slot, day: Date, at: Option<Time>, due: Option<Option<Date>>) -> Slot {
        let end = at.map(|at| day.with_time(at)).or(slot.end);
        Slot {
            end,
            days: due.map_or(slot.days, Vec::from_iter),
            ..slot
        }
    }
    /// Tomorrow.
    #[tool(manual)]
    async fn tomorrow(day: Date) -> Result<Option<Date>, String> {
        Ok(day.next_day())
    }
    let slot = json!({"start": "2024-05-17T09:30:00+02:00", "end": "2024-05-17T10:00:00.5", "days": ["2024-05-18"]});
    let call = async |arguments| {
        Fixture::new(shift_tool())
            .call(arguments)
            .await
            .outcome()
            .clone()
    };
    assert_eq!(
        call(json!({"slot": slot, "day": "2024-06-01"}))
            .await
            .to_value(),
        slot
    );
    let changed = call(json!({"slot": slot, "day": "2024-06-01", "at": "08:15:00", "due": null}))
        .await
        .to_value();
    assert_eq!(
        (&changed["end"], &changed["days"]),
        (&json!("2024-06-01T08:15:00"), &json!([]))
    );

    let wrong = json!({"slot": {"start": "soon", "end": "2024-05-17T10:00:00+02:00", "days": []}, "day": "2024-02-30", "at": "08:15:00Z"});
    assert_eq!(call(wrong).await.error().unwrap().faults().len(), 4);
    assert_eq!(
        shift_tool().spec().input_schema().to_value()["properties"]["at"]["type"],
        "string"
    );
    assert_eq!(
        Fixture::new(tomorrow_tool())
            .call(r#"{"day": "2024-02-28"}"#)
            .await
            .outcome()
            .text(),
        "2024-02-29"
    );
}

#[tokio::test]
async fn progress_is_any_number() {
    /// Count.
    #[tool(manual)]
    async fn count(items: Vec<u8>, #[call] call: &Call) {
        call.report(Progress::new(1).with_total(items.len()));
        call.report(Progress::new(1.5).with_total(2_u64));
        call.report(items.len().into());
    }
    let run = Fixture::new(count_tool())
        .call(r#"{"items": [4, 9]}"#)
        .await;
    let reported: Vec<_> = run
        .progress()
        .iter()
        .map(|progress| (progress.done(), progress.total()))
        .collect();
    assert_eq!(reported, [(1.0, Some(2.0)), (1.5, Some(2.0)), (2.0, None)]);
}

#[test]
fn a_doc_comment_can_be_made_by_a_macro() {
    macro_rules! noun {
        () => {
            "shelf"
        };
    }
    #[doc = concat!("Find a ", stringify!(tea), ".")]
    #[doc = include_str!("shapes.md")]
    #[tool(manual)]
    fn included(_name: String) {}

    /// Clear a
    #[doc = concat!(noun!(), ".")]
    #[tool(manual)]
    fn opaque() {}

    assert_eq!(
        included_tool().spec().purpose(),
        "Find a tea. It may be loose or in bags."
    );
    assert_eq!(
        included_tool().spec().input_schema().to_value()["properties"]["_name"]["description"],
        "Its name."
    );
    assert_eq!(opaque_tool().spec().purpose(), "Clear a\nshelf.");
}

#[test]
fn whatever_writes_is_destructive_unless_it_says_otherwise() {
    /// Delete.
    #[tool(manual, idempotent)]
    fn delete() {}
    /// Add.
    #[tool(manual, destructive = false, open_world = false)]
    fn add() {}
    /// Browse.
    #[tool(manual, read_only, open_world)]
    fn browse() {}

    let hints = |tool: Tool| Dialect::Mcp.declare([tool]).to_value()[0]["annotations"].take();
    assert_eq!(
        hints(delete_tool()),
        json!({"readOnlyHint": false, "destructiveHint": true, "idempotentHint": true})
    );
    assert_eq!(
        hints(add_tool()),
        json!({"readOnlyHint": false, "destructiveHint": false, "idempotentHint": false, "openWorldHint": false})
    );
    assert_eq!(
        hints(browse_tool()),
        json!({"readOnlyHint": true, "destructiveHint": false, "idempotentHint": true, "openWorldHint": true})
    );
}

#[test]
fn diff_reports_a_lost_guard() {
    /// Wipe.
    #[tool(manual)]
    fn wipe() {}

    let registry = |policy| {
        Registry::builder()
            .tool(wipe_tool())
            .policy(policy)
            .build()
            .unwrap()
    };
    let guarded = || Policy::new().needs_approval().roles(["admin", "owner"]);
    let saved = Dialect::Mcp
        .declare(registry(guarded()).tools())
        .to_string();
    let errors = |tool: Tool| {
        let report = diff(&saved, [tool]).unwrap();
        let errors = report
            .findings()
            .iter()
            .filter(|finding| finding.severity() == Severity::Error);
        errors
            .map(|finding| finding.message().to_owned())
            .collect::<Vec<_>>()
    };
    let lost_roles = "it is no longer only for the role `admin` or `owner`";
    assert_eq!(
        errors(wipe_tool()),
        ["it no longer needs approval", lost_roles]
    );
    assert_eq!(
        errors(wipe_tool().with_policy(Policy::new().needs_approval().roles(["admin", "guest"]))),
        [lost_roles]
    );
    assert!(
        errors(wipe_tool().with_policy(Policy::new().needs_approval().roles(["owner"]))).is_empty()
    );
    assert!(errors(wipe_tool().with_policy(guarded())).is_empty());
}
