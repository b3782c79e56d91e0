/// Why a server could not be started or reached. It names the cause and the mend, and holds no secret.
#[derive(Clone)]
pub struct Error(pub(crate) String);

toolwright_common::error_with_message!(Error.0);
