//! A driver wrapper that passes each statement to a callback first, which can fail it.

use std::sync::Arc;

use talonario::DatabaseEngine;
use talonario::testing::{self, Connection, DbError, Driver, Value};

type Interceptor = Arc<dyn Fn(&str, &[Value]) -> Result<(), DbError> + Send + Sync>;

struct InterceptingDriver<T: ?Sized>(Box<T>, Interceptor);

pub fn intercept_statements(
    url: &str,
    interceptor: impl Fn(&str, &[Value]) -> Result<(), DbError> + Send + Sync + 'static,
) -> Box<dyn Driver> {
    Box::new(InterceptingDriver(testing::create_driver(url).unwrap(), Arc::new(interceptor)))
}

impl Driver for InterceptingDriver<dyn Driver> {
    fn connect(&self) -> Result<Box<dyn Connection>, DbError> {
        Ok(Box::new(InterceptingDriver(self.0.connect()?, self.1.clone())))
    }

    fn pool_size(&self) -> usize {
        self.0.pool_size()
    }

    fn engine(&self) -> DatabaseEngine {
        self.0.engine()
    }
}

impl Connection for InterceptingDriver<dyn Connection> {
    fn execute(&mut self, sql: &str, parameters: &[Value]) -> Result<u64, DbError> {
        self.1(sql, parameters).and_then(|()| self.0.execute(sql, parameters))
    }

    fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Vec<Value<'static>>>, DbError> {
        self.1(sql, parameters).and_then(|()| self.0.query(sql, parameters))
    }

    fn run(&mut self, sql: &str) -> Result<(), DbError> {
        self.1(sql, &[]).and_then(|()| self.0.run(sql))
    }

    fn begin(&mut self) -> Result<(), DbError> {
        self.0.begin()
    }

    fn begin_migration(&mut self) -> Result<(), DbError> {
        self.0.begin_migration()
    }

    fn commit(&mut self) -> Result<(), DbError> {
        self.1("COMMIT", &[]).and_then(|()| self.0.commit())
    }

    fn rollback(&mut self) -> Result<(), DbError> {
        self.1("ROLLBACK", &[]).and_then(|()| self.0.rollback())
    }
}
