//! What the arguments of `schema show` and `schema diff` name.

use esker_provider::formats;
use esker_value::schema::Package;
use esker_value::{Diagnostic, Mode, ProviderSource, Text, read_text};

use crate::project::Project;
use crate::result::Result;

type TypeKey = (Mode, Text);
type Offering = (ProviderSource, Vec<TypeKey>);

/// The schemas that one argument stands for.
pub(super) struct NamedSchemas {
    packages: Vec<Package>,
    argument: String,
    is_provider: bool,
    /// The one type that was asked for.
    named: Option<TypeKey>,
}

impl NamedSchemas {
    /// A built-in name wins over a file, which `./` then picks. A file wins over an installed provider.
    pub fn find(project: &Project, argument: &str) -> Result<Self> {
        let side = |packages| Self {
            packages,
            argument: argument.into(),
            is_provider: false,
            named: None,
        };
        let provider = |source: &ProviderSource| {
            let package = project.block_on(project.engine().package(source))??;
            Result::<_>::Ok(Self { is_provider: true, ..side(vec![package]) })
        };
        let among = |offerings: &[Offering]| {
            let by_name = offerings.iter().find(|(it, _)| is_named(it, argument));
            let by_type =
                offerings.iter().find(|(_, keys)| chosen(keys.iter(), argument).is_some());
            let Some((source, _)) = by_name.or(by_type) else { return Result::<_>::Ok(None) };
            let mut found = provider(source)?;
            if by_name.is_none() {
                found.narrow(argument)?;
            }
            Ok(Some(found))
        };
        let mut offerings = project.block_on(project.engine().offerings())??;
        if let Some(found) = among(&offerings)? {
            return Ok(found);
        }
        if project.environment().resolve(argument).exists() {
            return Ok(side(read(project, argument)?));
        }
        if let Some((file, type_name)) = argument
            .rsplit_once(':')
            .filter(|(file, _)| project.environment().resolve(file).is_file())
        {
            let mut found = Self { argument: file.into(), ..side(read(project, file)?) };
            found.narrow(type_name)?;
            return Ok(found);
        }
        offerings.extend(installed_offerings(project)?);
        among(&offerings)?.ok_or_else(|| unknown(argument, &offerings).into())
    }

    pub fn into_packages(self) -> Vec<Package> {
        self.packages
    }

    fn keys(&self) -> impl Iterator<Item = &TypeKey> + Clone {
        self.packages.iter().flat_map(|package| package.types.keys())
    }

    /// Keeps only the type of that name.
    pub fn narrow(&mut self, name: &str) -> Result<(), Diagnostic> {
        const LISTED: usize = 20;
        let Some(key) = chosen(self.keys(), name) else {
            let labels: Vec<String> = self.keys().map(Package::label).collect();
            let more = if labels.len() > LISTED { ", and more" } else { "" };
            let listed = labels[..labels.len().min(LISTED)].join(", ");
            let error = Diagnostic::error(format!("`{}` has no type `{name}`", self.argument));
            let error = if labels.is_empty() {
                error
            } else {
                error.detail(format!("Its types are {listed}{more}."))
            };
            return Err(error.suggest(name, labels));
        };
        self.keep(key);
        Ok(())
    }

    fn keep(&mut self, key: TypeKey) {
        self.packages.retain(|package| package.types.contains_key(&key));
        self.packages.truncate(1);
        for package in &mut self.packages {
            package.settings = None;
            package.types.retain(|it, _| *it == key);
        }
        self.named = Some(key);
    }

    /// Drops what the other side does not speak of: other types, or other providers.
    pub fn narrow_to_match(&mut self, other: &Self) -> Result<(), Diagnostic> {
        match (&self.named, &other.named, &other.packages[..]) {
            (None, Some(key), _) => match self.only_of(key.0) {
                Some(only) => self.keep(only),
                None => self.narrow(&Package::label(key))?,
            },
            (None, None, [one])
                if other.is_provider && self.packages.iter().any(|it| it.name() == one.name()) =>
            {
                self.packages.retain(|package| package.name() == one.name());
            }
            _ => {}
        }
        Ok(())
    }

    /// Where each side has one type to offer, this one takes the other one's name.
    pub fn rename_lone_type(&mut self, new: &Self) {
        let keys = match self.named.clone().zip(new.named.clone()) {
            None => self.only_of(Mode::Managed).zip(new.only_of(Mode::Managed)),
            both => both,
        };
        if let (Some((from, to)), [package]) = (keys, &mut self.packages[..]) {
            let schema = package.types.remove(&from);
            package.types.extend(schema.map(|schema| (to, schema)));
        }
    }

    /// Its one resource type or its one data source, if it has just one.
    fn only_of(&self, mode: Mode) -> Option<TypeKey> {
        let mut keys = self.keys().filter(|key| key.0 == mode);
        keys.next().filter(|_| keys.next().is_none()).cloned()
    }
}

/// The providers that `init` has installed in the folder, or that run in place of an installed one.
pub(super) fn installed(project: &Project) -> Vec<ProviderSource> {
    let (engine, binaries, root) =
        (project.engine(), project.binaries(), esker_lang::load_root(project.environment()));
    let required = root.required_providers.keys().map(|name| engine.source_in(&root, name));
    let mut sources = Vec::<ProviderSource>::new();
    for source in engine.locked_providers().iter().cloned().chain(required) {
        let is_there = binaries.is_unmanaged(&source) || binaries.executable(&source).is_ok();
        if is_there
            && !engine.is_built_in(&source)
            && !sources.iter().any(|it| it.is_same_provider(&source))
        {
            sources.push(source);
        }
    }
    sources
}

fn installed_offerings(project: &Project) -> Result<Vec<Offering>> {
    let offering = |source: ProviderSource| {
        Ok((source.clone(), project.block_on(project.engine().types_of(&source))??))
    };
    installed(project).into_iter().map(offering).collect()
}

/// `random`, `hashicorp/random`, or that under either public registry.
fn is_named(source: &ProviderSource, argument: &str) -> bool {
    let same = |host: &str, namespace: &str, name: &str| {
        let other =
            ProviderSource { host: host.into(), namespace: namespace.into(), name: name.into() };
        source.is_same_provider(&other)
    };
    match argument.to_lowercase().split('/').collect::<Vec<_>>()[..] {
        [name] => source.name == name,
        [namespace, name] => same(&source.host, namespace, name),
        [host, namespace, name] => same(host, namespace, name),
        _ => false,
    }
}

/// A bare name is a resource type if there is one, and otherwise a data source.
fn chosen<'a>(mut keys: impl Iterator<Item = &'a TypeKey> + Clone, name: &str) -> Option<TypeKey> {
    let exact = keys.clone().find(|key| Package::label(key) == name);
    exact.or_else(|| keys.find(|key| key.1 == name)).cloned()
}

fn read(project: &Project, path: &str) -> Result<Vec<Package>> {
    const LISTED: usize = 20;
    let text = read_text(&project.environment().resolve(path))
        .map_err(|error| Diagnostic::error(format!("Cannot read `{path}`: {error}")))?;
    let mut file = formats::read(path, &text)?;
    if file.left_out.len() > LISTED {
        let more = file.left_out.split_off(LISTED).len();
        file.left_out.push(format!("{more} more"));
    }
    if !file.left_out.is_empty() {
        let warning = Diagnostic::warning(format!("Parts of `{path}` are ignored"));
        project.prompter().warn(warning.detail(format!("They are: {}.", file.left_out.join("; "))));
    }
    Ok(file.packages)
}

fn unknown(argument: &str, offerings: &[Offering]) -> Diagnostic {
    let mut providers: Vec<&str> =
        offerings.iter().map(|(source, _)| source.name.as_str()).collect();
    providers.sort_unstable();
    let names = offerings.iter().flat_map(|(source, keys)| {
        let own = [source.name.to_string(), format!("{}/{}", source.namespace, source.name)];
        own.into_iter().chain(keys.iter().map(Package::label))
    });
    Diagnostic::error(format!(
        "`{argument}` is not a built-in or installed provider, a resource type of such a provider, or a file"
    ))
    .detail(format!("The available providers are {}.", providers.join(", ")))
    .help("to look up another provider, add it to `required_providers` and run `esker init`")
    .suggest(argument, names)
}
