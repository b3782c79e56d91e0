/// Why the console cannot be served.
#[derive(Clone)]
pub struct Error(pub(crate) String);

toolwright_common::error_with_message!(Error.0);
