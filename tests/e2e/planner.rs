//! Planning: expansion, causes and errors.
