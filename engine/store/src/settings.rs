//! The settings of a backend or a key provider. No error quotes a value, as any may be a credential.

use std::collections::BTreeMap;

use esker_value::{Diagnostic, Environment, Type, Value, convert, parse_go_bool};

use crate::store::Result;

/// Settings are taken out one by one, and [`Self::finish`] refuses any that is left. Null counts as
/// not given. A nested block is an object, or a list of objects, under the block's name.
pub struct Settings {
    /// For messages, such as "the backend `s3`".
    owner: String,
    values: BTreeMap<String, Value>,
    known: Vec<&'static str>,
    environment: Environment,
}

impl Settings {
    /// `values` is an object or a map, or else null.
    pub fn new(owner: impl Into<String>, values: &Value, environment: &Environment) -> Self {
        let values = values.unmarked_deep();
        let given = values.as_fields().unwrap_or_default().iter().filter(|it| !it.1.is_null());
        Self {
            owner: owner.into(),
            values: given.map(|(name, value)| (name.to_string(), value.clone())).collect(),
            known: Vec::new(),
            environment: environment.clone(),
        }
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// The setting, or else the first of these environment variables that is set. As in Terraform,
    /// an empty string counts as not given.
    pub fn text(&mut self, name: &'static str, variables: &[&str]) -> Result<Option<String>> {
        let given = self.take(name, Type::STRING)?;
        let given = given.as_ref().and_then(Value::as_str).filter(|it| !it.is_empty());
        let from_variable = || variables.iter().find_map(|name| self.environment.text(name));
        Ok(given.or_else(from_variable).map(Into::into))
    }

    pub fn required(&mut self, name: &'static str, variables: &[&str]) -> Result<String> {
        self.text(name, variables)?.ok_or_else(|| {
            Diagnostic::error(format!("The setting `{name}` of {} is missing", self.owner))
                .help("set it in the block, or with `esker init -backend-config`")
        })
    }

    /// It takes the spellings of Go's `strconv.ParseBool`.
    pub fn flag(&mut self, name: &'static str, variables: &[&str]) -> Result<Option<bool>> {
        let parse = |text: String, this: &Self| {
            parse_go_bool(&text).ok_or_else(|| this.invalid(name, "it must be true or false"))
        };
        self.text(name, variables)?.map(|text| parse(text, self)).transpose()
    }

    pub fn number(&mut self, name: &'static str, variables: &[&str]) -> Result<Option<u64>> {
        let number = self.text(name, variables)?.map(|text| text.parse()).transpose();
        number.map_err(|_| self.invalid(name, "it must be a whole number"))
    }

    pub fn list(&mut self, name: &'static str) -> Result<Vec<String>> {
        let given = self.take(name, Type::list(Type::STRING))?;
        Ok(given.iter().flat_map(Value::items).filter_map(Value::as_str).map(Into::into).collect())
    }

    pub fn map(&mut self, name: &'static str) -> Result<BTreeMap<String, String>> {
        let given = self.take(name, Type::map(Type::STRING))?;
        let fields = given.as_ref().and_then(Value::as_fields).unwrap_or_default().iter();
        Ok(fields.filter_map(|(key, it)| Some((key.to_string(), it.as_str()?.into()))).collect())
    }

    /// For a setting that may have several types.
    pub fn value(&mut self, name: &'static str) -> Option<Value> {
        self.known.push(name);
        self.values.remove(name)
    }

    /// An object, or a single block. Finish it too.
    pub fn nested(&mut self, name: &'static str) -> Result<Option<Self>> {
        let Some(value) = self.value(name) else { return Ok(None) };
        let object = match value.items() {
            _ if value.as_fields().is_some() => &value,
            [] if convert(&value, Type::list(Type::STRING)).is_ok() => return Ok(None),
            [only] if only.as_fields().is_some() => only,
            _ => return Err(self.invalid(name, "it must be one object or block")),
        };
        Ok(Some(Self::new(format!("`{name}` in {}", self.owner), object, &self.environment)))
    }

    /// An error if any of these is given: Terraform has them, and Esker does not.
    pub fn refuse(&mut self, names: &[&'static str]) -> Result {
        names.iter().try_for_each(|name| match self.value(name) {
            Some(_) => Err(Diagnostic::error(format!(
                "Esker does not support the setting `{name}` of {} yet",
                self.owner
            ))),
            None => Ok(()),
        })
    }

    pub fn invalid(&self, name: &str, cause: &str) -> Diagnostic {
        Diagnostic::error(format!("Invalid value for `{name}` of {}: {cause}", self.owner))
    }

    pub fn finish(self) -> Result {
        let Some(name) = self.values.keys().next() else { return Ok(()) };
        let error = Diagnostic::error(format!("There is no setting `{name}` in {}", self.owner));
        Err(error.suggest(name, &self.known))
    }

    fn take(&mut self, name: &'static str, ty: Type) -> Result<Option<Value>> {
        let converted = self.value(name).map(|value| convert(&value, ty)).transpose();
        converted.map_err(|_| self.invalid(name, &format!("it must be {}", ty.describe())))
    }
}
