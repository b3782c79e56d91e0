//! TLS and API keys. The development server has neither, so a proxy ends the TLS, and a mock reads the key.

use std::sync::Arc;

use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};

use crate::site::Site;

/// Makes `NAME.crt`, which is its own authority, and `NAME.key`.
fn certify(site: &Site, name: &str) -> CertificateDer<'static> {
    let options = format!(
        "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name} -addext subjectAltName=DNS:{name}.test \
         -addext basicConstraints=critical,CA:FALSE -keyout {name}.key -out {name}.crt"
    );
    let made = std::process::Command::new("openssl")
        .args(options.split(' '))
        .current_dir(site.path(""))
        .output();
    assert!(made.unwrap().status.success());
    CertificateDer::from_pem_file(site.path(&format!("{name}.crt"))).unwrap()
}

/// It lets in only `client.crt`.
async fn proxy(site: &Site, server: String) -> String {
    let mut clients = RootCertStore::empty();
    clients.add(certify(site, "client")).unwrap();
    let chain = vec![certify(site, "server")];
    let key = PrivateKeyDer::from_pem_file(site.path("server.key")).unwrap();
    let provider = Arc::new(tokio_rustls::rustls::crypto::aws_lc_rs::default_provider());
    let verifier = WebPkiClientVerifier::builder_with_provider(clients.into(), provider.clone())
        .build()
        .unwrap();
    let builder = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap();
    let mut config = builder
        .with_client_cert_verifier(verifier)
        .with_single_cert(chain, key)
        .unwrap();
    config.alpn_protocols = vec![b"h2".to_vec()];
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let handshake = acceptor.accept(stream);
            let server = TcpStream::connect(server.clone());
            tokio::spawn(async {
                tokio::io::copy_bidirectional(&mut handshake.await?, &mut server.await?).await
            });
        }
    });
    address
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn caller_and_worker_use_mutual_tls() {
    let mut site = Site::new();
    let server = site.address.clone();
    site.address = proxy(&site, server.clone()).await;
    let client =
        "server_name = 'server.test'\nclient_cert = 'client.crt'\nclient_key = 'client.key'";
    site.configure("", &format!("{client}\nserver_ca = 'client.crt'"));
    let untrusted = site.run(&["worker"]).await;
    assert!(
        untrusted.contains("certificate") && untrusted.ends_with("[exit 1]"),
        "{untrusted}"
    );

    site.configure("", &format!("{client}\nserver_ca = 'server.crt'"));
    site.address = server;
    let _worker = site.worker(&[]).await;
    assert_eq!(site.run(&["call", "add", r#"{"a":40,"b":2}"#]).await, "42");
}

#[tokio::test]
async fn the_api_key_is_sent_from_the_file_or_from_temporals_variables_and_never_shown() {
    const KEY: &str = "key-7c1f";
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let site = Site::at(listener.local_addr().unwrap().to_string());
    let from_file = [("KEY", KEY)];
    let from_variables = [("TEMPORAL_API_KEY", KEY), ("TEMPORAL_TLS", "false")];
    for (keys, variables) in [
        ("tls = false\napi_key = { env = 'KEY' }", &from_file[..]),
        ("", &from_variables),
    ] {
        site.configure("", keys);
        let worker = site
            .depot(&["worker"])
            .env_clear()
            .envs(variables.iter().copied())
            .spawn()
            .unwrap();
        let mut connection = h2::server::handshake(listener.accept().await.unwrap().0)
            .await
            .unwrap();
        let (request, mut response) = connection.accept().await.unwrap().unwrap();
        assert_eq!(request.headers()["authorization"], format!("Bearer {KEY}"));
        let refusal = http::Response::builder()
            .header("grpc-status", "16")
            .header("grpc-message", "expired");
        response
            .send_response(refusal.body(()).unwrap(), true)
            .unwrap();
        tokio::spawn(async move { connection.accept().await.map(drop) });

        let printed = String::from_utf8(worker.wait_with_output().await.unwrap().stderr).unwrap();
        assert!(
            printed.contains("expired") && !printed.contains(KEY),
            "{printed}"
        );
    }
}
