//! The program that the console's browser tests start. With `CROWDED` set it has 1,000 more tools and 100,000 records.

use test_support::showroom;
use toolwright_store::Store;

#[tokio::main]
async fn main() -> Result<std::process::ExitCode, Box<dyn std::error::Error>> {
    let mut builder = showroom::builder();
    if let Ok(location) = std::env::var("CROWDED") {
        builder = builder.tools(showroom::crowd(1000));
        let store = Store::open(&location).await?.buffered();
        let tools = store
            .attach(showroom::builder().tools(showroom::crowd(1000)))
            .build()?;
        for number in 0..100_000 {
            let _ = match number % 10 {
                0 => {
                    tools
                        .call("add", format!(r#"{{"a": "item {number}"}}"#))
                        .await
                }
                1 => tools.call("add", format!(r#"{{"a": "{number}"}}"#)).await,
                _ => {
                    tools
                        .call(
                            &format!("job_{:04}", number / 10 % 1000),
                            format!(r#"{{"value": {number}}}"#),
                        )
                        .await
                }
            };
            if number % 10_000 == 9_999 {
                store.flush().await?;
            }
        }
    }
    Ok(toolwright_cli::run(builder.build()?).await)
}
