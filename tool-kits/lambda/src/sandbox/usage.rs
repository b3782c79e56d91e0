//! What a sandbox uses, seen from the host. The kernel limits each process and the bytes of files, but not these.

use std::fs;

use super::{SCRATCH, Sandbox};
use crate::settings::Settings;

pub(crate) const MOST_FILES: u64 = 100_000;
/// What gVisor's own kernel may take.
const GVISOR_BYTES: u64 = 256 << 20;

pub(crate) enum Excess {
    Memory,
    Files,
}

/// A process and all that descend from it, the eldest first.
pub(super) fn family(eldest: u32) -> Vec<u32> {
    let mut members = vec![eldest];
    let mut next = 0;
    while let Some(member) = members.get(next) {
        let threads = fs::read_dir(format!("/proc/{member}/task"))
            .into_iter()
            .flatten()
            .flatten();
        let lists: Vec<_> = threads
            .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
            .collect();
        members.extend(
            lists
                .iter()
                .flat_map(|list| list.split_whitespace())
                .filter_map(|id| id.parse::<u32>().ok()),
        );
        next += 1;
    }
    members
}

pub(crate) fn excess(sandbox: u32, settings: &Settings) -> Option<Excess> {
    let members = family(sandbox);
    let bytes = |member: &u32| {
        let usage = fs::read_to_string(format!("/proc/{member}/smaps_rollup")).ok()?;
        usage
            .lines()
            .find_map(|line| {
                line.strip_prefix("Pss:")?
                    .trim_end_matches("kB")
                    .trim()
                    .parse::<u64>()
                    .ok()
            })
            .map(|kibibytes| kibibytes << 10)
    };
    let files = |folder: &str| {
        let usage = rustix::fs::statvfs(format!("/proc/{}/root{folder}", members.get(1)?)).ok()?;
        Some(usage.f_files.saturating_sub(usage.f_ffree))
    };
    let (own, files) = match settings.sandbox {
        Sandbox::Bubblewrap => (0, [SCRATCH, "/dev/shm"].into_iter().filter_map(files).sum()),
        // Its files are in its own memory.
        Sandbox::Gvisor => (GVISOR_BYTES.saturating_add(settings.disk), 0),
    };
    if members.iter().filter_map(bytes).sum::<u64>() > settings.memory.saturating_add(own) {
        return Some(Excess::Memory);
    }
    (files > MOST_FILES).then_some(Excess::Files)
}
