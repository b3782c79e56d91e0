//! A project in the console.

use std::path::PathBuf;

use toolwright::BoxFuture;
use toolwright_console::{Console, Draft, Editing, Language};

use crate::Project;
use crate::error::Result;
use crate::patterns::Pattern;

const ENDINGS: &[&str] = &[
    #[cfg(all(feature = "lambda", target_os = "linux"))]
    "py",
    #[cfg(feature = "lava")]
    "lava",
];

impl Project {
    /// A console that follows the project, with its store and the `allowed_hosts` of `[serve]`. Chat and
    /// [editing](Self::editing) are off until you add them.
    pub fn console(&self) -> Console {
        let mut console = Console::new(self.registry());
        for host in self.config().allowed_hosts() {
            console = console.with_allowed_host(host);
        }
        if let Some(store) = self.store() {
            console = console.with_store(store.clone());
        }
        let follower = console.clone();
        self.on_change(move |registry| follower.replace_registry(registry));
        console
    }

    /// The console's editor, over the first folder that `tools` names and under the file's settings and policies.
    ///
    /// It is `None` if the program has neither Python nor Lava, or if `tools` names no folder.
    pub fn editing(&self) -> Option<Editing> {
        let config = self.config();
        let mut patterns = config
            .keys
            .tools
            .iter()
            .map(|text| Pattern::new(config.folder(), text.get_ref()));
        let folder = patterns.find_map(|pattern| pattern.searched_folder())?;
        let mut editing = Editing::new(config.path(&folder));
        for ending in ENDINGS {
            editing = editing.with_language(ProjectLanguage {
                ending,
                folder: folder.clone(),
                project: self.clone(),
            });
        }
        (!ENDINGS.is_empty()).then_some(editing)
    }
}

/// Makes a draft as the project would make the tool from a saved file.
struct ProjectLanguage {
    ending: &'static str,
    folder: PathBuf,
    project: Project,
}

impl ProjectLanguage {
    async fn draft(&self, name: &str, code: &str) -> Result<Draft> {
        let version = self.project.version();
        let config = &version.config;
        let file = config.file.display();
        let path = self.folder.join(format!("{name}.{}", self.ending));
        let mut patterns = config
            .keys
            .tools
            .iter()
            .map(|text| Pattern::new(config.folder(), text.get_ref()));
        if !patterns.any(|pattern| pattern.takes(&path)) {
            let message = format!(
                "No pattern of `tools` in {file} takes {}; add one.",
                path.display()
            );
            return Ok(Draft::refused(message, None));
        }
        let mut draft: Draft = match self.ending {
            #[cfg(all(feature = "lambda", target_os = "linux"))]
            "py" => {
                self.project
                    .lambdas()
                    .await?
                    .load_in(&config.path(&self.folder), name, code)
                    .await
            }
            #[cfg(feature = "lava")]
            "lava" => {
                crate::parts::lava::configured(config, &version.registry)?
                    .load(name, code)
                    .await
            }
            _ => Draft::refused("This program was built without that language.", None),
        };
        if config.assumes_tools() {
            draft = draft.with_warning(format!("Only the console loads this folder. For the other commands, put `tools = [\"tools/*\"]` in {file}."));
        }
        Ok(draft.and_then(|tool| config.prepare_file_tool(tool)))
    }
}

impl Language for ProjectLanguage {
    fn ending(&self) -> &str {
        self.ending
    }

    fn load<'a>(&'a self, name: &'a str, code: &'a str) -> BoxFuture<'a, Draft> {
        Box::pin(async move {
            self.draft(name, code)
                .await
                .unwrap_or_else(|error| Draft::refused(error, None))
        })
    }
}
