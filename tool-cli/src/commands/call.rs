use std::io::{self, IsTerminal};
use std::path::Path;

use serde_json::{Value, json};
use toolwright::{Outcome, Request, Session};

use crate::arguments::Call;
use crate::failure::{Failure, Result};
use crate::files::{self, Upload};
use crate::opened::Opened;
use crate::{prompt, screen};

pub(super) async fn run(opened: &Opened, options: Call, as_json: bool) -> Result {
    let session = &opened.session;
    let mut arguments = arguments(session, &options)?;
    for path in &options.attach {
        let Upload {
            name,
            media_type,
            bytes,
        } = Upload::read(path, session)?;
        let artifact = session
            .artifacts()
            .save(&name, &media_type, bytes)
            .await
            .map_err(Failure::trouble)?;
        for spelling in [&*path.to_string_lossy(), &name] {
            arguments = arguments.replace(
                &json!(format!("@{spelling}")).to_string(),
                &json!(artifact.id()).to_string(),
            );
        }
    }
    let mut request = Request::new(&options.tool, arguments)
        .with_cancellation(crate::signals::cancellation())
        .with_asker(prompt::ask)
        .with_events(screen::show_event);
    if !session.registry().has_approver() {
        request =
            request.with_approver(move |approval| prompt::approve(approval, options.effects.yes));
    }
    if let Some(key) = &options.idempotency_key {
        request = request.with_idempotency_key(key);
    }
    screen::spin(&options.tool);
    #[cfg(feature = "temporal")]
    if options.detach {
        return super::tasks::start(opened, request, as_json).await;
    }
    conclude(
        opened,
        &session.send(request).await,
        options.effects.save.as_deref(),
        as_json,
    )
    .await
}

pub(super) async fn conclude(
    opened: &Opened,
    outcome: &Outcome,
    folder: Option<&Path>,
    as_json: bool,
) -> Result {
    let printed = if as_json {
        screen::print_json(&summary(outcome))
    } else {
        screen::print(outcome.text())
    };
    screen::show_extras(outcome);
    files::deliver(outcome, &opened.session, folder).await?;
    // The call has run, so its status counts even if nobody reads its text.
    if let Err(failure @ Failure::Trouble(_)) = printed {
        return Err(failure);
    }
    super::end(opened, !outcome.is_error(), &[outcome]).await
}

fn arguments(session: &Session, options: &Call) -> Result<String> {
    // A script may leave its input open, and a tool that takes nothing must not wait for it.
    let takes_arguments = session.registry().get(&options.tool).is_some_and(|tool| {
        let schema = tool.spec().input_schema().to_value();
        let is_closed = schema
            .get("additionalProperties")
            .is_none_or(|others| *others == false);
        !(is_closed
            && schema["properties"] == json!({})
            && ["anyOf", "oneOf", "allOf", "patternProperties"]
                .iter()
                .all(|key| schema[key].is_null()))
    });
    match options.arguments.as_deref() {
        Some("-") => {}
        None if takes_arguments && !io::stdin().is_terminal() => {}
        given => return Ok(given.unwrap_or_default().to_owned()),
    }
    files::read_text(None, session.registry().limits().argument_bytes())
}

pub(super) fn summary(outcome: &Outcome) -> Value {
    json!({
        "status": outcome.status().as_str(),
        "kind": outcome.error_kind().map(|kind| kind.as_str()),
        "value": outcome.to_value(),
        "repairs": outcome.repairs().iter().map(ToString::to_string).collect::<Vec<_>>(),
        "artifacts": outcome.artifacts().iter().map(|artifact| artifact.id()).collect::<Vec<_>>(),
        "record_id": outcome.record_id(),
    })
}
