//! Tokens from a mock issuer. `tests/mcp-clients/test_sign_in.py` has a real one.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use test_support::mcp::text;
use test_support::{desk, http::serve};
use toolwright::{Caller, Tool};
use toolwright_mcp::{ResourceServer, Server};

use crate::http::start;
use crate::visitor::Visitor;

const RESOURCE: &str = "https://tools.example/mcp";

fn key(seed: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap()
}

struct Issuer {
    url: String,
    /// The seeds of its keys. With none, it is down.
    published: Arc<Mutex<Vec<u8>>>,
    fetches: Arc<AtomicUsize>,
}

impl Issuer {
    async fn start() -> Self {
        let published = Arc::new(Mutex::new(vec![1]));
        let fetches = Arc::new(AtomicUsize::new(0));
        let state = (published.clone(), fetches.clone());
        let metadata = async |headers: axum::http::HeaderMap| {
            let url = format!("http://{}", headers["host"].to_str().unwrap());
            json!({"issuer": url, "jwks_uri": format!("{url}/keys")}).to_string()
        };
        let keys = async move || {
            let (published, fetches) = state;
            fetches.fetch_add(1, SeqCst);
            let jwk = |seed: &u8| json!({"kty": "OKP", "crv": "Ed25519", "kid": seed.to_string(), "x": BASE64_URL_SAFE_NO_PAD.encode(key(*seed).public_key())});
            let mut keys: Vec<_> = published.lock().unwrap().iter().map(jwk).collect();
            if keys.is_empty() {
                return "down".to_owned();
            }
            keys.insert(0, json!({"kty": "of the future"}));
            json!({"keys": keys}).to_string()
        };
        let app = axum::Router::new()
            .route(
                "/.well-known/oauth-authorization-server",
                axum::routing::get(metadata),
            )
            .route("/keys", axum::routing::get(keys));
        Self {
            url: serve(app).await.trim_end_matches('/').to_owned(),
            published,
            fetches,
        }
    }

    /// A null takes a claim out.
    fn token_with(&self, header: Value, seed: u8, changes: Value) -> String {
        let mut claims =
            json!({"iss": self.url, "aud": RESOURCE, "sub": "user-1", "exp": 4_000_000_000_u32});
        let members = claims.as_object_mut().unwrap();
        members.extend(changes.as_object().unwrap().clone());
        members.retain(|_, value| !value.is_null());
        let signed = [header, claims]
            .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".");
        format!(
            "{signed}.{}",
            BASE64_URL_SAFE_NO_PAD.encode(key(seed).sign(signed.as_bytes()))
        )
    }

    fn token(&self, seed: u8, changes: Value) -> String {
        self.token_with(
            json!({"alg": "EdDSA", "kid": seed.to_string()}),
            seed,
            changes,
        )
    }

    fn server(&self, change: impl FnOnce(ResourceServer) -> ResourceServer) -> Server {
        let describe = Tool::from_fn("me", "Describe the caller.", |_: Value, call| async move {
            let caller = call.caller();
            Ok(json!([
                caller.id(),
                caller.tenant(),
                Vec::from_iter(caller.roles())
            ]))
        });
        Server::new(desk::registry().with_tool(describe.read_only()).unwrap())
            .with_oauth(change(ResourceServer::new(&self.url, RESOURCE).unwrap()))
    }
}

/// The status and the challenge that a call gets.
async fn knock(url: &str, token: &str, tool: &str) -> (u16, String) {
    let response = Visitor::new(url, token)
        .asking("tools/call", json!({"name": tool}))
        .send()
        .await
        .unwrap();
    let challenge = response
        .headers()
        .get("www-authenticate")
        .map_or("", |value| value.to_str().unwrap());
    (response.status().as_u16(), challenge.to_owned())
}

#[tokio::test]
async fn the_challenge_leads_to_the_metadata_on_its_own_port_and_in_an_app() {
    let issuer = Issuer::start().await;
    let own = start(issuer.server(|users| users)).await;
    let app = serve(
        axum::Router::new().nest_service("/mcp", issuer.server(|users| users).http_service()),
    )
    .await;
    for origin in [own.trim_end_matches("/mcp"), app.trim_end_matches('/')] {
        let (status, challenge) = knock(&format!("{origin}/mcp"), "", "me").await;
        let path = challenge
            .strip_prefix(r#"Bearer resource_metadata="https://tools.example"#)
            .unwrap()
            .trim_end_matches('"');
        let response = reqwest::Client::new()
            .get(format!("{origin}{path}"))
            .header("host", "tools.example")
            .send()
            .await
            .unwrap();
        let metadata: Value = serde_json::from_str(&response.text().await.unwrap()).unwrap();
        assert_eq!(
            json!([
                status,
                metadata["resource"],
                metadata["authorization_servers"]
            ]),
            json!([401, RESOURCE, [issuer.url]])
        );
    }
    for url in [
        "http://login.example",
        "login.example",
        "https://login.example?a=1",
    ] {
        assert!(ResourceServer::new(url, RESOURCE).is_err(), "{url}");
    }
}

#[tokio::test]
async fn every_flawed_token_is_refused_with_its_flaw() {
    let issuer = Issuer::start().await;
    let url = start(issuer.server(|users| users)).await;
    let unsigned = issuer.token_with(json!({"alg": "none"}), 1, json!({}));
    for (token, flaw) in [
        (issuer.token(1, json!({"exp": 1_000_000_000})), "expired"),
        (issuer.token(1, json!({"exp": null})), "lacks the claim exp"),
        (
            issuer.token(1, json!({"nbf": 3_900_000_000_u32})),
            "not valid yet",
        ),
        (
            issuer.token(1, json!({"aud": "https://tools.example/other"})),
            "audience",
        ),
        (issuer.token(1, json!({"aud": null})), "lacks the claim aud"),
        (issuer.token(1, json!({"aud": 7})), "aud"),
        (
            issuer.token(1, json!({"iss": "https://other.example"})),
            "issuer is not",
        ),
        (issuer.token(1, json!({"sub": ""})), "lacks the claim sub"),
        (
            issuer.token(1, json!({"cnf": {"jkt": "a"}})),
            "bound to a key",
        ),
        (
            issuer.token_with(json!({"alg": "EdDSA", "kid": "1"}), 2, json!({})),
            "issuer's keys",
        ),
        (
            issuer.token_with(json!({"alg": "HS256", "kid": "1"}), 1, json!({})),
            "public-key",
        ),
        (
            unsigned[..=unsigned.rfind('.').unwrap()].to_owned(),
            "not a signed JWT",
        ),
        ("opaque".to_owned(), "not a signed JWT"),
    ] {
        let (status, challenge) = knock(&url, &token, "me").await;
        assert!(
            status == 401
                && challenge.contains(r#"error="invalid_token""#)
                && challenge.contains(flaw),
            "{flaw}: {status} {challenge}"
        );
    }
    assert_eq!(issuer.fetches.load(SeqCst), 1);
}

#[tokio::test]
async fn claims_make_the_caller() {
    let issuer = Issuer::start().await;
    let claims = json!({"aud": ["other", RESOURCE], "tid": 7, "roles": "clerk", "oid": "o1", "https://shop.example/org": "north", "realm": {"roles": ["a", "b"]}});
    let usual = start(
        issuer
            .server(|users| users)
            .with_token("fixed", Caller::new("robot")),
    )
    .await;
    let chosen = start(issuer.server(|users| {
        users
            .with_id_claim("oid")
            .with_tenant_claim("https://shop.example/org")
            .with_roles_claim("realm.roles")
    }))
    .await;
    let token = issuer.token(1, claims);
    for (url, token, caller) in [
        (&usual, &*token, r#"["user-1","7",["clerk"]]"#),
        (&chosen, &token, r#"["o1","north",["a","b"]]"#),
        (&usual, "fixed", r#"["robot",null,[]]"#),
    ] {
        assert_eq!(
            text(&Visitor::new(url, token).call("me", json!({})).await),
            caller
        );
    }
    for taken in ["robot", "local"] {
        assert_eq!(
            knock(&usual, &issuer.token(1, json!({"sub": taken})), "me")
                .await
                .0,
            403
        );
    }
    assert_eq!(
        knock(&chosen, &issuer.token(1, json!({"oid": "o1"})), "me")
            .await
            .0,
        401
    );
}

#[tokio::test]
async fn a_missing_scope_is_a_403_that_names_it() {
    let issuer = Issuer::start().await;
    let url =
        start(issuer.server(|users| users.with_scopes(["read"]).with_write_scopes(["write"])))
            .await;
    for (claims, tool, status, needed) in [
        (json!({"scope": "reader"}), "me", 403, r#"scope="read""#),
        (json!({"scope": "openid read"}), "me", 200, ""),
        (
            json!({"scope": "read"}),
            "weigh",
            403,
            r#"scope="read write""#,
        ),
        (
            json!({"scope": "read"}),
            "functions.weigh",
            403,
            "insufficient_scope",
        ),
        (json!({"scp": ["read", "write"]}), "weigh", 200, ""),
    ] {
        let (got, challenge) = knock(&url, &issuer.token(1, claims), tool).await;
        assert!(
            got == status && challenge.contains(needed),
            "{tool}: {got} {challenge}"
        );
    }
}

#[tokio::test]
async fn keys_rotate_and_outlast_an_outage_and_unknown_ones_cause_no_flood() {
    let issuer = Issuer::start().await;
    let url = start(issuer.server(|users| users)).await;
    let status = async |seed| knock(&url, &issuer.token(seed, json!({})), "me").await.0;
    assert_eq!(status(1).await, 200);
    *issuer.published.lock().unwrap() = vec![2];
    assert_eq!([status(2).await, status(1).await], [200, 401]);

    let before = issuer.fetches.load(SeqCst);
    let statuses = futures_util::future::join_all((10..30).map(status)).await;
    assert!(statuses == [401; 20] && issuer.fetches.load(SeqCst) < before + 10);

    issuer.published.lock().unwrap().clear();
    assert_eq!([status(3).await, status(2).await], [503, 200]);
}

#[tokio::test]
async fn a_token_that_cannot_write_cannot_approve_or_steer_a_write() {
    let issuer = Issuer::start().await;
    let url = start(issuer.server(|users| users.with_write_scopes(["write"]))).await;
    let writer = Visitor::new(&url, &issuer.token(1, json!({"scope": "write"})))
        .shake_hands()
        .await;
    let reader = Visitor {
        token: issuer.token(1, json!({})),
        ..writer.clone()
    };
    let mut asking = writer
        .asking(
            "tools/call",
            json!({"name": "refund", "arguments": {"order": 1}}),
        )
        .send()
        .await
        .unwrap();
    let question: Value =
        serde_json::from_slice(&asking.chunk().await.unwrap().unwrap()["data: ".len()..]).unwrap();
    let answer = json!({"jsonrpc": "2.0", "id": question["id"], "result": crate::asking::yes()});
    for post in [
        reader.post(&answer),
        reader.asking("tasks/update", json!({"taskId": "1"})),
        reader.asking("tasks/cancel", json!({"taskId": "1"})),
    ] {
        assert_eq!(post.send().await.unwrap().status(), 403);
    }
    writer.post(&answer).send().await.unwrap();
    assert!(asking.text().await.unwrap().contains("refunded 1"));
}
