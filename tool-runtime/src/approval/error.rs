use std::error::Error;
use std::fmt;

use crate::StoreError;

/// Why approvals cannot be read, or one cannot be answered.
pub struct ApprovalError {
    message: String,
    of_store: Option<StoreError>,
}

impl ApprovalError {
    pub(super) fn of_store(cause: StoreError) -> Self {
        Self {
            message: format!("the store of approvals cannot be used: {cause}"),
            of_store: Some(cause),
        }
    }

    pub(super) fn not_pending(id: &str) -> Self {
        Self {
            message: format!(
                "no approval `{id}` is pending: it is unknown, decided already or expired"
            ),
            of_store: None,
        }
    }

    /// True if the store failed, so that another try may work. False if the approval is not pending.
    pub fn is_transient(&self) -> bool {
        self.of_store.is_some()
    }
}

impl fmt::Display for ApprovalError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// This is what `unwrap` and a failing `main` print, so it is as readable as `Display`.
impl fmt::Debug for ApprovalError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for ApprovalError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&**self.of_store.as_ref()?)
    }
}
