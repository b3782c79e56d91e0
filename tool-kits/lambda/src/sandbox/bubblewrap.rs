use tokio::process::Command;

use super::{Launcher, NOBODY, SCRATCH, VARIABLES};

/// For the locks of `multiprocessing`.
const SHARED_MEMORY_BYTES: u32 = 1 << 20;

/// There is no `/proc`: it would tell of the host, and let the code write to the first process, which has no filter.
pub(super) fn prepare(command: &mut Command, launcher: &Launcher, python: &[String]) {
    let nobody = NOBODY.to_string();
    command.args([
        "--unshare-all",
        "--unshare-user",
        "--as-pid-1",
        "--die-with-parent",
        "--new-session",
        "--cap-drop",
        "ALL",
    ]);
    command.args(["--uid", &nobody, "--gid", &nobody, "--hostname", "sandbox"]);
    for (name, value) in VARIABLES {
        command.args(["--setenv", name, value]);
    }
    command.args([
        "--size",
        &launcher.settings.disk.to_string(),
        "--tmpfs",
        SCRATCH,
        "--chdir",
        SCRATCH,
    ]);
    command.args([
        "--size",
        &SHARED_MEMORY_BYTES.to_string(),
        "--tmpfs",
        "/dev/shm",
    ]);
    for device in ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"] {
        command.args(["--dev-bind", device, device]);
    }
    for path in &launcher.mounts {
        command.arg("--ro-bind").args([path, path]);
    }
    command.args(["--remount-ro", "/", "--"]).args(python);
}
