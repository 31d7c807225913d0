//! Applying: order, failures and saved plans.
