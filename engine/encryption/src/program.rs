//! A program that speaks OpenTofu's protocol: it prints a header, reads JSON, and prints JSON.

use std::io::Write;
use std::process::Stdio;

use esker_store::{Result, Settings};
use esker_value::{Diagnostic, Environment};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

pub(crate) struct Program {
    name: String,
    arguments: Vec<String>,
    /// What its header must say.
    magic: &'static str,
    environment: Environment,
}

impl Program {
    pub fn new(
        settings: &mut Settings,
        setting: &'static str,
        magic: &'static str,
    ) -> Result<Self> {
        let mut words = settings.list(setting)?.into_iter();
        let name =
            words.next().ok_or_else(|| settings.invalid(setting, "it must name a program"))?;
        Ok(Self {
            name,
            arguments: words.collect(),
            magic,
            environment: settings.environment().clone(),
        })
    }

    /// No error quotes what it prints, which may hold a key.
    pub fn ask<T: DeserializeOwned>(&self, input: &[u8]) -> Result<T> {
        let failed = |cause: &dyn std::fmt::Display| {
            Diagnostic::error(format!("The encryption program `{}` has failed: {cause}", self.name))
        };
        let mut command = self.environment.command(&self.name);
        command.args(&self.arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().map_err(|error| failed(&error))?;
        let pipe = child.stdin.take();
        let output = std::thread::scope(|scope| {
            // It may print before it has read everything, or read nothing at all.
            scope.spawn(|| pipe.map(|mut pipe| pipe.write_all(input)));
            child.wait_with_output().map_err(|error| failed(&error))
        })?;
        if !output.status.success() {
            return Err(failed(&output.status));
        }
        let mut parts = output.stdout.splitn(2, |byte| *byte == b'\n');
        let header = parts.next().and_then(|line| serde_json::from_slice::<Json>(line).ok());
        if header != Some(json!({"magic": self.magic, "version": 1})) {
            return Err(failed(&"its first line is not the header of OpenTofu's protocol"));
        }
        serde_json::from_slice(parts.next().unwrap_or_default())
            .map_err(|_| failed(&"its response does not follow OpenTofu's protocol"))
    }
}
