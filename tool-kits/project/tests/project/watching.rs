//! Changes are noticed without being asked for.

use std::time::Duration;

use crate::{EVERY_KIND, Folder, ORDERS, call, files_about, lava, revenue};

pub(crate) async fn eventually(holds: impl AsyncFn() -> bool) {
    let waiting = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), waiting)
        .await
        .expect("the change is noticed");
}

#[tokio::test]
async fn each_kind_of_file_is_watched() {
    let folder = Folder::with_every_kind("");
    let project = folder.builder().open().await.unwrap();
    folder.write("data/orders.csv", &format!("{ORDERS}3,2024-05-01,1000\n"));
    eventually(async || revenue(&project).await == 1060).await;
    folder.remove("handbook/tins.md");
    eventually(async || files_about(&project, "dented").await.is_empty()).await;
    folder.configure(&format!("{EVERY_KIND}policies.greet.disabled = true"));
    eventually(async || call(&project, "greet").await == "unknown_tool").await;
}

#[tokio::test]
async fn a_follower_hears_of_a_new_folder_after_the_handle_is_dropped() {
    let folder = Folder::new("store = false\ntools = ['not/yet/*']");
    let server = folder.builder().open().await.unwrap().mcp_server().unwrap();
    folder.write("not/yet/greet.lava", &lava("Hello"));
    eventually(async || server.registry().get("greet").is_some()).await;
}

/// Kubernetes updates a mounted ConfigMap so.
#[cfg(unix)]
#[tokio::test]
async fn a_link_that_is_pointed_elsewhere_is_followed() {
    use std::os::unix::fs::symlink;
    let folder = Folder::new("");
    folder.remove("toolwright.toml");
    folder.write("..1/toolwright.toml", "store = false");
    folder.write(
        "..2/toolwright.toml",
        "store = false\npolicies.count.disabled = true",
    );
    symlink("..1", folder.path("..data")).unwrap();
    symlink("..data/toolwright.toml", folder.path("toolwright.toml")).unwrap();
    let project = folder.builder().open().await.unwrap();
    symlink("..2", folder.path("..next")).unwrap();
    std::fs::rename(folder.path("..next"), folder.path("..data")).unwrap();
    eventually(async || call(&project, "count").await == "unknown_tool").await;
}
