//! The sandbox that `scripts/test lambda` has chosen.

/// `bubblewrap` or `gvisor`.
pub fn sandbox_name() -> String {
    std::env::var("LAMBDA_SANDBOX").expect("run `scripts/test lambda`")
}

/// Whether it is gVisor.
pub fn is_gvisor() -> bool {
    sandbox_name() == "gvisor"
}
