use std::collections::{BTreeSet, HashMap};

/// What keeps the code from the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Sandbox {
    /// Namespaces and seccomp, through `bwrap`. The code talks to the host's own kernel.
    Bubblewrap,
    /// A kernel of its own, through `runsc`. It is stronger and slower, and lets the code start no process or thread.
    Gvisor,
}

#[derive(Debug)]
pub(crate) struct Settings {
    pub(crate) sandbox: Sandbox,
    pub(crate) gvisor_platform: Option<String>,
    pub(crate) memory: u64,
    pub(crate) disk: u64,
    pub(crate) output: usize,
    pub(crate) processes: u32,
    pub(crate) spares: usize,
    pub(crate) concurrency: usize,
    pub(crate) grants: HashMap<String, BTreeSet<String>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            sandbox: Sandbox::Bubblewrap,
            gvisor_platform: None,
            memory: 1 << 30,
            disk: 256 << 20,
            output: 8 << 20,
            processes: 16,
            spares: 2,
            concurrency: 8,
            grants: HashMap::new(),
        }
    }
}
