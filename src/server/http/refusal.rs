//! A [`Failure`] as a response, and reading a request's body.

use std::time::Duration;

use axum::body::{self, Body, Bytes, HttpBody};
use axum::extract::rejection::PathRejection;
use axum::extract::{FromRequest, Request};
use axum::http::header::{CONNECTION, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Number, Value, json};

use crate::protocol::{Failure, FailureCode, MAX_BODY_BYTES};

/// For a whole body to arrive.
const UPLOAD: Duration = Duration::from_secs(120);
pub(super) const JSON: &str = "application/json";

/// What each status of a failure means.
pub(super) const STATUSES: &[(u16, &str)] = &[
    (400, "The request does not fit the schema"),
    (401, "The password is missing or wrong"),
    (403, "The Host or the Origin is not allowed"),
    (404, "There is no such thing"),
    (405, "The route takes another method"),
    (409, "It cannot be done as things stand"),
    (413, "The body is too large"),
    (415, "The body is not declared as JSON"),
    (422, "The engine refuses it"),
    (424, "A model's provider failed, or is not set up"),
    (500, "The database failed"),
    (503, "The server is full, or its engine has stopped"),
    (507, "The disk is full"),
];

fn status(code: FailureCode) -> StatusCode {
    use FailureCode as Code;
    match code {
        Code::MalformedRequest => StatusCode::BAD_REQUEST,
        Code::Unauthorized => StatusCode::UNAUTHORIZED,
        Code::Forbidden => StatusCode::FORBIDDEN,
        Code::SessionNotFound
        | Code::WorkspaceNotFound
        | Code::TerminalNotFound
        | Code::RouteNotFound
        | Code::StreamNotFound => StatusCode::NOT_FOUND,
        Code::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        Code::SessionBusy
        | Code::SessionUnreadable
        | Code::OtherProject
        | Code::UnsavedWork
        | Code::Conflict
        | Code::VersionMismatch => StatusCode::CONFLICT,
        Code::BodyTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::UnsupportedMediaType => StatusCode::UNSUPPORTED_MEDIA_TYPE,
        Code::InvalidRequest => StatusCode::UNPROCESSABLE_ENTITY,
        Code::Provider => StatusCode::FAILED_DEPENDENCY,
        Code::Storage => StatusCode::INTERNAL_SERVER_ERROR,
        Code::EngineLost | Code::TooManyConnections => StatusCode::SERVICE_UNAVAILABLE,
        Code::DiskFull => StatusCode::INSUFFICIENT_STORAGE,
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let extra: &[_] = match self.code {
            FailureCode::Unauthorized => &[
                (WWW_AUTHENTICATE, r#"Basic realm="vireo", charset="UTF-8""#),
                (CONNECTION, "close"),
            ],
            FailureCode::Forbidden | FailureCode::BodyTooLarge => &[(CONNECTION, "close")],
            FailureCode::TooManyConnections => &[(RETRY_AFTER, "1"), (CONNECTION, "close")],
            _ => &[],
        };
        let body = json!(self).to_string();
        let mut response = (status(self.code), [(CONTENT_TYPE, JSON)], body).into_response();
        for (name, value) in extra {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response
    }
}

impl From<PathRejection> for Failure {
    fn from(rejection: PathRejection) -> Self {
        malformed(rejection.body_text())
    }
}

pub(super) fn malformed(cause: impl ToString) -> Failure {
    Failure::new(FailureCode::MalformedRequest, cause)
}

/// A path that is not UTF-8 has no JSON.
pub(super) fn json(value: &impl Serialize) -> Result<Response, Failure> {
    let body = serde_json::to_vec(value).map_err(Failure::invalid)?;
    Ok(([(CONTENT_TYPE, JSON)], body).into_response())
}

/// A request's body. None at all is an empty object.
pub(super) struct Payload(pub Value);

impl<S: Sync> FromRequest<S> for Payload {
    type Rejection = Failure;

    async fn from_request(request: Request, _: &S) -> Result<Self, Failure> {
        let declared = request.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
        let media_type = declared.and_then(|it| it.split(';').next());
        let is_json = media_type.is_some_and(|it| it.trim().eq_ignore_ascii_case(JSON));
        let bytes = read(request.into_body()).await?;
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        if bytes.is_empty() {
            return Ok(Self(json!({})));
        }
        if !is_json {
            let message = format!("send the body with `Content-Type: {JSON}`");
            return Err(Failure::new(FailureCode::UnsupportedMediaType, message));
        }
        let parsed = serde_json::from_slice(bytes);
        parsed.map(Self).map_err(|error| malformed(format!("the body is not JSON: {error}")))
    }
}

pub(super) fn parse<T: DeserializeOwned>(mut value: Value) -> Result<T, Failure> {
    T::deserialize(&value).or_else(|_| {
        make_whole(&mut value);
        T::deserialize(&value).map_err(malformed)
    })
}

/// To JSON Schema 7.0 is an integer, and to serde it is not.
fn make_whole(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_whole),
        Value::Object(fields) => fields.values_mut().for_each(make_whole),
        Value::Number(number) if number.is_f64() => {
            // Integers that are too low for an `i64` are read as this very float.
            let whole = number.as_f64().filter(|it| it.fract() == 0.0 && *it > i64::MIN as f64);
            if let Some(whole) = whole.and_then(|it| Number::from_i128(it as i128)) {
                *number = whole;
            }
        }
        _ => {}
    }
}

/// A body that says that it is too long is refused unread.
async fn read(body: Body) -> Result<Bytes, Failure> {
    let too_large = || {
        let message =
            format!("a body has to arrive whole, and be {} MiB at most", MAX_BODY_BYTES >> 20);
        Failure::new(FailureCode::BodyTooLarge, message)
    };
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(too_large());
    }
    let late = |_| malformed(format!("the body did not arrive within {} s", UPLOAD.as_secs()));
    let read = tokio::time::timeout(UPLOAD, body::to_bytes(body, MAX_BODY_BYTES));
    read.await.map_err(late)?.map_err(|_| too_large())
}
