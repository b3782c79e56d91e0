//! TLS, which always verifies the server's certificate.

use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
pub(super) use tokio_postgres_rustls::MakeRustlsConnect as Tls;

use crate::Error;

/// The files that a location names.
#[derive(Default)]
pub(super) struct Certificates {
    /// Without it, the system's certificates are trusted.
    pub(super) root: Option<String>,
    pub(super) own: Option<String>,
    pub(super) key: Option<String>,
}

/// For a connection that uses none.
pub(super) fn unused() -> Result<Tls, Error> {
    let builder = ClientConfig::builder_with_provider(crypto_provider()?)
        .with_safe_default_protocol_versions()
        .map_err(Error::of_connection)?;
    Ok(Tls::new(
        builder
            .with_root_certificates(RootCertStore::empty())
            .with_no_client_auth(),
    ))
}

/// A public authority signs for anyone, so the name is always checked unless the location has a root of its own.
pub(super) fn verifying(files: &Certificates, checks_name: bool) -> Result<Tls, Error> {
    let provider = crypto_provider()?;
    let trusted = match &files.root {
        Some(path) => read_certificates("sslrootcert", path)?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    let no_roots = |_| {
        Error::connection(
            "no certificate is trusted; name the server's authority with `sslrootcert`",
        )
    };
    let inner = WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider.clone())
        .build()
        .map_err(no_roots)?;
    let has_own_root = files.root.is_some();
    let pinned = if has_own_root && !checks_name {
        trusted
    } else {
        Vec::new()
    };
    let verifier = Verifier {
        inner,
        checks_name: checks_name || !has_own_root,
        pinned,
    };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(Error::of_connection)?;
    let builder = builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let config = match (&files.own, &files.key) {
        (None, None) => builder.with_no_client_auth(),
        (Some(certificate), Some(key)) => {
            let key = PrivateKeyDer::from_pem_file(key)
                .map_err(|cause| unreadable("sslkey", key, cause))?;
            builder
                .with_client_auth_cert(read_certificates("sslcert", certificate)?, key)
                .map_err(Error::of_connection)?
        }
        _ => {
            return Err(Error::connection(
                "a client certificate needs both `sslcert` and `sslkey`",
            ));
        }
    };
    Ok(Tls::new(config))
}

fn read_certificates(key: &str, path: &str) -> Result<Vec<CertificateDer<'static>>, Error> {
    CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .map_err(|cause| unreadable(key, path, cause))
}

fn unreadable(key: &str, path: &str, cause: rustls::pki_types::pem::Error) -> Error {
    let cause = match cause {
        rustls::pki_types::pem::Error::Io(cause) => cause.to_string(),
        _ => "it must be PEM, without a password".to_owned(),
    };
    Error::connection(format!("its `{key}`, {path}, cannot be read: {cause}"))
}

/// The application's own comes first. A program with two providers has no default one, so aws-lc is named.
fn crypto_provider() -> Result<Arc<CryptoProvider>, Error> {
    let installed = CryptoProvider::get_default().cloned();
    #[cfg(feature = "postgres")]
    let installed =
        installed.or_else(|| Some(Arc::new(rustls::crypto::aws_lc_rs::default_provider())));
    installed.ok_or_else(|| Error::connection(toolwright_common::NO_CRYPTO_PROVIDER))
}

#[derive(Debug)]
struct Verifier {
    inner: Arc<WebPkiServerVerifier>,
    checks_name: bool,
    /// A server's own certificate, given as the root. The usual self-signed one says that it is an authority's.
    pinned: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        use CertificateError::{NotValidForName, NotValidForNameContext, Other};
        match self
            .inner
            .verify_server_cert(own, intermediates, name, ocsp, now)
        {
            // The name is checked last, after the chain.
            Err(rustls::Error::InvalidCertificate(
                NotValidForName | NotValidForNameContext { .. },
            )) if !self.checks_name => Ok(ServerCertVerified::assertion()),
            Err(rustls::Error::InvalidCertificate(Other(_))) if self.pinned.contains(own) => {
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.inner
            .verify_tls12_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.inner
            .verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.inner.supported_verify_schemes()
    }
}
