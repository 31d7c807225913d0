//! IP networks in CIDR notation.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};

use dashu_int::IBig;
use esker_value::Text;

use crate::call::{Fault, Library, Rest, Result};

pub fn register(library: &mut Library) {
    library.add("cidrcontains", &["network", "address"], cidrcontains).maybe_null();
    library.add("cidrhost", &["network", "host"], cidrhost);
    library.add("cidrnetmask", &["network"], cidrnetmask);
    library.add("cidrsubnet", &["network", "bits", "subnet"], cidrsubnet);
    library.add("cidrsubnets", &["network", "bits"], cidrsubnets);
}

#[derive(Clone, Copy)]
struct Network {
    first: u128,
    /// The length of the prefix.
    length: u32,
    /// The length of an address: 32 or 128.
    width: u32,
}

impl Network {
    /// Reads the first argument.
    fn argument(text: &str) -> Result<Self> {
        Self::parse(text).filter(|_| text.contains('/')).ok_or_else(|| {
            Fault::new("a network such as \"10.0.0.0/16\" is required").quoting(text).at(0)
        })
    }

    /// An address with no length is a network of one.
    fn parse(text: &str) -> Option<Self> {
        let (address, length) = text.split_once('/').map_or((text, None), |(a, b)| (a, Some(b)));
        let (address, width) = match parse_ipv4(address) {
            Some(address) => (address.to_bits().into(), 32),
            None => (parse_ipv6(address)?.to_bits(), 128),
        };
        let length = length.map_or(Some(width), decimal).filter(|length| *length <= width)?;
        let mut network = Self { first: address, length, width };
        network.first &= !network.host_mask();
        Some(network)
    }

    /// A network within `::ffff:0:0/96` as IPv4, which is how Go prints and compares it.
    fn unmapped(self) -> Self {
        match Ipv6Addr::from_bits(self.first).to_ipv4_mapped() {
            Some(inner) => {
                let length = self.length.saturating_sub(96);
                Self { first: inner.to_bits().into(), length, width: 32 }
            }
            None => self,
        }
    }

    fn host_mask(self) -> u128 {
        u128::MAX.unbounded_shr(128 - (self.width - self.length))
    }

    fn last(self) -> u128 {
        self.first | self.host_mask()
    }

    fn spell(self, address: u128) -> String {
        match self.width {
            32 => Ipv4Addr::from_bits(address as u32).to_string(),
            _ => Ipv6Addr::from_bits(address).to_canonical().to_string(),
        }
    }

    /// The network at the same address whose prefix is longer by `bits`.
    fn extended(self, bits: i64) -> Result<Self> {
        let length = u32::try_from(bits.saturating_add(self.length.into())).ok();
        let length = length.filter(|length| *length <= self.width).ok_or_else(|| {
            let sum = format!(
                "extending /{} by {bits} bits gives a prefix length outside 0 to {}",
                self.length, self.width
            );
            Fault::new("the prefix would not fit in an address").detail(sum)
        })?;
        Ok(Self { length, ..self })
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let network = self.unmapped();
        write!(f, "{}/{}", network.spell(network.first), network.length)
    }
}

fn decimal(digits: &str) -> Option<u32> {
    digits.parse().ok().filter(|_| !digits.starts_with('+'))
}

/// Unlike the standard library, takes leading zeros. They do not mean octal.
fn parse_ipv4(text: &str) -> Option<Ipv4Addr> {
    let octets = text.splitn(5, '.').map(|octet| decimal(octet)?.try_into().ok());
    <[u8; 4]>::try_from(octets.collect::<Option<Vec<u8>>>()?).ok().map(Ipv4Addr::from)
}

fn parse_ipv6(text: &str) -> Option<Ipv6Addr> {
    let (groups, last) = text.rsplit_once(':')?;
    match parse_ipv4(last) {
        Some(inner) => format!("{groups}:{inner}").parse().ok(),
        None => text.parse().ok(),
    }
}

fn cidrcontains(network: Text, address: Text) -> Result<bool> {
    let outer = Network::argument(&network)?.unmapped();
    let inner = Network::parse(&address)
        .map(Network::unmapped)
        .ok_or_else(|| Fault::new("an address or a network is required").quoting(&address).at(1))?;
    if inner.width != outer.width {
        return Err(Fault::new("one argument is IPv4 and the other is IPv6"));
    }
    Ok(outer.first <= inner.first && inner.last() <= outer.last())
}

/// A negative number counts back from the end.
fn cidrhost(network: Text, host: IBig) -> Result<String> {
    let network = Network::argument(&network)?;
    let offset = if host < IBig::ZERO { &host + network.host_mask() + 1 } else { host.clone() };
    match u128::try_from(offset).ok().filter(|offset| *offset <= network.host_mask()) {
        // For IPv4 written as IPv6, Terraform puts the number at the start of the address.
        Some(offset) => {
            let shift = network.width - network.unmapped().width;
            Ok(network.spell(network.first | offset << shift))
        }
        None => Err(Fault::new("the network has no such host")
            .detail(format!("{host} in {network}"))
            .at(1)),
    }
}

fn cidrnetmask(network: Text) -> Result<String> {
    let network = Network::argument(&network)?;
    if network.unmapped().width != 32 {
        return Err(Fault::new("only an IPv4 network has a netmask").at(0));
    }
    Ok(network.spell(!network.host_mask()))
}

fn cidrsubnet(network: Text, bits: i64, number: IBig) -> Result<String> {
    let network = Network::argument(&network)?;
    let subnet = network.extended(bits).map_err(|fault| fault.at(1))?;
    let fits = |number: &u128| number.unbounded_shr(bits.max(0) as u32) == 0;
    let Some(number) = u128::try_from(&number).ok().filter(fits) else {
        let sum = format!("the subnet number {number} does not fit in {bits} bits");
        return Err(Fault::new("the network has no such subnet").detail(sum).at(2));
    };
    let first = subnet.first | number.unbounded_shl(subnet.width - subnet.length);
    Ok(Network { first, ..subnet }.to_string())
}

fn cidrsubnets(network: Text, Rest(sizes): Rest<i64>) -> Result<Vec<String>> {
    let network = Network::argument(&network)?;
    let (mut subnets, mut free) = (Vec::new(), Some(network.first));
    for (at, bits) in (1..).zip(sizes) {
        if !(1..=32).contains(&bits) {
            return Err(Fault::new("a subnet must add from 1 to 32 bits to the prefix").at(at));
        }
        let mut subnet = network.extended(bits).map_err(|fault| fault.at(at))?;
        let aligned =
            free.and_then(|free| Some(free.checked_add(subnet.host_mask())? & !subnet.host_mask()));
        subnet.first = aligned
            .filter(|first| *first <= network.last())
            .ok_or_else(|| Fault::new("the network has no room left for this subnet").at(at))?;
        free = subnet.last().checked_add(1);
        subnets.push(subnet.to_string());
    }
    Ok(subnets)
}
