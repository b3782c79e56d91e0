use toolwright::Session;

use crate::{Agent, Error, Message, Prompt, Run, Transcript};

/// An [`Agent`]'s conversation with one caller, from [`Agent::conversation`] or [`Agent::load`].
///
/// It can be continued whatever happens to a run, even after an error or a run that was dropped.
///
/// ```
/// use toolwright::Registry;
/// use toolwright_agent::{Agent, Script};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let agent = Agent::new(Script::new().say("Hello.").say("Goodbye."));
/// let mut conversation = agent.conversation(&Registry::builder().build()?)?;
/// conversation.send("Hi.").await?;
/// assert_eq!(conversation.send("Bye.").await?.text(), "Goodbye.");
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Conversation {
    pub(crate) agent: Agent,
    pub(crate) session: Session,
    pub(crate) transcript: Transcript,
}

impl Conversation {
    /// Says the next thing. A call that still waits for approval is left as not run.
    pub fn send(&mut self, prompt: impl Into<Prompt>) -> Run<'_> {
        Run::borrowing(self, Some(prompt.into()))
    }

    /// Goes on without a new prompt: after an approval has been decided, a limit, a cancellation or an error.
    /// Tasks that were running when the run was dropped or its process died are picked up.
    pub fn resume(&mut self) -> Run<'_> {
        Run::borrowing(self, None)
    }

    /// What has been said, to show or to save.
    pub fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    /// The session that its calls are made in.
    pub fn session(&self) -> &Session {
        &self.session
    }

    pub(crate) async fn add_prompt(&mut self, mut prompt: Prompt) -> Result<(), Error> {
        let has_files = !(prompt.attachments().is_empty()
            && prompt.uploads.is_empty()
            && prompt.artifacts.is_empty());
        if prompt.text().trim().is_empty() && !has_files {
            return Err(Error::setup(
                "the prompt is empty; to go on without one, use `resume`",
            ));
        }
        let files = self.session.artifacts();
        let caller = self.session.caller();
        if let Some(other) = prompt
            .artifacts
            .iter()
            .find(|artifact| !caller.owns(artifact.caller_id(), artifact.tenant()))
        {
            return Err(Error::setup(format!(
                "the artifact {} is another caller's, so no tool could read it",
                other.id()
            )));
        }
        let unusable = |cause| Error::setup(format!("the caller's files cannot be used: {cause}"));
        for upload in std::mem::take(&mut prompt.uploads) {
            files
                .save(upload.name(), upload.media_type(), upload.data())
                .await
                .map_err(unusable)?;
        }
        let mut artifacts = files.list().await.map_err(unusable)?;
        artifacts.retain(|artifact| artifact.session_id() == self.session.id());
        artifacts.append(&mut prompt.artifacts);
        artifacts.retain(|artifact| self.transcript.0.announced.insert(artifact.id().to_owned()));

        self.transcript.shorten();
        self.transcript.push(Message::Prompt(prompt));
        if !artifacts.is_empty() {
            let lines: Vec<_> = artifacts.iter().map(ToString::to_string).collect();
            self.transcript.push(Message::Notice(format!(
                "These files have been uploaded:\n{}",
                lines.join("\n")
            )));
        }
        Ok(())
    }
}
