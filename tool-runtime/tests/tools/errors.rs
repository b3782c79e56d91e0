//! What the model reads of an error, and what the application does.

use std::error::Error;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use anyhow::Context;
use toolwright::testing::{Fixture, Run};
use toolwright::{ErrorKind, Policy, Registry, RegistryBuilder, Tool, ToolError, tool};

#[derive(Debug, thiserror::Error)]
enum Trouble {
    #[error("issue {0} not found")]
    NotFound(u32),
    #[error("the mail was not sent")]
    Mail(#[source] std::io::Error),
    #[error("booking failed")]
    Booking(#[source] ToolError),
    #[error(transparent)]
    Tool(#[from] ToolError),
    #[error(transparent)]
    Other(anyhow::Error),
}

fn mail_error() -> Trouble {
    Trouble::Mail(std::io::Error::other(
        "smtp://mailer:swordfish@mail.invalid refused",
    ))
}

fn written() -> ToolError {
    ToolError::invalid_arguments("use a later day").with_instruction("Ask the user.")
}

/// A tool for each way in which an error can leave one.
macro_rules! failing {
    ($error:expr) => {{
        /// Fail.
        #[tool(manual)]
        async fn plainly() -> Result<(), Trouble> {
            Err($error)
        }
        /// Fail.
        #[tool(manual)]
        async fn in_anyhow() -> anyhow::Result<()> {
            Err($error)?
        }
        /// Fail.
        #[tool(manual)]
        fn converted() -> Result<(), ToolError> {
            Err($error)?
        }
        /// Fail.
        #[tool(manual)]
        async fn boxed() -> Result<(), Box<dyn Error + Send + Sync>> {
            Err($error)?
        }
        /// Fail.
        #[tool(manual)]
        async fn from_anyhow() -> Result<(), ToolError> {
            in_anyhow().await.map_err(ToolError::from_error)
        }
        [
            plainly_tool(),
            in_anyhow_tool(),
            converted_tool(),
            boxed_tool(),
            from_anyhow_tool(),
        ]
    }};
}

async fn run(tool: Tool, change: impl FnOnce(RegistryBuilder) -> RegistryBuilder) -> Run {
    Fixture::new(tool).with_builder(change).call("{}").await
}

#[tokio::test]
async fn the_model_reads_the_message_and_the_record_has_the_causes() {
    for tool in failing!(mail_error()) {
        let plain = run(tool.clone(), |builder| builder).await;
        assert_eq!(
            plain.outcome().error().unwrap().message(),
            "the mail was not sent"
        );
        assert_eq!(
            plain.records()[0].cause(),
            Some("smtp://mailer:****@mail.invalid refused")
        );
        assert!(
            plain
                .outcome()
                .error()
                .unwrap()
                .source()
                .unwrap()
                .is::<Trouble>()
        );

        let masked = run(tool, RegistryBuilder::mask_errors).await;
        assert!(!masked.outcome().text().contains("mail"));
        assert_eq!(
            masked.records()[0].cause(),
            Some("the mail was not sent: smtp://mailer:****@mail.invalid refused")
        );
    }
}

#[tokio::test]
async fn a_panic_is_recorded() {
    /// Crash.
    #[tool(manual)]
    async fn crash() {
        panic!("no row for ?token=swordfish")
    }
    let run = run(crash_tool(), |builder| builder).await;
    assert!(!run.outcome().text().contains("row"));
    assert_eq!(run.records()[0].cause(), Some("no row for ?token=****"));
}

#[tokio::test]
async fn credentials_are_masked_in_every_part_of_an_error_with_or_without_stages() {
    /// Fetch.
    #[tool(manual)]
    async fn fetch() -> Result<(), ToolError> {
        let url = "https://api.invalid/?api_key=swordfish";
        Err(ToolError::failed(url)
            .with_fault("url", url)
            .with_instruction(url)
            .with_metadata("tried", vec![url]))
    }
    let direct = Registry::builder()
        .tool(fetch_tool())
        .build()
        .unwrap()
        .call("fetch", "{}")
        .await;
    let recorded = run(fetch_tool(), |builder| builder).await;
    assert_eq!(direct.text().matches("api_key=****").count(), 4);
    assert!(!format!("{direct:?} {recorded:?}").contains("swordfish"));
}

#[tokio::test]
async fn a_mapped_error_has_its_kind_and_is_not_retried() {
    static MAPPED: AtomicU32 = AtomicU32::new(0);
    let configure = |builder: RegistryBuilder| {
        let retries = Policy::new()
            .retries(3)
            .backoff(Duration::ZERO, Duration::ZERO);
        builder
            .map(Tool::idempotent)
            .policy(retries)
            .mask_errors()
            .map_error(|error: &Trouble| match error {
                Trouble::NotFound(_) => {
                    MAPPED.fetch_add(1, SeqCst);
                    Some(ToolError::new(ErrorKind::Failed, error.to_string()).permanent())
                }
                _ => None,
            })
    };
    /// Load.
    #[tool(manual)]
    async fn with_context() -> anyhow::Result<()> {
        Err(Trouble::NotFound(7)).context("loading")
    }
    for tool in failing!(Trouble::NotFound(7))
        .into_iter()
        .chain([with_context_tool()])
    {
        let run = run(tool, configure).await;
        assert_eq!(
            (
                run.outcome().error().unwrap().message(),
                run.records()[0].attempts()
            ),
            ("issue 7 not found", 1)
        );
    }
    assert_eq!(MAPPED.load(SeqCst), 6);
    /// Sync.
    #[tool(manual)]
    async fn sync() -> Result<(), Trouble> {
        Err(Trouble::Other(
            anyhow::Error::new(Trouble::NotFound(7)).context("syncing"),
        ))
    }
    assert_eq!(run(sync_tool(), configure).await.records()[0].attempts(), 1);
    let [unmapped, ..] = failing!(mail_error());
    assert_eq!(run(unmapped, configure).await.records()[0].attempts(), 4);
}

#[tokio::test]
async fn a_wrapped_tool_error_keeps_its_kind_and_instructions() {
    /// Book.
    #[tool(manual)]
    async fn question_mark() -> anyhow::Result<()> {
        Err(written())?
    }
    /// Book.
    #[tool(manual)]
    async fn as_message() -> anyhow::Result<()> {
        Err(anyhow::Error::msg(written()))
    }
    /// Book.
    #[tool(manual)]
    fn in_local_box() -> Result<(), Box<dyn Error>> {
        Err(written())?
    }
    /// Book.
    #[tool(manual)]
    async fn with_context() -> anyhow::Result<()> {
        question_mark().await.context("booking failed")
    }
    let bare = failing!(Trouble::Tool(written())).into_iter().chain([
        question_mark_tool(),
        as_message_tool(),
        in_local_box_tool(),
    ]);
    let explained = failing!(Trouble::Booking(written()))
        .into_iter()
        .chain([with_context_tool()]);
    let cases = bare
        .map(|tool| (tool, "use a later day"))
        .chain(explained.map(|tool| (tool, "booking failed: use a later day")));
    for (tool, message) in cases {
        let plain = run(tool.clone(), |builder| builder).await;
        let error = plain.outcome().error().unwrap();
        assert_eq!(
            (error.kind(), error.message()),
            (ErrorKind::InvalidArguments, message),
            "{}",
            tool.spec().name()
        );
        assert_eq!(
            (error.instructions(), error.cause()),
            (&["Ask the user.".to_owned()][..], None)
        );

        let masked = run(tool, RegistryBuilder::mask_errors).await;
        assert_eq!(
            masked.outcome().error().unwrap().message(),
            "use a later day"
        );
    }
}

#[tokio::test]
async fn a_converted_error_that_is_given_context_stays_a_cause() {
    /// Load.
    #[tool(manual)]
    async fn load() -> anyhow::Result<()> {
        let converted = ToolError::from(std::io::Error::other("row 7 of payroll is corrupt"));
        Err(anyhow::Error::from(converted).context("the issue could not be loaded"))
    }
    let run = run(load_tool(), |builder| builder).await;
    assert_eq!(
        run.outcome().error().unwrap().message(),
        "the issue could not be loaded"
    );
    assert_eq!(
        run.records()[0].cause(),
        Some("row 7 of payroll is corrupt")
    );
}

#[tokio::test]
async fn a_type_that_is_no_error_can_convert_itself() {
    struct Forbidden;
    impl From<Forbidden> for ToolError {
        fn from(_: Forbidden) -> Self {
            Self::new(ErrorKind::Denied, "Not yours.")
        }
    }
    /// Peek.
    #[tool(manual)]
    async fn peek() -> Result<(), Forbidden> {
        Err(Forbidden)
    }
    assert_eq!(
        run(peek_tool(), |builder| builder)
            .await
            .outcome()
            .error_kind(),
        Some(ErrorKind::Denied)
    );
}
