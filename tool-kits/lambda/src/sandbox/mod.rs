//! Starting a sandbox.

mod bubblewrap;
mod fork_server;
mod gvisor;
mod process;
mod seccomp;
mod usage;

use std::env::consts::ARCH;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tokio::process::Command;

use crate::Error;
use crate::environment::{Environment, find_program};
use crate::execution::{MOST_WAITING_REQUESTS, frames};
use crate::settings::{Sandbox, Settings};
use fork_server::ForkServer;
use process::Streams;
pub(crate) use process::{Process, Tracker};
pub(crate) use usage::{Excess, MOST_FILES, excess};

const NOBODY: u32 = 65_534;
const SCRATCH: &str = "/tmp";
const MOST_OPEN_FILES: u64 = 256;
const BOOT: &str = include_str!("../../python/_toolwright/boot.py");
/// For the locks of `multiprocessing`.
const SHARED_MEMORY: (&str, u64) = ("/dev/shm", 1 << 20);

macro_rules! modules {
    ($($name:literal)*) => { &[("_toolwright", ""), $((concat!("_toolwright.", $name), include_str!(concat!("../../python/_toolwright/", $name, ".py")))),*] };
}

/// Each after those that it imports.
pub(crate) const MODULES: &[(&str, &str)] = modules!("channel" "annotations" "models" "values" "arguments" "docstrings" "discovery" "helpers" "host" "worker" "server");
/// Each thread, and each of its arenas, would count against the limits. A run that is resumed must meet the members of a set in the same order.
const VARIABLES: [(&str, &str); 7] = [
    ("HOME", SCRATCH),
    ("MALLOC_ARENA_MAX", "1"),
    ("OMP_NUM_THREADS", "1"),
    ("OPENBLAS_NUM_THREADS", "1"),
    ("PYTHONHASHSEED", "0"),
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

/// All that is the same for every sandbox of one application.
pub(crate) struct Launcher {
    program: PathBuf,
    pub(crate) settings: Settings,
    pub(crate) environment: Environment,
    /// Shown read-only, each at its own path.
    mounts: Vec<PathBuf>,
    boot: Value,
    tracker: Tracker,
    fork_server: ForkServer,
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
        let boot = json!({"modules": MODULES, "rlimits": rlimits, "filters": filters, "most_waiting": MOST_WAITING_REQUESTS,
            "scratch_bytes": {SCRATCH: settings.disk, SHARED_MEMORY.0: SHARED_MEMORY.1}});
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
            fork_server: ForkServer::default(),
        })
    }

    /// A sandbox that has taken on its limits, and waits for code.
    pub(crate) async fn start(&self, preloads: bool) -> Result<Process, Error> {
        // gVisor has no namespaces to fork into, and AppArmor may forbid them inside bubblewrap.
        if self.settings.sandbox == Sandbox::Bubblewrap
            && let Ok(process) = self.fork_server.fork(self, preloads).await
        {
            return Ok(process);
        }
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
        let mut process = self.spawn().map_err(|cause| failure(cause.to_string()))?;
        // If it has died, it says why below.
        let _ = frames::write(&mut process.input, &self.boot(preloads, false), &[]).await;
        process.wait_until_ready().await.map_err(failure)?;
        Ok(process)
    }

    /// Waits until every sandbox is gone, and then the fork server.
    pub(crate) async fn close(&self) {
        self.tracker.all_gone().await;
        self.fork_server.stop().await;
    }

    fn boot(&self, preloads: bool, serves: bool) -> Value {
        let mut boot = self.boot.clone();
        boot["preloads"] = preloads.into();
        boot["serves"] = serves.into();
        boot
    }

    fn spawn(&self) -> io::Result<Process> {
        let mut command = self.command();
        let bundle = match self.settings.sandbox {
            Sandbox::Bubblewrap => {
                bubblewrap::prepare(command.arg("--die-with-parent"), self);
                None
            }
            Sandbox::Gvisor => Some(gvisor::prepare(&mut command, self)?),
        };
        let (streams, [input, output, printed]) = Streams::new()?;
        let child = command
            .stdin(input)
            .stdout(output)
            .stderr(printed)
            .spawn()?;
        Ok(Process::of_child(streams, child, bundle, &self.tracker))
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        // In a group of its own, it does not hear the terminal's Ctrl-C.
        command
            .env_clear()
            .current_dir("/")
            .process_group(0)
            .kill_on_drop(true);
        command
    }

    /// Its variables are ours alone, so it may read them.
    fn python(&self) -> [String; 8] {
        [
            &*self.environment.python.to_string_lossy(),
            "-s",
            "-P",
            "-B",
            "-X",
            "utf8",
            "-c",
            BOOT,
        ]
        .map(str::to_owned)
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
