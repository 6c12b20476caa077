//! What a request must pass before anything reads its body: its names, its token and the service's capacity.

use std::sync::Arc;

use axum::body::HttpBody;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use axum::middleware::Next;
use axum::response::Response;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use url::{Host, Url};

use super::{Web, refusal};
use crate::Failure;
use crate::api::{Scope, Tasks};
use crate::client::Client;
use crate::executor::ARGUMENT_BYTES;

/// A request takes one place, and one more for each such part of its body.
const BYTES_A_PLACE: u64 = 256 << 10;
pub(super) const AGENT_PLACES: usize = 512;

/// Operators have places of their own, so that no flood of calls can keep them from halting it.
pub(super) struct Capacity {
    pub agents: Arc<Semaphore>,
    operators: Arc<Semaphore>,
}

impl Default for Capacity {
    fn default() -> Self {
        Self { agents: Arc::new(Semaphore::new(AGENT_PLACES)), operators: Arc::new(Semaphore::new(256)) }
    }
}

/// A request that has passed. It keeps its place until the last copy of this is gone.
#[derive(Clone)]
pub(crate) struct Admitted {
    scope: Scope,
    _place: Arc<OwnedSemaphorePermit>,
}

impl Admitted {
    pub fn agent(&self) -> Client {
        Client::Local(Scope { person: None, ..self.scope.clone() })
    }

    pub fn operator(&self) -> Result<Client, Failure> {
        self.scope.person().map(|_| Client::Local(self.scope.clone()))
    }
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// A foreign page can neither send a request here nor, by pointing its own name at this address, become our origin.
pub(super) async fn check_names(State(web): State<Arc<Web>>, request: Request, next: Next) -> Response {
    let host = text(request.headers(), header::HOST).unwrap_or_default();
    let is_listed = |name: &str| web.names.iter().any(|listed| listed.eq_ignore_ascii_case(name));
    let is_ours = Url::parse(&format!("http://{host}")).is_ok_and(|url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || is_listed(name),
        address => address.is_some(),
    });
    let is_same = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, origin)| origin.eq_ignore_ascii_case(host))
            || Url::parse(origin).is_ok_and(|url| url.port().is_none() && url.host_str().is_some_and(is_listed))
    };
    if !is_ours || !text(request.headers(), header::ORIGIN).is_none_or(is_same) {
        return refusal(Failure::invalid(
            "forbidden",
            "the Host or Origin is not this service's; name it with --public-url",
        ));
    }
    let mut response = next.run(request).await;
    for (name, value) in [(header::X_CONTENT_TYPE_OPTIONS, "nosniff"), (header::CACHE_CONTROL, "no-store")] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub(super) async fn admit(State(web): State<Arc<Web>>, mut request: Request, next: Next) -> Response {
    match admitted(&web, &request) {
        Ok(admitted) => {
            request.extensions_mut().insert(admitted.clone());
            let response = next.run(request).await;
            drop(admitted);
            response
        }
        Err(failure) => refusal(failure),
    }
}

/// Tokens travel in a header that no browser adds by itself, so there is no request to forge.
fn admitted(web: &Web, request: &Request) -> Result<Admitted, Failure> {
    let bearer = text(request.headers(), header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let secret = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, secret)| secret.trim());
    let token = secret.map(|secret| web.service.host.ledger.token(secret)).transpose()?.flatten();
    let token = token.ok_or_else(|| {
        Failure::invalid("unauthorized", "the token is missing, wrong or revoked; ask a person for one")
    })?;

    let query = url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    let named = query.filter(|(name, _)| name == "task").map(|(_, task)| task.into_owned()).next();
    if token.task.is_some() && named.is_some() && named != token.task {
        return Err(Failure::invalid("forbidden", "this token is for another task"));
    }
    let length = request.body().size_hint().upper().unwrap_or(ARGUMENT_BYTES as u64);
    if length > ARGUMENT_BYTES as u64 {
        return Err(too_large());
    }
    let places = if token.task.is_some() { &web.capacity.agents } else { &web.capacity.operators };
    let place = places.clone().try_acquire_many_owned(1 + (length / BYTES_A_PLACE) as u32).map_err(|_| {
        web.service.metrics.count_overload();
        Failure::error("overloaded", "the service is at its limit of requests under way; try again in a second")
    })?;
    let person = token.task.is_none().then(|| format!("{} (token {})", token.name, token.id));
    Ok(Admitted {
        scope: Scope { tasks: Tasks::Served(web.service.clone(), token.task.or(named)), person },
        _place: Arc::new(place),
    })
}

pub(super) fn too_large() -> Failure {
    Failure::invalid("too_large", format!("a request may take at most {} MiB; send less at once", ARGUMENT_BYTES >> 20))
}
