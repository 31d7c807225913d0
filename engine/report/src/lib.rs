//! Esker's plans and state as text (internal).
