//! An OAuth resource server: it checks the tokens that another server has issued.

mod issuer;

use std::sync::Arc;

use axum::body::Body;
use http::header::ACCESS_CONTROL_ALLOW_ORIGIN;
use http::{HeaderValue, Response, StatusCode, Uri};
use jsonwebtoken::crypto::{CryptoProvider, aws_lc};
use jsonwebtoken::errors::ErrorKind as Flaw;
use jsonwebtoken::{AlgorithmFamily, Validation};
use serde_json::{Value, json};
use toolwright::Caller;

use super::access::{Refusal, Visitor};
use super::typed;
use crate::{Error, ErrorKind, Server};
use issuer::{Issuer, is_protected};

pub(super) const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";
/// For clocks that differ.
const LEEWAY_SECONDS: u64 = 5;
const USUAL_TENANT_CLAIMS: [&str; 4] = ["tenant", "tenant_id", "tid", "org_id"];

/// Lets in the users of an OAuth authorization server, by their JWT access tokens.
///
/// ```
/// # use toolwright_mcp::{ResourceServer, Server};
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let users = ResourceServer::new("https://login.example.com", "https://tools.example.com/mcp")?;
/// let server = Server::new(toolwright::Registry::discover()?).with_oauth(users);
/// # Ok(()) }
/// ```
///
/// A claim is named exactly, as `https://example.com/roles`, or by a path, as `realm_access.roles`.
#[derive(Clone, Debug)]
#[must_use]
pub struct ResourceServer {
    issuer: String,
    resource: String,
    /// The resource's scheme, host and port.
    origin: String,
    audience: Option<String>,
    scopes: Vec<String>,
    write_scopes: Vec<String>,
    id_claim: String,
    tenant_claim: Option<String>,
    roles_claim: String,
}

impl ResourceServer {
    /// `issuer` is the authorization server, whose keys are found by discovery. `resource` is the URL at which clients reach
    /// this server, and the audience of their tokens.
    ///
    /// # Errors
    ///
    /// Either is not a URL, or is not `https` and not on loopback.
    pub fn new(issuer: impl Into<String>, resource: impl Into<String>) -> Result<Self, Error> {
        let issuer = issuer.into();
        let resource = resource.into();
        let origin_of = |what: &str, url: &str| {
            let uri = url
                .parse::<Uri>()
                .ok()
                .filter(|uri| is_protected(uri) && uri.query().is_none());
            let origin =
                uri.and_then(|uri| Some(format!("{}://{}", uri.scheme_str()?, uri.authority()?)));
            origin.filter(|origin| url.starts_with(origin)).ok_or_else(|| {
                Error::new(ErrorKind::Address, format!("the {what} must be a URL that starts with https:// and has no query; plain http is taken only on loopback"))
            })
        };
        origin_of("issuer", &issuer)?;
        Ok(Self {
            origin: origin_of("resource", &resource)?,
            issuer,
            resource,
            audience: None,
            scopes: Vec::new(),
            write_scopes: Vec::new(),
            id_claim: "sub".to_owned(),
            tenant_claim: None,
            roles_claim: "roles".to_owned(),
        })
    }

    /// Takes tokens for this audience too, from an issuer that names the resource in its own way, as Entra ID does.
    pub fn with_audience(self, audience: impl Into<String>) -> Self {
        Self {
            audience: Some(audience.into()),
            ..self
        }
    }

    /// Demands all of these scopes of every request.
    pub fn with_scopes(mut self, scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.scopes.extend(scopes.into_iter().map(Into::into));
        self
    }

    /// Demands these scopes too of a call whose tool is not read-only.
    pub fn with_write_scopes(mut self, scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.write_scopes.extend(scopes.into_iter().map(Into::into));
        self
    }

    /// Takes the caller's id from this claim, and not from `sub`.
    pub fn with_id_claim(self, claim: impl Into<String>) -> Self {
        Self {
            id_claim: claim.into(),
            ..self
        }
    }

    /// Takes the caller's tenant from this claim, and refuses a token without it. By default it is the first of `tenant`,
    /// `tenant_id`, `tid` and `org_id` that the token has, if any.
    pub fn with_tenant_claim(self, claim: impl Into<String>) -> Self {
        Self {
            tenant_claim: Some(claim.into()),
            ..self
        }
    }

    /// Takes the caller's roles from this claim, and not from `roles`. It is a list, or one role.
    pub fn with_roles_claim(self, claim: impl Into<String>) -> Self {
        Self {
            roles_claim: claim.into(),
            ..self
        }
    }

    fn caller_of(&self, claims: &Value) -> Result<Caller, String> {
        let name_in = |name: &str| match claim(claims, name) {
            Value::String(text) if !text.is_empty() => Ok(text.clone()),
            Value::Number(number) => Ok(number.to_string()),
            _ => Err(format!("it lacks the claim {name}")),
        };
        let mut caller = Caller::new(name_in(&self.id_claim)?);
        let tenant = match &self.tenant_claim {
            Some(name) => Some(name_in(name)?),
            None => USUAL_TENANT_CLAIMS
                .iter()
                .find_map(|name| name_in(name).ok()),
        };
        if let Some(tenant) = tenant {
            caller = caller.with_tenant(tenant);
        }
        for role in texts(claim(claims, &self.roles_claim)) {
            caller = caller.with_role(role);
        }
        Ok(caller)
    }
}

fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims
        .get(name)
        .or_else(|| claims.pointer(&format!("/{}", name.replace('.', "/"))))
        .unwrap_or(&Value::Null)
}

fn texts(claim: &Value) -> impl Iterator<Item = &str> {
    let items = claim
        .as_array()
        .map_or(std::slice::from_ref(claim), Vec::as_slice);
    items.iter().filter_map(Value::as_str)
}

impl Server {
    /// Lets in the users of an authorization server, and tells clients where they sign in. From then on, every request needs
    /// a token. Those of [`with_token`](Self::with_token) still hold, and the resource's host is allowed.
    pub fn with_oauth(mut self, settings: ResourceServer) -> Self {
        // Another crate in the build may have switched a second provider on, and the library would then panic.
        if CryptoProvider::try_get_default().is_none() {
            let _ = aws_lc::DEFAULT_PROVIDER.install_default();
        }
        if let Ok(uri) = settings.origin.parse::<Uri>() {
            self.access.guard.allow_host(uri.host().unwrap_or_default());
        }
        self.access.oauth = Some(Arc::new(Verifier {
            issuer: Arc::new(Issuer::new(&settings.issuer)),
            settings,
        }));
        self
    }
}

pub(super) struct Verifier {
    settings: ResourceServer,
    issuer: Arc<Issuer>,
}

impl Verifier {
    /// A service in another's router gets only the paths under its own.
    pub(super) fn metadata_url(&self, owns_port: bool) -> String {
        let origin = &self.settings.origin;
        let path = self.settings.resource[origin.len()..].trim_end_matches('/');
        if owns_port {
            format!("{origin}{WELL_KNOWN}{path}")
        } else {
            format!("{origin}{path}{WELL_KNOWN}")
        }
    }

    pub(super) fn metadata(&self) -> Response<Body> {
        let settings = &self.settings;
        let mut metadata = json!({"resource": settings.resource, "authorization_servers": [settings.issuer], "bearer_methods_supported": ["header"]});
        let scopes = [&settings.scopes[..], &settings.write_scopes].concat();
        if !scopes.is_empty() {
            metadata["scopes_supported"] = scopes.into();
        }
        let mut response = typed(StatusCode::OK, "application/json", metadata.to_string());
        response
            .headers_mut()
            .insert(ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
        response
    }

    pub(super) async fn visitor(&self, token: Option<&str>) -> Result<Visitor, Refusal> {
        let settings = &self.settings;
        let claims = self
            .claims(token.ok_or_else(|| self.unauthorized(None))?)
            .await?;
        let caller = settings
            .caller_of(&claims)
            .map_err(|flaw| self.unauthorized(Some(&flaw)))?;
        let granted: Vec<_> = texts(&claims["scope"])
            .chain(texts(&claims["scp"]))
            .flat_map(str::split_whitespace)
            .collect();
        if let Some(refusal) = lacking(&settings.scopes, &granted) {
            return Err(refusal);
        }
        Ok(Visitor {
            caller,
            cannot_write: lacking(
                &[&settings.scopes[..], &settings.write_scopes].concat(),
                &granted,
            ),
        })
    }

    async fn claims(&self, token: &str) -> Result<Value, Refusal> {
        let invalid = |flaw: &str| self.unauthorized(Some(flaw));
        let header =
            jsonwebtoken::decode_header(token).map_err(|_| invalid("it is not a signed JWT"))?;
        if header.alg.family() == AlgorithmFamily::Hmac || header.crit.is_some() {
            return Err(invalid(
                "it must be signed with a public-key algorithm, and have no critical extension",
            ));
        }
        let keys = self
            .issuer
            .keys_for(&header)
            .await
            .ok_or_else(Refusal::unchecked)?;
        let resource = self.settings.resource.trim_end_matches('/');
        let mut audiences = vec![resource.to_owned(), format!("{resource}/")];
        audiences.extend(self.settings.audience.clone());
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        validation.set_issuer(&[&keys.issuer]);
        validation.set_audience(&audiences);
        validation.validate_nbf = true;
        validation.leeway = LEEWAY_SECONDS;
        for key in keys.fitting(&header) {
            let flaw = match jsonwebtoken::decode::<Value>(token, key, &validation) {
                // Its proof of possession cannot be checked here, so a stolen one would pass.
                Ok(data) if data.claims.get("cnf").is_some() => {
                    "it is bound to a key, and only bearer tokens are taken".to_owned()
                }
                Ok(data) => return Ok(data.claims),
                Err(error) => match error.kind() {
                    Flaw::ExpiredSignature => "it has expired".to_owned(),
                    Flaw::ImmatureSignature => "it is not valid yet".to_owned(),
                    Flaw::InvalidIssuer => format!("its issuer is not {}", keys.issuer),
                    Flaw::InvalidAudience => format!("its audience is not {resource}"),
                    Flaw::MissingRequiredClaim(name) | Flaw::InvalidClaimFormat(name) => {
                        format!("it lacks the claim {name}")
                    }
                    _ => continue,
                },
            };
            return Err(invalid(&flaw));
        }
        Err(invalid("it is not signed with one of the issuer's keys"))
    }

    /// Without a flaw, there was no token.
    fn unauthorized(&self, flaw: Option<&str>) -> Refusal {
        let mut refusal = Refusal::new(
            StatusCode::UNAUTHORIZED,
            "Sign in, and send the token as `Authorization: Bearer TOKEN`.",
        );
        if let Some(flaw) = flaw {
            refusal.message = format!("The token is refused: {flaw}.");
            tracing::debug!(target: "toolwright", "a token is refused: {flaw}");
            refusal.challenge = vec![
                ("error", "invalid_token".to_owned()),
                ("error_description", refusal.message.clone()),
            ];
        }
        if !self.settings.scopes.is_empty() {
            refusal
                .challenge
                .push(("scope", self.settings.scopes.join(" ")));
        }
        refusal
    }
}

/// The challenge names all that are needed, since a client asks for exactly those.
fn lacking(needed: &[String], granted: &[&str]) -> Option<Refusal> {
    let missing = needed
        .iter()
        .find(|scope| !granted.contains(&scope.as_str()))?;
    let mut refusal = Refusal::new(
        StatusCode::FORBIDDEN,
        format!("The token lacks the scope {missing}."),
    );
    refusal.challenge = vec![
        ("error", "insufficient_scope".to_owned()),
        ("error_description", refusal.message.clone()),
        ("scope", needed.join(" ")),
    ];
    Some(refusal)
}
