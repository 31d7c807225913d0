//! The provider's settings, and the types that its CRDs give it.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_provider::protocol::{
    self, ConfigureRequest, Instance, MoveRequest, SchemaRequest, UpgradeRequest, ValidateRequest,
};
use esker_provider::{Diagnostic, Environment, Provider, Result, async_trait, formats};
use esker_value::json::{self, Plain};
use esker_value::schema::Shape;
use esker_value::{
    Diagnostics, Mode, ProviderSource, Schema, Text, Type, Value, convert, read_text,
};

use crate::check::Checker;
use crate::connection::Connection;
use crate::kind::{Kind, attribute, object, optional, part};
use crate::wait;

#[derive(Default)]
pub struct Kinds(BTreeMap<Text, Kind>);

impl Kinds {
    pub fn get(&self, type_name: &str) -> Result<&Kind> {
        self.0.get(type_name).ok_or_else(|| {
            let known: Vec<&str> = self.0.keys().take(20).map(Text::as_str).collect();
            let error =
                Diagnostic::error(format!("No CRD defines the resource type `{type_name}`"))
                    .help("add the CRD's file to `crds` in the `provider \"kube\"` block")
                    .suggest(type_name, self.0.keys());
            if known.is_empty() {
                error
            } else {
                error.detail(format!("The listed CRDs define {}.", known.join(", ")))
            }
        })
    }
}

#[derive(Default)]
pub struct Kube {
    kinds: Arc<Kinds>,
    checker: Checker,
}

fn read_kinds(crds: &Value, environment: &Environment) -> Result<Kinds> {
    let paths = convert(crds, Type::list(Type::STRING)).ok().filter(|it| !it.has_unknown());
    let paths = paths.ok_or_else(|| Diagnostic::error("`crds` must be a list of paths"))?;
    let mut files = Vec::new();
    for path in paths.items().iter().filter_map(Value::as_str) {
        let unreadable = |error| Diagnostic::error(format!("Cannot read `{path}`: {error}"));
        files.push((path, read_text(&environment.resolve(path)).map_err(unreadable)?));
    }
    let mut kinds = BTreeMap::new();
    for resource in formats::custom_resources(&files)? {
        let name = Text::from(format!("kube_{}", resource.type_name));
        if kinds.insert(name.clone(), Kind::new(resource)?).is_some() {
            return Err(Diagnostic::error(format!("Two CRDs define the resource type `{name}`")));
        }
    }
    Ok(Kinds(kinds))
}

#[async_trait]
impl protocol::Provider for Kube {
    fn source(&self) -> ProviderSource {
        ProviderSource { namespace: "esker".into(), ..ProviderSource::implied_by("kube") }
    }

    async fn settings_schema(&self) -> Result<Arc<Schema>, Diagnostics> {
        let crds = "Paths of CRD files, in YAML or JSON. Each served version of a CRD becomes a resource type.";
        Ok(Arc::new(Schema::new(object([
            (
                "crds",
                attribute(Shape::Plain(Type::list(Type::STRING)), crds, |it| it.required = true),
            ),
            (
                "config_path",
                optional(
                    Type::STRING,
                    "The path of the kubeconfig. Defaults to `KUBECONFIG`, then `~/.kube/config`.",
                ),
            ),
            (
                "context",
                optional(
                    Type::STRING,
                    "The kubeconfig context to use. Defaults to the current context.",
                ),
            ),
        ]))))
    }

    fn static_settings(&self) -> &'static [&'static str] {
        &["crds"]
    }

    fn specialized(
        &self,
        settings: &Value,
        environment: &Environment,
    ) -> Result<Option<Provider>, Diagnostics> {
        let kinds =
            read_kinds(part(settings, &["crds"]), environment).map_err(|error| error.on("crds"))?;
        Ok(Some(Arc::new(Self { kinds: Arc::new(kinds), ..Self::default() })))
    }

    async fn type_names(&self, mode: Mode) -> Result<Vec<Text>, Diagnostics> {
        Ok(self.kinds.0.keys().filter(|_| mode == Mode::Managed).cloned().collect())
    }

    async fn schema(&self, request: SchemaRequest<'_>) -> Result<Option<Arc<Schema>>, Diagnostics> {
        match request.mode {
            Mode::Managed => Ok(Some(self.kinds.get(request.type_name)?.schema.clone())),
            Mode::Data | Mode::Ephemeral | Mode::List => Ok(None),
        }
    }

    async fn validate_settings(&self, _: &Value) -> Diagnostics {
        Diagnostics::new()
    }

    async fn validate(&self, request: ValidateRequest<'_>) -> Diagnostics {
        let kind = match self.kinds.get(request.type_name) {
            Ok(kind) => kind,
            Err(error) => return error.into(),
        };
        let mut problems = self.checker.check(&kind.manifest, request.config);
        problems.keep(wait::check(kind, request.config));
        problems.extend(kind.schema.deprecated.iter().map(|advice| {
            Diagnostic::warning(format!("`{}` is deprecated", request.type_name)).help(advice)
        }));
        problems
    }

    async fn upgrade(&self, request: UpgradeRequest<'_>) -> Result<Value, Diagnostics> {
        let ty = self.kinds.get(request.type_name)?.schema.ty();
        json::decode(request.attributes, ty).map_err(|error| {
            Diagnostic::error("The object in the state does not match its CRD")
                .detail(error.to_string())
                .help("remove the object with `esker state rm`, and import it again")
                .into()
        })
    }

    /// To another version of its kind. The server converts it, so it is read anew.
    async fn move_object(
        &self,
        request: MoveRequest<'_>,
    ) -> Result<Option<protocol::Answer>, Diagnostics> {
        let kind = self.kinds.get(request.type_name)?;
        let unversioned = |name: &str| name.rsplit_once('_').map(|(kind, _)| kind.to_owned());
        if !request.source.is_same_provider(&self.source())
            || unversioned(request.type_name) != unversioned(request.stored.type_name)
        {
            return Ok(None);
        }
        let stored = json::decode_untyped(request.stored.attributes)?;
        let kept = ["force_conflicts", "id", "metadata", "wait"]
            .map(|it| (it, part(&stored, &[it]).clone()));
        let whole = json::decode(request.stored.attributes, kind.schema.ty());
        let value = whole
            .or_else(|_| json::decode(&Plain(&Value::object(kept)).to_json()?, kind.schema.ty()))?;
        let object = Instance { value, private: request.private.into(), identity: None };
        Ok(Some(protocol::Answer::new(object, Diagnostics::new())))
    }

    async fn configure(
        &self,
        request: ConfigureRequest<'_>,
    ) -> Result<Arc<dyn protocol::Connection>, Diagnostics> {
        let cluster = match Plain(request.settings).to_json() {
            Ok(settings) => Ok(serde_json::from_str(&settings)?),
            Err(_) => Err(Diagnostic::error(
                "The configuration of the provider `kube` has values that are not known yet",
            )),
        };
        Ok(Arc::new(Connection {
            kinds: self.kinds.clone(),
            environment: request.environment.clone(),
            cluster,
        }))
    }
}
