//! One caller id in two tenants.

use test_support::{assert_error, registry};
use toolwright::testing::AuditLog;
use toolwright::{Caller, Decision, ErrorKind, Policy, Registry, Request};

use crate::support::{Runs, SECOND};

fn user(tenant: &str) -> Caller {
    Caller::new("user-7").with_metadata("tenant", tenant)
}

#[test]
fn the_tenant_is_read_from_metadata_in_any_style() {
    for key in ["tenant", "Tenant", "tenant_id", "tenantId"] {
        assert_eq!(Caller::new("a").with_metadata(key, 42).tenant(), Some("42"));
    }
    assert_eq!(
        Caller::new("a").with_tenant("north").tenant(),
        Some("north")
    );
    assert_eq!(
        Caller::new("a").with_metadata("region", "north").tenant(),
        None
    );
}

#[tokio::test]
async fn files_stay_in_their_tenant_and_outlast_a_refreshed_token() {
    let tools = registry([]);
    let files = |caller| tools.session_for(caller).artifacts();
    let saved = files(user("north"))
        .save("rows.csv", "text/csv", "private")
        .await
        .unwrap();
    for other in [user("south"), Caller::new("user-7")] {
        let files = files(other);
        assert!(files.read(saved.id()).await.is_err() && files.list().await.unwrap().is_empty());
        let _ = files.remove(saved.id()).await;
    }
    let refreshed = user("north").with_metadata("expires", 1).with_role("new");
    assert_eq!(
        files(refreshed).read(saved.id()).await.unwrap().1,
        b"private"
    );
}

#[tokio::test(start_paused = true)]
async fn an_approval_is_of_no_use_in_another_tenant() {
    let tools = registry([Runs::default()
        .tool("wipe")
        .with_policy(Policy::new().needs_approval())]);
    let north = tools.session_for(user("north"));
    let south = tools.session_for(user("south"));
    let asked = north.call("wipe", "{}").await;
    let id = asked.approval_id().unwrap();
    tools
        .approvals()
        .decide(id, Decision::Approve)
        .await
        .unwrap();
    assert_error(
        &south.call("wipe", "{}").await,
        ErrorKind::ApprovalRequired,
        &[],
    );
    assert_error(
        &south.resume(id).await,
        ErrorKind::Denied,
        &["no such approval"],
    );
    assert_eq!(north.resume(id).await.text(), "1");
}

#[tokio::test(start_paused = true)]
async fn keys_rates_and_records_go_by_tenant() {
    let log = AuditLog::default();
    let policy = Policy::new().rate_per_caller(1, 3600 * SECOND);
    let tools = Registry::builder()
        .tool(Runs::default().tool("open"))
        .policy(policy)
        .audit(log.clone())
        .build()
        .unwrap();
    let open = async |caller| {
        let request = Request::new("open", "{}").with_idempotency_key("k");
        tools.session_for(caller).send(request).await.into_text()
    };
    assert_eq!(open(user("north")).await, "1");
    assert_eq!(open(user("south")).await, "2");
    assert_eq!(open(user("north").with_metadata("expires", 1)).await, "1");
    let records = log.records();
    let tenants: Vec<_> = records
        .iter()
        .map(|record| record.tenant().unwrap())
        .collect();
    assert_eq!(tenants, ["north", "south", "north"]);
}

#[tokio::test(start_paused = true)]
async fn a_task_is_unknown_in_another_tenant() {
    let tools = registry([Runs::default()
        .tool("import")
        .with_policy(Policy::new().task())]);
    let task = tools
        .session_for(user("north"))
        .start(Request::new("import", "{}"))
        .await
        .unwrap();
    let foreign = tools.session_for(user("south")).task(task.id());
    assert_error(
        &foreign.wait().await,
        ErrorKind::InvalidArguments,
        &["There is no task"],
    );
    assert_eq!(task.wait().await.text(), "1");
}
