//! The console's editor, over the folder that `tools` names and under the file's settings.

use std::path::PathBuf;
use std::sync::Arc;

use toolwright::{BoxFuture, Registry};
use toolwright_console::{Draft, Editing, Language};

use super::lambdas::Starter;
use super::{Project, patterns, tool_files};
use crate::config::{Config, FILE};
use crate::failure::Result;

const ENDINGS: [(&str, bool); 2] = [
    ("py", cfg!(all(feature = "lambda", target_os = "linux"))),
    ("lava", cfg!(feature = "lava")),
];

/// `None` if the program has no language, or `tools` names only single files.
pub(crate) fn of(project: &Project) -> Option<Editing> {
    let folder = project
        .config
        .tools
        .iter()
        .find_map(|pattern| patterns::folder(pattern.get_ref()))?;
    let language = |ending| Configured {
        ending,
        folder: folder.clone(),
        config: project.config.clone(),
        lambdas: project.tool_files.lambdas.clone(),
        registry: project.session.registry().clone(),
    };
    let languages: Vec<_> = ENDINGS
        .into_iter()
        .filter(|(_, is_built)| *is_built)
        .map(|(ending, _)| language(ending))
        .collect();
    (!languages.is_empty()).then(|| {
        languages
            .into_iter()
            .fold(Editing::new(&folder), Editing::with_language)
    })
}

#[allow(
    dead_code,
    reason = "each language needs only some of these, and either may be left out of the build"
)]
struct Configured {
    ending: &'static str,
    folder: PathBuf,
    config: Arc<Config>,
    lambdas: Arc<Starter>,
    registry: Registry,
}

impl Configured {
    #[cfg_attr(not(feature = "lava"), allow(unused_variables))]
    async fn draft(&self, name: &str, code: &str) -> Result<Draft> {
        let config = &*self.config;
        let path = self.folder.join(format!("{name}.{}", self.ending));
        if !config
            .tools
            .iter()
            .any(|pattern| patterns::takes(pattern.get_ref(), &path))
        {
            let message = format!(
                "No pattern of `tools` in {FILE} takes {}; add one, and start again.",
                path.display()
            );
            return Ok(Draft::refused(message, None));
        }
        let draft: Draft = match self.ending {
            #[cfg(all(feature = "lambda", target_os = "linux"))]
            "py" => self.lambdas.get(config).await?.load(name, code).await,
            #[cfg(feature = "lava")]
            "lava" => {
                super::lava::configured(config, &self.registry)?
                    .load(name, code)
                    .await
            }
            _ => Draft::refused("This program was built without that language.", None),
        };
        crate::screen::stop_spinner();
        let advice = format!(
            "Only the console loads this folder. For the other commands, put `tools = [\"tools/*\"]` in {FILE}."
        );
        let draft = config
            .assumes_tools()
            .then_some(advice)
            .into_iter()
            .fold(draft, Draft::with_warning);
        Ok(draft.and_then(|tool| tool_files::configure(config, tool)))
    }
}

impl Language for Configured {
    fn ending(&self) -> &str {
        self.ending
    }

    fn load<'a>(&'a self, name: &'a str, code: &'a str) -> BoxFuture<'a, Draft> {
        Box::pin(async move {
            self.draft(name, code)
                .await
                .unwrap_or_else(|failure| Draft::refused(failure, None))
        })
    }
}
