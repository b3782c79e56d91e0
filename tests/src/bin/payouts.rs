//! `payouts [start | resume]`: a scripted model's code makes 50 payouts, and then a call that needs approval.

#[cfg(target_os = "linux")]
#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    use std::fs;
    use std::io::Write;

    use serde_json::{Map, Value, json};
    use toolwright::{Decision, Policy, Registry, Tool};
    use toolwright_agent::{Agent, Script, Transcript};
    use toolwright_lambda::{Lambdas, Sandbox};

    let writer = |name: &'static str| {
        Tool::from_blocking_fn(
            name,
            "Write to the ledger.",
            move |given: Map<String, Value>, _| {
                let mut ledger = fs::File::options()
                    .create(true)
                    .append(true)
                    .open("ledger")?;
                ledger.write_all(format!("{name} {}\n", given["n"]).as_bytes())?;
                Ok(given["n"].clone())
            },
        )
    };
    let store = toolwright_store::Store::open("sqlite:store.db").await?;
    let tools = [
        writer("pay"),
        writer("close").with_policy(Policy::new().needs_approval()),
    ];
    let tools = store.attach(Registry::builder().tools(tools)).build()?;
    let sandbox = if test_support::sandbox::is_gvisor() {
        Sandbox::Gvisor
    } else {
        Sandbox::Bubblewrap
    };
    let lambdas = Lambdas::builder()
        .sandbox(sandbox)
        .spares(0)
        .grant("run_python", ["*"])
        .start()
        .await?;
    let tools = tools.with_tool(lambdas.run_python(&tools))?;

    if std::env::args().any(|step| step == "start") {
        let code = "calls = [tool.pay.submit(n=n) for n in range(50)]\ntool.close(n=sum(call.result() for call in calls))";
        let answer = Agent::new(Script::new().call("run_python", json!({"code": code})))
            .run("Pay everyone.", &tools)
            .await?;
        fs::write("talk.json", answer.transcript().to_json())?;
        println!("{}", answer.calls()[0].1.record_id().unwrap_or_default());
        // It is killed here.
        std::future::pending::<()>().await;
    }
    for approval in tools.approvals().pending().await? {
        tools
            .approvals()
            .decide(approval.id(), Decision::Approve)
            .await?;
    }
    let transcript = Transcript::from_json(&fs::read_to_string("talk.json")?)?;
    let answer = Agent::new(Script::new().say("Done."))
        .load(transcript, &tools)?
        .resume()
        .await?;
    let outcome = &answer.calls()[0].1;
    println!(
        "{} {}",
        outcome.record_id().unwrap_or_default(),
        outcome.text()
    );
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn main() {}
