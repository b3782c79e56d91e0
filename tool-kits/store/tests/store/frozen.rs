//! Stores that releases wrote.

use std::time::Duration;

use toolwright::{
    Caller, Channel, Decision, ErrorKind, Policy, Registry, RepairKind, Request, Session, Status,
    tool,
};
use toolwright_store::{Filter, Store};

use crate::Database;
use crate::database::history;

/// Refund an order.
#[tool(manual, needs_approval)]
async fn refund(order: u64) -> String {
    format!("refunded {order}")
}

pub(crate) async fn version_1_opens_whole_and_its_approval_still_holds(database: Database) {
    restore(
        &database,
        include_str!("../../../../tests/frozen/v1/store.sqlite.sql"),
        include_str!("../../../../tests/frozen/v1/store.postgres.sql"),
    );
    let store = database.open().await;
    let records = history(&store, Filter::new().caller("user-7").limit(1)).await;
    let [waiting, refused, nested, report] = &records[..] else {
        panic!("{records:?}")
    };
    assert_eq!(
        (report.arguments(), report.status()),
        (Some(r#"{"pages":2}"#), Some(Status::Success))
    );
    assert_eq!(
        (report.repairs()[0].kind(), report.provider_call_id()),
        (RepairKind::Quoted, Some("call_1"))
    );
    assert_eq!(
        (report.origin().channel(), report.origin().agent()),
        (Channel::Chat, Some("desk"))
    );
    assert_eq!(
        report.notes().collect::<Vec<_>>(),
        [("printer", "upstairs")]
    );
    assert!(
        report.attempts() == 1
            && report.duration().is_some()
            && report.started_at() < waiting.started_at()
    );
    assert_eq!(
        (nested.parent_id(), nested.error_kind()),
        (Some(report.id()), Some(ErrorKind::UnknownTool))
    );
    assert_eq!(
        (refused.faults()[0].path(), waiting.error_kind()),
        ("order", Some(ErrorKind::ApprovalRequired))
    );

    let tools = store
        .attach(Registry::builder().tool(refund_tool()))
        .build()
        .unwrap();
    let session = tools.session_for(Caller::new("user-7"));
    let (artifact, bytes) = session
        .artifacts()
        .read(report.text().unwrap())
        .await
        .unwrap();
    assert_eq!(
        (artifact.name(), artifact.media_type(), &*bytes),
        ("report.bin", "application/pdf", &[0, 255, 39][..])
    );

    let [approval] = &tools.approvals().pending().await.unwrap()[..] else {
        panic!()
    };
    tools
        .approvals()
        .decide(approval.id(), Decision::Approve)
        .await
        .unwrap();
    assert_eq!(session.resume(approval.id()).await.text(), "refunded 7");
    assert_eq!(history(&store, Filter::new()).await.len(), 5);
}

fn restore(database: &Database, sqlite: &str, postgres: &str) {
    if database.is_sqlite() {
        std::fs::create_dir_all(std::path::Path::new(&database.location).parent().unwrap())
            .unwrap();
    }
    database.run(if database.is_sqlite() {
        sqlite
    } else {
        postgres
    });
}

fn version_2_session(store: &Store) -> Session {
    let century = Duration::from_secs(100 * 365 * 24 * 60 * 60);
    let once = crate::keeping::echo().with_policy(Policy::new().rate_per_caller(1, century));
    let builder = Registry::builder()
        .tools([refund_tool(), once])
        .approval_lifetime(century);
    store
        .attach(builder)
        .build()
        .unwrap()
        .session_for(Caller::new("user-7").with_tenant("north"))
}

fn keyed_echo() -> Request {
    Request::new("echo", r#"{"word":"tea"}"#).with_idempotency_key("k")
}

/// The sample's key was made to last a century, as its approval and its rate do.
pub(crate) async fn version_2_opens_whole_with_its_tenants_keys_and_rates(database: Database) {
    restore(
        &database,
        include_str!("../../../../tests/frozen/v2/store.sqlite.sql"),
        include_str!("../../../../tests/frozen/v2/store.postgres.sql"),
    );
    let store = database.open().await;
    let session = version_2_session(&store);
    let [asked, echoed] = &history(&store, Filter::new().of(session.caller())).await[..] else {
        panic!()
    };
    assert_eq!(
        session.artifacts().list().await.unwrap()[0].name(),
        "note.txt"
    );

    let repeat = session.send(keyed_echo()).await;
    assert!(
        repeat.is_cached() && echoed.text() == Some(repeat.text()),
        "{repeat:?}"
    );
    assert_eq!(
        session.call("echo", "{}").await.error_kind(),
        Some(ErrorKind::Denied)
    );

    let resumed = session.resume(asked.approval_id().unwrap()).await;
    let record = store
        .record(resumed.record_id().unwrap())
        .await
        .unwrap()
        .unwrap();
    assert_eq!(
        (resumed.text(), record.decision().unwrap().decided_by()),
        ("refunded 7", Some("supervisor"))
    );
}
