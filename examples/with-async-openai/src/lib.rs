//! A session's tools in a loop of async-openai's Chat Completions. It needs no adapter.

use anyhow::{Context, bail};
use async_openai::Client;
use async_openai::config::OpenAIConfig;
use async_openai::types::chat::{
    ChatCompletionMessageToolCalls, ChatCompletionRequestAssistantMessage,
    ChatCompletionRequestToolMessage, ChatCompletionRequestUserMessage,
    CreateChatCompletionRequest, FinishReason,
};
use toolwright::{Channel, Dialect, Origin, Request, Session};

const MOST_TURNS: usize = 10;

/// Asks the model, runs its calls for the session's caller, and gives its answer.
pub async fn ask(
    client: &Client<OpenAIConfig>,
    model: &str,
    session: &Session,
    prompt: &str,
) -> anyhow::Result<String> {
    let mut request = CreateChatCompletionRequest {
        model: model.to_owned(),
        messages: vec![ChatCompletionRequestUserMessage::from(prompt).into()],
        tools: Some(serde_json::from_value(
            Dialect::OpenAiChat.declare(session.tools()).to_value(),
        )?),
        ..Default::default()
    };
    for _ in 0..MOST_TURNS {
        let choice = client
            .chat()
            .create(request.clone())
            .await?
            .choices
            .pop()
            .context("the reply is empty")?;
        // A call in such a turn may lack some of its arguments.
        if matches!(
            choice.finish_reason,
            Some(FinishReason::Length | FinishReason::ContentFilter)
        ) {
            bail!("the model's turn was cut off")
        }
        let reply = choice.message;
        let Some(calls) = reply.tool_calls.filter(|calls| !calls.is_empty()) else {
            return Ok(reply.content.unwrap_or_default());
        };
        let turn = ChatCompletionRequestAssistantMessage {
            content: reply.content.map(Into::into),
            tool_calls: Some(calls.clone()),
            ..Default::default()
        };
        request.messages.push(turn.into());
        for call in calls {
            let ChatCompletionMessageToolCalls::Function(call) = call else {
                bail!("the model called a tool that it was not given")
            };
            // The arguments are still the model's own text, so slips of syntax are repaired too.
            let asked = Request::new(call.function.name, call.function.arguments)
                .with_provider_call_id(&call.id);
            let outcome = session
                .send(asked.with_origin(Origin::new(Channel::Chat)))
                .await;
            request.messages.push(
                ChatCompletionRequestToolMessage {
                    content: outcome.into_text().into(),
                    tool_call_id: call.id,
                }
                .into(),
            );
        }
    }
    bail!("the model gave no answer in {MOST_TURNS} turns")
}
