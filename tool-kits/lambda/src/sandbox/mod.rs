//! Starting a sandbox.

mod bubblewrap;
mod gvisor;
mod process;
mod seccomp;
mod usage;

use std::env::consts::ARCH;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};
use tokio::process::Command;

use crate::Error;
use crate::environment::{Environment, find_program};
use crate::execution::MOST_WAITING_REQUESTS;
use crate::settings::{Sandbox, Settings};
pub(crate) use process::{Process, Tracker};
pub(crate) use usage::{Excess, MOST_FILES, excess};

const NOBODY: u32 = 65_534;
const SCRATCH: &str = "/tmp";
const MOST_OPEN_FILES: u64 = 256;
const BOOT: &str = include_str!("../../python/_toolwright/boot.py");
/// Each after those that it imports.
pub(crate) const MODULES: [(&str, &str); 7] = [
    ("_toolwright", ""),
    (
        "_toolwright.channel",
        include_str!("../../python/_toolwright/channel.py"),
    ),
    (
        "_toolwright.values",
        include_str!("../../python/_toolwright/values.py"),
    ),
    (
        "_toolwright.docstrings",
        include_str!("../../python/_toolwright/docstrings.py"),
    ),
    (
        "_toolwright.discovery",
        include_str!("../../python/_toolwright/discovery.py"),
    ),
    (
        "_toolwright.host",
        include_str!("../../python/_toolwright/host.py"),
    ),
    (
        "_toolwright.worker",
        include_str!("../../python/_toolwright/worker.py"),
    ),
];
/// Each thread, and each of its arenas, would count against the limits.
const VARIABLES: [(&str, &str); 6] = [
    ("HOME", SCRATCH),
    ("MALLOC_ARENA_MAX", "1"),
    ("OMP_NUM_THREADS", "1"),
    ("OPENBLAS_NUM_THREADS", "1"),
    ("TZ", "UTC"),
    ("USER", "nobody"),
];

impl Sandbox {
    pub(crate) fn program(self) -> Result<PathBuf, Error> {
        let (program, package) = if self == Self::Gvisor {
            ("runsc", "runsc")
        } else {
            ("bwrap", "bubblewrap")
        };
        find_program(program).ok_or_else(|| {
            Error::setup(format!("Python tools run only in their sandbox, and `{program}` is missing; install it, as with `apt-get install {package}`"))
        })
    }
}

/// All that is the same for every sandbox of one host.
pub(crate) struct Launcher {
    program: PathBuf,
    pub(crate) settings: Settings,
    pub(crate) environment: Environment,
    /// Shown read-only, each at its own path.
    mounts: Vec<PathBuf>,
    boot: Value,
    pub(crate) tracker: Tracker,
}

impl Launcher {
    pub(crate) fn new(
        program: PathBuf,
        settings: Settings,
        environment: Environment,
    ) -> Result<Self, Error> {
        let counts_processes = settings.sandbox == Sandbox::Bubblewrap;
        let mut rlimits = json!({
            "RLIMIT_AS": settings.memory, "RLIMIT_FSIZE": settings.disk, "RLIMIT_NOFILE": MOST_OPEN_FILES, "RLIMIT_CORE": 0,
        });
        if counts_processes {
            // The first process and the worker count too.
            rlimits["RLIMIT_NPROC"] = (u64::from(settings.processes) + 2).into();
        }
        let filters = seccomp::filters(counts_processes).map_err(Error::setup)?;
        let boot = json!({"modules": MODULES, "rlimits": rlimits, "filters": filters, "most_waiting": MOST_WAITING_REQUESTS});
        let is_in_environment = |path: &PathBuf| {
            environment
                .folders
                .iter()
                .any(|folder| path.starts_with(folder))
        };
        let mounts = environment
            .folders
            .iter()
            .cloned()
            .chain(system_libraries().filter(|path| !is_in_environment(path)))
            .collect();
        Ok(Self {
            program,
            settings,
            environment,
            mounts,
            boot,
            tracker: Tracker::default(),
        })
    }

    /// A sandbox that has taken on its limits, and waits for code.
    pub(crate) async fn start(&self, preloads: bool) -> Result<Process, Error> {
        let failure = |cause: String| {
            let advice = match rustix::process::geteuid().is_root() {
                true => {
                    " It runs as `nobody`, who must be able to read the Python environment and to make a user namespace."
                }
                false => {
                    " It needs to make a user namespace, which a container or AppArmor may forbid."
                }
            };
            Error::setup(format!(
                "The sandbox did not start: {}.{advice}",
                cause.trim().trim_end_matches('.')
            ))
        };
        let python = [
            &*self.environment.python.to_string_lossy(),
            "-I",
            "-B",
            "-X",
            "utf8",
            "-c",
            BOOT,
        ]
        .map(str::to_owned);
        let mut command = Command::new(&self.program);
        let bundle = match self.settings.sandbox {
            Sandbox::Bubblewrap => {
                bubblewrap::prepare(&mut command, self, &python);
                None
            }
            Sandbox::Gvisor => Some(
                gvisor::prepare(&mut command, self, &python)
                    .map_err(|cause| failure(cause.to_string()))?,
            ),
        };
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        // In a group of its own, it does not hear the terminal's Ctrl-C.
        command
            .env_clear()
            .current_dir("/")
            .process_group(0)
            .kill_on_drop(true);
        let child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        let mut process = Process::new(
            child.map_err(|cause| failure(cause.to_string()))?,
            bundle,
            &self.tracker,
        );
        let mut boot = self.boot.clone();
        boot["preloads"] = preloads.into();
        process.greet(&boot).await.map_err(failure)?;
        Ok(process)
    }
}

/// The dynamic loader and the shared libraries. Where those have a folder of their own, the rest of `/usr/lib` stays hidden.
fn system_libraries() -> impl Iterator<Item = PathBuf> {
    let own = format!("lib/{ARCH}-linux-gnu");
    let libraries = if Path::new("/usr").join(&own).is_dir() {
        own
    } else {
        "lib".to_owned()
    };
    let names = [
        libraries,
        "lib64".to_owned(),
        format!("lib/ld-linux-{ARCH}.so.1"),
    ];
    names
        .into_iter()
        .flat_map(|name| ["/", "/usr"].map(|root| Path::new(root).join(&name)))
        .filter(|path| path.exists())
}
