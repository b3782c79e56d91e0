//! The console's API, mounted in an axum app. The page is tested in a browser, in `tool-kits/console/page/tests`.

mod access;
mod calls;
mod editing;
mod history;
mod limits;
mod support;
