//! A provider's types, with their Rust types erased and their schemas built on first use.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::OnceLock;

use esker_value::{Diagnostic, Mode};
use futures_util::future::BoxFuture;

use crate::declare::compile::{Spec, compile};
use crate::function::UnaryFunction;
use crate::guard::{guarded, providers_fault};
use crate::{DataSource, Found, Object, Op, Plan, Resource, Result, SchemaBuilder};

type Pending<'a, T> = BoxFuture<'a, Result<T>>;

pub(crate) struct Catalog<C> {
    pub settings: LazySpec,
    /// The `config` of every `list` block, which is empty.
    pub list_settings: LazySpec,
    pub resources: Types<dyn ResourceMethods<C>>,
    pub data_sources: Types<dyn DataMethods<C>>,
    /// Opening one is reading it, and there is nothing to close.
    pub ephemerals: Types<dyn DataMethods<C>>,
    pub functions: BTreeMap<&'static str, UnaryFunction>,
    /// The data sources that an offline review may read.
    pub local_names: Vec<String>,
}

pub(crate) type Types<M> = BTreeMap<String, (LazySpec, Box<M>)>;

pub(crate) struct LazySpec {
    /// What messages call it.
    owner: String,
    is_resource: bool,
    declare: fn() -> SchemaBuilder,
    spec: OnceLock<Result<Spec>>,
}

impl LazySpec {
    pub fn new(owner: String, is_resource: bool, declare: fn() -> SchemaBuilder) -> Self {
        Self { owner, is_resource, declare, spec: OnceLock::new() }
    }

    pub fn get(&self) -> Result<&Spec> {
        let build = || {
            guarded(|| compile((self.declare)(), self.is_resource)).flatten().map_err(|cause| {
                providers_fault(format!("The schema of {} is not valid", self.owner))
                    .detail(cause.to_string())
            })
        };
        self.spec.get_or_init(build).as_ref().map_err(Clone::clone)
    }
}

impl<C> Catalog<C> {
    pub fn find(&self, mode: Mode, name: &str) -> Option<&LazySpec> {
        match mode {
            Mode::Managed => self.resources.get(name).map(|(spec, _)| spec),
            Mode::Data => self.data_sources.get(name).map(|(spec, _)| spec),
            Mode::Ephemeral => self.ephemerals.get(name).map(|(spec, _)| spec),
            Mode::List => self.resources.contains_key(name).then_some(&self.list_settings),
        }
    }

    pub fn spec(&self, mode: Mode, name: &str) -> Result<&Spec> {
        self.find(mode, name).ok_or_else(|| no_such_type(name))?.get()
    }
}

pub(crate) fn look_up<'a, M: ?Sized>(types: &'a Types<M>, name: &str) -> Result<(&'a Spec, &'a M)> {
    let (spec, methods) = types.get(name).ok_or_else(|| no_such_type(name))?;
    Ok((spec.get()?, methods))
}

fn no_such_type(name: &str) -> Diagnostic {
    Diagnostic::error(format!("The provider has no type `{name}`"))
}

/// Stands for the author's type `T`, whose methods take no `self`.
pub(crate) struct Erased<T>(pub PhantomData<fn() -> T>);

pub(crate) trait ResourceMethods<C>: Send + Sync {
    fn create<'a>(&self, client: &'a C, op: &'a mut Op<'_>) -> Pending<'a, Object>;
    fn read<'a>(
        &self,
        client: &'a C,
        op: &'a mut Op<'_>,
        prior: &'a Object,
    ) -> Pending<'a, Option<Object>>;
    fn update<'a>(
        &self,
        client: &'a C,
        op: &'a mut Op<'_>,
        prior: &'a Object,
    ) -> Pending<'a, Object>;
    fn delete<'a>(&self, client: &'a C, op: &'a mut Op<'_>, prior: &'a Object) -> Pending<'a, ()>;
    fn import<'a>(&self, client: &'a C, op: &'a mut Op<'_>, id: &'a str) -> Pending<'a, Object>;
    fn list<'a>(&self, client: &'a C, op: &'a mut Op<'_>) -> Pending<'a, Vec<Found>>;
    fn plan<'a>(&self, client: Option<&'a C>, plan: &'a mut Plan<'_>) -> Pending<'a, ()>;
}

impl<C, R: Resource<Client = C>> ResourceMethods<C> for Erased<R> {
    fn create<'a>(&self, client: &'a C, op: &'a mut Op<'_>) -> Pending<'a, Object> {
        R::create(client, op)
    }

    fn read<'a>(
        &self,
        client: &'a C,
        op: &'a mut Op<'_>,
        prior: &'a Object,
    ) -> Pending<'a, Option<Object>> {
        R::read(client, op, prior)
    }

    fn update<'a>(
        &self,
        client: &'a C,
        op: &'a mut Op<'_>,
        prior: &'a Object,
    ) -> Pending<'a, Object> {
        R::update(client, op, prior)
    }

    fn delete<'a>(&self, client: &'a C, op: &'a mut Op<'_>, prior: &'a Object) -> Pending<'a, ()> {
        R::delete(client, op, prior)
    }

    fn import<'a>(&self, client: &'a C, op: &'a mut Op<'_>, id: &'a str) -> Pending<'a, Object> {
        R::import(client, op, id)
    }

    fn list<'a>(&self, client: &'a C, op: &'a mut Op<'_>) -> Pending<'a, Vec<Found>> {
        R::list(client, op)
    }

    fn plan<'a>(&self, client: Option<&'a C>, plan: &'a mut Plan<'_>) -> Pending<'a, ()> {
        R::plan(client, plan)
    }
}

pub(crate) trait DataMethods<C>: Send + Sync {
    fn read<'a>(&self, client: &'a C, op: &'a mut Op<'_>) -> Pending<'a, Object>;
}

impl<C, D: DataSource<Client = C>> DataMethods<C> for Erased<D> {
    fn read<'a>(&self, client: &'a C, op: &'a mut Op<'_>) -> Pending<'a, Object> {
        D::read(client, op)
    }
}
