//! The backends `cloud` and `remote`. Internal.
