//! OpenTofu's encryption of state and plans. Internal.
