//! Whether the other end of a loopback connection is a program of our own user.

use std::io;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;

/// The two ends of an accepted connection.
#[derive(Clone, Copy)]
pub(super) struct Ends {
    pub client: SocketAddr,
    pub server: SocketAddr,
}

/// A pipe belongs to the user who made it.
pub(super) fn own_user() -> io::Result<u32> {
    Ok(std::fs::File::from(OwnedFd::from(io::pipe()?.0)).metadata()?.uid())
}

/// Whether the client's socket is this user's. Not every kernel answers the quick question.
#[cfg(target_os = "linux")]
pub(super) fn is_of_user(ends: Ends, user: u32) -> bool {
    linux::asked(ends).or_else(|| linux::listed(ends)) == Some(user)
}

#[cfg(target_os = "linux")]
mod linux {
    use std::io::Read;
    use std::net::{IpAddr, SocketAddr};

    use socket2::{Domain, Socket, Type};

    use super::Ends;

    // From sock_diag(7).
    const AF_NETLINK: i32 = 16;
    const NETLINK_SOCK_DIAG: i32 = 4;
    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    const NLM_F_REQUEST: u16 = 1;
    const AF_INET: u8 = 2;
    const AF_INET6: u8 = 10;
    const IPPROTO_TCP: u8 = 6;
    const REQUEST_BYTES: u32 = 72;
    // Offsets in the reply.
    const KIND: usize = 4;
    const PORTS: usize = 20;
    const USER: usize = 80;
    const INODE: usize = 84;

    /// The owner of the client's socket, by a question to the kernel about that one alone.
    pub fn asked(ends: Ends) -> Option<u32> {
        let ports = [ends.client.port().to_be_bytes(), ends.server.port().to_be_bytes()].concat();
        let family = if ends.client.ip().to_canonical().is_ipv4() { AF_INET } else { AF_INET6 };
        let request = [
            &REQUEST_BYTES.to_ne_bytes()[..],
            &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
            &NLM_F_REQUEST.to_ne_bytes(),
            &[0; 8], // No sequence number or sender.
            &[family, IPPROTO_TCP, 0, 0],
            &[0xff; 4], // In any state.
            &ports,
            &address(ends.client),
            &address(ends.server),
            &[0; 4],    // On any interface.
            &[0xff; 8], // With any cookie.
        ];
        let protocol = Some(NETLINK_SOCK_DIAG.into());
        let mut kernel = Socket::new(Domain::from(AF_NETLINK), Type::DGRAM, protocol).ok()?;
        kernel.send(&request.concat()).ok()?;
        let mut reply = [0; 256];
        let length = kernel.read(&mut reply).ok()?;
        let number = |at: usize| u32::from_ne_bytes([0, 1, 2, 3].map(|step| reply[at + step]));
        let is_found = length >= INODE + 4
            && reply[KIND..KIND + 2] == SOCK_DIAG_BY_FAMILY.to_ne_bytes()
            && reply[PORTS..PORTS + 4] == ports;
        // A socket that its program has closed has no inode, and is said to be root's.
        (is_found && number(INODE) != 0).then(|| number(USER))
    }

    /// The same from the list of all sockets, which takes milliseconds to read.
    pub fn listed(ends: Ends) -> Option<u32> {
        let written = |end: SocketAddr, words: usize| {
            let bytes = address(end);
            let words = bytes.as_chunks().0.iter().take(words);
            let words: String =
                words.map(|word| format!("{:08X}", u32::from_ne_bytes(*word))).collect();
            format!("{words}:{:04X}", end.port())
        };
        let (table, words) =
            if ends.client.ip().to_canonical().is_ipv4() { ("tcp", 1) } else { ("tcp6", 4) };
        let connection = [written(ends.client, words), written(ends.server, words)];
        std::fs::read_to_string(format!("/proc/net/{table}")).ok()?.lines().find_map(|line| {
            let fields: Vec<&str> = line.split_whitespace().collect();
            let is_open = *fields.get(9)? != "0";
            (is_open && fields[1..3] == connection).then(|| fields[7].parse().ok())?
        })
    }

    fn address(end: SocketAddr) -> [u8; 16] {
        match end.ip().to_canonical() {
            IpAddr::V4(address) => (u128::from(address.to_bits()) << 96).to_be_bytes(),
            IpAddr::V6(address) => address.octets(),
        }
    }
}

/// macOS and the BSDs have no stable call for this, but they ship `lsof`.
#[cfg(not(target_os = "linux"))]
pub(super) fn is_of_user(ends: Ends, user: u32) -> bool {
    let mut lsof = std::process::Command::new("/usr/sbin/lsof");
    lsof.args([
        "-nPw",
        "-Fn",
        "-a",
        &format!("-u{user}"),
        &format!("-iTCP:{}", ends.client.port()),
    ]);
    let connection = format!("n{}->{}", ends.client, ends.server);
    let listed = lsof.output().map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listed).lines().any(|line| line == connection)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn both_ways_find_an_open_sockets_owner_and_neither_a_closed_ones() {
        // A machine may have no IPv6.
        for listener in ["127.0.0.1:0", "[::1]:0"].into_iter().flat_map(TcpListener::bind) {
            let server = listener.local_addr().unwrap();
            let client = TcpStream::connect(server).unwrap();
            let ends = Ends { client: client.local_addr().unwrap(), server };
            let owners = || [linux::asked(ends), linux::listed(ends)];
            assert_eq!(owners(), [own_user().ok(); 2]);
            drop(client);
            assert_eq!(owners(), [None; 2]);
        }
    }
}
