//! The service as it was before it had tools, apart from `JsonSchema` on its requests.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use validator::{Validate, ValidationError};

#[derive(Debug, thiserror::Error)]
pub(crate) enum AppError {
    #[error("issue {0} not found")]
    NotFound(u32),
    #[error("the mail could not be sent")]
    Mail(#[source] std::io::Error),
}

#[derive(Clone, Serialize)]
pub(crate) struct Issue {
    id: u32,
    title: String,
    assignee: Option<String>,
}

#[derive(Deserialize, JsonSchema, Validate)]
pub(crate) struct NewIssue {
    /// One line that says what is wrong.
    #[validate(length(min = 1, max = 80), custom(function = "is_one_line"))]
    title: String,
    /// The email address of who will work on it.
    #[validate(email)]
    assignee: Option<String>,
}

#[derive(Deserialize, JsonSchema, Validate)]
pub(crate) struct IssuePatch {
    /// The new title.
    #[validate(length(min = 1, max = 80), custom(function = "is_one_line"))]
    title: Option<String>,
    /// The new assignee's email address, or null for nobody.
    #[validate(email)]
    assignee: Option<Option<String>>,
}

fn is_one_line(text: &str) -> Result<(), ValidationError> {
    match text.contains('\n') {
        true => Err(ValidationError::new("one_line").with_message("must be one line".into())),
        false => Ok(()),
    }
}

#[derive(Clone)]
pub(crate) struct User {
    pub(crate) id: String,
    pub(crate) tenant: String,
    pub(crate) is_admin: bool,
}

#[derive(Default)]
struct Issues {
    last_id: u32,
    by_id: BTreeMap<u32, (String, Issue)>,
}

impl Issues {
    fn get(&mut self, tenant: &str, id: u32) -> Result<&mut Issue, AppError> {
        let found = self.by_id.get_mut(&id).filter(|(owner, _)| owner == tenant);
        found.map(|(_, issue)| issue).ok_or(AppError::NotFound(id))
    }
}

#[derive(Default)]
pub(crate) struct AppState {
    pub(crate) users_by_token: HashMap<String, User>,
    issues: Mutex<Issues>,
}

impl AppState {
    fn issues(&self) -> MutexGuard<'_, Issues> {
        self.issues.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn list(&self, tenant: &str) -> Vec<Issue> {
        let issues = self.issues();
        issues
            .by_id
            .values()
            .filter(|(owner, _)| owner == tenant)
            .map(|(_, issue)| issue.clone())
            .collect()
    }

    pub(crate) fn get(&self, tenant: &str, id: u32) -> Result<Issue, AppError> {
        self.issues().get(tenant, id).cloned()
    }

    pub(crate) fn create(&self, tenant: &str, new: NewIssue) -> Issue {
        let mut issues = self.issues();
        issues.last_id += 1;
        let issue = Issue {
            id: issues.last_id,
            title: new.title,
            assignee: new.assignee,
        };
        issues
            .by_id
            .insert(issue.id, (tenant.to_owned(), issue.clone()));
        issue
    }

    pub(crate) fn update(
        &self,
        tenant: &str,
        id: u32,
        patch: IssuePatch,
    ) -> Result<Issue, AppError> {
        let mut issues = self.issues();
        let issue = issues.get(tenant, id)?;
        if let Some(title) = patch.title {
            issue.title = title;
        }
        if let Some(assignee) = patch.assignee {
            issue.assignee = assignee;
        }
        Ok(issue.clone())
    }

    pub(crate) fn delete(&self, tenant: &str, id: u32) -> Result<(), AppError> {
        let mut issues = self.issues();
        issues.get(tenant, id)?;
        issues.by_id.remove(&id);
        Ok(())
    }

    /// This example has no mail server, so it always fails, as a real client would.
    pub(crate) fn remind(&self, _: &Issue) -> Result<(), AppError> {
        Err(AppError::Mail(std::io::Error::other(
            "smtp://mailer:swordfish@mail.invalid refused the connection",
        )))
    }
}
