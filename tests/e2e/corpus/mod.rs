//! The recorded cases in `fixtures`.
