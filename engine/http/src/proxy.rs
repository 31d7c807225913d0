//! Which requests go through a proxy. The rules are Go's, so that Terraform and providers agree.

use std::net::{IpAddr, SocketAddr};

use esker_value::Environment;
use ipnet::IpNet;
use url::{Host, Url};

/// The proxy for one scheme.
#[derive(Clone)]
pub(crate) struct Proxy {
    pub address: Url,
    /// The entries of `NO_PROXY`, in lower case.
    exceptions: Vec<String>,
}

impl Proxy {
    /// For `https://` addresses, or else for `http://` ones. An invalid one is passed over.
    pub fn of(environment: &Environment, is_secure: bool) -> Option<Self> {
        // Under CGI, a request's `Proxy` header sets `HTTP_PROXY`.
        if !is_secure && environment.variable("REQUEST_METHOD").is_some() {
            return None;
        }
        let text = |name: &str| environment.text(name).or(environment.text(&name.to_lowercase()));
        let written = text(if is_secure { "HTTPS_PROXY" } else { "HTTP_PROXY" })?;
        let address = match written.split_once("://") {
            None => format!("http://{written}"),
            // Go lets the proxy look up names in any case.
            Some(("socks5", rest)) => format!("socks5h://{rest}"),
            Some(_) => written.to_owned(),
        };
        let exceptions =
            text("NO_PROXY").unwrap_or_default().split(',').map(|it| it.trim().to_lowercase());
        Some(Self {
            address: address.parse().ok()?,
            exceptions: exceptions.filter(|it| !it.is_empty()).collect(),
        })
    }

    pub fn serves(&self, url: &Url) -> bool {
        let (address, name) = match url.host() {
            Some(Host::Ipv4(address)) => (Some(IpAddr::from(address)), ""),
            Some(Host::Ipv6(address)) => (Some(IpAddr::from(address).to_canonical()), ""),
            Some(Host::Domain(name)) => (None, name),
            None => return false,
        };
        let port = url.port_or_known_default().unwrap_or_default();
        let is_local = name == "localhost" || address.is_some_and(|it| it.is_loopback());
        !is_local
            && !self.exceptions.iter().any(|entry| match address {
                _ if entry == "*" => true,
                Some(address) => covers_address(entry, SocketAddr::new(address, port)),
                None => covers_name(entry, name, port),
            })
    }
}

fn covers_address(entry: &str, target: SocketAddr) -> bool {
    entry.parse() == Ok(target)
        || entry.parse() == Ok(target.ip())
        || entry.parse().is_ok_and(|net: IpNet| net.contains(&target.ip()))
}

/// `example.com` covers itself and what is below it, and `.example.com` only what is below.
fn covers_name(entry: &str, name: &str, port: u16) -> bool {
    let (domain, only_port) =
        entry.split_once(':').map_or((entry, None), |(domain, port)| (domain, Some(port)));
    let is_below =
        |parent: &str| name.strip_suffix(parent).is_some_and(|start| start.ends_with('.'));
    let is_covered = match domain.strip_prefix("*.").or(domain.strip_prefix('.')) {
        Some(parent) => is_below(parent),
        None => name == domain || is_below(domain),
    };
    is_covered && only_port.is_none_or(|it| it.parse() == Ok(port))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proxy(variables: &[(&str, &str)], is_secure: bool) -> Option<Proxy> {
        let variables = variables.iter().map(|(name, value)| (name.into(), value.into()));
        Proxy::of(&Environment::new("/", variables), is_secure)
    }

    #[test]
    fn only_the_variable_of_the_scheme_names_a_proxy() {
        let variables = [("https_proxy", "proxy.test:3128"), ("ALL_PROXY", "http://other.test")];
        assert_eq!(proxy(&variables, true).unwrap().address.as_str(), "http://proxy.test:3128/");
        assert!(proxy(&variables, false).is_none());
    }

    #[test]
    fn loopback_and_the_exceptions_are_reached_directly() {
        let exceptions = "Plain.test, .below.test,*.star.test,port.test:8443,10.0.0.0/8,192.0.2.1:444,2001:db8::1";
        let proxy =
            proxy(&[("HTTPS_PROXY", "proxy.test"), ("NO_PROXY", exceptions)], true).unwrap();
        let serves = |host: &&str| proxy.serves(&format!("https://{host}/").parse().unwrap());
        let direct = [
            "localhost",
            "127.0.0.2",
            "[::1]",
            "plain.test",
            "a.plain.test",
            "a.below.test",
            "a.star.test",
            "port.test:8443",
            "10.1.2.3",
            "192.0.2.1:444",
            "[2001:db8::1]",
        ];
        assert_eq!(direct.into_iter().find(serves), None);
        let proxied =
            ["explain.test", "below.test", "star.test", "port.test", "11.1.2.3", "192.0.2.1"];
        assert_eq!(proxied.into_iter().find(|it| !serves(it)), None);
    }
}
