//! The ciphers that a root module's configuration asks for.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_lang::{Block, Body, Expr, Module, Surroundings, evaluate_statically};
use esker_store::{Cipher, OpenKeyService, Settings};
use esker_value::{Diagnostic, Diagnostics, Environment, Type, Value, convert};

use crate::declaration::{Choice, Declaration, VARIABLE, refuse_other_arguments};
use crate::external;
use crate::key_provider::{KeyProvider, Source};
use crate::method::Method;
use crate::pbkdf2::{self, Pbkdf2};
use crate::target::Target;

type Result<T = ()> = std::result::Result<T, Diagnostics>;

pub struct Encryption {
    state: Option<Arc<dyn Cipher>>,
    plan: Option<Arc<dyn Cipher>>,
    remote_states: Option<Arc<dyn Cipher>>,
}

/// It evaluates only the blocks that some method uses.
struct Builder<'a> {
    declaration: &'a Declaration,
    root: &'a Arc<Module>,
    surroundings: &'a dyn Surroundings,
    environment: &'a Environment,
    services: &'a BTreeMap<&'static str, OpenKeyService>,
    /// `None` while the one that it chains to is being built.
    key_providers: BTreeMap<&'a str, Option<Arc<KeyProvider>>>,
}

impl Encryption {
    pub fn is_configured(root: &Module, environment: &Environment) -> bool {
        !root.encryption.is_empty() || environment.variable(VARIABLE).is_some()
    }

    /// What can be told with no variable's value, and with no key.
    pub fn check(root: &Module, environment: &Environment, problems: &mut Diagnostics) {
        let Some(declaration) = problems.keep(Declaration::new(root, environment)) else { return };
        let choices = [&declaration.state, &declaration.plan]
            .into_iter()
            .chain(declaration.remote_states.values());
        for reference in choices.flat_map(Choice::methods) {
            let method = problems.keep(declaration.find("method", reference));
            let keys = method.and_then(|(_, block)| block.body.attribute("keys"));
            problems.keep(keys.map(|it| declaration.find("key_provider", &it.value)).transpose());
        }
    }

    /// `services` are the kinds of key provider besides `pbkdf2` and `external`. No key is fetched yet.
    pub fn new(
        root: &Arc<Module>,
        surroundings: &dyn Surroundings,
        environment: &Environment,
        services: &BTreeMap<&'static str, OpenKeyService>,
    ) -> Result<Self> {
        let declaration = &Declaration::new(root, environment)?;
        let mut builder = Builder {
            declaration,
            root,
            surroundings,
            environment,
            services,
            key_providers: BTreeMap::new(),
        };
        let cipher =
            |methods: Vec<Method>| (!methods.is_empty()).then(|| Arc::new(Target(methods)) as _);
        // A wrong key never opens a file, so one cipher can try those of all data sources.
        let remote = declaration.remote_states.values().map(|it| builder.methods(it));
        let mut remote = remote.collect::<Result<Vec<_>>>()?.concat();
        if !remote.is_empty() && !declaration.remote_states.contains_key("") {
            remote.push(Method::Unencrypted);
        }
        Ok(Self {
            state: cipher(builder.methods(&declaration.state)?),
            plan: cipher(builder.methods(&declaration.plan)?),
            remote_states: cipher(remote),
        })
    }

    pub fn state(&self) -> Option<Arc<dyn Cipher>> {
        self.state.clone()
    }

    pub fn plan(&self) -> Option<Arc<dyn Cipher>> {
        self.plan.clone()
    }

    pub fn remote_states(&self) -> Option<Arc<dyn Cipher>> {
        self.remote_states.clone()
    }
}

impl Builder<'_> {
    fn methods(&mut self, choice: &Choice) -> Result<Vec<Method>> {
        let methods = choice.methods().map(|it| self.method(it)).collect::<Result<Vec<_>>>()?;
        let mut is_enforced = false;
        for expr in &choice.enforced {
            is_enforced |= self.value(expr, Type::BOOL)?.as_bool() == Some(true);
        }
        let summary = match choice.span {
            Some(_) if methods.is_empty() => "This block has no `method`",
            _ if is_enforced && methods.iter().any(|it| matches!(it, Method::Unencrypted)) => {
                "The method `unencrypted` cannot be used where `enforced` is set"
            }
            _ => return Ok(methods),
        };
        let error = Diagnostic::error(summary)
            .help(format!("set a method that encrypts, here or in {VARIABLE}"));
        Err(choice.span.into_iter().fold(error, Diagnostic::at).into())
    }

    fn method(&mut self, reference: &Expr) -> Result<Method> {
        let (address, Block { labels, body, span, .. }) =
            self.declaration.find("method", reference)?;
        match labels[0].text.as_str() {
            "unencrypted" => refuse_other_arguments(body, &[]).map(|()| Method::Unencrypted),
            "aes_gcm" => {
                refuse_other_arguments(body, &["keys", "aad"])?;
                let missing =
                    || Diagnostic::error("The required argument `keys` is missing").at(*span);
                let keys = self.key_provider(&body.attribute("keys").ok_or_else(missing)?.value)?;
                let aad = body.attribute("aad").map(|it| self.bytes(&it.value)).transpose()?;
                Ok(Method::AesGcm { keys, aad: aad.unwrap_or_default() })
            }
            "external" => {
                let keys =
                    body.attribute("keys").map(|it| self.key_provider(&it.value)).transpose()?;
                Ok(Method::external(keys, self.settings(address, body, "keys")?)?)
            }
            other => {
                let error = Diagnostic::error(format!(
                    "Esker does not support the encryption method `{other}` yet"
                ));
                Err(error.help("use `aes_gcm`").at(*span).into())
            }
        }
    }

    fn key_provider(&mut self, reference: &Expr) -> Result<Arc<KeyProvider>> {
        let (address, Block { labels, body, span, .. }) =
            self.declaration.find("key_provider", reference)?;
        if let Some(known) = self.key_providers.get(address) {
            let circle = || {
                Diagnostic::error(format!("The `chain` of `{address}` leads back to itself"))
                    .at(reference.span())
                    .into()
            };
            return known.clone().ok_or_else(circle);
        }
        self.key_providers.insert(address, None);
        let kind = labels[0].text.as_str();
        let chain = body.attribute("chain").filter(|_| kind == "pbkdf2");
        let mut settings = self.settings(address, body, chain.map_or("", |it| &it.name))?;
        let name = settings.text("encrypted_metadata_alias", &[])?.unwrap_or(address.into());
        let source = match (kind, chain, self.services.get(kind)) {
            (_, Some(chain), _) => {
                Source::Chain(self.key_provider(&chain.value)?, Pbkdf2::new(settings)?)
            }
            ("pbkdf2", ..) => {
                Source::Passphrase(pbkdf2::passphrase(&mut settings)?, Pbkdf2::new(settings)?)
            }
            ("external", ..) => Source::Service(external::open(settings)?),
            (.., Some(open)) => Source::Service(open(settings)?),
            _ => {
                let kinds = Vec::from_iter(
                    ["pbkdf2", "external"].into_iter().chain(self.services.keys().copied()),
                );
                let error = Diagnostic::error(format!(
                    "Esker does not support the key provider `{kind}` yet"
                ));
                return Err(error
                    .detail(format!("The supported key providers are: {}.", kinds.join(", ")))
                    .at(*span)
                    .into());
            }
        };
        let provider = Arc::new(KeyProvider::new(name, source));
        self.key_providers.insert(address, Some(provider.clone()));
        Ok(provider)
    }

    /// `reference` is the argument that names a key provider, and so is no value. No error of the
    /// settings points at the block's source, which may hold a passphrase.
    fn settings(&self, address: &str, body: &Body, reference: &str) -> Result<Settings> {
        let mut values = body.clone();
        values.attributes.retain(|it| it.name != reference);
        Ok(Settings::new(format!("`{address}`"), &self.object(&values)?, self.environment))
    }

    fn object(&self, body: &Body) -> Result<Value> {
        let attributes = body
            .attributes
            .iter()
            .map(|it| Ok((it.name.clone(), self.value(&it.value, Type::DYNAMIC)?)));
        let blocks =
            body.blocks.iter().map(|it| Ok((it.type_name.clone(), self.object(&it.body)?)));
        Ok(Value::object(attributes.chain(blocks).collect::<Result<BTreeMap<_, _>>>()?))
    }

    fn bytes(&self, expr: &Expr) -> Result<Vec<u8>> {
        let list = self.value(expr, Type::list(Type::STRING))?;
        let bytes = list.items().iter().map(|it| it.as_str()?.parse().ok()).collect::<Option<_>>();
        bytes.ok_or_else(|| {
            Diagnostic::error("`aad` must be a list of numbers from 0 to 255")
                .at(expr.span())
                .into()
        })
    }

    fn value(&self, expr: &Expr, ty: Type) -> Result<Value> {
        let value =
            evaluate_statically(self.root, self.surroundings, [expr].into_iter())?.remove(0);
        let cause = match convert(&value.unmarked_deep(), ty) {
            Ok(value) if !value.has_unknown() => return Ok(value),
            Ok(_) => "it is not known before a plan".into(),
            Err(_) => format!("it must be {}", ty.describe()),
        };
        Err(Diagnostic::error(format!("Invalid value in the `encryption` block: {cause}"))
            .at(expr.span())
            .into())
    }
}
