//! What a tool is: its spec and schema, how its arguments are decoded and repaired, and its outcome.
//!
//! Programs depend on the `toolwright` crate, which re-exports these types and runs the tools.
//!
//! ```
//! use toolwright_core::{Outcome, Reply};
//!
//! assert_eq!(Outcome::new(&Reply::success(7)).text(), r#"{"status":"success","content":7}"#);
//! ```

mod artifact;
mod decode;
mod dialect;
mod error;
mod json;
mod limits;
mod notes;
mod outcome;
mod output;
mod review;
mod schema;
mod spec;
mod words;

pub use artifact::Artifact;
pub use decode::{Fault, Repair, RepairKind};
pub use dialect::{Declarations, Dialect, UnknownDialect};
pub use error::{ErrorKind, ToolError};
pub use limits::Limits;
pub use outcome::secrets::Secrets;
pub use outcome::{Outcome, Status};
pub use output::{Content, Part, Reply, Rich, ToolOutput};
pub use review::{Finding, Report, Severity, check, diff};
pub use schema::Schema;
pub use spec::{ContextKey, ToolSpec};
pub use words::nearest;

/// For the runtime and for generated code. Nothing here is covered by semver.
#[doc(hidden)]
pub mod __private {
    pub use crate::artifact::ArtifactFields;
    pub use crate::decode::literal::*;
    pub use crate::decode::parameter::{
        Argument, Declaration, Filling, Parameter, Parameters, Slots, StandsFor, Validation,
        parameter, parameter_read_as,
    };
    pub use crate::decode::{Canonical, Decoded, Decoder, PinnedValue, Reading, plain_json};
    pub use crate::error::convert::{from_boxed, from_local};

    pub use crate::error::source::mapped;
    pub use crate::outcome::edit::*;
    pub use crate::outcome::packed::Packed;
    pub use crate::schema::inspect::mark_plain_option;

    pub use crate::output::Attachments;
    pub use crate::spec::SpecFields;
    pub use crate::words::{clip, name_flaw, names, nearest};
}
