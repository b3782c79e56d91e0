use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(crate) use test_support::assert_says;
use toolwright::{Call, ToolError, tool};
use toolwright_agent::{Answer, CallResult, Event, Message, Transcript};

/// Add two numbers.
#[tool(manual, read_only)]
pub(crate) async fn add(a: i64, #[arg(default = 0)] b: i64) -> Result<i64, ToolError> {
    a.checked_add(b)
        .ok_or_else(|| ToolError::failed("the sum is too large"))
}

/// Wait.
#[tool(manual, timeout = "1h")]
pub(crate) async fn wait(seconds: u64, #[call] call: &Call) -> u64 {
    call.report(toolwright::Progress::new(0));
    tokio::time::sleep(Duration::from_secs(seconds)).await;
    seconds
}

/// What the model read for each call of the run.
pub(crate) fn texts<T>(answer: &Answer<T>) -> Vec<&str> {
    answer
        .calls()
        .iter()
        .map(|(_, outcome)| outcome.text())
        .collect()
}

pub(crate) fn results(transcript: &Transcript) -> Vec<&CallResult> {
    let lists = transcript
        .messages()
        .iter()
        .filter_map(|message| match message {
            Message::Results(results) => Some(results),
            _ => None,
        });
    lists.flatten().collect()
}

#[derive(Clone, Default)]
pub(crate) struct Heard(Arc<Mutex<Vec<Event>>>);

impl Heard {
    pub(crate) fn sink(&self) -> impl Fn(Event) + Send + Sync + use<> {
        let events = self.0.clone();
        move |event| events.lock().unwrap().push(event)
    }

    /// The events in short, with neighbouring pieces of text joined.
    pub(crate) fn story(&self) -> String {
        let told = |event: &Event| match event {
            Event::Text(text) => text.clone(),
            Event::Retry { .. } => "<retry>".to_owned(),
            Event::Turn(_) => "<turn>".to_owned(),
            Event::CallStarted { call, .. } => format!("<{}>", call.tool()),
            Event::Tool(_) => "<progress>".to_owned(),
            Event::CallEnded { outcome, .. } => format!("<{}>", outcome.text()),
            _ => String::new(),
        };
        self.0.lock().unwrap().iter().map(told).collect()
    }

    pub(crate) fn thinking(&self) -> String {
        let events = self.0.lock().unwrap();
        events
            .iter()
            .filter_map(|event| {
                if let Event::Thinking(text) = event {
                    Some(&**text)
                } else {
                    None
                }
            })
            .collect()
    }
}

pub(crate) fn refuses(message: &str) -> test_support::mock::Reply {
    test_support::mock::Reply::new(400, serde_json::json!({"error": {"message": message}}))
}
