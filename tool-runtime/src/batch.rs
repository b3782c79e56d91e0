use std::fmt;
use std::iter::Enumerate;
use std::vec::IntoIter;

use foldhash::HashMap;
use tokio::task::{Id, JoinSet};

use crate::context::Values;
use crate::{ErrorKind, Outcome, Request, Session, ToolError};

/// The most calls of one batch that run at once.
const MOST_IN_FLIGHT: usize = 256;

/// One turn's calls, from [`Session::send_each`]. Dropping it stops those that still run.
#[must_use = "no call starts until `next` is awaited"]
pub struct Batch {
    session: Session,
    values: Values,
    waiting: Enumerate<IntoIter<Request>>,
    running: JoinSet<Outcome>,
    positions: HashMap<Id, usize>,
}

impl Batch {
    pub(crate) fn new(session: Session, requests: Vec<Request>) -> Self {
        let values = session.values();
        let waiting = requests.into_iter().enumerate();
        Self {
            session,
            values,
            waiting,
            running: JoinSet::new(),
            positions: HashMap::default(),
        }
    }

    /// The next call to end, by its position among the requests. Each comes exactly once.
    pub async fn next(&mut self) -> Option<(usize, Outcome)> {
        for (position, mut request) in self
            .waiting
            .by_ref()
            .take(MOST_IN_FLIGHT - self.running.len())
        {
            request.options.values = Some(self.values.clone());
            let call = self.session.send(request);
            #[cfg(feature = "tracing")]
            let call = tracing::Instrument::in_current_span(call);
            self.positions
                .insert(self.running.spawn(call).id(), position);
        }
        let (task, outcome) = self
            .running
            .join_next_with_id()
            .await?
            .unwrap_or_else(|stopped| {
                let error = ToolError::new(
                    ErrorKind::Cancelled,
                    "The call ended because the program is stopping.",
                );
                (stopped.id(), error.into())
            });
        Some((self.positions.remove(&task)?, outcome))
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch")
            .field("waiting", &self.waiting.len())
            .field("running", &self.running.len())
            .finish()
    }
}
