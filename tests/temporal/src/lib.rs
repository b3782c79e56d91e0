//! The examples of the manual's page on tasks run as tests.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/guides/tasks.md")]
mod tasks {}
