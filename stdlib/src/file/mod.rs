//! Files and paths. A relative path starts at the root module's folder.

mod glob;
mod path;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use esker_value::function::{FileUse, Host};
use esker_value::limits::FILE_BYTES;
use esker_value::{Environment, Text, Type, Value};

use crate::call::{Fault, Library, Result};
use crate::encoding::to_base64;

pub fn register(library: &mut Library) {
    library.add("abspath", &["path"], abspath);
    library.add("basename", &["path"], |path: Text| Text::from(path::base(&path)));
    library.add("dirname", &["path"], |path: Text| path::folder(&path));
    library.add("file", &["path"], file).reads_files(FileUse::InResult);
    library.add("filebase64", &["path"], filebase64).reads_files(FileUse::InResult);
    library.add("fileexists", &["path"], fileexists).reads_files(FileUse::InResult);
    library
        .add("fileset", &["path", "pattern"], fileset)
        .typed(|_| Ok(Type::set(Type::STRING)))
        .reads_files(FileUse::InResult);
    library.add("pathexpand", &["path"], pathexpand);
}

fn abspath(host: &dyn Host, path: Text) -> String {
    path::absolute(host.environment(), &path)
}

fn pathexpand(host: &dyn Host, path: Text) -> Result<String> {
    path::expand_home(host.environment(), &path)
}

fn file(host: &dyn Host, path: Text) -> Result<String> {
    read_text(host.environment(), &path)
}

fn filebase64(host: &dyn Host, path: Text) -> Result<String> {
    to_base64(&read(host.environment(), &path)?)
}

/// Opens the file that the first argument names. A device or a pipe might never end.
pub fn open(environment: &Environment, path: &str) -> Result<File> {
    let resolved = path::resolve(environment, path)?;
    let metadata = fs::metadata(&resolved).map_err(|error| unreadable(path, &error))?;
    if !metadata.is_file() && resolved != Path::new("/dev/null") {
        return Err(not_a_file(path, &metadata));
    }
    File::open(resolved).map_err(|error| unreadable(path, &error))
}

pub fn unreadable(path: &str, error: &io::Error) -> Fault {
    let message = match error.kind() {
        io::ErrorKind::NotFound => "there is no file at this path".to_owned(),
        kind => format!("the file cannot be read ({kind})"),
    };
    Fault::new(message).quoting(path).at(0)
}

fn not_a_file(path: &str, metadata: &fs::Metadata) -> Fault {
    let kind = if metadata.is_dir() { "a directory" } else { "a device, a pipe or a socket" };
    Fault::new(format!("the path refers to {kind}, not a file")).quoting(path).at(0)
}

fn read(environment: &Environment, path: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(environment, path)?
        .take(FILE_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(path, &error))?;
    if bytes.len() as u64 > FILE_BYTES {
        let message = format!("the file is larger than the limit of {} MiB", FILE_BYTES >> 20);
        return Err(Fault::limit(message).quoting(path).at(0));
    }
    Ok(bytes)
}

/// Keeps a byte order mark and CRLF, so that a hash of the text is that of the file.
pub fn read_text(environment: &Environment, path: &str) -> Result<String> {
    String::from_utf8(read(environment, path)?).map_err(|_| {
        Fault::new("the file is not UTF-8 text (`filebase64` reads any file)").quoting(path).at(0)
    })
}

fn fileexists(host: &dyn Host, path: Text) -> Result<bool> {
    match fs::metadata(path::resolve(host.environment(), &path)?) {
        Ok(metadata) if metadata.is_file() => Ok(true),
        Ok(metadata) => Err(not_a_file(&path, &metadata)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(unreadable(&path, &error)),
    }
}

fn fileset(host: &dyn Host, folder: Text, pattern: Text) -> Result {
    let folder = path::clean(&folder);
    let files = glob::files(host.environment(), &folder, &pattern)?;
    Ok(Value::set(Type::STRING, files.iter().map(|file| path::relative(&folder, file).into())))
}
