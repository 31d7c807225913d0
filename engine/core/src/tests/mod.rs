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
mod random_configuration;
mod refactoring;
mod refresh;
mod refresh_changed;
mod repetition;
