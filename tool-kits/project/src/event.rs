use std::fmt;

use toolwright::Progress;

use crate::Error;

/// What a project tells its [handler](crate::ProjectBuilder::on_event). Its `Display` is a line for a log.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// Something that may take a while is going on.
    #[non_exhaustive]
    Working {
        /// Such as `loading data/orders.csv`.
        activity: String,
        /// How far it has come, if that is known.
        progress: Option<Progress>,
    },
    /// That work is over.
    Idle,
    /// There is a new entry in [`Project::problems`](crate::Project::problems). The rest of the project works.
    Problem(Error),
    /// The registry has the files' changes.
    Reloaded,
    /// A change could not be loaded, so the last good version is still served. It is told once, however often
    /// the project tries again.
    ReloadFailed(Error),
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Working { activity, progress } => {
                match progress.as_ref().and_then(Progress::message) {
                    Some(message) => write!(f, "{activity}: {message}"),
                    None => f.write_str(activity),
                }
            }
            Self::Idle => f.write_str("done"),
            Self::Problem(problem) => write!(f, "warning: {problem}"),
            Self::Reloaded => f.write_str("reloaded"),
            Self::ReloadFailed(error) => write!(
                f,
                "warning: not reloaded, so the last good version is still served: {error}"
            ),
        }
    }
}
