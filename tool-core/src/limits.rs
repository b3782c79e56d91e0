/// How much a call may bring and give back.
///
/// | Limit | Default | Past it |
/// |---|---|---|
/// | [`argument_bytes`](Self::with_argument_bytes) | 4 MiB | the call is refused unread |
/// | [`depth`](Self::with_depth) | 128 levels | the call is refused |
/// | [`faults`](Self::with_faults) | 20 | further faults are counted, not listed |
/// | [`result_bytes`](Self::with_result_bytes) | 256 KiB | the text is cut, and says so |
/// | [`call_depth`](Self::with_call_depth) | 8 | a tool's call to another is denied |
/// | [`artifact_bytes`](Self::with_artifact_bytes) | 64 MiB | the artifact is not saved |
/// | [`cache_entries`](Self::with_cache_entries) | 10,000 | the least recently used entry goes |
/// | [`cache_bytes`](Self::with_cache_bytes) | 64 MiB | the least recently used entry goes |
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    argument_bytes: usize,
    depth: usize,
    faults: usize,
    result_bytes: usize,
    call_depth: usize,
    artifact_bytes: usize,
    cache_entries: usize,
    cache_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            argument_bytes: 4 << 20,
            depth: 128,
            faults: 20,
            result_bytes: 256 << 10,
            call_depth: 8,
            artifact_bytes: 64 << 20,
            cache_entries: 10_000,
            cache_bytes: 64 << 20,
        }
    }
}

impl Limits {
    /// Decoding recurses, and this much fits the 2 MiB stack of a tokio worker in a debug build.
    pub(crate) const DEEPEST: usize = 256;

    /// Sets the longest argument text, in bytes.
    #[must_use]
    pub fn with_argument_bytes(self, argument_bytes: usize) -> Self {
        Self {
            argument_bytes,
            ..self
        }
    }

    /// Sets how deeply arguments may nest, counting the outer object. It is held within 1 to 256.
    #[must_use]
    pub fn with_depth(self, depth: usize) -> Self {
        Self {
            depth: depth.clamp(1, Self::DEEPEST),
            ..self
        }
    }

    /// Sets how many faults one error lists. At least one always is.
    #[must_use]
    pub fn with_faults(self, faults: usize) -> Self {
        Self {
            faults: faults.max(1),
            ..self
        }
    }

    /// Sets how many bytes of a result, or of an error's message, the model reads.
    #[must_use]
    pub fn with_result_bytes(self, result_bytes: usize) -> Self {
        Self {
            result_bytes,
            ..self
        }
    }

    /// Sets how many calls from one tool to another may be stacked. It is held to 16 at most, since they share a thread's stack.
    #[must_use]
    pub fn with_call_depth(self, call_depth: usize) -> Self {
        Self {
            call_depth: call_depth.min(16),
            ..self
        }
    }

    /// Sets the largest artifact, in bytes.
    #[must_use]
    pub fn with_artifact_bytes(self, artifact_bytes: usize) -> Self {
        Self {
            artifact_bytes,
            ..self
        }
    }

    /// Sets how many results the cache holds. As many idempotency keys are remembered beside them.
    #[must_use]
    pub fn with_cache_entries(self, cache_entries: usize) -> Self {
        Self {
            cache_entries,
            ..self
        }
    }

    /// Sets how many bytes of results the cache holds, not counting the values that they provide.
    /// Results remembered for idempotency keys may take as many again.
    #[must_use]
    pub fn with_cache_bytes(self, cache_bytes: usize) -> Self {
        Self {
            cache_bytes,
            ..self
        }
    }

    /// The longest argument text, in bytes.
    pub fn argument_bytes(&self) -> usize {
        self.argument_bytes
    }

    /// How deeply arguments may nest.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// How many faults one error lists.
    pub fn faults(&self) -> usize {
        self.faults
    }

    /// How many bytes of a result the model reads.
    pub fn result_bytes(&self) -> usize {
        self.result_bytes
    }

    /// How many calls from one tool to another may be stacked.
    pub fn call_depth(&self) -> usize {
        self.call_depth
    }

    /// The largest artifact, in bytes.
    pub fn artifact_bytes(&self) -> usize {
        self.artifact_bytes
    }

    /// How many results the cache holds.
    pub fn cache_entries(&self) -> usize {
        self.cache_entries
    }

    /// How many bytes of results the cache holds.
    pub fn cache_bytes(&self) -> usize {
        self.cache_bytes
    }
}
