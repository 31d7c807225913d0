//! The state: locks, import and export.
