use tokio::process::Command;

use super::{Launcher, NOBODY, SCRATCH, SHARED_MEMORY, VARIABLES};

/// There is no `/proc`: it would tell of the host, and let the code write to the first process, which has no filter.
pub(super) fn prepare(command: &mut Command, launcher: &Launcher) {
    let nobody = NOBODY.to_string();
    command.args([
        "--unshare-all",
        "--unshare-user",
        "--as-pid-1",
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
        &SHARED_MEMORY.1.to_string(),
        "--tmpfs",
        SHARED_MEMORY.0,
    ]);
    for device in ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"] {
        command.args(["--dev-bind", device, device]);
    }
    for path in &launcher.mounts {
        command.arg("--ro-bind").args([path, path]);
    }
    command
        .args(["--remount-ro", "/", "--"])
        .args(launcher.python());
}
