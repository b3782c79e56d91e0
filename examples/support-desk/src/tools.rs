//! Every kind of tool, in one registry.

use std::error::Error;

use toolwright::{Registry, Tool};
use toolwright_lava::Lava;
use toolwright_lookup::{Documents, Tables};
use toolwright_semantic::{Layer, Metrics};
use toolwright_sql::Database;
use toolwright_store::Store;

use crate::tickets::Tickets;

pub(crate) async fn registry(store: &Store) -> Result<Registry, Box<dyn Error>> {
    let database = Database::temporary()?;
    database.load("data/orders.csv").await?;

    let get_order = Lava::new()
        .with_database(database.clone())
        .read("tools/get_order.lava")
        .await?;
    let refund_due = python_tool()
        .await
        .inspect_err(|cause| eprintln!("The Python tool is left out: {cause}"))
        .ok();
    let builder = Registry::builder()
        .toolset(Tickets::default())
        .tool(get_order)
        .tools(refund_due);

    let builder = Tables::new(database.clone()).attach(builder);
    let builder = Documents::load(["handbook"]).await?.attach(builder);
    let builder = Metrics::new(Layer::load(["models/desk.yml"])?, database).attach(builder);
    Ok(store.attach(builder).build()?)
}

/// The first run installs Python and its packages for the sandbox.
#[cfg(target_os = "linux")]
async fn python_tool() -> Result<Tool, toolwright_lambda::Error> {
    use toolwright_lambda::{Lambda, Lambdas};

    let tell =
        |progress: toolwright::Progress| eprintln!("{}", progress.message().unwrap_or_default());
    Lambdas::builder()
        .progress(tell)
        .start()
        .await?
        .tool(&Lambda::read("tools/refund_due.py")?)
        .await
}

#[cfg(not(target_os = "linux"))]
async fn python_tool() -> Result<Tool, &'static str> {
    Err("its sandbox needs Linux")
}
