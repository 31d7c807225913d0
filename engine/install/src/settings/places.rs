//! Where the peers look for CLI configuration files, and for providers that a user has put aside.

use std::path::{Path, PathBuf};

use crate::files::{environment, names_in};

fn in_home(name: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(name))
}

fn in_xdg(name: &str) -> Option<PathBuf> {
    Some(environment("XDG_CONFIG_HOME")?.join(name))
}

/// The file that the environment names. It takes the place of all [`usual_files`].
pub fn named_file() -> Option<PathBuf> {
    environment("TF_CLI_CONFIG_FILE").or(environment("TERRAFORM_CONFIG"))
}

/// The main file, and then those of the configuration folder by name.
pub fn usual_files() -> Vec<PathBuf> {
    let main = [in_home(".tofurc"), in_home(".terraformrc"), in_xdg("opentofu/tofurc")];
    let main = main.into_iter().flatten().find(|it| it.exists());
    let in_folder = folder().into_iter().flat_map(|folder| {
        let is_settings = |name: &String| name.ends_with(".tfrc") || name.ends_with(".tfrc.json");
        let mut names: Vec<String> = names_in(&folder).filter(is_settings).collect();
        names.sort();
        names.into_iter().map(move |name| folder.join(name))
    });
    main.into_iter().chain(in_folder).collect()
}

/// The file that `terraform login` writes.
pub fn logins() -> Option<PathBuf> {
    Some(folder()?.join("credentials.tfrc.json"))
}

fn folder() -> Option<PathBuf> {
    in_home(".terraform.d").filter(|it| it.exists()).or(in_xdg("opentofu"))
}

/// The filesystem mirrors that are used when there is no `provider_installation` block.
pub fn implied_mirrors(start_dir: &Path) -> Vec<PathBuf> {
    let mut mirrors = vec![PathBuf::from("terraform.d/plugins")];
    if std::env::current_dir().is_ok_and(|it| it != start_dir) {
        mirrors.push(start_dir.join("terraform.d/plugins"));
    }
    mirrors.extend(in_home(".terraform.d/plugins"));
    let own = environment("XDG_DATA_HOME").or(in_home(".local/share"));
    mirrors.extend(own.iter().map(|it| it.join("opentofu/plugins")));
    let shared = environment("XDG_DATA_DIRS").unwrap_or("/usr/local/share:/usr/share".into());
    let data = own.into_iter().chain(std::env::split_paths(&shared)).filter(|it| it.is_absolute());
    mirrors.extend(data.map(|it| it.join("terraform/plugins")));
    if cfg!(target_os = "macos") {
        let support = "Library/Application Support/io.terraform/plugins";
        mirrors.extend(in_home(support).into_iter().chain([Path::new("/").join(support)]));
    }
    mirrors
}
