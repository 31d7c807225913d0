//! Installing in a folder that is not the process's working directory.

use std::fs;
use std::path::{Path, PathBuf};

use esker_lang::Constraints;
use esker_value::ModulePath;

use super::*;

struct Silent;

impl Reporter for Silent {
    fn note(&self, _: &str) {}

    fn warn(&self, warning: Diagnostic) {
        panic!("{warning}");
    }

    fn progress(&self, _: u64, _: Option<u64>) {}
}

fn write(path: PathBuf, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// As after `-chdir=app`, with settings that allow only a mirror in that folder.
fn environment(top: &Path) -> Environment {
    let settings = "provider_installation {\n filesystem_mirror { path = \"mirror\" }\n}\n";
    write(top.join("settings.tfrc"), settings);
    fs::create_dir(top.join("app")).unwrap();
    let environment = Environment::new(top, [])
        .with_variable("TF_CLI_CONFIG_FILE", "settings.tfrc")
        .with_variable("TF_PLUGIN_CACHE_DIR", "cache")
        .with_variable("TF_TOKEN_registry_invalid", "token");
    environment.in_folder(Path::new("app")).unwrap()
}

#[test]
fn settings_come_from_the_environment() {
    let top = tempfile::tempdir().unwrap();
    let environment = environment(top.path());
    let settings = settings::Settings::load(&environment, &|_| ()).unwrap();
    assert_eq!(settings.cache().unwrap(), environment.folder().join("cache/esker"));
    assert_eq!(settings.credentials.token("registry.invalid").unwrap().as_deref(), Some("token"));
}

#[test]
fn a_provider_is_installed_from_a_relative_mirror() {
    let top = tempfile::tempdir().unwrap();
    let (environment, data_folder) = (environment(top.path()), Path::new(".terraform"));
    let source: esker_value::ProviderSource = "registry.invalid/acme/cloud".parse().unwrap();
    let wanted =
        [Wanted { source: source.clone(), constraints: Constraints::default(), span: None }];
    let options = ProviderOptions { origins: &[], upgrades: false, may_write_lock: true };
    let installer = Installer::new(&Silent, &environment);
    let install = || installer.install_providers(&wanted, |_| true, data_folder, &options);
    let errors = install().unwrap_err().to_string();
    assert!(errors.contains("Esker looked in `mirror`."), "{errors}");

    let binary = format!("mirror/{source}/1.0.0/{}/terraform-provider-cloud", own_platform());
    write(environment.resolve(&binary), "");
    install().unwrap();
    assert!(top.path().join("app/.terraform.lock.hcl").is_file());
    let installed = Installed::read(&environment, data_folder);
    let (_, executable) = installed.find(&LockFile::read(&environment).unwrap(), &source).unwrap();
    assert_eq!(executable.path, environment.resolve(binary));
}

#[cfg(unix)]
#[test]
fn a_module_gets_a_relative_folder_and_so_does_an_error() {
    let top = tempfile::tempdir().unwrap();
    let environment = environment(top.path());
    write(top.path().join("module/main.tf"), "");
    let (path, source) = (ModulePath::root().child("m".into()), top.path().join("module"));
    let call = Call::new(&path, source.to_str().unwrap(), None).unwrap();
    let installer = Installer::new(&Silent, &environment);
    let modules = |data_folder| Modules::read(&environment, Path::new(data_folder));

    let folder = modules(".terraform").install(&call, &installer, false).unwrap();
    assert_eq!(folder, Path::new(".terraform/modules/m"));
    assert!(top.path().join("app/.terraform/modules/m/main.tf").is_file());
    assert_eq!(modules(".terraform").find(&call).unwrap(), folder);

    write(environment.resolve("file"), "");
    let error = modules("file").install(&call, &installer, false).unwrap_err().to_string();
    assert!(error.contains("Cannot write in `./file/modules`"), "{error}");
}
