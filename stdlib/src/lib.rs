//! Esker's function library (internal).
