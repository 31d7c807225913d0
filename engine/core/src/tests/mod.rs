//! The planner's rules, tested in this process: no database, no binary and no network.

mod actions;
mod cloud;
mod data_sources;
mod deferrals;
mod goals;
mod harness;
mod lifecycle;
mod offline;
mod order;
mod outputs;
mod refactoring;
mod refresh;
mod repetition;
