//! A server's URL. Nothing here prints any part of it, since a mistyped password can land in any.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use ureq::http::uri::Authority;

use crate::model::error::{Error, Result};
use crate::model::finding::finding;

/// `scheme://user:password@host:port,host:port/database?setting=value`
pub struct Address {
    pub user: String,
    pub password: String,
    /// Alternatives, tried in order.
    pub nodes: Vec<Node>,
    pub database: String,
    /// Root certificates to trust in addition to the system's.
    pub root_certificate_path: Option<PathBuf>,
    pub pool_size: usize,
    /// For connecting, and for each statement.
    pub timeout: Duration,
}

#[derive(Debug, PartialEq)]
pub struct Node {
    pub host: String,
    pub port: u16,
    pub tls: Tls,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tls {
    Verified,
    Unverified,
    Off,
}

impl Address {
    pub fn parse(url: &str, default_port: u16) -> Result<Self> {
        let (_, rest) = url.split_once("://").ok_or_else(build_malformed_error)?;
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, database) = rest.split_once('/').ok_or_else(build_malformed_error)?;
        let (login, hosts) = authority.rsplit_once('@').ok_or_else(build_malformed_error)?;
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        if user.is_empty() || database.is_empty() || database.contains(['@', '/']) {
            return Err(build_malformed_error());
        }
        let (mut tls, mut root_certificate_path, mut pool_size, mut timeout_ms) = (None, None, 10, 15_000);
        for setting in query.split('&').filter(|setting| !setting.is_empty()) {
            match setting.split_once('=').ok_or_else(build_setting_error)? {
                ("sslmode", "verify-full") => tls = Some(Tls::Verified),
                ("sslmode", "require") => tls = Some(Tls::Unverified),
                ("sslmode", "disable") => tls = Some(Tls::Off),
                ("sslrootcert", path) => {
                    root_certificate_path = Some(
                        std::path::absolute(decode_component(path)?).map_err(|_| build_setting_error())?,
                    )
                }
                ("pool_size", count) => pool_size = parse_count(count, 1_000)?,
                ("timeout_ms", count) => timeout_ms = parse_count(count, 86_400_000)?,
                _ => return Err(build_setting_error()),
            }
        }
        // A root certificate implies verification, even on loopback.
        if root_certificate_path.is_some() && tls != Some(Tls::Off) {
            tls = Some(Tls::Verified);
        }
        let nodes = hosts
            .split(',')
            .map(|host| Node::parse(host, default_port, tls).ok_or_else(build_malformed_error));
        Ok(Self {
            user: decode_component(user)?,
            password: decode_component(password)?,
            nodes: nodes.collect::<Result<_>>()?,
            database: decode_component(database)?,
            root_certificate_path,
            pool_size,
            timeout: Duration::from_millis(timeout_ms as u64),
        })
    }
}

impl Node {
    fn parse(text: &str, default_port: u16, tls: Option<Tls>) -> Option<Self> {
        let authority: Authority = text.parse().ok()?;
        let port = if authority.host() == text { default_port } else { authority.port_u16()? };
        let host = authority.host().trim_matches(['[', ']']).to_ascii_lowercase();
        let is_loopback = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        let tls = tls.unwrap_or(if is_loopback { Tls::Off } else { Tls::Verified });
        (!host.is_empty()).then_some(Self { host, port, tls })
    }
}

fn decode_component(text: &str) -> Result<String> {
    Ok(percent_decode_str(text).decode_utf8().map_err(|_| build_malformed_error())?.into_owned())
}

fn parse_count(text: &str, max: usize) -> Result<usize> {
    text.parse().ok().filter(|number| (1..=max).contains(number)).ok_or_else(build_setting_error)
}

fn build_malformed_error() -> Error {
    Error::setup(finding!(
        "database_url",
        "database",
        "a server's URL is ENGINE://USER:PASSWORD@HOST:PORT/DATABASE, with any / ? or % in a part percent-encoded",
        "la URL de un servidor es MOTOR://USUARIO:CLAVE@HOST:PUERTO/BASE, con todo / ? o % de una parte codificado con %",
    ))
}

fn build_setting_error() -> Error {
    Error::setup(finding!(
        "database_url",
        "database",
        "its settings are sslmode (verify-full, require or disable), sslrootcert, pool_size (1 to 1000) and timeout_ms",
        "sus opciones son sslmode (verify-full, require o disable), sslrootcert, pool_size (de 1 a 1000) y timeout_ms",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tls(url: &str) -> Vec<Tls> {
        Address::parse(url, 1).unwrap().nodes.iter().map(|node| node.tls).collect()
    }

    #[test]
    fn tls_is_verified_for_any_host_but_loopback_unless_the_url_says_otherwise() {
        assert_eq!(tls("x://u@localhost,127.0.0.2:5,[::1]:5/d"), [Tls::Off; 3]);
        assert_eq!(tls("x://u@db.example,192.0.2.1,localhost.example/d"), [Tls::Verified; 3]);
        assert_eq!(tls("x://u@localhost/d?sslrootcert=root.pem&sslmode=require"), [Tls::Verified]);
        assert_eq!(tls("x://u@db.example/d?sslmode=require"), [Tls::Unverified]);
        assert_eq!(tls("x://u@db.example/d?sslmode=disable"), [Tls::Off]);
    }

    #[test]
    fn parts_are_decoded() {
        let address = Address::parse("x://a%40b:p@s:s%2F@[::1]:7,localhost/d%20b?pool_size=3", 1).unwrap();
        assert_eq!([address.user, address.password, address.database], ["a@b", "p@s:s/", "d b"]);
        let nodes: Vec<_> = address.nodes.iter().map(|node| (node.host.as_str(), node.port)).collect();
        assert_eq!((nodes, address.pool_size), (vec![("::1", 7), ("localhost", 1)], 3));
    }

    #[test]
    fn a_bad_url_is_refused_without_being_quoted() {
        let urls =
            ["u:secret@h", "u:sec/ret@h/d", "u:a@sec/ret@h/d", "u:sec?ret@h/d", "u@h:secret/d", "u@/d"];
        for url in
            urls.into_iter().chain(["u@h/d?password=secret", "u@h/d?pool_size=0", "u@h/d?sslmode=prefer"])
        {
            let error = Address::parse(&format!("x://{url}"), 1).err().expect(url);
            assert!(!format!("{error:?}").contains("sec"), "{error:?}");
        }
    }
}
