//! The examples in the manual run as tests. They are linked into one program, so no two tools share a name.

#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../README.md")]
    mod readme {}
    #[doc = include_str!("../../tool-runtime/README.md")]
    mod crate_readme {}
    #[doc = include_str!("../../docs/tutorial.md")]
    mod tutorial {}
    #[doc = include_str!("../../docs/comparison.md")]
    mod comparison {}
    #[doc = include_str!("../../docs/agents.md")]
    mod agents {}
    #[doc = include_str!("../../docs/arguments.md")]
    mod arguments {}
    #[doc = include_str!("../../docs/lookups.md")]
    mod lookups {}
    #[doc = include_str!("../../docs/sql.md")]
    mod sql {}
    #[doc = include_str!("../../docs/lava.md")]
    mod lava {}
    #[cfg(target_os = "linux")]
    #[doc = include_str!("../../docs/lambdas.md")]
    mod lambdas {}
    #[doc = include_str!("../../docs/metrics.md")]
    mod metrics {}
    #[doc = include_str!("../../docs/semantic-models.md")]
    mod semantic_models {}
    #[doc = include_str!("../../docs/mcp.md")]
    mod mcp {}
    #[doc = include_str!("../../docs/console.md")]
    mod console {}
    #[doc = include_str!("../../docs/dialects.md")]
    mod dialects {}
    #[doc = include_str!("../../docs/providers.md")]
    mod providers {}
    #[doc = include_str!("../../docs/policies.md")]
    mod policies {}
    #[doc = include_str!("../../docs/sessions.md")]
    mod sessions {}
    #[doc = include_str!("../../docs/store.md")]
    mod store {}
    #[doc = include_str!("../../docs/projects.md")]
    mod projects {}
    #[doc = include_str!("../../docs/tools.md")]
    mod tools {}
}
