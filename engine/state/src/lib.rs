//! Esker's state store (internal).
