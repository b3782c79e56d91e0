use std::os::unix::fs::chown;
use std::{fs, io};

use serde_json::json;
use tempfile::TempDir;
use tokio::process::Command;

use super::{Launcher, NOBODY, SCRATCH, VARIABLES};

/// Gives the folder that `runsc` needs while it runs: an empty root, its description and its state.
pub(super) fn prepare(command: &mut Command, launcher: &Launcher) -> io::Result<TempDir> {
    let bundle = TempDir::with_prefix("toolwright-sandbox-")?;
    let tmpfs = |path, options: &[&str]| json!({"destination": path, "type": "tmpfs", "source": "tmpfs", "options": options});
    let scratch = tmpfs(
        SCRATCH,
        &["mode=1777", &format!("size={}", launcher.settings.disk)],
    );
    // gVisor mounts these by itself, with no limit on their size.
    let closed = ["/dev/shm"].map(|path| tmpfs(path, &["ro"]));
    let shown = launcher
        .mounts
        .iter()
        .map(|path| json!({"destination": path, "type": "bind", "source": path, "options": ["rbind", "ro"]}));
    let mounts: Vec<_> = [scratch].into_iter().chain(closed).chain(shown).collect();
    let description = json!({
        "ociVersion": "1.0.2",
        "hostname": "sandbox",
        "root": {"path": "root", "readonly": true},
        "process": {
            "args": launcher.python(), "cwd": SCRATCH, "user": {"uid": NOBODY, "gid": NOBODY}, "noNewPrivileges": true, "capabilities": {},
            "env": VARIABLES.map(|(name, value)| format!("{name}={value}")),
        },
        "mounts": mounts,
    });
    let [root, config] = ["root", "config.json"].map(|name| bundle.path().join(name));
    fs::create_dir(&root)?;
    fs::write(&config, description.to_string())?;
    if rustix::process::geteuid().is_root() {
        [bundle.path(), &root, &config]
            .iter()
            .try_for_each(|path| chown(path, Some(NOBODY), Some(NOBODY)))?;
    }
    command.args(
        launcher
            .settings
            .gvisor_platform
            .iter()
            .map(|platform| format!("--platform={platform}")),
    );
    command
        .args(["--rootless", "--network=none", "--ignore-cgroups", "--root"])
        .arg(bundle.path().join("state"));
    command
        .args(["run", "--bundle"])
        .arg(bundle.path())
        .arg(bundle.path().file_name().unwrap_or_default());
    Ok(bundle)
}
