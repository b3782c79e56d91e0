//! What a tool's statement may do. SQLite asks about everything that it would.

use rusqlite::hooks::{AuthAction, AuthContext};

use super::{FILES, UPLOADS};
use crate::{Error, ErrorKind};

/// These only describe the database. FTS5 and R*Tree run the last two as they open a table.
const READING_PRAGMAS: [&str; 8] = [
    "foreign_key_list",
    "index_info",
    "index_list",
    "table_info",
    "table_list",
    "table_xinfo",
    "data_version",
    "page_size",
];
/// R*Tree prepares writes to these as it opens a table. A statement that would itself write is refused before it runs.
const RTREE_SUFFIXES: [&str; 3] = ["_node", "_parent", "_rowid"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Writable {
    Everything,
    /// Not the tables from files.
    OwnTables,
    Nothing,
}

pub(super) fn check_read(context: &AuthContext<'_>) -> Result<(), Error> {
    refuse_store(context)?;
    match context.action {
        AuthAction::Select
        | AuthAction::Read { .. }
        | AuthAction::Function { .. }
        | AuthAction::Recursive => Ok(()),
        AuthAction::Pragma {
            pragma_name,
            pragma_value,
        } if is_reading_pragma(pragma_name, pragma_value) => Ok(()),
        AuthAction::Insert { table_name }
        | AuthAction::Update { table_name, .. }
        | AuthAction::Delete { table_name }
            if RTREE_SUFFIXES
                .iter()
                .any(|suffix| table_name.ends_with(suffix)) =>
        {
            Ok(())
        }
        _ => Err(Error::read_only()),
    }
}

pub(super) fn check_write(context: &AuthContext<'_>, writable: Writable) -> Result<(), Error> {
    refuse_store(context)?;
    let schema = match context.action {
        AuthAction::Select
        | AuthAction::Read { .. }
        | AuthAction::Function { .. }
        | AuthAction::Recursive => return Ok(()),
        AuthAction::Pragma {
            pragma_name,
            pragma_value,
        } if is_reading_pragma(pragma_name, pragma_value) => return Ok(()),
        AuthAction::AlterTable { database_name, .. } => Some(database_name),
        _ => context.database_name,
    };
    match (writable, schema) {
        (Writable::Everything, _) => Ok(()),
        (_, Some(FILES | UPLOADS)) => Err(Error::file_table_is_read_only()),
        (Writable::OwnTables, _) => Ok(()),
        (Writable::Nothing, _) => Err(no_database()),
    }
}

pub(super) fn no_database() -> Error {
    Error::new(
        ErrorKind::ReadOnly,
        "there is no database to write to; set `database`, as in `database = \"sqlite:app.db\"`",
    )
}

fn is_reading_pragma(name: &str, value: Option<&str>) -> bool {
    let name = name.to_lowercase();
    READING_PRAGMAS.contains(&name.as_str()) && (name != "page_size" || value.is_none())
}

/// `sqlite_stat4` holds samples of every index.
fn refuse_store(context: &AuthContext<'_>) -> Result<(), Error> {
    let is_ours = |table: &str| {
        table
            .get(..11)
            .is_some_and(|start| start.eq_ignore_ascii_case("toolwright_"))
    };
    let table = match context.action {
        AuthAction::Read {
            table_name,
            column_name: "sample",
        } if table_name == "sqlite_stat4" => table_name,
        AuthAction::Read { table_name, .. }
        | AuthAction::Insert { table_name }
        | AuthAction::Update { table_name, .. }
        | AuthAction::Delete { table_name }
        | AuthAction::DropTable { table_name }
        | AuthAction::AlterTable { table_name, .. }
        | AuthAction::CreateIndex { table_name, .. }
        | AuthAction::CreateTrigger { table_name, .. }
        | AuthAction::CreateTempTrigger { table_name, .. }
            if is_ours(table_name) =>
        {
            table_name
        }
        _ => return Ok(()),
    };
    Err(Error::new(
        ErrorKind::Statement,
        format!("`{table}` is Toolwright's own, and no tool can use it"),
    ))
}
