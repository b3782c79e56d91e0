//! The back end that compiles a query to SQL, for a database of the SQL kit.

mod absent;
mod binding;
mod dialect;
mod plan;
mod sqlite;
mod translate;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use toolwright_sql::{Database, ErrorKind, Statement, Value};

use crate::expression::METRIC_TIME;
use crate::layer::Leaf;
use crate::request::Request;
use crate::{Error, Layer, Query, Sql};
use binding::Binding;
use plan::{Compiled, KeyCheck};

/// A division in PostgreSQL gives far more places than this, and an amount of money fewer.
const MOST_EXACT_PLACES: usize = 9;

pub(crate) struct Local {
    pub(crate) layer: Layer,
    database: Database,
    /// Made when it is first needed, and again after a failure, since the tables may have changed.
    binding: Mutex<Option<Arc<Binding>>>,
}

impl Local {
    pub(crate) fn new(layer: Layer, database: Database) -> Self {
        Self {
            layer,
            database,
            binding: Mutex::default(),
        }
    }

    async fn binding(&self) -> Result<Arc<Binding>, Error> {
        let mut kept = self.binding.lock().await;
        match &*kept {
            Some(binding) => Ok(binding.clone()),
            None => Ok(kept
                .insert(Arc::new(Binding::new(&self.layer.0, &self.database).await?))
                .clone()),
        }
    }

    async fn compiled(&self, request: &Request, root: Option<Leaf>) -> Result<Compiled, Error> {
        self.noting(plan::compile(
            &self.layer.0,
            &*self.binding().await?,
            request,
            root,
        ))
        .await
    }

    async fn noting<T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        if result
            .as_ref()
            .is_err_and(|error| error.kind() == toolwright::ErrorKind::Failed)
        {
            *self.binding.lock().await = None;
        }
        result
    }

    pub(crate) async fn sql(&self, request: &Request) -> Result<Sql, Error> {
        Ok(self.compiled(request, None).await?.sql)
    }

    pub(crate) async fn run(
        &self,
        request: &Request,
        timeout: Duration,
    ) -> Result<(Vec<Vec<Value>>, Sql), Error> {
        self.run_from(request, None, timeout).await
    }

    async fn run_from(
        &self,
        request: &Request,
        root: Option<Leaf>,
        timeout: Duration,
    ) -> Result<(Vec<Vec<Value>>, Sql), Error> {
        let Compiled {
            sql,
            booleans,
            key_checks,
        } = self.compiled(request, root).await?;
        let statement = Statement::new(&sql.text)
            .with_row_limit(usize::MAX)
            .with_timeout(timeout);
        let rows = self
            .database
            .query(
                sql.parameters
                    .iter()
                    .cloned()
                    .fold(statement, Statement::bind),
            )
            .await;
        if rows
            .as_ref()
            .is_err_and(|cause| cause.kind() == ErrorKind::Statement)
        {
            for name in &request.metrics {
                self.noting(self.try_metric(name, &*self.binding().await?).await)
                    .await?;
            }
        }
        let refusal = |cause: toolwright_sql::Error| match cause.to_string() {
            // The database quotes a value that does not fit its dimension's type.
            text if request
                .conditions
                .iter()
                .flatten()
                .any(|condition| condition.is_quoted_in(&text)) =>
            {
                Error::of_query(format!("a filter's value does not fit its field: {text}"))
            }
            _ => Error::of_database(cause),
        };
        let rows = self.noting(rows.map_err(refusal)).await?;
        if rows.is_cut() {
            return Err(Error::of_query("the result is over 64 MiB; lower `limit`"));
        }
        self.refuse_repeated_keys(&key_checks, timeout).await?;
        let mut rows = rows.into_rows();
        for (column, value) in rows.iter_mut().flat_map(|row| row.iter_mut().enumerate()) {
            let places = |digits: &str| {
                digits
                    .split_once('.')
                    .map_or(0, |(_, places)| places.trim_end_matches('0').len())
            };
            match (&*value, booleans.get(column)) {
                (Value::Integer(flag @ (0 | 1)), Some(true)) => *value = Value::Bool(*flag == 1),
                (Value::Decimal(digits), None) if places(digits) > MOST_EXACT_PLACES => {
                    *value = value.as_f64().into()
                }
                _ => {}
            }
        }
        Ok((rows, sql))
    }

    async fn refuse_repeated_keys(
        &self,
        checks: &[KeyCheck],
        timeout: Duration,
    ) -> Result<(), Error> {
        for check in checks {
            let found = self
                .database
                .query(Statement::new(&check.sql).with_timeout(timeout))
                .await;
            if let [row] = found.map_err(Error::of_database)?.rows() {
                let model = &self.layer.0.models[check.model];
                let entity = &model.elements[check.element];
                let message = format!(
                    "several rows of `{}` have the key {}, so a join would count rows twice; fix the data",
                    model.table,
                    row[0].to_json()
                );
                return Err(entity.expr.place.error(&entity.name, message));
            }
        }
        Ok(())
    }

    pub(crate) async fn check(&self) -> Result<Vec<Error>, Error> {
        *self.binding.lock().await = None;
        let layer = &*self.layer.0;
        let binding = self.binding().await?;
        let mut errors: Vec<_> = self
            .layer
            .errors()
            .iter()
            .chain(binding.errors())
            .cloned()
            .collect();
        for name in layer.catalogue.metrics.keys() {
            errors.extend(self.try_metric(name, &binding).await.err());
        }
        for (name, saved) in &layer.catalogue.saved_queries {
            let request = Request::new(&Query::saved(name), &layer.catalogue)?;
            errors.extend(
                plan::compile(layer, &binding, &request, None)
                    .err()
                    .map(|error| saved.place.error(name, error)),
            );
        }
        errors.extend(binding.repeated_keys(layer, &self.database).await?);
        Ok(errors)
    }

    /// Has the database read a metric's SQL, and no row.
    async fn try_metric(&self, name: &str, binding: &Binding) -> Result<(), Error> {
        let layer = &*self.layer.0;
        let mut query = Query::new([name]);
        if layer.catalogue.metrics[name].needs_time {
            query = query.by(METRIC_TIME);
        }
        let request = Request::new(&query, &layer.catalogue)?;
        let Sql {
            text,
            mut parameters,
        } = plan::compile(layer, binding, &request, None)?.sql;
        // The limit is the last.
        parameters.splice(parameters.len() - 1.., [Value::Integer(0)]);
        let rows = self
            .database
            .query(
                parameters
                    .into_iter()
                    .fold(Statement::new(text), Statement::bind),
            )
            .await;
        rows.map(drop).map_err(|cause| match cause.kind() {
            ErrorKind::Statement | ErrorKind::File => layer.metrics[name]
                .place
                .error(name, format!("the database refuses its SQL: {cause}")),
            _ => Error::of_database(cause),
        })
    }
}
