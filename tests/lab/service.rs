//! The files that stand for a remote service.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::sync::Mutex;

use esker::provider::{Diagnostic, Op, Result};
use serde::Deserialize;
use serde_json::{Value as Json, json};

/// The provider's client, which is just its settings.
#[derive(Deserialize)]
pub struct Service {
    pub region: String,
    token: Option<String>,
}

/// What a `.fault` file may hold, in kebab case.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    /// The call fails before it does anything.
    Refuse,
    /// The same, with an error that repeats the token and all that the call was given.
    Leak,
    /// The same, as a panic.
    Panic,
    /// A create saves its id, and then fails.
    FailAfterId,
    /// The same, but the object is sound and only unfinished.
    Incomplete,
    /// A create saves its id, writes `service/waiting`, and waits until `service/go` exists.
    Wait,
    /// A create or an update gives another `note` than was planned.
    Contradict,
}

impl Service {
    /// Logs a call, and fails it or gives the fault that the caller must act out.
    pub fn receive(&self, call: &str, op: &Op<'_>) -> Result<Option<Fault>> {
        let (planned, inputs): (Json, Json) = (op.planned().parse()?, op.inputs().parse()?);
        let (name, private) = (&planned["name"], String::from_utf8_lossy(op.private()));
        let line = json!({"call": call, "name": name, "region": self.region, "inputs": inputs, "private": private});
        fs::create_dir_all(Path::new("service").join(&self.region))?;
        let mut log = File::options().create(true).append(true).open("service/calls.jsonl")?;
        log.write_all(format!("{line}\n").as_bytes())?;

        let fault =
            contents(&format!("service/{call}-{}.fault", name.as_str().unwrap_or_default()))?;
        let gossip = || format!("token {:?} may not send {inputs} for {planned}", self.token);
        match fault.map(|word| serde_json::from_value(word.trim().into())).transpose()? {
            Some(Fault::Refuse) => Err(Diagnostic::error(format!("The lab refuses to {call}"))),
            Some(Fault::Leak) => Err(Diagnostic::error("The lab is indiscreet").detail(gossip())),
            Some(Fault::Panic) => panic!("the lab is on fire: {}", gossip()),
            fault => Ok(fault),
        }
    }

    pub fn get(&self, id: &str) -> Result<Option<Json>> {
        Ok(contents(&self.file(id))?.map(|text| serde_json::from_str(&text)).transpose()?)
    }

    /// In the order of their ids.
    pub fn all(&self) -> Result<Vec<Json>> {
        let entries = fs::read_dir(Path::new("service").join(&self.region)).into_iter().flatten();
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        paths.sort();
        paths.iter().map(|path| Ok(serde_json::from_slice(&fs::read(path)?)?)).collect()
    }

    pub fn put(&self, object: &Json) -> Result<()> {
        Ok(fs::write(self.file(object["id"].as_str().unwrap_or_default()), format!("{object:#}"))?)
    }

    pub fn remove(&self, id: &str) -> Result<()> {
        Ok(fs::remove_file(self.file(id))?)
    }

    fn file(&self, id: &str) -> String {
        format!("service/{}/{id}.json", self.region)
    }
}

/// A number that this project has not used yet.
pub fn next_serial() -> Result<u64> {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    let serial = contents("service/serial")?.map_or(Ok(0), |text| text.parse::<u64>())? + 1;
    fs::write("service/serial.draft", serial.to_string())?;
    fs::rename("service/serial.draft", "service/serial")?;
    Ok(serial)
}

pub fn contents(file: &str) -> Result<Option<String>> {
    match fs::read_to_string(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => Ok(Some(text?)),
    }
}
