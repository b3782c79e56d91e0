//! A call that uses pandas: to a spare sandbox, to one that has to start, and one after another with no pause.

use std::time::{Duration, Instant};

use data::median;
use harness::Table;
use harness::table::{count, duration};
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

async fn keep_calling(tools: &Registry, start: Instant) -> u32 {
    let mut calls = 0;
    while start.elapsed() < SUSTAINED_TIME {
        call(tools).await;
        calls += 1;
    }
    calls
}

#[tokio::main]
async fn main() {
    let mut table = Table::new(["Sandbox", "Warm", "Cold", "Faster by", "Calls a second"]);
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
        let calls = tokio::join!(keep_calling(&warm, begun), keep_calling(&warm, begun));
        let rate = f64::from(calls.0 + calls.1) / begun.elapsed().as_secs_f64();
        let warm = median(warm_times);
        let cold = median(cold_times);
        table.row(
            name,
            [
                duration(warm),
                duration(cold),
                count(cold / warm) + "×",
                format!("{rate:.1}"),
            ],
        );
        tokio::join!(with_spares.close(), without.close());
    }
    println!("{table}");
}
