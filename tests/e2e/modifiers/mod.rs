//! Schemas and plan modifiers, through the `lab` provider.
