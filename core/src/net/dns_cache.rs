//! Caches DNS results. ureq resolves the host for every request, on a new thread, even with an open connection.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use ureq::Error;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;

use crate::runtime::host::lock;

/// Short enough to follow a change of an authority's address.
const CACHE_TTL: Duration = Duration::from_secs(30);

#[derive(Debug, Default)]
pub struct CachingResolver(Mutex<HashMap<Uri, (ResolvedSocketAddrs, Instant)>>);

impl Resolver for CachingResolver {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, Error> {
        if let Some((addresses, _)) =
            lock(&self.0).get(uri).filter(|(_, resolved_at)| resolved_at.elapsed() < CACHE_TTL)
        {
            return Ok(addresses.clone());
        }
        let addresses = DefaultResolver::default().resolve(uri, config, timeout)?;
        lock(&self.0).insert(uri.clone(), (addresses.clone(), Instant::now()));
        Ok(addresses)
    }
}
