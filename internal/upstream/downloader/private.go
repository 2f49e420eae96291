package downloader

import (
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

var errPrivate = errors.New("the address is not public")

var (
	// reserved is what is not public, and that package netip takes for global.
	reserved = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"), // carrier-grade NAT
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("::/96"),
		netip.MustParsePrefix("64:ff9b:1::/48"),
		netip.MustParsePrefix("2002::/16"),
		netip.MustParsePrefix("fec0::/10"),
	}
	// nat64 addresses end in the IPv4 address that they stand for.
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
	// endsInNumber matches the other spellings of an IPv4 address, such as 127.1 and 0x7f000001.
	endsInNumber = regexp.MustCompile(`(^|\.)(\d+|0x[0-9a-f]*)$`)
)

func isPublic(ip netip.Addr) bool {
	ip = ip.Unmap().WithZone("")
	if nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	isReserved := slices.ContainsFunc(reserved, func(p netip.Prefix) bool { return p.Contains(ip) })
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && !isReserved
}

// isPrivateName reports what can be told of a host without resolving it.
func isPrivateName(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return !isPublic(ip)
	}
	return strings.HasSuffix("."+host, ".localhost") || endsInNumber.MatchString(host)
}

// refusePrivate runs after name resolution, on the very address that is about to be connected to.
func refusePrivate(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil || !isPublic(target.Addr()) {
		return errPrivate
	}
	return nil
}
