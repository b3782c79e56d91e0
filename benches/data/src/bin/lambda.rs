//! A call that uses pandas: to a spare sandbox, to one without the packages loaded, and one after another with no pause.

use std::time::{Duration, Instant};

use data::median;
use harness::Table;
use harness::table::duration;
use toolwright::Registry;
use toolwright_lambda::{Lambda, Lambdas, Sandbox};

const CODE: &str = "
import pandas

def process(amounts: list[float]) -> dict:
    frame = pandas.DataFrame({'amount': amounts, 'kind': [n % 3 for n in range(len(amounts))]})
    return {'sums': frame.groupby('kind')['amount'].sum(), 'largest': frame.nlargest(2, 'amount')}
";
const ROUNDS: usize = 15;
const SUSTAINED_TIME: Duration = Duration::from_secs(15);

async fn start(sandbox: Sandbox, spares: usize) -> (Lambdas, Registry) {
    let lambdas = Lambdas::builder()
        .sandbox(sandbox)
        .spares(spares)
        .start()
        .await
        .unwrap();
    let tool = lambdas
        .tool(&Lambda::new("sums", CODE).unwrap())
        .await
        .unwrap();
    (lambdas, Registry::builder().tool(tool).build().unwrap())
}

async fn call(tools: &Registry) -> f64 {
    let start = Instant::now();
    let outcome = tools
        .call("sums", r#"{"amounts": [1, 2, 3, 4, 5, 6]}"#)
        .await;
    assert!(
        outcome.text().starts_with(r#"{"sums":{"0":5.0,"#),
        "{}",
        outcome.text()
    );
    start.elapsed().as_nanos() as f64
}

async fn keep_calling(tools: &Registry, start: Instant) -> Vec<f64> {
    let mut times = Vec::new();
    while start.elapsed() < SUSTAINED_TIME {
        times.push(call(tools).await);
    }
    times
}

#[tokio::main]
async fn main() {
    let mut table = Table::new([
        "Sandbox",
        "Warm",
        "Cold",
        "Steady: calls a second",
        "Median",
        "99th percentile",
    ]);
    for (name, sandbox) in [
        ("bubblewrap", Sandbox::Bubblewrap),
        ("gVisor", Sandbox::Gvisor),
    ] {
        let (with_spares, warm) = start(sandbox, 2).await;
        let (without, cold) = start(sandbox, 0).await;
        let mut warm_times = Vec::new();
        let mut cold_times = Vec::new();
        for _ in 0..ROUNDS {
            with_spares.warm().await;
            warm_times.push(call(&warm).await);
            with_spares.warm().await;
            cold_times.push(call(&cold).await);
        }
        let begun = Instant::now();
        let times = tokio::join!(keep_calling(&warm, begun), keep_calling(&warm, begun));
        let mut times = [times.0, times.1].concat();
        let rate = times.len() as f64 / begun.elapsed().as_secs_f64();
        times.sort_by(f64::total_cmp);
        let slow = times[times.len() * 99 / 100];
        table.row(
            name,
            [
                duration(median(warm_times)),
                duration(median(cold_times)),
                format!("{rate:.1}"),
                duration(median(times)),
                duration(slow),
            ],
        );
        tokio::join!(with_spares.close(), without.close());
    }
    println!("{table}");
}
