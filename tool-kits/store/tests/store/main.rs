//! The store, with the same tests on SQLite and on a real PostgreSQL server.
//!
//! `scripts/test postgres` starts the server, and runs the ignored tests against it.

mod child;
mod database;
mod failures;
mod frozen;
mod keeping;
mod keyed_load;
mod load;
mod sharing;

use database::Database;

macro_rules! on_both {
    ($($module:ident::$test:ident,)*) => {
        mod sqlite {
            $(#[tokio::test(flavor = "multi_thread")]
            async fn $test() {
                crate::child::run_if_child().await;
                crate::$module::$test(crate::Database::sqlite()).await;
            })*
        }

        mod postgres {
            $(#[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs the server that `scripts/test postgres` starts"]
            async fn $test() {
                crate::child::run_if_child().await;
                crate::$module::$test(crate::Database::postgres(stringify!($test))).await;
            })*
        }
    };
}

on_both! {
    keeping::a_record_comes_back_whole_and_is_there_before_its_tool_runs,
    keeping::history_is_filtered_paged_and_pruned,
    keeping::any_text_stays_text,
    keeping::artifacts_outlive_the_store_and_stay_their_callers,
    keeping::an_approval_is_used_once_among_several_stores,
    frozen::version_1_opens_whole_and_its_approval_still_holds,
    frozen::version_2_opens_whole_with_its_tenants_keys_and_rates,
    sharing::a_key_holds_in_another_registry,
    sharing::after_a_kill_only_an_idempotent_tool_runs_again,
    sharing::a_rate_is_shared_exactly,
    sharing::history_goes_by_tenant_and_tells_waiting_from_running,
    keyed_load::no_effect_happens_twice_in_10000_keyed_calls,
    failures::a_record_that_is_refused_holds_no_other_up,
    failures::large_uploads_cost_no_call_its_record,
    failures::a_newer_format_is_refused_untouched,
    failures::many_can_set_up_one_store_at_once,
    failures::no_tool_runs_while_the_store_refuses_and_nothing_is_lost_after,
    failures::a_slow_store_denies_calls_in_time,
    failures::a_buffered_store_holds_what_it_can_while_the_database_refuses,
    load::each_of_100000_calls_has_one_record,
    load::every_call_that_returned_is_there_after_a_kill,
}
