use std::process::ExitCode;

use serde_json::json;
use toolwright_project::Config;

use crate::arguments::Import;
use crate::failure::Result;
use crate::{CONFIG_FILE, screen};

pub(super) async fn run(options: Import, as_json: bool) -> Result {
    let config = Config::in_folder(".")?;
    let tables = config
        .import(&options.file, options.table.as_deref())
        .await?;
    if as_json {
        screen::print_json(&json!({"tables": tables}))?;
    } else {
        screen::print(format!("Imported as {}.", tables.join(", ")))?;
    }
    if config.has_table_file(&options.file) {
        screen::remark(format!(
            "Now take {} out of `tables` in {CONFIG_FILE}.",
            options.file.display()
        ));
    }
    Ok(ExitCode::SUCCESS)
}
