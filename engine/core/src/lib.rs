//! Esker's dependency graph, planner and applier (internal).
