//! Esker's plans as plain data, and their file formats (internal).
