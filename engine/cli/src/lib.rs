//! Esker's command line, as a library.
