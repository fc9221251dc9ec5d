package expr

import (
	"errors"
	"fmt"
	"math/big"
	"net"

	"github.com/apparentlymart/go-cidr/cidr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/gocty"
)

// ofNetwork makes a function whose first argument is a prefix, such as 10.0.0.0/16.
func ofNetwork(s signature, compute func(network *net.IPNet, rest []cty.Value) (cty.Value, error)) function.Function {
	return s.does(func(args []cty.Value) (cty.Value, error) {
		_, network, err := net.ParseCIDR(args[0].AsString())
		if err != nil {
			return cty.NilVal, err
		}
		return compute(network, args[1:])
	})
}

var cidrHost = ofNetwork(
	takes(cty.String, cty.Number).giving(cty.String),
	func(network *net.IPNet, rest []cty.Value) (cty.Value, error) {
		var number *big.Int
		if err := gocty.FromCtyValue(rest[0], &number); err != nil {
			return cty.NilVal, err
		}
		host, err := cidr.HostBig(network, number)
		return cty.StringVal(host.String()), err
	},
)

var cidrNetmask = ofNetwork(
	takes(cty.String).giving(cty.String),
	func(network *net.IPNet, _ []cty.Value) (cty.Value, error) {
		if network.IP.To4() == nil {
			return cty.NilVal, errors.New("an IPv6 prefix has no netmask")
		}
		return cty.StringVal(net.IP(network.Mask).String()), nil
	},
)

var cidrSubnet = ofNetwork(takes(cty.String, cty.Number, cty.Number).giving(cty.String), subnetOf)

func subnetOf(network *net.IPNet, rest []cty.Value) (cty.Value, error) {
	var bits int
	var number *big.Int
	if err := errors.Join(gocty.FromCtyValue(rest[0], &bits), gocty.FromCtyValue(rest[1], &number)); err != nil {
		return cty.NilVal, err
	}
	subnet, err := cidr.SubnetBig(network, bits, number)
	return cty.StringVal(subnet.String()), err
}

var cidrSubnets = ofNetwork(
	takes(cty.String).andAny(function.Parameter{Type: cty.Number}).giving(cty.List(cty.String)),
	subnetsOf,
)

// subnetsOf gives each the first place after the one before at which it fits.
func subnetsOf(network *net.IPNet, rest []cty.Value) (cty.Value, error) {
	const mostBits = 32
	prefix, whole := network.Mask.Size()
	var subnets []cty.Value
	var last *net.IPNet
	for _, arg := range rest {
		var bits int
		if err := gocty.FromCtyValue(arg, &bits); err != nil || bits < 1 || bits > min(mostBits, whole-prefix) {
			return cty.NilVal, fmt.Errorf("each subnet must add from 1 to %d bits", min(mostBits, whole-prefix))
		}
		if last == nil {
			last, _ = cidr.PreviousSubnet(network, prefix+bits)
		}
		next, isPastEnd := cidr.NextSubnet(last, prefix+bits)
		if isPastEnd || !network.Contains(next.IP) {
			return cty.NilVal, fmt.Errorf("there is no room for a /%d after %s", prefix+bits, last)
		}
		last = next
		subnets = append(subnets, cty.StringVal(next.String()))
	}
	if subnets == nil {
		return cty.ListValEmpty(cty.String), nil
	}
	return cty.ListVal(subnets), nil
}
