//! A store that the first release wrote.

use toolwright::{Caller, Channel, Decision, ErrorKind, Registry, RepairKind, Status, tool};
use toolwright_store::Filter;

use crate::Database;
use crate::database::history;

/// Refund an order.
#[tool(manual, needs_approval)]
async fn refund(order: u64) -> String {
    format!("refunded {order}")
}

pub(crate) async fn version_1_opens_whole_and_its_approval_still_holds(database: Database) {
    if database.is_sqlite() {
        std::fs::create_dir_all(std::path::Path::new(&database.location).parent().unwrap())
            .unwrap();
        database.run(include_str!("../../../../tests/frozen/v1/store.sqlite.sql"));
    } else {
        database.run(include_str!(
            "../../../../tests/frozen/v1/store.postgres.sql"
        ));
    }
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
