//! A task beside the bare SDK's one workflow with one activity: `benches/run temporal`.

#![allow(
    unreachable_pub,
    missing_docs,
    reason = "the SDK's macros make public items"
)]

use std::error::Error;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use temporalio_client::{Client, ClientOptions, Connection, WorkflowStartOptions};
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::{
    ActivityOptions, Runtime, Worker, WorkerOptions, WorkflowContext, WorkflowResult,
};
use toolwright::{Registry, tool};
use toolwright_temporal::Temporal;

const CALLS: usize = 201;
const AT_ONCE: usize = 32;
/// The server paces a busy queue in steps of 50 ms, which would hide any difference.
const PAUSE: Duration = Duration::from_millis(150);

/// Greet someone.
#[tool(task)]
async fn greet(name: &str) -> String {
    format!("Hello, {name}")
}

#[workflow]
#[derive(Default)]
pub struct Greeting;

#[workflow_methods]
impl Greeting {
    #[run]
    pub async fn run(ctx: &mut WorkflowContext<Self>, name: String) -> WorkflowResult<String> {
        let options = ActivityOptions::start_to_close_timeout(Duration::from_secs(30));
        Ok(ctx.execute_activity(Greeter::greet, name, options).await?)
    }
}

pub struct Greeter;

#[activities]
impl Greeter {
    #[activity]
    pub async fn greet(_: ActivityContext, name: String) -> Result<String, ActivityError> {
        Ok(format!("Hello, {name}"))
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let address = std::env::var("TEMPORAL_ADDRESS").map_err(|_| "run `benches/run temporal`")?;
    let temporal = Temporal::new(address);
    let tools = Registry::builder()
        .discover()
        .executor(temporal.clone())
        .build()?;
    let worker = temporal.worker(Registry::discover()?).serve();

    let (connection, options) = ClientOptions::load_from_config(Default::default())?;
    let client = Client::new(Connection::connect(connection).await?, options)?;
    let options = WorkerOptions::new("bare")
        .register_workflow::<Greeting>()?
        .register_activities(Greeter);
    let runtime = Runtime::from_current_tokio(Default::default())?;
    let mut bare_worker = Worker::new(&runtime, client.clone(), options.build())?;

    let ours = async || {
        assert_eq!(
            tools.call("greet", r#"{"name": "you"}"#).await.text(),
            "Hello, you"
        )
    };
    let bare = async || {
        let options = WorkflowStartOptions::new("bare", fastrand::u128(..).to_string()).build();
        let started = client
            .start_workflow(Greeting::run, "you".to_owned(), options)
            .await
            .unwrap();
        assert_eq!(
            started.get_result(Default::default()).await.unwrap(),
            "Hello, you"
        );
    };
    tokio::select! {
        ended = worker => ended?,
        ended = bare_worker.run() => ended?,
        () = compare(ours, bare) => {}
    }
    // The runtime would wait for the workers' long polls.
    std::process::exit(0)
}

async fn compare(ours: impl AsyncFn(), bare: impl AsyncFn()) {
    let mut times = (Vec::new(), Vec::new());
    for _ in 0..CALLS {
        times.0.push(time_alone(&ours).await);
        times.1.push(time_alone(&bare).await);
    }
    println!("| | Toolwright | Bare SDK | Ratio |\n|---|--:|--:|--:|");
    print_row("One call at a time", times);

    let mut times = (Vec::new(), Vec::new());
    for _ in 0..5 {
        times.0.push(time_together(&ours).await);
        times.1.push(time_together(&bare).await);
    }
    print_row(&format!("{AT_ONCE} at a time, for each call"), times);
}

async fn time_alone(call: &impl AsyncFn()) -> Duration {
    tokio::time::sleep(PAUSE).await;
    let start = Instant::now();
    call().await;
    start.elapsed()
}

async fn time_together(call: &impl AsyncFn()) -> Duration {
    tokio::time::sleep(Duration::from_secs(1)).await;
    let start = Instant::now();
    futures_util::stream::iter(0..CALLS)
        .for_each_concurrent(AT_ONCE, |_| call())
        .await;
    start.elapsed() / CALLS as u32
}

fn print_row(name: &str, times: (Vec<Duration>, Vec<Duration>)) {
    let [ours, bare] = <[_; 2]>::from(times).map(|mut times| {
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1000.0
    });
    println!(
        "| {name} | {ours:.1} ms | {bare:.1} ms | {:.2}× |",
        ours / bare
    );
}
