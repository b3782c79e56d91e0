//! A project in the console.

use std::path::PathBuf;

use toolwright::{BoxFuture, Registry};
use toolwright_console::{Console, Draft, Editing, Language};

use crate::Project;
use crate::config::policy::fits;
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
        let project = self.clone();
        console = console.with_problems(move || {
            project
                .problems()
                .iter()
                .map(ToString::to_string)
                .chain(project.warnings())
                .collect()
        });
        #[cfg(feature = "lookup")]
        {
            let project = self.clone();
            console = console.with_upload_check(move |name, bytes| {
                upload_problem(project.registry(), name, bytes)
            });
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
        let project = self.clone();
        let mut editing = Editing::new(config.path(&folder))
            .with_removal_check(move |name, after| project.check_removal(name, after));
        for ending in ENDINGS {
            editing = editing.with_language(ProjectLanguage {
                ending,
                folder: folder.clone(),
                project: self.clone(),
            });
        }
        (!ENDINGS.is_empty()).then_some(editing)
    }

    /// A setting that names no tool stops the next start.
    fn check_removal(&self, name: &str, after: &Registry) -> std::result::Result<(), String> {
        let version = self.version();
        let keys = &version.config.keys;
        let others: Vec<_> = after
            .tools()
            .chain(after.prompts_and_resources())
            .map(|tool| tool.spec().name())
            .collect();
        let patterns = keys
            .policies
            .keys()
            .chain(&keys.lookup.always_declared)
            .chain(&keys.serve.task_only);
        let grants = keys
            .lambda
            .grants
            .iter()
            .flat_map(|(lambda, tools)| tools.iter().chain([lambda]));
        let orphan = patterns.chain(grants).find(|pattern| {
            fits(pattern.get_ref(), name)
                && !others.iter().any(|other| fits(pattern.get_ref(), other))
        });
        let unused_before = version.registry.unused_pins();
        let pin = after
            .unused_pins()
            .into_iter()
            .filter(|pin| !unused_before.contains(pin))
            .find_map(|pin| keys.defaults.pin.get(pin));
        match orphan
            .map(|pattern| pattern.span())
            .or(pin.map(|pin| pin.span()))
        {
            Some(place) => {
                let message = format!(
                    "this setting applies to `{name}` alone, and would be left naming nothing; remove or change it first"
                );
                Err(version.config.error(place, message).to_string())
            }
            None => Ok(()),
        }
    }
}

/// Why the lookup that would read an upload cannot.
#[cfg(feature = "lookup")]
async fn upload_problem(
    registry: Registry,
    name: String,
    bytes: std::sync::Arc<[u8]>,
) -> Option<String> {
    use toolwright_lookup::Documents;
    use toolwright_sql::{Database, TableFile};

    if registry.get("table_lookup").is_some() && TableFile::is_supported(&name) {
        let loaded = Database::for_files()
            .ok()?
            .load(TableFile::from_bytes(&name, bytes.to_vec()))
            .await;
        loaded.err().map(|cause| cause.to_string())
    } else if registry.get("document_lookup").is_some() && Documents::is_supported(&name) {
        Documents::problem_with(&name, bytes).await
    } else {
        None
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
