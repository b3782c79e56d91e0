//! The lambda kit. `scripts/test lambda` runs it under each sandbox, which `LAMBDA_SANDBOX` names.

#![cfg(target_os = "linux")]

mod annotations;
mod approvals;
mod discovery;
mod forks;
mod guards;
mod headers;
mod inside;
mod leaks;
mod managing;
mod results;
mod run_python;

use serde_json::Value;
use test_support::sandbox::is_gvisor;
use toolwright::{Outcome, Tool};
use toolwright_lambda::{Lambda, Lambdas, LambdasBuilder, Sandbox};

fn builder() -> LambdasBuilder {
    Lambdas::builder()
        .sandbox(if is_gvisor() {
            Sandbox::Gvisor
        } else {
            Sandbox::Bubblewrap
        })
        .spares(0)
}

async fn lambdas() -> Lambdas {
    builder().start().await.unwrap()
}

async fn tool(lambdas: &Lambdas, name: &str, code: &str) -> Tool {
    lambdas
        .tool(&Lambda::new(name, code).unwrap())
        .await
        .unwrap()
}

/// A tool that runs whatever statements it is given, and returns their `result`.
async fn interpreter(lambdas: &Lambdas, name: &str) -> Tool {
    let code = "import os, sys, time\ndef process(code: str):\n    scope = dict(globals())\n    exec(code, scope)\n    return scope.get('result')";
    tool(lambdas, name, code).await
}

async fn run(lambdas: &Lambdas, code: &str) -> Outcome {
    test_support::call(
        interpreter(lambdas, "run").await,
        &arguments(code).to_string(),
    )
    .await
}

fn arguments(code: &str) -> Value {
    serde_json::json!({"code": code})
}
