//! Each mistake, with the compiler's exact words. `TRYBUILD=overwrite` writes them anew.

#[test]
fn mistakes_give_short_errors_that_name_the_fix() {
    trybuild::TestCases::new().compile_fail("diagnostics/*.rs");
}
