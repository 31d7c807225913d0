//! Commands, flags and exit codes.
