//! Unpacking archives, which nobody has vouched for. Nothing in one can reach outside its folder.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Component, Path, PathBuf};

use esker_value::Diagnostic;
use tar::EntryType;

use crate::{Result, files, hashing};

const MOST_BYTES: u64 = 8 << 30;
const MOST_ENTRIES: usize = 200_000;
const LONGEST_LINK: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Zip,
    Tar,
    TarGz,
    TarBz2,
    TarXz,
}

impl Format {
    /// For a registry that sends a package itself, and need not say in which format.
    pub fn of_file(path: &Path) -> io::Result<Self> {
        let mut start = Vec::new();
        File::open(path)?.take(2).read_to_end(&mut start)?;
        Ok(match &start[..] {
            b"PK" => Self::Zip,
            b"\x1f\x8b" => Self::TarGz,
            b"BZ" => Self::TarBz2,
            b"\xfd7" => Self::TarXz,
            _ => Self::Tar,
        })
    }
}

/// The SHA-256 of unpacked files, by their paths in the folder. It may lack any of them.
pub type Sums = BTreeMap<PathBuf, String>;

/// Makes `folder`, and fills it.
pub fn unpack(archive: &Path, format: Format, folder: &Path) -> Result<()> {
    unpack_with_sums(archive, format, folder).map(drop)
}

pub fn unpack_with_sums(archive: &Path, format: Format, folder: &Path) -> Result<Sums> {
    let unpack = || {
        let (mut target, file) = (Target::new(folder)?, BufReader::new(File::open(archive)?));
        match format {
            Format::Zip => zip(file, &mut target),
            Format::Tar => tar(file, &mut target),
            Format::TarGz => tar(flate2::bufread::MultiGzDecoder::new(file), &mut target),
            Format::TarBz2 => tar(bzip2::bufread::MultiBzDecoder::new(file), &mut target),
            Format::TarXz => tar(lzma_rust2::XzReader::new(file, true), &mut target),
        }?;
        target.make_links().map(|()| target.sums)
    };
    unpack().map_err(|error| Diagnostic::error(format!("Cannot unpack the archive: {error}")))
}

/// Makes `folder`, and fills it with files that come one by one, such as a bucket's objects.
pub fn gather(files: impl Iterator<Item = Result<(String, Vec<u8>)>>, folder: &Path) -> Result<()> {
    let mut target = Target::new(folder)?;
    for file in files {
        let (name, bytes) = file?;
        target.write(Path::new(&name), 0, &mut &bytes[..])?;
    }
    Ok(())
}

fn zip(file: BufReader<File>, target: &mut Target) -> io::Result<()> {
    let mut archive = zip::ZipArchive::new(file)?;
    for at in 0..archive.len() {
        let mut entry = archive.by_index(at)?;
        let name = PathBuf::from(entry.name()?.replace('\\', "/"));
        if entry.is_dir() {
            fs::create_dir_all(target.place(&name)?)?;
        } else if entry.is_symlink() {
            let link = (target.place(&name)?, io::read_to_string(entry.take(LONGEST_LINK))?.into());
            target.links.push(link);
        } else {
            target.write(&name, entry.unix_mode().unwrap_or(0), &mut entry)?;
        }
    }
    Ok(())
}

fn tar(stream: impl Read, target: &mut Target) -> io::Result<()> {
    for entry in tar::Archive::new(stream).entries()? {
        let mut entry = entry?;
        let (name, mode) = (entry.path()?.into_owned(), entry.header().mode()?);
        let other = entry.link_name()?.unwrap_or_default().into_owned();
        match entry.header().entry_type() {
            EntryType::Directory => fs::create_dir_all(target.place(&name)?)?,
            EntryType::Regular => target.write(&name, mode, &mut entry)?,
            EntryType::Link => {
                let mut original = File::open(target.place(&other)?)?;
                target.write(&name, mode, &mut original)?;
            }
            EntryType::Symlink => {
                let link = (target.place(&name)?, other);
                target.links.push(link);
            }
            EntryType::XGlobalHeader => {}
            _ => return Err(io::Error::other(format!("{name:?} is not a file, folder or link"))),
        }
    }
    Ok(())
}

struct Target {
    root: PathBuf,
    /// Made last, so that nothing is written through one.
    links: Vec<(PathBuf, PathBuf)>,
    sums: Sums,
    entries: usize,
    bytes: u64,
}

fn escape(name: &Path) -> io::Error {
    io::Error::other(format!("{name:?} leads outside its folder"))
}

impl Target {
    fn new(folder: &Path) -> io::Result<Self> {
        fs::create_dir(folder)?;
        let (links, sums) = Default::default();
        Ok(Self { root: folder.canonicalize()?, links, sums, entries: 0, bytes: 0 })
    }

    /// Where an entry goes. The folders on the way are made.
    fn place(&mut self, name: &Path) -> io::Result<PathBuf> {
        self.entries += 1;
        if self.entries > MOST_ENTRIES {
            return Err(io::Error::other(format!(
                "it exceeds the limit of {MOST_ENTRIES} entries"
            )));
        }
        if !name.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir)) {
            return Err(escape(name));
        }
        let path = self.root.join(name);
        path.parent().map(fs::create_dir_all).transpose()?;
        Ok(path)
    }

    fn write(&mut self, name: &Path, mode: u32, content: &mut impl Read) -> io::Result<()> {
        let path = self.place(name)?;
        // Where the file system ignores case, this may overwrite a file of another name.
        if path.exists() {
            self.sums.clear();
        }
        let copied =
            hashing::copy(content.take(MOST_BYTES - self.bytes + 1), File::create(&path)?)?;
        self.bytes += copied.bytes;
        self.sums.insert(path.strip_prefix(&self.root).unwrap_or(name).into(), copied.sum);
        if self.bytes > MOST_BYTES {
            return Err(io::Error::other(format!(
                "it exceeds the limit of {} GiB",
                MOST_BYTES >> 30
            )));
        }
        if mode & 0o111 != 0 { files::make_executable(&path) } else { Ok(()) }
    }

    /// Each link's folder is a real one by now, so no link can take its place. Where a link leads
    /// shows only once all are there.
    fn make_links(&self) -> io::Result<()> {
        self.links.iter().try_for_each(|(path, target)| files::link(target, path))?;
        for (path, _) in &self.links {
            match path.canonicalize() {
                Ok(end) if end.starts_with(&self.root) => {}
                Ok(_) => return Err(escape(path.strip_prefix(&self.root).unwrap_or(path))),
                // A write through one that leads nowhere yet could land anywhere.
                Err(_) => fs::remove_file(path)?,
            }
        }
        Ok(())
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::files::ShownPath;

    /// Each entry is a name, and the target if it is a link.
    fn unpacked(entries: &[(&str, &str)]) -> (tempfile::TempDir, Result<()>) {
        let (folder, mut builder) = (tempfile::tempdir().unwrap(), tar::Builder::new(Vec::new()));
        for (name, target) in entries {
            let mut header = tar::Header::new_old();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
            header.set_entry_type(if target.is_empty() {
                EntryType::Regular
            } else {
                EntryType::Symlink
            });
            header.set_mode(0o644);
            header.set_size(0);
            header.set_cksum();
            builder.append(&header, io::empty()).unwrap();
        }
        let archive = folder.path().join("archive");
        fs::write(&archive, builder.into_inner().unwrap()).unwrap();
        let outcome = unpack(&archive, Format::Tar, &folder.path().join("out"));
        (folder, outcome)
    }

    #[test]
    fn nothing_leaves_the_folder() {
        for entries in [
            &[("../stray", "")][..],
            &[("a/../../stray", "")],
            &[("up", "..")],
            &[("up", ".."), ("up/stray", "")],
            &[("up", ".."), ("up/stray", "x")],
            &[("here", "."), ("up", "here/..")],
        ] {
            let (folder, outcome) = unpacked(entries);
            assert!(outcome.is_err(), "{entries:?}");
            assert_eq!(files::names_in(folder.path()).count(), 2, "{entries:?}");
        }
    }

    #[test]
    fn no_sum_outlives_the_overwriting_of_its_file() {
        let folder = tempfile::tempdir().unwrap();
        let out = ShownPath::of_absolute(folder.path().join("out"));
        let mut target = Target::new(&out.absolute).unwrap();
        target.write(Path::new("name"), 0, &mut &b"first"[..]).unwrap();
        // A second name for the file, as on a file system that ignores case.
        fs::hard_link(out.join("name").absolute, out.join("alias").absolute).unwrap();
        target.write(Path::new("alias"), 0, &mut &b"second"[..]).unwrap();
        target.write(Path::new("./inner/other"), 0, &mut &b"third"[..]).unwrap();
        let on_disk = |name: &str| (name.into(), files::sha256(&out.join(name)).unwrap());
        assert_eq!(target.sums, Sums::from(["alias", "inner/other"].map(on_disk)));
    }

    #[test]
    fn a_link_within_the_folder_is_kept() {
        let (folder, outcome) =
            unpacked(&[("a/link", "../file"), ("file", ""), ("broken", "../x")]);
        outcome.unwrap();
        assert!(folder.path().join("out/a/link").is_file());
        assert!(!folder.path().join("out/broken").is_symlink());
    }
}
