//! `esker fmt`.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use esker_lang::{is_hcl_file, is_terraform_file, parse_body, read_regular, unreadable};
use esker_project::Result;
use esker_value::limits::FILE_BYTES;
use esker_value::{Diagnostic, Diagnostics, Environment, Source, decode_text};
use similar::TextDiff;

use crate::args::Format;
use crate::terminal::Terminal;

const INPUT: &str = "<stdin>";
const FAILED: u8 = 2;
const UNFORMATTED: u8 = 3;
/// The files that Terraform or OpenTofu would format, whatever they hold.
const ENDINGS: [&str; 6] =
    [".tf", ".tofu", ".tfvars", ".tftest.hcl", ".tofutest.hcl", ".tfquery.hcl"];
/// Past this, a diff is still right, but may not be the shortest.
const DIFF_TIME: Duration = Duration::from_secs(1);

struct Formatter<'a> {
    environment: &'a Environment,
    terminal: &'a Terminal,
    flags: &'a Format,
    has_changes: bool,
    problems: Diagnostics,
}

pub(super) fn run(environment: &Environment, terminal: &Terminal, mut flags: Format) -> ExitCode {
    let reads_input = flags.targets == [Path::new("-")];
    flags.list &= !reads_input;
    flags.write &= !reads_input && !flags.check;
    if flags.targets.is_empty() {
        flags.targets.push(".".into());
    }
    let mut formatter = Formatter {
        environment,
        terminal,
        flags: &flags,
        has_changes: false,
        problems: Diagnostics::new(),
    };
    for target in &flags.targets {
        let outcome = if reads_input { formatter.input() } else { formatter.target(target) };
        formatter.problems.keep(outcome);
    }
    let Formatter { has_changes, problems, .. } = formatter;
    if problems.has_errors() {
        terminal.report(problems);
        return FAILED.into();
    }
    if flags.check && has_changes { UNFORMATTED.into() } else { ExitCode::SUCCESS }
}

impl Formatter<'_> {
    fn input(&mut self) -> Result {
        let mut bytes = Vec::new();
        io::stdin().take(FILE_BYTES + 1).read_to_end(&mut bytes)?;
        let size = bytes.len() as u64;
        if size > FILE_BYTES {
            let summary = format!("The input is larger than the limit of {} MiB", FILE_BYTES >> 20);
            return Err(Diagnostic::error(summary).into());
        }
        let text = decode_text(&bytes).map_err(|error| unreadable(INPUT, &error))?;
        self.format(Path::new(INPUT), text, size)
    }

    fn target(&mut self, target: &Path) -> Result {
        let name = target.to_string_lossy();
        let metadata = fs::metadata(self.environment.resolve(target))
            .map_err(|error| unreadable(&name, &error))?;
        if metadata.is_dir() {
            return self.folder(target);
        }
        if !has_known_ending(&name) && !name.ends_with(".hcl") {
            let help = "`fmt` formats only `.tf`, `.tofu`, `.tfvars` and `.hcl` files, not JSON";
            return Err(Diagnostic::error(format!("Cannot format `{name}`")).help(help).into());
        }
        self.file(target)
    }

    fn folder(&mut self, folder: &Path) -> Result {
        let listing = fs::read_dir(self.environment.resolve(folder))
            .and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let mut entries = listing.map_err(|error| unreadable(&folder.to_string_lossy(), &error))?;
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        let has_terraform_files = entries
            .iter()
            .any(|it| is_terraform_file(&it.file_name().to_string_lossy()) && !it.path().is_dir());
        for entry in entries {
            let (name, path) =
                (entry.file_name().to_string_lossy().into_owned(), folder.join(entry.file_name()));
            // A link to a folder is not followed, as it may lead in a circle.
            let is_folder = entry.file_type().is_ok_and(|it| it.is_dir());
            let outcome = match is_folder {
                _ if name.starts_with('.') => continue,
                true if self.flags.recursive => self.folder(&path),
                _ if entry.path().is_dir() => continue,
                _ if has_known_ending(&name) => self.file(&path),
                _ if is_hcl_file(&name) && !has_terraform_files => self.file(&path),
                _ => continue,
            };
            self.problems.keep(outcome);
        }
        Ok(())
    }

    fn file(&mut self, path: &Path) -> Result {
        let (name, path) =
            (shortened(path, self.environment.folder()), self.environment.resolve(path));
        let text =
            read_regular(&path).map_err(|error| unreadable(&name.to_string_lossy(), &error))?;
        self.format(&name, text, path.metadata()?.len())
    }

    /// `size` is that of the file, which differs from the text's if it has a byte order mark.
    fn format(&mut self, path: &Path, text: String, size: u64) -> Result {
        let (name, flags) = (path.to_string_lossy(), self.flags);
        let may_hold_secrets = name.ends_with(".tfvars") || name == INPUT;
        let source = match may_hold_secrets {
            true => Source::confidential(&*name, text),
            false => Source::new(&*name, text),
        };
        let body = parse_body(source)?;
        let formatted = esker_lang::format(source, &body)?;
        if !(flags.list || flags.write || flags.diff || flags.check) {
            let ending = if formatted.ends_with('\n') { "" } else { "\n" };
            return self.terminal.print_exact(&(formatted + ending));
        }
        if formatted == source.text() && formatted.len() as u64 == size {
            return Ok(());
        }
        self.has_changes = true;
        if flags.write {
            replace(&self.environment.resolve(path), &formatted).map_err(|error| {
                Diagnostic::error(format!("Cannot write `{name}`: {error}"))
                    .detail("The file was not changed.")
            })?;
        }
        if flags.list {
            self.terminal.print(&format!("{name}\n"))?;
        }
        if flags.diff {
            let diff =
                TextDiff::configure().timeout(DIFF_TIME).diff_lines(source.text(), &formatted);
            let (old, new) = (format!("old/{name}"), format!("new/{name}"));
            self.terminal.print(&diff.unified_diff().header(&old, &new).to_string())?;
        }
        Ok(())
    }
}

fn has_known_ending(name: &str) -> bool {
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The path from `folder` if it lies there, and with no `./`.
fn shortened(path: &Path, folder: &Path) -> PathBuf {
    path.strip_prefix(folder)
        .unwrap_or(path)
        .components()
        .filter(|part| *part != Component::CurDir)
        .collect()
}

/// Puts a whole new file in the place of the old, so that a failure leaves the old one.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize()?;
    // Renaming alone would also replace a read-only file.
    let old = File::options().write(true).open(&path)?.metadata()?;
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    new.as_file_mut().write_all(text.as_bytes())?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, and only a member may choose its group.
        let _ = fchown(&new, Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(&new, None, Some(old.gid())));
    }
    new.as_file().set_permissions(old.permissions())?;
    new.as_file().sync_all()?;
    new.persist(&path).map(drop).map_err(|error| error.error)
}
