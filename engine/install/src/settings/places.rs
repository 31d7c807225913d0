//! Where Terraform and OpenTofu look for CLI configuration files, and for local providers.

use std::path::{Path, PathBuf};

use esker_value::Environment;

use crate::files::{names_in, path_in};
use crate::providers::own_platform;

const LOGINS: &str = "credentials.tfrc.json";

fn in_home(environment: &Environment, name: &str) -> Option<PathBuf> {
    Some(environment.resolve_setting(environment.home()?.join(name)))
}

fn in_xdg(environment: &Environment, name: &str) -> Option<PathBuf> {
    Some(environment.resolve_setting(environment.variable("XDG_CONFIG_HOME")?).join(name))
}

fn in_app_data(environment: &Environment, name: &str) -> Option<PathBuf> {
    Some(path_in(environment, "APPDATA").filter(|_| cfg!(windows))?.join(name))
}

/// The file that the environment names. It takes the place of all [`usual_files`].
pub fn named_file(environment: &Environment) -> Option<PathBuf> {
    let named =
        path_in(environment, "TF_CLI_CONFIG_FILE").or(path_in(environment, "TERRAFORM_CONFIG"))?;
    Some(environment.start_folder().join(named))
}

/// The main file, and then those of the configuration folder by name.
pub fn usual_files(environment: &Environment) -> Vec<PathBuf> {
    let main = [
        in_home(environment, ".tofurc"),
        in_home(environment, ".terraformrc"),
        in_xdg(environment, "opentofu/tofurc"),
        in_app_data(environment, "tofu.rc"),
        in_app_data(environment, "terraform.rc"),
    ];
    let main = main.into_iter().flatten().find(|it| it.exists());
    let in_folder = folder(environment).into_iter().flat_map(|folder| {
        let is_settings = |name: &String| {
            name != LOGINS && (name.ends_with(".tfrc") || name.ends_with(".tfrc.json"))
        };
        let mut names: Vec<String> = names_in(&folder).filter(is_settings).collect();
        names.sort();
        names.into_iter().map(move |name| folder.join(name))
    });
    main.into_iter().chain(in_folder).collect()
}

/// The file that `terraform login` writes.
pub fn logins(environment: &Environment) -> Option<PathBuf> {
    Some(folder(environment)?.join(LOGINS))
}

fn folder(environment: &Environment) -> Option<PathBuf> {
    let usual = in_app_data(environment, "terraform.d").or(in_home(environment, ".terraform.d"));
    // A new file goes where Terraform reads it too, unless OpenTofu's own folder is in use.
    let opentofus = in_xdg(environment, "opentofu").filter(|it| it.exists());
    usual.clone().filter(|it| it.exists()).or(opentofus).or(usual)
}

/// Where a credentials helper may be.
pub fn plugin_folders(environment: &Environment) -> Vec<PathBuf> {
    let own = path_in(environment, "XDG_DATA_HOME").map(|it| it.join("opentofu"));
    let folders = folder(environment).into_iter().chain(own).map(|it| it.join("plugins"));
    folders.flat_map(|it| [it.join(own_platform()), it]).collect()
}

/// The filesystem mirrors that are used when there is no `provider_installation` block.
pub fn implied_mirrors(environment: &Environment) -> Vec<PathBuf> {
    let mut mirrors = vec![PathBuf::from("terraform.d/plugins")];
    if environment.working_folder() != environment.start_folder() {
        mirrors.push(environment.start_folder().join("terraform.d/plugins"));
    }
    mirrors.extend(in_home(environment, ".terraform.d/plugins"));
    mirrors.extend(
        ["terraform.d/plugins", "HashiCorp/Terraform/plugins"]
            .iter()
            .filter_map(|it| in_app_data(environment, it)),
    );
    let own = path_in(environment, "XDG_DATA_HOME").or(in_home(environment, ".local/share"));
    mirrors.extend(own.iter().map(|it| it.join("opentofu/plugins")));
    let shared =
        path_in(environment, "XDG_DATA_DIRS").unwrap_or("/usr/local/share:/usr/share".into());
    let data = own.into_iter().chain(std::env::split_paths(&shared)).filter(|it| it.is_absolute());
    mirrors.extend(data.map(|it| it.join("terraform/plugins")));
    if cfg!(target_os = "macos") {
        let support = "Library/Application Support/io.terraform/plugins";
        mirrors.extend(
            in_home(environment, support).into_iter().chain([Path::new("/").join(support)]),
        );
    }
    mirrors
}
