//! Esker's terraform, null, random, local and time providers (internal).
