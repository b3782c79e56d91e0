//! Signing in to a mounted server.

use test_support::oauth::{CLIENT_SECRET, Guarded, visit};
use test_support::{assert_error, assert_says, registry};
use toolwright::ErrorKind;
use toolwright_mcp::{OAuth, Remote};

#[tokio::test]
async fn a_person_signs_in_once_and_again_for_another_scope() {
    let server = Guarded::default();
    let folder = tempfile::tempdir().unwrap();
    let remote =
        Remote::http(server.start().await).with_oauth(OAuth::person(folder.path().join("tokens")));
    let refusal = remote.clone().mount("").await.unwrap_err();
    assert_eq!(refusal.kind(), toolwright_mcp::ErrorKind::Authorization);
    assert_says(refusal, &["sign in with"]);

    remote.login(visit).await.unwrap();
    let tools = registry(remote.clone().mount("").await.unwrap());
    let read = tools.call("read", "").await;
    assert!(
        read.text() == "read with ****" && !read.mcp_result().unwrap().contains("access-token")
    );
    assert_error(
        &tools.call("write", "").await,
        ErrorKind::Denied,
        &["was not run", "the scope `write`", "sign in with"],
    );
    remote.login(visit).await.unwrap();
    assert_eq!(tools.call("write", "").await.text(), "written");
    assert!(!tools.call("read", "").await.is_error());

    #[cfg(unix)]
    for entry in folder
        .path()
        .read_dir()
        .unwrap()
        .chain(folder.path().join("tokens").read_dir().unwrap())
    {
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&entry.unwrap().metadata().unwrap()) & 0o077,
            0
        );
    }
}

#[tokio::test]
async fn mounts_that_share_a_file_use_a_refresh_token_once() {
    let server = Guarded::default();
    let folder = tempfile::tempdir().unwrap();
    let remote = Remote::http(server.start().await).with_oauth(OAuth::person(folder.path()));
    remote.login(visit).await.unwrap();
    let one = registry(remote.clone().mount("").await.unwrap());
    let other = registry(remote.clone().mount("").await.unwrap());
    for _ in 0..2 {
        server.expire("access");
        let outcomes = tokio::join!(
            one.call("read", ""),
            one.call("read", ""),
            other.call("read", "")
        );
        assert!(
            <[_; 3]>::from(outcomes)
                .iter()
                .all(|outcome| !outcome.is_error())
        );
    }
    assert_eq!(
        server.ledger().grants,
        ["authorization_code", "refresh_token", "refresh_token"]
    );

    server.expire("");
    let ended = one.call("read", "").await;
    assert_error(&ended, ErrorKind::Denied, &["sign in with"]);
    assert!(!format!("{ended:?} {remote:?}").contains("-token-"));
}

#[tokio::test]
async fn a_service_gets_tokens_and_scopes_by_itself() {
    let server = Guarded::default();
    let remote = Remote::http(server.start().await);
    let tools = registry(
        remote
            .clone()
            .with_oauth(OAuth::service("desk", CLIENT_SECRET))
            .mount("")
            .await
            .unwrap(),
    );
    server.expire("access");
    assert_eq!(tools.call("write", "").await.text(), "written");
    assert_eq!(tools.call("read", "").await.text(), "read with ****");
    assert_eq!(server.ledger().grants, ["client_credentials"; 3]);

    let refusal = remote
        .clone()
        .with_oauth(OAuth::service("desk", "a-wrong-one"))
        .mount("")
        .await
        .unwrap_err();
    assert_says(
        &refusal,
        &[
            "invalid_grant",
            "client_secret=****",
            "check the client's id and secret",
        ],
    );

    let asked = server.ledger().grants.len();
    let pinned = OAuth::service("desk", CLIENT_SECRET).with_issuer("http://127.0.0.1/another");
    assert_says(
        remote.with_oauth(pinned).mount("").await.unwrap_err(),
        &["issuer"],
    );
    assert_eq!(server.ledger().grants.len(), asked);
}

#[tokio::test]
async fn a_request_that_is_not_this_sign_ins_changes_nothing_and_a_refusal_is_told() {
    let folder = tempfile::tempdir().unwrap();
    let remote =
        Remote::http(Guarded::default().start().await).with_oauth(OAuth::person(folder.path()));
    let decline = |page: &str| {
        let asked: std::collections::HashMap<_, _> = reqwest::Url::parse(page)
            .unwrap()
            .query_pairs()
            .into_owned()
            .collect();
        visit(&format!("{}?code=other&state=other", asked["redirect_uri"]));
        visit(&format!(
            "{}?error=access_denied&state={}",
            asked["redirect_uri"], asked["state"]
        ));
    };
    assert_says(
        remote.login(decline).await.unwrap_err(),
        &["refused (access_denied)"],
    );
}

#[tokio::test]
async fn the_first_versions_sample_is_refreshed_and_a_newer_file_is_left_alone() {
    let server = Guarded::default();
    let url = server.start().await;
    let folder = tempfile::tempdir().unwrap();
    let remote = Remote::http(&url).with_oauth(OAuth::person(folder.path()));
    remote.login(visit).await.unwrap();
    let mut paths = folder
        .path()
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let path = paths
        .find(|path| path.extension().unwrap() == "json")
        .unwrap();
    let sample = std::fs::read_to_string(test_support::frozen::sample("v1/tokens.json")).unwrap();
    std::fs::write(
        &path,
        sample.replace("ISSUER", url.trim_end_matches("/mcp")),
    )
    .unwrap();
    server.expire("access");
    assert!(remote.clone().mount("").await.is_ok());

    std::fs::write(&path, r#"{"version": 2}"#).unwrap();
    assert_says(remote.login(visit).await.unwrap_err(), &["newer version"]);
}
